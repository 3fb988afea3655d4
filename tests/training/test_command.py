"""`mcmine fit`: its config, and stopping and resuming it."""

import signal

import numpy as np
import pytest

import mcmine as mm
from mcmine.cli.main import main
from mcmine.decision.value.function import CLEAR, NETWORKS, POINTS, load_weights
from mcmine.game.boardsets import deal
from mcmine.training.recipe import SHIPPED_RECIPE, read_recipe
from mcmine.training.rounds import Checkpoints
from tests.processes import python

SMALL = """from_nothing = true
[[points]]
rounds = 3
games = 100
window = 2
branches = 0
td_lambda = 1
passes = 40
rate = 0.003
"""


def fit(*arguments):
    """What it says on leaving: 0, or the error."""
    with pytest.raises(SystemExit) as leaving:
        main(["fit", *map(str, arguments)])
    return leaving.value.code


@pytest.mark.slow
def test_fitted_weights_can_be_played_with(tmp_path):
    out = tmp_path / "weights.json"
    assert fit("--out", out, "--network=clear", "--rounds=1", "--games=100", "--workers=1") == 0
    assert load_weights(out)[CLEAR] != load_weights()[CLEAR]
    assert load_weights(out)[POINTS] == load_weights()[POINTS]
    assert mm.play_game(deal("beginner", 0, 0).new_game(), mm.make_agent(weights=out)).over


@pytest.mark.slow
@pytest.mark.exhaustive
def test_a_stopped_fit_ends_as_a_whole_one_does_with_any_workers(tmp_path, capsys):
    config, whole, stopped = (tmp_path / name for name in ("fit.toml", "a.json", "b.json"))
    config.write_text(SMALL)
    assert fit("--config", config, "--out", whole, "--workers=1") == 0
    log = capsys.readouterr().out
    errors = [float(line.split("erred by ")[1].split()[0]) for line in log.splitlines()]
    assert len(errors) == 3 and errors[-1] < errors[0]

    stopped.write_text("earlier weights")
    with python("-m", "mcmine", "fit", "--config", config, "--out", stopped, "--workers=2") as run:
        assert "round 1" in run.stdout.readline()
        run.send_signal(signal.SIGINT)
        assert "Traceback" not in run.communicate()[1] and run.returncode != 0
    assert stopped.read_text() == "earlier weights"
    assert "another fit" in fit("--config", config, "--out", stopped, "--seed=1")
    assert fit("--config", config, "--out", stopped, "--workers=1") == 0
    assert capsys.readouterr().out == log and stopped.read_bytes() == whole.read_bytes()
    assert sorted(tmp_path.iterdir()) == [whole, stopped, config]


def test_the_shipped_config_accounts_for_every_shipped_network():
    recipe = read_recipe(SHIPPED_RECIPE)
    for name, start, shipped in zip(
        NETWORKS, load_weights(recipe.weights), load_weights(), strict=True
    ):
        assert (start != shipped) == bool(recipe.rounds(name))
    earlier = read_recipe(recipe.weights.with_suffix(".toml"))
    assert earlier.from_nothing and earlier.clear and earlier.points


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no stage to fit"),
        ("[[clear]\n", "not valid TOML"),
        ("[clear]\nrounds = 2", "as a [[clear]] table"),
        ("[[points]]\nlambda = 1", "td_lambda"),
        ("[[point]]\nrounds = 1", "points"),
        ("[[points]]\ntd_lambda = 2", "points.td_lambda = 2"),
        ("[[points]]\nrate = nan", "points.rate = nan"),
    ],
)
def test_a_bad_config_is_refused_by_its_cause(tmp_path, text, cause):
    (config := tmp_path / "fit.toml").write_text(text)
    assert cause in fit("--config", config, "--out", tmp_path / "weights.json")
    assert list(tmp_path.iterdir()) == [config]


def test_a_config_and_rounds_do_not_go_together(tmp_path):
    assert "leave out" in fit("--config=shipped", "--rounds=2", "--out", tmp_path / "w.json")


def test_a_damaged_checkpoint_is_named(tmp_path):
    saved = Checkpoints(tmp_path / "weights.json", "a plan")
    saved["clear-0"] = np.arange(1000)
    path = saved.folder / "clear-0.npy"
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(mm.McmineError, match=r"clear-0\.npy is damaged"):
        saved["clear-0"]


def test_a_fit_that_is_refused_leaves_the_weights_of_the_one_that_was_stopped(tmp_path):
    out = tmp_path / "weights.json"
    out.write_text("the last whole round")
    Checkpoints(out, "a plan")
    assert "another fit" in fit("--out", out, "--rounds=1")
    assert out.read_text() == "the last whole round"
