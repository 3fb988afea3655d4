"""Rounds of fitting: play with the present weights, regress, and play again."""

import contextlib
import io
import multiprocessing
import signal
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mcmine.agents.reasoner import Mcmine
from mcmine.decision.value.function import NETWORKS
from mcmine.decision.value.network import Weights
from mcmine.game.boardsets import game_generator
from mcmine.support.errors import McmineError, TooLarge
from mcmine.support.saving import write_whole
from mcmine.support.workspace import Workspace
from mcmine.training.games import training_game
from mcmine.training.recipe import Recipe, Stage
from mcmine.training.self_play import play_episode
from mcmine.training.trajectories import Targets

_GAMES_A_TASK = 50
_WIDTH = 8  # squares that the player weighs at each guess
_UNEVEN_WIDTH = 4  # the same under an uneven prior, where each takes far longer
_MOST_SHOWN = 3  # squares, at the start of a scattered game
_SAMPLES = 2048  # draws of each posterior under a tilt


class Checkpoints:
    """What lets a fit resume: named arrays in a folder beside its output, each whole or absent.

    Args:
        plan: What the fit is to do. A folder that another plan began is refused.
    """

    def __init__(self, out: Path, plan: str) -> None:
        self.folder = out.with_name(f"{out.name}.partial")
        note = self.folder / "plan.txt"
        self.folder.mkdir(exist_ok=True)
        if not any(self.folder.glob("[!.]*")):
            write_whole(note, plan.encode())
        if not note.exists() or note.read_bytes() != plan.encode():
            raise McmineError(
                f"{self.folder} holds another fit: give the options that began it, or delete it"
            )

    def __contains__(self, name: str) -> bool:
        return self._path(name).exists()

    def __getitem__(self, name: str) -> np.ndarray[Any, Any]:
        """It is mapped, and so read only as it is used."""
        try:
            return np.asarray(np.load(self._path(name), mmap_mode="r"))
        except (ValueError, EOFError):
            raise McmineError(f"{self._path(name)} is damaged: delete it to go on") from None

    def __setitem__(self, name: str, array: np.ndarray[Any, Any]) -> None:
        content = io.BytesIO()
        np.save(content, array)
        write_whole(self._path(name), content.getvalue())

    def discard(self, name: str) -> None:
        self._path(name).unlink(missing_ok=True)

    def _path(self, name: str) -> Path:
        return self.folder / f"{name}.npy"


class Round(NamedTuple):
    """One round of fitting one network.

    Attributes:
        weights: All networks, after the round.
        positions: How many were played.
        error: The root mean square error on them of the network before it was fitted to them.
        bias: Its mean error.
    """

    weights: Weights
    positions: float
    error: float
    bias: float


def fit_rounds(
    weights: Weights, network: str, recipe: Recipe, saved: Checkpoints, workers: int | None = 1
) -> Iterator[Round]:
    """Fit one of the `NETWORKS`. Rounds that are `saved` are read, and not played again.

    The result is the same for any number of workers, and wherever the fit was stopped. An
    uneven network that is still a copy of this one stays a copy, and so starts from its result.
    """
    index, stages, weights = NETWORKS.index(network), recipe.rounds(network), weights.copy()
    copies = [each for each in range(index, len(NETWORKS), 2) if weights[each] == weights[index]]
    if recipe.from_nothing:
        weights[index] = 0
    names, games = [f"{network}-{number}" for number in range(len(stages))], range(0)
    windows = [names[: number + 1][-stage.window :] for number, stage in enumerate(stages)]
    with _mapping(workers) as each:
        for number, (name, stage) in enumerate(zip(names, stages, strict=True)):
            games = range(games.stop, games.stop + stage.games)
            if f"{name}-weights" not in saved:
                if name not in saved:
                    play = partial(play_for_targets, weights, network, recipe.seed, stage)
                    tasks = [games[n:][:_GAMES_A_TASK] for n in range(0, len(games), _GAMES_A_TASK)]
                    saved[name] = np.concatenate(list(each(play, tasks)))
                _fit_saved(weights[index], saved, windows[number], stage, number)
            weights[copies] = saved[f"{name}-weights"]
            for old in set(names[: number + 1]).difference(*windows[number + 1 :]):
                saved.discard(old)
            yield Round(weights.copy(), *saved[f"{name}-errors"].tolist())


def _fit_saved(
    start: Weights, saved: Checkpoints, window: list[str], stage: Stage, seed: int
) -> None:
    """Save the errors on the window's last round, and then the network fitted to all of it.

    The rounds' files are unmapped on return, since Windows cannot delete one that is mapped.
    """
    from mcmine.training.regression import predict, regress  # workers need no JAX

    name, fresh = window[-1], saved[window[-1]]
    errors = predict(start, fresh) - fresh["share"]
    saved[f"{name}-errors"] = np.array([len(errors), np.sqrt(np.mean(errors**2)), errors.mean()])
    parts = [saved[part] for part in window if part in saved]
    saved[f"{name}-weights"] = regress(start, parts, stage.passes, stage.rate, seed)


def play_for_targets(
    weights: Weights, network: str, seed: int, stage: Stage, games: range
) -> Targets:
    workspace, found = Workspace(), []
    width = _UNEVEN_WIDTH if network.startswith("uneven") else _WIDTH
    for game in games:
        rng = game_generator(seed, game)
        setting, prior = training_game(network, stage, rng, game)
        count = rng.integers(1, _MOST_SHOWN + 1) * (rng.random() < stage.scattered)
        shown = rng.integers(np.prod(setting.field.shape), size=count).tolist()
        # Looking deeper would cost more than it teaches, and the book would hide the early guesses.
        agent = Mcmine(weights=weights, prior=prior, width=width, depth=1, narrow=0, book=False)
        agent.workspace = workspace
        if prior.tilts:
            agent.method_options = {"samples": _SAMPLES}
        with contextlib.suppress(TooLarge):  # skip the rare board that cannot be counted
            episode = play_episode(agent, setting, game, stage.branches, stage.td_lambda, shown)
            found.append(episode.targets)
    return np.concatenate(found)


@contextlib.contextmanager
def _mapping(workers: int | None) -> Iterator[Callable[..., Iterable[Targets]]]:
    """`map`, over `workers` processes, or one for each core. They leave Ctrl-C to this one."""
    if workers == 1:
        yield map
        return
    ignore = signal.SIGINT, signal.SIG_IGN
    with multiprocessing.get_context("spawn").Pool(workers, signal.signal, ignore) as pool:
        yield pool.imap
