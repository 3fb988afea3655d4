"""Self-play, regression and the files of weights."""

import dataclasses

import numpy as np
import pytest

import mcmine as mm
from mcmine.decision.lookahead.one_step import position_value
from mcmine.decision.problem import Problem
from mcmine.decision.value.costs import add_costs
from mcmine.decision.value.features import (
    C_DEAD,
    DENSITY_DOUBT,
    NEXT_SAFETY,
    SAFE_LEFT,
    TOTAL_UNKNOWN,
    UNPROVED,
)
from mcmine.decision.value.function import CLEAR, NETWORKS, POINTS, SHIPPED, load_weights
from mcmine.decision.value.network import FEATURES, NETWORK
from mcmine.decision.value.next_squares import MOST_LEADS, NEXT_SQUARES
from mcmine.decision.value.square_features import PRESENT, SQUARE_FEATURES
from mcmine.game.boardsets import deal, game_generator
from mcmine.training.games import training_game
from mcmine.training.recipe import Stage
from mcmine.training.regression import predict, regress
from mcmine.training.rounds import play_for_targets
from mcmine.training.self_play import play_episode
from mcmine.training.trajectories import TARGET
from tests.decision.positions import encoded
from tests.decision.value.test_costs import assert_monotone


def targets_with(features, square_features, shares=0):
    targets = np.empty(len(features), TARGET)
    targets["features"], targets["square_features"] = features, square_features
    targets["share"] = shares
    return targets


@pytest.mark.slow
@pytest.mark.parametrize("prior", [mm.Count(3), mm.UnknownCount()])
@pytest.mark.parametrize("text", ["1####\n#####\n#####", "11###\n#####\n#####"])
def test_the_fit_and_the_compiled_value_are_one_function(text, prior):
    post = mm.posterior(mm.Position.from_text(text), prior)
    encoding = encoded(post)
    summary, squares = encoding.summary, encoding.square_features[None]
    assert summary[UNPROVED] > 0 and squares.any()

    def share(network, c_dead, c_peek):
        add_costs.py_func(summary, c_dead, c_peek)
        return predict(load_weights()[network], targets_with(summary[None, :FEATURES], squares))[0]

    chance = position_value(Problem(post, mm.Rules.classic()))[0]
    assert chance == pytest.approx(share(CLEAR, 0, np.inf) * summary[NEXT_SAFETY], abs=1e-3)
    points = np.subtract(position_value(Problem(post, mm.Rules(20, 0.1))), post.safe.sum())
    shares = [share(POINTS, 20, c_peek) for c_peek in (np.inf, 0.1)]
    assert points / summary[UNPROVED] == pytest.approx(np.maximum.accumulate(shares), abs=1e-3)


@pytest.mark.parametrize(
    ("prior", "of_total", "of_density"),
    [
        (mm.Count(20), False, False),
        (mm.Density(0.2, total=20), False, False),
        (mm.Density(0.2), True, False),
        (mm.CountBetween(19, 21), True, False),
        (mm.UnknownCount(), True, True),
    ],
)
def test_the_networks_are_told_what_the_prior_leaves_open(prior, of_total, of_density):
    summary = encoded(mm.posterior(mm.Position.untouched(10, 10), prior)).summary
    assert (summary[TOTAL_UNKNOWN] > 0, summary[DENSITY_DOUBT] > 0) == (of_total, of_density)


def test_training_fields_are_dealt_from_the_prior_that_the_agent_is_given():
    games = [training_game("points", Stage(), game_generator(0, n), n) for n in range(400)]
    for setting, prior in games:
        assert setting.count_known == (prior == mm.Count(setting.field.count))
    hidden = [setting.field for setting, prior in games if prior == mm.UnknownCount()]
    densities = [field.count / (field.rows * field.cols) for field in hidden]
    assert len(hidden) > 100 and min(densities) < 0.02
    assert np.mean(densities) == pytest.approx(0.15, abs=0.025)


def test_uneven_training_fields_have_the_risks_that_their_prior_gives():
    games = [training_game("uneven_clear", Stage(), game_generator(0, n), n) for n in range(120)]
    chances, mines = [], []
    for setting, prior in games:
        chances += [*mm.posterior(mm.Position.untouched(*setting.field.shape), prior).p_mine.flat]
        mines += [*setting.field.mines.flat]
    for low, high in [(0, 0.05), (0.05, 0.2), (0.2, 0.6), (0.6, 1)]:
        p, is_mined = np.array(
            [pair for pair in zip(chances, mines, strict=True) if low < pair[0] <= high]
        ).T
        assert len(p) > 500 and abs(is_mined.sum() - p.sum()) < 4 * np.sqrt((p * (1 - p)).sum())


@pytest.mark.slow
def test_regression_finds_a_known_function_of_features_leads_and_guesses():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(22_000, FEATURES)) / 2
    square_features = rng.random((22_000, NEXT_SQUARES, SQUARE_FEATURES))
    features[:, 0] = square_features[..., PRESENT] = 1
    by_leads, by_guesses = (
        square_features[:, :MOST_LEADS, 3].sum(axis=1),
        square_features[:, MOST_LEADS:, 4].max(axis=1),
    )
    shares = 1 / (1 + np.exp(np.tanh(2 * features[:, 2]) + by_leads - 4 * by_guesses))
    shares *= 1 / (1 + np.exp(features[:, C_DEAD]))
    *parts, unseen = np.split(targets_with(features, square_features, shares), [5000, 20_000])
    network = regress(np.zeros((), NETWORK), parts, passes=30, rate=0.01)
    assert np.std(predict(network, unseen) - unseen["share"]) < 0.2 * unseen["share"].std()
    # Not even targets that rise with a cost can teach it that.
    unseen["share"] = 1 - unseen["share"]
    assert_monotone(regress(network, [unseen], passes=30, rate=0.01))


@pytest.mark.slow
@pytest.mark.parametrize(("index", "network"), list(enumerate(NETWORKS)))
def test_the_shipped_networks_foretell_fresh_self_play(index, network):
    targets = play_for_targets(load_weights(), network, 7, Stage(branches=2), range(100))
    errors = predict(load_weights()[index], targets) - targets["share"]
    # A share is of the safe squares to expect, and has no bound where those are far under one.
    weights = np.minimum(np.expm1(2 * targets["features"][:, SAFE_LEFT] + 4), 1)
    assert abs(np.average(errors, weights=weights)) < 0.015
    assert np.std(weights * errors) < 0.5 * np.std(weights * targets["share"])


@pytest.mark.slow
def test_self_play_values_peeks_and_stops_without_bias_however_wrong_the_weights():
    weights = load_weights().copy()
    weights["straight"][POINTS, 0] += 1.5
    agent, rules = mm.make_agent(weights=weights, depth=1, layouts=0), mm.Rules(15, 1)
    settings = [dataclasses.replace(deal("beginner", 3, n), rules=rules) for n in range(2000)]
    played = [mm.play_game(setting.new_game(), agent) for setting in settings]
    assert sum(game.players[0].peek is not None for game in played) > 200
    values = [play_episode(agent, setting, n).value for n, setting in enumerate(settings)]
    gaps = np.subtract([game.score() for game in played], values)
    assert abs(gaps.mean()) < 3.5 * gaps.std() / np.sqrt(len(gaps))


@pytest.mark.slow
def test_taking_luck_out_keeps_the_mean_and_shrinks_the_spread():
    agent, games = mm.make_agent(), 1500
    settings = [deal("beginner", 3, number) for number in range(games)]
    played = [mm.play_game(setting.new_game(), agent) for setting in settings]
    wins = np.array([game.players[0].outcome == "cleared" for game in played], float)
    values = np.array([play_episode(agent, setting, n).value for n, setting in enumerate(settings)])
    assert abs((wins - values).mean()) < 3.5 * (wins - values).std() / np.sqrt(games)
    assert values.std() < 0.7 * wins.std()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[1, 2]", "not of format 2"),
        ('{"format": 1}', "not of format 2"),
        ('{"format": 2}', "'clear' is missing"),
        ('{"format": 2, "clear": {"leads": 1}, "points": {"leads": 1}}', "wrong size"),
        ('{"format": 2,}', "line 1"),
        (
            SHIPPED.read_text().replace('"output": [', '"output": [0, '),
            "'output' has the wrong size",
        ),
    ],
    ids=range(6),
)
def test_other_files_are_refused_as_weights(tmp_path, text, cause):
    (tmp_path / "notes.json").write_text(text)
    with pytest.raises(mm.McmineError, match=f"mcmine fit.*{cause}"):
        mm.make_agent(weights=tmp_path / "notes.json")


@pytest.mark.parametrize("array", [np.zeros((2, 42, 40)), load_weights()[:1]])
def test_other_arrays_are_refused_as_weights(array):
    with pytest.raises(mm.McmineError, match="mcmine fit"):
        mm.make_agent(weights=array)
