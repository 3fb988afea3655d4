"""The trail of positions that a self-played game leaves, and the kernel that opens what is safe."""

import math
from typing import NamedTuple

import numpy as np

from mcmine.decision.features import FREE, LEAD_COUNT, SUMMARY, opened_in, summarise
from mcmine.decision.lines import NO_LINES, Line, value_of_opening
from mcmine.decision.prospects import NO_PLACE, PROSPECTS, next_squares
from mcmine.decision.traits import TRAITS
from mcmine.decision.worth import appraise
from mcmine.game.grid import COVERED, NO_SQUARE
from mcmine.game.mechanics import reveal_all
from mcmine.inference.exact.engine import count
from mcmine.inference.exact.memory import COUNTED
from mcmine.inference.logic import list_safe, prove
from mcmine.support.arrays import Floats, Ints
from mcmine.support.compiled import Record, inner, kernel

# Columns of `Trail.steps`. Worths include the points scored so far.
(
    SCORED,
    FITTED,
    EXPECTED,  # the worth by one look ahead; NaN where many squares were opened at once
    SURVIVAL,  # the chance of living through the move; 0 if nothing follows
) = range(4)
# How `open_until_stuck` ends.
STUCK, CLEARED, UNCOUNTED = range(3)

# So few leads are opened one at a time, as the look-ahead does; so many are not worth a count.
FEW_LEADS, _MANY_LEADS = 4, 8


class Trail(NamedTuple):
    """Room for each position of a game that is counted.

    Attributes:
        length: [1] how many there are.
        summaries: [n, SUMMARY].
        traits: [n, PROSPECTS, TRAITS].
        steps: [n, 4].
        squares: [2, S] room for lists of squares.
    """

    length: Ints
    summaries: Floats
    traits: Floats
    steps: Floats
    squares: Ints


def new_trail(squares: int) -> Trail:
    most = squares + 2  # every step but a peek opens a square
    return Trail(
        np.zeros(1, np.int64),
        np.empty((most, SUMMARY)),
        np.empty((most, PROSPECTS, TRAITS), np.float32),
        np.empty((most, 4)),
        np.empty((2, squares), np.int64),
    )


@kernel
def open_until_stuck(
    engine: Record, board: Record, line: Line, contents: Ints, neighbours: Ints, trail: Trail
) -> int:
    """Open the safe squares of the line's sheet, adding each counted position to the trail."""
    sheet, cells = line.sheet, line.sheet.cells
    while opened_in(cells) < opened_in(contents):
        opened = opened_in(cells)
        prove(board, cells, False)
        if count(engine, board, line.p_mine) != COUNTED:
            return UNCOUNTED
        summarise(sheet, -1, line.p_mine, line.p_mine, opened)
        step = _add_step(line, trail, line.stakes.per_square * opened)
        if sheet.summary[FREE] == 0:
            _look_one_ahead(engine, board, line, step, trail.steps[step])
            return STUCK
        if 0 < sheet.summary[LEAD_COUNT] <= FEW_LEADS and sheet.places[0] != NO_PLACE:
            lead = _look_one_ahead(engine, board, line, step, trail.steps[step])
            cells[lead] = contents[lead]
        else:
            _open_in_bulk(board, line, contents, neighbours, trail.squares)
    return CLEARED


@inner
def _add_step(line: Line, trail: Trail, scored: float) -> int:
    step, sheet = trail.length[0], line.sheet
    trail.length[0] += 1
    row = trail.steps[step]
    row[SCORED], row[FITTED] = scored, scored + appraise(line.weights, sheet, line.stakes)[1]
    row[EXPECTED], row[SURVIVAL] = math.nan, 1.0
    for entry in range(SUMMARY):
        trail.summaries[step, entry] = sheet.summary[entry]
    for prospect in range(PROSPECTS):
        for trait in range(TRAITS):
            trail.traits[step, prospect, trait] = sheet.traits[prospect, trait]
    return step


@inner
def _look_one_ahead(engine: Record, board: Record, line: Line, number: int, step: Floats) -> int:
    """Set what a step can expect from the squares to try next, and return the first of them."""
    sheet, squares, best = line.sheet, line.follow_ups[0], 0.0
    found = next_squares(sheet.places, sheet.traits, sheet.cols, squares)
    if sheet.summary[FREE] == 0 and (found == 0 or line.stakes.c_peek < math.inf):
        step[EXPECTED] = step[FITTED]  # the best move may be of another kind
        return NO_SQUARE
    for square in squares[:found]:  # the step's number is as good a key as any
        best = max(best, value_of_opening(engine, board, line, square, number, NO_LINES, 1))
    step[EXPECTED] = step[SCORED] + best
    return int(squares[0])


@inner
def _open_in_bulk(board: Record, line: Line, contents: Ints, neighbours: Ints, lists: Ints) -> None:
    """Open every safe square, and go on while single clues prove many more."""
    cells, safe, found = line.sheet.cells, lists[0], 0
    for square in range(len(cells)):
        safe[found] = square
        # Safe as the summary sees it, or a step might open nothing.
        found += np.float32(line.p_mine[square]) == 0 and cells[square] >= COVERED
    while True:
        reveal_all(safe[:found], contents, cells, neighbours, True, lists[1], 0)
        prove(board, cells, False)
        found = list_safe(board, cells, safe)
        if found <= _MANY_LEADS:
            return
