"""`python -m benchmarks.device`: the throughput of the JAX code by batch size, on any device.

It needs only NumPy, SciPy, JAX and numba, and ends within about five minutes: a row stops at the
batch that would overrun its share. Every answer is held to the exact one, and the exit status is 1
if a row is wrong. Times are wall-clock times, with compilation apart. `JAX_PLATFORMS=cpu` gives the
same table for the processor beside a GPU.
"""

import argparse
import itertools
import sys
import time
import timeit
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np

import mcmine as mm
import mcmine.jax as mj
from benchmarks.boards import stuck, stuck_in_games
from benchmarks.environment import RANDOM_STEPS, ours, random_play

BATCHES = 1, 16, 256, 2048
BOARDS = 1024, 65_536  # of the environment
POSITIONS = 64  # distinct ones; a larger batch repeats them with other keys
STRENGTH = 1.0
MAX_FRONTIER = 96
# A position is right if each square is within 0.05. A row is right if this share of them are.
TOLERANCE = 0.05
LEAST_RIGHT = 0.9
_MOST_LAYOUTS = 100_000
_FEWEST_TIMED = 16  # positions


# It takes [B, R, C] cells, and gives their chances of a mine.
Batched = Callable[[np.ndarray], Any]


class Row(NamedTuple):
    """`prepare(cells)` compiles for such a batch. The [P, R, C] positions have exact answers."""

    prepare: Callable[[np.ndarray], Batched]
    cells: np.ndarray
    truth: np.ndarray
    batches: tuple[int, ...] = BATCHES


def under_vmap(p_mine: Callable[[Any, Any], Any]) -> Callable[[np.ndarray], Batched]:
    def prepare(cells: np.ndarray) -> Batched:
        keys = jax.random.split(jax.random.key(len(cells)), len(cells))
        return partial(jax.jit(jax.vmap(p_mine)).lower(keys, cells).compile(), keys)

    return prepare


def sampled(**arguments: Any) -> Callable[[np.ndarray], Batched]:
    return under_vmap(
        lambda key, cells: mj.p_mine(mj.sample(key, cells, max_frontier=MAX_FRONTIER, **arguments))
    )


def as_list(prior: mm.Prior, method: str) -> Callable[[np.ndarray], Batched]:
    """`mm.posterior`, which compiles when it first meets each size of frontier."""

    def p_mine(cells: np.ndarray) -> np.ndarray:
        posteriors = mm.posterior([mm.Position(each) for each in cells], prior, method)
        return np.array([each.p_mine for each in posteriors])

    return lambda cells: p_mine


def expert() -> tuple[np.ndarray, np.ndarray]:
    positions = stuck_in_games(16, 30, 99, POSITIONS)
    truth = [mm.posterior(each, mm.Count(99), "exact").p_mine for each in positions]
    return np.array([each.cells for each in positions]), np.array(truth)


def clustered() -> tuple[np.ndarray, np.ndarray]:
    """Stuck positions of 9x9 with 15 mines, whose layouts are few enough to list and weigh."""
    cells, truth = [], []
    for position in itertools.chain.from_iterable(stuck(9, 9, 15, s) for s in itertools.count()):
        if listed := mm.posterior(position, mm.Count(15), "exact").layouts(_MOST_LAYOUTS):
            mines = listed.mines
            across, down = mines[:, :, 1:] & mines[:, :, :-1], mines[:, 1:] & mines[:, :-1]
            weights = np.exp(STRENGTH * (across.sum(axis=(1, 2)) + down.sum(axis=(1, 2))))
            cells.append(position.cells)
            truth.append(np.average(mines, axis=0, weights=weights))
        if len(cells) == POSITIONS:
            break
    return np.array(cells), np.array(truth)


def batch_of(grids: np.ndarray, batch: int, first: int = 0) -> np.ndarray:
    return grids[np.arange(first, first + batch) % POSITIONS]


def warmed_up(row: Row, batch: int) -> Batched:
    run = row.prepare(batch_of(row.cells, batch))
    for first in range(_FEWEST_TIMED * (batch == 1)):
        run(batch_of(row.cells, batch, first))
    return run


def measure(name: str, row: Row, runs: dict[int, Batched], deadline: float) -> bool:
    """Print a line for each batch that there is time for. Returns whether the row is right."""
    errors = []
    for batch, following in itertools.pairwise([*runs, np.inf]):
        run, calls = runs[batch], max(_FEWEST_TIMED // batch, 1)
        found, began = np.asarray(run(batch_of(row.cells, batch))), time.monotonic()
        for first in range(calls):  # a batch of one takes its turn at several positions
            jax.block_until_ready(run(batch_of(row.cells, batch, first)))
        seconds = (time.monotonic() - began) / calls
        error = np.abs(found - batch_of(row.truth, batch)).max(axis=(1, 2))
        errors.append(np.nan_to_num(error, nan=1))
        print(
            f"{name:32}{batch:6}{batch / seconds:14,.0f}"
            f"{np.median(errors[-1]):14.4f}{np.mean(errors[-1] <= TOLERANCE):8.0%}",
            flush=True,
        )
        if time.monotonic() + 2 * seconds * following / batch > deadline:
            break
    return bool(np.mean(np.concatenate(errors) <= TOLERANCE) >= LEAST_RIGHT)


def measure_environment() -> None:
    for boards in BOARDS:
        run = random_play(ours(flood=True), jax.random.split(jax.random.key(0), boards))
        jax.block_until_ready(run())
        seconds = min(timeit.repeat(lambda run=run: jax.block_until_ready(run()), number=1))
        print(f"{'Env, blind steps':32}{boards:6}{boards * RANDOM_STEPS / seconds:14,.0f}")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.device", description=__doc__)
    parser.add_argument("--seconds", type=float, default=150, help="for all the timing")
    seconds, hard, small = parser.parse_args().seconds, expert(), clustered()
    tilted = mm.Tilted(mm.Count(15), mm.Clustered(STRENGTH))
    rows = {
        "mj exact, expert": Row(under_vmap(lambda key, cells: mj.exact(cells, mines=99)), *hard),
        "mj smc, expert": Row(sampled(mines=99), *hard),
        "mj gibbs, expert": Row(sampled(mines=99, method="gibbs"), *hard),
        "mj smc, clustered 9x9": Row(sampled(mines=15, strength=STRENGTH), *small),
        "mm.posterior smc, expert": Row(as_list(mm.Count(99), "smc"), *hard, (1, 16)),
        "mm.posterior gibbs, expert": Row(as_list(mm.Count(99), "gibbs"), *hard, (1, 16)),
        "mm.posterior, clustered 9x9": Row(as_list(tilted, "auto"), *small, (1,)),
    }
    began = time.monotonic()
    with ThreadPoolExecutor() as pool:
        runs = {
            name: {batch: pool.submit(warmed_up, row, batch) for batch in row.batches}
            for name, row in rows.items()
        }
    print(f"JAX {jax.__version__} on {jax.devices()[0].device_kind}")
    print(f"Compiling took {time.monotonic() - began:.0f} s. mj.sample makes 4,096 draws.")
    print(f"{'':32}{'batch':>6}{'in a second':>14}{'median error':>14}{'right':>8}")
    end, wrong = time.monotonic() + seconds, []
    for done, (name, row) in enumerate(rows.items()):
        ready = {batch: run.result() for batch, run in runs[name].items()}
        share = (end - time.monotonic()) / (len(rows) - done)
        if not measure(name, row, ready, time.monotonic() + share):
            wrong.append(name)
    measure_environment()
    if wrong:
        sys.exit(f"wrong answers from: {'; '.join(wrong)}")


if __name__ == "__main__":
    main()
