"""Weighing squares by what each may show, and by the fitted worth of what follows."""

import numpy as np

from mcmine.decision.effort import NO_DEADLINE, Deadline
from mcmine.decision.features import FREE, SUMMARY, summarise
from mcmine.decision.stakes import Stakes
from mcmine.decision.values import GAIN, IF_SAFE, INFORMED, OPEN, OPEN_NO_PEEK, PROGRESS
from mcmine.decision.worth import worth
from mcmine.game.grid import CONTENTS, COVERED, MINE
from mcmine.inference.base import Posterior
from mcmine.support.arrays import Floats, Ints
from mcmine.support.compiled import kernel

# One outlook holds at most so many probabilities, and so many squares; fewer against the clock.
_MOST_PROBABILITIES = 2_000_000
_BATCH, _TIMED_BATCH = 64, 8


def look_ahead(
    posterior: Posterior,
    squares: Ints,
    stakes: Stakes,
    weights: Floats,
    values: Floats,
    deadline: Deadline = NO_DEADLINE,
) -> None:
    """Write the `values` of flat covered squares in order: the first few even if time is up."""
    cells, neighbours = posterior.position.cells.ravel(), posterior.position.neighbours
    batch = max(1, _MOST_PROBABILITIES // (CONTENTS * len(cells)))
    batch = min(batch, _TIMED_BATCH if deadline.is_set else _BATCH)
    unopened, summary = (cells >= COVERED).nonzero()[0], np.empty(SUMMARY)
    for first in range(0, len(squares), batch):
        some = squares[first : first + batch]
        outlook = [np.ascontiguousarray(array, float) for array in posterior.outlook(some)]
        _weigh(cells, neighbours, unopened, some, *outlook, stakes, weights, summary, values)
        if deadline.passed:
            return


def standing_worth(
    posterior: Posterior, stakes: Stakes, weights: Floats
) -> tuple[float, float, Floats]:
    """The position's fitted worth with no look-ahead, without the peek and with it; its summary."""
    cells, p_mine = posterior.position.cells.ravel(), posterior.p_mine.ravel()
    unopened, summary = (cells >= COVERED).nonzero()[0], np.empty(SUMMARY)
    neighbours = posterior.position.neighbours
    without, with_peek = _appraise(
        cells, neighbours, unopened, -1, p_mine, p_mine, _opened(cells), stakes, weights, summary
    )
    return without, with_peek, summary


@kernel
def _weigh(
    cells: Ints,
    neighbours: Ints,
    unopened: Ints,
    squares: Ints,
    chance: Floats,
    p_choose: Floats,
    p_score: Floats,
    stakes: Stakes,
    weights: Floats,
    summary: Floats,
    values: Floats,
) -> None:
    opened = _opened(cells)
    for index in range(len(squares)):
        square = squares[index]
        safe = without = with_peek = if_mine = progress = gain = 0.0
        for content in range(CONTENTS):
            share, is_safe = chance[index, content], content != MINE
            if share == 0:
                continue
            after, after_with_peek = _appraise(
                cells,
                neighbours,
                unopened,
                square,
                p_choose[index, content],
                p_score[index, content],
                opened + is_safe,
                stakes,
                weights,
                summary,
            )
            if is_safe:
                safe += share
                without += share * (stakes.per_square + after)
                with_peek += share * (stakes.per_square + after_with_peek)
                progress += share * (summary[FREE] > 0)
                gain += share * summary[FREE]
            else:
                if_mine = share * after
        loss = chance[index, MINE] * stakes.c_dead
        values[OPEN, square], values[OPEN_NO_PEEK, square] = with_peek - loss, without - loss
        values[INFORMED, square] = without + if_mine
        values[IF_SAFE, square] = with_peek / safe if safe > 0 else 0.0
        values[PROGRESS, square], values[GAIN, square] = progress, gain


@kernel
def _appraise(
    cells: Ints,
    neighbours: Ints,
    unopened: Ints,
    shown: int,
    p_choose: Floats,
    p_score: Floats,
    opened: int,
    stakes: Stakes,
    weights: Floats,
    summary: Floats,
) -> tuple[float, float]:
    summarise(cells, neighbours, unopened, shown, p_choose, p_score, opened, summary)
    without = worth(weights, summary, stakes, False)
    if stakes.c_peek == np.inf:
        return without, without
    return without, max(without, worth(weights, summary, stakes, True))


@kernel
def _opened(cells: Ints) -> int:
    opened = 0
    for square in range(len(cells)):
        opened += cells[square] < MINE
    return opened
