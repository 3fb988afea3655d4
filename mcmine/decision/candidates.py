"""A quick ranking that says which squares deserve a look ahead."""

import numpy as np

from mcmine.decision.areas import PROMISE_WEIGHT
from mcmine.game.grid import COVERED, MINE
from mcmine.inference.base import Posterior
from mcmine.support.arrays import Bools, Floats, Ints
from mcmine.support.compiled import inner, kernel

# What is left of that promise for each uncertain neighbour that a clue already bears on.
_FRONTIER_PROMISE = 0.9


def shortlist(
    posterior: Posterior, width: int, margin: float, among: Bools | None, *, to_peek: bool = False
) -> Ints:
    """Up to `width` flat covered squares, best first, whose rank is within `margin` of the best."""
    position = posterior.position
    cells = position.cells.ravel()
    ranks, squares = np.empty(len(cells)), np.empty(min(width, len(cells)), np.int64)
    allowed = cells == COVERED if among is None else (cells == COVERED) & among.ravel()
    is_frontier = np.empty(len(cells), bool)
    _rank(
        cells, position.neighbours, posterior.p_mine.ravel(), allowed, to_peek, is_frontier, ranks
    )
    return squares[: _take_best(ranks, margin, squares)]


@kernel
def _rank(
    cells: Ints,
    neighbours: Ints,
    p_mine: Floats,
    allowed: Bools,
    to_peek: bool,
    is_frontier: Bools,
    ranks: Floats,
) -> None:
    for square in range(len(cells)):
        is_frontier[square] = cells[square] == COVERED and _has_clue(cells, neighbours, square)
    kinds_seen = 0
    for square in range(len(cells)):
        p, ranks[square] = p_mine[square], 0.0
        if not allowed[square] or p == 1:
            continue
        promise, unknown, is_far = _survey(neighbours, p_mine, is_frontier, square)
        if is_far and (kinds_seen >> unknown) & 1:
            continue  # far from every clue, squares with as many neighbours are all alike
        kinds_seen |= is_far << unknown
        if to_peek:
            ranks[square] = (1 - p) * promise + p * (1 - p) * is_frontier[square]
        else:
            ranks[square] = (1 - p) * (1 + PROMISE_WEIGHT * promise * (unknown > 0)) + (p == 0)


@inner
def _has_clue(cells: Ints, neighbours: Ints, square: int) -> bool:
    found = False
    for side in range(8):
        cell = cells[neighbours[square, side]]
        found |= (cell != COVERED) & (cell != MINE)
    return found


@inner
def _survey(
    neighbours: Ints, p_mine: Floats, is_frontier: Bools, square: int
) -> tuple[float, int, bool]:
    """A square's promise of progress, its uncertain neighbours, and whether no clue is near."""
    promise, unknown, is_far = 1.0, 0, not is_frontier[square]
    for side in range(8):
        other = neighbours[square, side]
        is_far &= not is_frontier[other]
        if other != square and 0 < p_mine[other] < 1:
            promise *= _FRONTIER_PROMISE if is_frontier[other] else 1 - p_mine[other]
            unknown += 1
    return promise, unknown, is_far


@kernel
def _take_best(ranks: Floats, margin: float, squares: Ints) -> int:
    """Fill `squares` by insertion, the earlier of equals first; return how many are kept."""
    found = 0
    for square in range(len(ranks)):
        if ranks[square] <= (ranks[squares[-1]] if found == len(squares) else 0.0):
            continue
        found = min(found + 1, len(squares))
        place = found - 1
        while place > 0 and ranks[squares[place - 1]] < ranks[square]:
            squares[place] = squares[place - 1]
            place -= 1
        squares[place] = square
    while found > 1 and ranks[squares[found - 1]] < (1 - margin) * ranks[squares[0]]:
        found -= 1
    return found
