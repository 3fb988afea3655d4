"""Weighing squares by what each may show, and by the fitted worth of what follows."""

import numpy as np

from mcmine.decision.effort import NO_DEADLINE, Deadline
from mcmine.decision.features import FREE, Sheet, opened_in, sheet_for, summarise
from mcmine.decision.network import Weights
from mcmine.decision.stakes import Stakes
from mcmine.decision.values import GAIN, IF_SAFE, INFORMED, OPEN, OPEN_NO_PEEK, PROGRESS, new_values
from mcmine.decision.worth import appraise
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
    weights: Weights,
    values: Floats,
    deadline: Deadline = NO_DEADLINE,
    *,
    informed: bool = True,
) -> None:
    """Write the `values` of flat covered squares in order: the first few even if time is up.

    INFORMED is left out unless it is asked for.
    """
    sheet = sheet_for(posterior.position)
    batch = max(1, _MOST_PROBABILITIES // (CONTENTS * len(sheet.cells)))
    batch = min(batch, _TIMED_BATCH if deadline.is_set else _BATCH)
    for first in range(0, len(squares), batch):
        some = squares[first : first + batch]
        chance, choose, score = (np.ascontiguousarray(a, float) for a in posterior.outlook(some))
        _weigh(sheet, some, chance, choose, score, stakes, weights, informed, values)
        if deadline.passed:
            break


def first_look(posterior: Posterior, square: int, stakes: Stakes, weights: Weights) -> float:
    """The value of opening one flat square."""
    values = new_values(posterior.p_mine.size)
    look_ahead(posterior, np.array([square]), stakes, weights, values, informed=False)
    return float(values[OPEN, square])


def standing_worth(posterior: Posterior, stakes: Stakes, weights: Weights) -> tuple[float, float]:
    """The position's fitted worth with no look-ahead, without the peek and with it."""
    sheet, p_mine = sheet_for(posterior.position), posterior.p_mine.ravel()
    summarise(sheet, -1, p_mine, p_mine, opened_in(sheet.cells))
    return appraise(weights, sheet, stakes)


@kernel
def _weigh(
    sheet: Sheet,
    squares: Ints,
    chance: Floats,
    p_choose: Floats,
    p_score: Floats,
    stakes: Stakes,
    weights: Weights,
    informed: bool,
    values: Floats,
) -> None:
    opened, summary = opened_in(sheet.cells), sheet.summary
    for index in range(len(squares)):
        square = squares[index]
        safe = without = with_peek = if_mine = progress = gain = 0.0
        for content in range(CONTENTS if informed else MINE):
            share, is_safe = chance[index, content], content != MINE
            if share == 0:
                continue
            choose, score = p_choose[index, content], p_score[index, content]
            summarise(sheet, square, choose, score, opened + is_safe)
            after, after_with_peek = appraise(weights, sheet, stakes)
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
        values[INFORMED, square] = without + if_mine if informed else np.nan
        values[IF_SAFE, square] = with_peek / safe if safe > 0 else 0.0
        values[PROGRESS, square], values[GAIN, square] = progress, gain
