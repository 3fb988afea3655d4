import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import logit, xlogy

import mcmine as mm
from mcmine.cli.main import main
from mcmine.decision.features import FEATURES, UNPROVED
from mcmine.decision.lookahead import standing_worth
from mcmine.decision.stakes import Stakes
from mcmine.decision.worth import POINTS, load_weights
from mcmine.game.boardsets import deal
from mcmine.study.fitting import _gradient, predict, regress
from mcmine.study.selfplay import practise


def test_the_fit_and_the_compiled_worth_are_one_function():
    post = mm.posterior(mm.Position.untouched(9, 9).with_cell((0, 0), 1), mm.Count(12))
    value, _, summary = standing_worth(post, Stakes.of(mm.Rules(20)), load_weights())
    share = predict(load_weights()[POINTS], summary[None, :FEATURES])[0]
    assert value == pytest.approx(share * summary[UNPROVED])


def test_the_gradient_is_that_of_the_loss():
    rng = np.random.default_rng(0)
    network, features, shares = (
        load_weights()[0],
        rng.normal(size=(30, FEATURES)) / 9,
        rng.random(30),
    )

    def loss(flat):
        said = predict(flat.reshape(network.shape), features)
        return np.mean(-xlogy(shares, said) - xlogy(1 - shares, 1 - said) + 1e-4 * logit(said) ** 2)

    numeric = approx_fprime(network.ravel(), loss)
    np.testing.assert_allclose(_gradient(network, features, shares).ravel(), numeric, atol=1e-5)


def test_regression_finds_a_known_function():
    features = np.random.default_rng(0).normal(size=(12_000, FEATURES))
    shares = 1 / (1 + np.exp(features[:, 1] - np.tanh(2 * features[:, 2])))
    network = regress(np.zeros_like(load_weights()[0]), features[:10_000], shares[:10_000])
    assert np.std(predict(network, features[10_000:]) - shares[10_000:]) < 0.03


def test_taking_luck_out_keeps_the_mean_and_shrinks_the_spread():
    agent, games = mm.make_agent(), 1500
    settings = [deal("beginner", 3, number) for number in range(games)]
    played = [mm.play_game(setting.new_game(), agent) for setting in settings]
    wins = np.array([game.players[0].outcome == "cleared" for game in played], float)
    values = np.array([practise(agent, setting, n).value for n, setting in enumerate(settings)])
    assert abs((wins - values).mean()) < 3.5 * (wins - values).std() / np.sqrt(games)
    assert values.std() < 0.7 * wins.std()


def test_fitted_weights_can_be_played_with(tmp_path):
    out = tmp_path / "weights.json"
    with pytest.raises(SystemExit, match=r"^0$"):
        main(["fit", "--out", str(out), "--network", "clear", "--rounds", "1", "--games", "100"])
    assert not np.array_equal(load_weights(out)[0], load_weights()[0])
    assert mm.play_game(deal("beginner", 0, 0).new_game(), mm.make_agent(weights=out)).over


def test_other_files_are_refused_as_weights(tmp_path):
    (tmp_path / "notes.json").write_text("[1, 2]")
    with pytest.raises(mm.McmineError, match="mcmine fit"):
        mm.make_agent(weights=tmp_path / "notes.json")
