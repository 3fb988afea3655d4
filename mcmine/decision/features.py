"""A few numbers that say how promising a position is, read from its probabilities alone."""

import math

from mcmine.game.grid import COVERED
from mcmine.inference.logic import touches
from mcmine.support.arrays import Floats, Ints
from mcmine.support.compiled import inner

# Where each input of the fitted worth stands. All are scaled to about 1.
(
    CONSTANT,
    SAFE_LEFT,  # expected safe squares that are not proved so
    DENSITY,  # among the uncertain squares
    BOARD_DENSITY,
    OPENED,
    RISK,  # of the safest square that can tell something
    SECOND_RISK,
    STUCK,  # no safe square is left that can tell something
    STUCK_RISK,
    STUCK_SECOND_RISK,
    ONE_LEAD,  # just one such safe square is left
    LEADS,
    LEAD_PROMISE,  # the best chance that one of them frees all its neighbours
    GUESS_PROMISE,  # the same for the safest guess
    NEARLY_SAFE,  # how many squares have a low risk
    SPREAD,  # how far the clues have moved the probabilities apart
    HALVES,  # squares near one half
    WALLED_PAIRS,  # 50/50s that nothing can resolve
    STUCK_DENSITY,
    C_DEAD,
    GUESS_COST,  # the next guess's expected cost, beside what is left to win
    HAS_PEEK,
    C_PEEK,
    STUCK_PEEK,
) = range(24)
FEATURES = 24
# After the features: totals that the worth is made of, but that the fit does not see.
FREE, UNPROVED, SAFE_IN_ALL, NEXT_SAFETY = range(FEATURES, FEATURES + 4)
SUMMARY = FEATURES + 4

_LOW_RISK = 0.12
_NEAR_HALF = 0.04


@inner
def summarise(
    cells: Ints,
    neighbours: Ints,
    unopened: Ints,
    shown: int,
    p_choose: Floats,
    p_score: Floats,
    opened: int,
    summary: Floats,
) -> None:
    """Describe the position in which `shown` (-1: none) is no longer among the `unopened`."""
    free = leads = uncertain = halves = walled = 0
    mines = mines_squared = nearly_safe = lead_promise = 0.0
    safest = second = -1
    lowest = second_lowest = 1.0
    for square in unopened:
        p = (p_choose[square] + p_score[square]) / 2
        if p == 1 or square == shown:
            continue
        if p == 0:
            free += 1
            promise = _promise(neighbours, p_score, square)
            leads += promise < 1
            lead_promise = max(lead_promise, promise if promise < 1 else 0.0)
            continue
        uncertain += 1
        mines += p
        mines_squared += p * p
        nearly_safe += max(_LOW_RISK - p, 0.0)
        if abs(p - 0.5) < _NEAR_HALF:
            halves += 1
            walled += walled_partner(cells, neighbours, p_score, square, shown) >= 0
        if p_choose[square] < second_lowest and _promise(neighbours, p_score, square) < 1:
            second, second_lowest = square, p_choose[square]
            if second_lowest < lowest:
                safest, lowest, second, second_lowest = square, second_lowest, safest, lowest
    summary[FREE], summary[UNPROVED] = free, uncertain - mines
    summary[SAFE_IN_ALL] = opened + free + uncertain - mines
    density = mines / max(uncertain, 1)
    summary[CONSTANT] = 1.0
    summary[SAFE_LEFT] = math.log1p(uncertain - mines) / 2 - 2
    summary[DENSITY] = 10 * density - 2.2
    summary[BOARD_DENSITY] = 15 * (1 - summary[SAFE_IN_ALL] / len(cells)) - 3
    summary[OPENED] = math.log1p(opened + free) / 2 - 2
    summary[NEARLY_SAFE] = math.log1p(nearly_safe / _LOW_RISK)
    summary[SPREAD] = math.log1p(4 * max(mines_squared - mines * density, 0.0)) - 1
    summary[HALVES], summary[WALLED_PAIRS] = math.log1p(halves / 2), math.log1p(walled / 2)
    summary[LEADS], summary[LEAD_PROMISE] = math.log1p(leads), 2 * lead_promise
    summary[STUCK], summary[ONE_LEAD] = leads == 0, leads == 1
    summary[RISK] = 5 * (p_score[safest] if safest >= 0 else 0.5)
    summary[SECOND_RISK] = 5 * (p_score[second] if second >= 0 else 0.5)
    summary[GUESS_PROMISE] = 2 * _promise(neighbours, p_score, safest) if safest >= 0 else 0.0
    summary[STUCK_RISK] = summary[STUCK] * summary[RISK]
    summary[NEXT_SAFETY] = 1 - summary[STUCK_RISK] / 5
    summary[STUCK_SECOND_RISK] = summary[STUCK] * summary[SECOND_RISK]
    summary[STUCK_DENSITY] = summary[STUCK] * summary[DENSITY]


@inner
def add_costs(summary: Floats, c_dead: float, c_peek: float) -> None:
    """Complete a summary with the costs; `c_peek` is infinite where there is no peek."""
    at_stake, has_peek = summary[UNPROVED] + 1, c_peek < math.inf
    summary[C_DEAD] = math.log1p(3 * c_dead / at_stake)
    summary[GUESS_COST] = math.log1p(summary[STUCK_RISK] * c_dead / at_stake)
    summary[HAS_PEEK] = has_peek
    summary[C_PEEK] = math.log1p(20 * c_peek / at_stake) if has_peek else 0.0
    summary[STUCK_PEEK] = summary[STUCK_RISK] * has_peek * math.exp(-summary[C_PEEK])


@inner
def _promise(neighbours: Ints, p_mine: Floats, square: int) -> float:
    """Roughly the chance that a square's uncertain neighbours are all safe; 1 if it has none."""
    promise = 1.0
    for side in range(8):
        other = neighbours[square, side]
        if other != square and p_mine[other] < 1:
            promise *= 1 - p_mine[other]
    return promise


@inner
def walled_partner(cells: Ints, neighbours: Ints, p_mine: Floats, square: int, shown: int) -> int:
    """A neighbour that no unopened square can tell from this one, and as risky; or -1."""
    for side in range(8):
        other = neighbours[square, side]
        if (
            other != square
            and abs(p_mine[other] - p_mine[square]) < _NEAR_HALF
            and _is_walled(cells, neighbours, p_mine, square, other, shown)
            and _is_walled(cells, neighbours, p_mine, other, square, shown)
        ):
            return other
    return -1


@inner
def _is_walled(
    cells: Ints, neighbours: Ints, p_mine: Floats, square: int, partner: int, shown: int
) -> bool:
    """Whether each unopened square beside `square` alone, and not `partner`, is a mine."""
    for side in range(8):
        other = neighbours[square, side]
        if cells[other] < COVERED or p_mine[other] == 1 or other in (square, partner, shown):
            continue
        if not touches(neighbours, partner, other):
            return False
    return True
