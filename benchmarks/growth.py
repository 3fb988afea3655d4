"""Large boards. Each measurement has a process of its own, so that its peak memory is its own."""

import resource
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import mcmine as mm
from benchmarks.boards import scattered, stuck
from benchmarks.speed import timed

_BOARDS = 40
_SIDES = (50, 90, 160)
_POSITIONS = 4
_DENSITY = 0.22


class Cost(NamedTuple):
    seconds: list[float]
    megabytes: float
    largest_stderr: float
    sampled: int


def scattered_boards() -> Iterator[str]:
    """auto on 50x50 with 500 mines. Targets: 10 s, 2 GB, every stderr under 0.02"""
    for clues in (400, 800):
        boards = [scattered(50, 500, clues, seed)[0] for seed in range(_BOARDS)]
        cost = _apart(_measure, boards, mm.Count(500), "auto")
        yield (
            f"{clues} clues, {_BOARDS} boards, {cost.sampled} of them sampled in part: median "
            f"{np.median(cost.seconds):.2f} s, slowest {max(cost.seconds):.2f} s, "
            f"{cost.megabytes:.0f} MB, largest stderr {cost.largest_stderr:.4f}"
        )


def growth() -> Iterator[str]:
    """mean time and peak memory of the process, as the board grows tenfold"""
    for side in _SIDES:
        prior = mm.Count(round(_DENSITY * side**2))
        game = list(stuck(side, side, prior.mines, seed=0))
        played = [game[index] for index in np.linspace(0, len(game) - 1, _POSITIONS).astype(int)]
        sprinkled = [scattered(side, prior.mines, side**2 // 8, seed)[0] for seed in range(2)]
        runs = [
            ("play", played, "exact"),
            ("play", played, "gibbs"),
            ("scattered", sprinkled, "auto"),
        ]
        for kind, boards, method in runs:
            cost = _apart(_measure, boards, prior, method)
            yield (
                f"{f'{side}x{side}':8} {kind:9} {method:5} {np.mean(cost.seconds) * 1e3:10,.2f} ms "
                f"{cost.megabytes:6.0f} MB, largest stderr {cost.largest_stderr:.4f}"
            )


def _apart(work: Callable[..., Cost], *arguments: Any) -> Cost:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def _measure(boards: list[mm.Position], prior: mm.Count, method: str) -> Cost:
    seconds, stderr, sampled = [], 0.0, 0
    for board in boards:
        # A first, short run loads whatever compiled code this board needs.
        mm.posterior(board, prior, method, **({} if method == "exact" else {"samples": 1}))
        spent, posterior = timed(mm.posterior, board, prior, method)
        seconds.append(spent)
        stderr = max(stderr, posterior.stderr.max())
        sampled += posterior.diagnostics.get("samples", 0) > 0
    return Cost(seconds, _peak_megabytes(), stderr, sampled)


def _peak_megabytes() -> float:
    """On Linux `ru_maxrss` would start from the parent's peak."""
    if sys.platform == "linux":
        status = Path("/proc/self/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 2**10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
