"""Weighing squares by what each may show, and by the fitted worth of what follows."""

import numpy as np

from mcmine.decision.effort import NO_DEADLINE, Deadline
from mcmine.decision.features import FREE, LEAD_COUNT, Sheet, new_sheet, summarise
from mcmine.decision.stakes import Stakes
from mcmine.decision.values import GAIN, IF_SAFE, INFORMED, OPEN, OPEN_NO_PEEK, PROGRESS
from mcmine.decision.worth import worth
from mcmine.game.grid import CONTENTS, MINE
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
) -> Floats:
    """Write the `values` of flat covered squares in order: the first few even if time is up.

    Returns [Q, 10, 3] outcomes: each content's chance, the worth after it, and the leads it gives.
    """
    outcomes = np.zeros((len(squares), CONTENTS, 3))
    sheet = new_sheet(posterior.position)
    batch = max(1, _MOST_PROBABILITIES // (CONTENTS * len(sheet.cells)))
    batch = min(batch, _TIMED_BATCH if deadline.is_set else _BATCH)
    for first in range(0, len(squares), batch):
        some = squares[first : first + batch]
        chance, choose, score = (np.ascontiguousarray(a, float) for a in posterior.outlook(some))
        _weigh(sheet, some, chance, choose, score, stakes, weights, values, outcomes[first:])
        if deadline.passed:
            break
    return outcomes


def standing_worth(
    posterior: Posterior, stakes: Stakes, weights: Floats
) -> tuple[float, float, Floats]:
    """The position's fitted worth with no look-ahead, without the peek and with it; its summary."""
    sheet, p_mine = new_sheet(posterior.position), posterior.p_mine.ravel()
    opened = _opened(sheet.cells)
    without, with_peek = _appraise(sheet, -1, p_mine, p_mine, opened, stakes, weights)
    return without, with_peek, sheet.summary


@kernel
def _weigh(
    sheet: Sheet,
    squares: Ints,
    chance: Floats,
    p_choose: Floats,
    p_score: Floats,
    stakes: Stakes,
    weights: Floats,
    values: Floats,
    outcomes: Floats,
) -> None:
    opened, summary = _opened(sheet.cells), sheet.summary
    for index in range(len(squares)):
        square = squares[index]
        safe = without = with_peek = if_mine = progress = gain = 0.0
        for content in range(CONTENTS):
            share, is_safe = chance[index, content], content != MINE
            if share == 0:
                continue
            choose, score = p_choose[index, content], p_score[index, content]
            after, after_with_peek = _appraise(
                sheet, square, choose, score, opened + is_safe, stakes, weights
            )
            outcome = outcomes[index, content]
            outcome[0], outcome[1], outcome[2] = share, after_with_peek, summary[LEAD_COUNT]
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
    sheet: Sheet,
    shown: int,
    p_choose: Floats,
    p_score: Floats,
    opened: int,
    stakes: Stakes,
    weights: Floats,
) -> tuple[float, float]:
    summarise(sheet, shown, p_choose, p_score, opened)
    without = worth(weights, sheet, stakes, False)
    if stakes.c_peek == np.inf:
        return without, without
    return without, max(without, worth(weights, sheet, stakes, True))


@kernel
def _opened(cells: Ints) -> int:
    opened = 0
    for square in range(len(cells)):
        opened += cells[square] < MINE
    return opened
