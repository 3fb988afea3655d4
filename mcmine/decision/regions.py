"""Guesses that nothing else on the board can inform: closed regions and 50/50s."""

import dataclasses

import numpy as np

from mcmine.decision.effort import Deadline, Effort
from mcmine.decision.endgame import solve
from mcmine.decision.features import walled_partner
from mcmine.decision.stakes import Stakes
from mcmine.decision.values import OPEN
from mcmine.game.grid import COVERED, MINE
from mcmine.game.position import Position
from mcmine.inference.base import Posterior
from mcmine.inference.exact.posterior import ExactPosterior
from mcmine.inference.logic import touches
from mcmine.inference.priors import Density
from mcmine.support.arrays import Bools, Floats, Ints
from mcmine.support.compiled import inner, kernel

_LARGEST_REGION = 30
_ANY_COUNT = Density(0.5)


def closed_regions(posterior: Posterior) -> list[Ints]:
    """Small sets of uncertain squares that no other touches, and whose mean total is whole.

    The posterior is exact, and has no safe square.
    """
    position, p_mine = posterior.position, posterior.p_mine.ravel()
    seen, squares = np.zeros(len(p_mine), bool), np.empty(len(p_mine), np.int64)
    ends = np.empty(len(p_mine) + 1, np.int64)
    found = _find_regions(position.cells.ravel(), position.neighbours, p_mine, seen, squares, ends)
    return [squares[ends[index] : ends[index + 1]] for index in range(found)]


def solve_region(
    posterior: Posterior, region: Ints, stakes: Stakes, effort: Effort, deadline: Deadline
) -> Floats | None:
    """The values of opening a closed region's squares, as a game of its own with these stakes.

    None if the region's total can vary, which ties it to the rest, or if the search is too large.
    """
    alone = _isolate(posterior.position, posterior.p_mine, region)
    layouts = ExactPosterior(alone, _ANY_COUNT).layouts(effort.layouts)
    if layouts is None or np.ptp(layouts.mines.sum(axis=(1, 2))) > 0:
        return None
    values = solve(alone, layouts, stakes, dataclasses.replace(effort, complete=True), deadline)
    return None if values is None else values[OPEN, region]


def forced_guess(posterior: Posterior) -> int | None:
    """One of two squares that nothing can tell apart and that are never both mines.

    Waiting cannot lower its risk, so a player who must clear the board should open it now.
    """
    position, p_mine = posterior.position, posterior.p_mine.ravel()
    square = -1
    while True:
        square, partner = _next_twins(position.cells.ravel(), position.neighbours, p_mine, square)
        if square < 0:
            return None
        if posterior.outlook(np.array([square])).p_score[0, MINE, partner] == 0:
            return square


def _isolate(position: Position, p_mine: Floats, region: Ints) -> Position:
    """The region and its clues, with mines everywhere else and the clues raised to match."""
    cells, neighbours = position.cells.ravel(), position.neighbours
    around = neighbours[region].ravel()
    clues = around[cells[around] < MINE]
    alone = np.full(len(cells), MINE, np.int8)
    alone[region], alone[clues] = COVERED, 0
    turned = (alone == MINE) & (p_mine.ravel() < 1)
    alone[clues] = cells[clues] + turned[neighbours[clues]].sum(axis=1)
    return Position.adopt(alone.reshape(position.shape))


@kernel
def _find_regions(
    cells: Ints, neighbours: Ints, p_mine: Floats, seen: Bools, squares: Ints, ends: Ints
) -> int:
    found = ends[0] = 0
    for start in range(len(cells)):
        if seen[start] or not 0 < p_mine[start] < 1:
            continue
        end = _gather(cells, neighbours, p_mine, start, seen, squares, ends[found])
        mines = 0.0
        for index in range(ends[found], end):
            mines += p_mine[squares[index]]
        if end - ends[found] <= _LARGEST_REGION and abs((mines + 0.5) % 1 - 0.5) < 1e-9:
            found += 1
            ends[found] = end
    return found


@inner
def _gather(
    cells: Ints, neighbours: Ints, p_mine: Floats, start: int, seen: Bools, squares: Ints, end: int
) -> int:
    """Append the uncertain squares joined to `start`, side by side or through a clue."""
    squares[end], seen[start] = start, True
    head, end = end, end + 1
    while head < end:
        for side in range(9):
            centre = neighbours[squares[head], side] if side < 8 else squares[head]
            if side < 8 and (cells[centre] >= MINE or seen[centre]):
                continue
            seen[centre] = True
            for other in neighbours[centre]:
                if not seen[other] and 0 < p_mine[other] < 1:
                    squares[end], seen[other] = other, True
                    end += 1
        head += 1
    return end


@kernel
def _next_twins(cells: Ints, neighbours: Ints, p_mine: Floats, after: int) -> tuple[int, int]:
    """The next two uncertain squares that every clue, shown or to come, sees alike."""
    for square in range(after + 1, len(cells)):
        if 0 < p_mine[square] < 0.5 + 1e-9 and _clues_beside(cells, neighbours, square, -1):
            partner = walled_partner(cells, neighbours, p_mine, square, -1)
            if partner > square and 0 < p_mine[partner] < 1:
                own = _clues_beside(cells, neighbours, square, partner)
                if own + _clues_beside(cells, neighbours, partner, square) == 0:
                    return square, partner
    return -1, -1


@inner
def _clues_beside(cells: Ints, neighbours: Ints, square: int, partner: int) -> int:
    """The clues beside a square, less those beside its partner too (-1: none)."""
    clues = 0
    for other in neighbours[square]:
        clues += cells[other] < MINE and (partner < 0 or not touches(neighbours, partner, other))
    return clues
