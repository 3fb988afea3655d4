"""The positions of a self-played game: recording them, and their TD(lambda) returns as targets."""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from mcmine.decision.lookahead.lines import KEPT, NO_LINES, Line, move_code, value_of_move
from mcmine.decision.value.features import (
    FREE,
    LEAD_COUNT,
    NEXT_SAFETY,
    SUMMARY,
    UNPROVED,
    encode,
    opened_in,
)
from mcmine.decision.value.function import evaluate
from mcmine.decision.value.network import FEATURES
from mcmine.decision.value.next_squares import NEXT_SQUARES, NO_PLACE, next_squares
from mcmine.decision.value.square_features import SQUARE_FEATURES
from mcmine.game.grid import COVERED
from mcmine.game.mechanics import reveal_all
from mcmine.inference.logic.propagation import list_safe, prove
from mcmine.inference.sweep.engine import count
from mcmine.inference.sweep.memory import COUNTED
from mcmine.support.arrays import Floats, Ints
from mcmine.support.compiled import inner, kernel
from mcmine.support.records import Record

# Columns of `Trajectory.steps`. Values include the points scored so far.
(
    SCORED,  # the points so far
    FITTED,  # the value function's estimate
    EXPECTED,  # the value by a look one step ahead; NaN where many squares were opened at once
    SURVIVAL,  # the chance of living through the move; 0 if nothing follows
) = range(4)
# How `open_until_stuck` ends.
STUCK, CLEARED, UNCOUNTED = range(3)

FEW_LEADS = 4  # up to this many safe squares are opened one at a time, as the look-ahead does
_MANY_LEADS = 8  # while single clues prove more than this, they are opened with no count
# Positions with many leads abound and decide little, so only this share of them is kept.
_SHARE_OF_LUCKY = 0.3
# Where the total is open, that the game goes on can make a guess many times as safe as it looks.
# Such rare targets would swamp the others.
_MOST_SHARE = 2.0
TARGET = np.dtype(
    [
        ("features", np.float32, FEATURES),
        ("square_features", np.float16, (NEXT_SQUARES, SQUARE_FEATURES)),
        # Of the most that was left to gain, what the player went on to gain.
        ("share", np.float32),
    ]
)
# An array of TARGET: the network's inputs, and the output that it is fitted to.
Targets: TypeAlias = np.ndarray[Any, Any]


class Trajectory(NamedTuple):
    """The positions of one game that needed a count, in arrays with room for the longest game.

    Attributes:
        length: [1] how many there are.
        summaries: [n, SUMMARY].
        square_features: [n, NEXT_SQUARES, SQUARE_FEATURES].
        steps: [n, 4] with the columns above.
        squares: [2, S] scratch space for lists of squares.
    """

    length: Ints
    summaries: Floats
    square_features: Floats
    steps: Floats
    squares: Ints


def new_trajectory(squares: int) -> Trajectory:
    most = squares + 2  # every step but a peek opens a square
    return Trajectory(
        np.zeros(1, np.int64),
        np.empty((most, SUMMARY)),
        np.empty((most, NEXT_SQUARES, SQUARE_FEATURES), np.float32),
        np.empty((most, 4)),
        np.empty((2, squares), np.int64),
    )


@kernel
def open_until_stuck(
    engine: Record,
    board: Record,
    line: Line,
    contents: Ints,
    neighbours: Ints,
    trajectory: Trajectory,
) -> int:
    """Open safe squares until a guess is needed, recording each position that is counted."""
    encoding, cells = line.encoding, line.encoding.cells
    while opened_in(cells) < opened_in(contents):
        opened = opened_in(cells)
        prove(board, cells, False)
        if count(engine, board, line.p_mine) != COUNTED:
            return UNCOUNTED
        step = add_step(line, trajectory, opened)
        if encoding.summary[FREE] == 0:
            return STUCK
        if 0 < encoding.summary[LEAD_COUNT] <= FEW_LEADS and encoding.places[0] != NO_PLACE:
            lead = _look_past_lead(engine, board, line, step, trajectory.steps[step])
            cells[lead] = contents[lead]
        else:
            _open_in_bulk(board, line, contents, neighbours, trajectory.squares)
    return CLEARED


@kernel
def add_step(line: Line, trajectory: Trajectory, opened: int) -> int:
    """Encode and record the line's position, in which `opened` squares are open."""
    step, encoding, scored = trajectory.length[0], line.encoding, line.payoff.per_square * opened
    encode(encoding, -1, line.p_mine, line.p_mine, opened)
    trajectory.length[0] += 1
    row = trajectory.steps[step]
    row[SCORED], row[FITTED] = scored, scored + evaluate(line.weights, encoding, line.payoff)[1]
    row[EXPECTED], row[SURVIVAL] = math.nan, 1.0
    for entry in range(SUMMARY):
        trajectory.summaries[step, entry] = encoding.summary[entry]
    kept = trajectory.square_features[step]
    for square in range(NEXT_SQUARES):
        for feature in range(SQUARE_FEATURES):
            kept[square, feature] = encoding.square_features[square, feature]
    return step


@inner
def _look_past_lead(engine: Record, board: Record, line: Line, number: int, step: Floats) -> int:
    """Set the step's EXPECTED from the most promising lead, and return that square."""
    encoding, squares = line.encoding, line.follow_ups[0]
    next_squares(encoding.places, encoding.square_features, encoding.cols, squares)
    # The step's number serves as the position's hash.
    value = value_of_move(engine, board, line, move_code(squares[0], KEPT), number, NO_LINES, 1)
    step[EXPECTED] = step[SCORED] + value
    return int(squares[0])


@inner
def _open_in_bulk(board: Record, line: Line, contents: Ints, neighbours: Ints, lists: Ints) -> None:
    """Open every safe square, and go on while single clues prove many more."""
    cells, safe, found = line.encoding.cells, lists[0], 0
    for square in range(len(cells)):
        safe[found] = square
        # In the features' own precision: a square that they call safe must be opened here.
        found += np.float32(line.p_mine[square]) == 0 and cells[square] >= COVERED
    while True:
        reveal_all(safe[:found], contents, cells, neighbours, True, lists[1], 0)
        prove(board, cells, False)
        found = list_safe(board, cells, safe)
        if found <= _MANY_LEADS:
            return


def td_returns(trajectory: Trajectory, if_cleared: float, td_lambda: float) -> Floats:
    """[n] each position's return. With `td_lambda` 1, errors of the fit give it no bias."""
    next_fitted, returns = if_cleared, []
    error = 0.0  # by how much the next position's return exceeds its fitted value
    steps = trajectory.steps[: trajectory.length[0]].tolist()
    for _, fitted, looked_ahead, survival in reversed(steps):
        expected = next_fitted if math.isnan(looked_ahead) else looked_ahead
        returns.append(expected + survival * td_lambda * error)
        next_fitted, error = fitted, returns[-1] - fitted
    return np.array(returns[::-1])


def targets_of(
    trajectory: Trajectory, returns: Floats, rng: np.random.Generator, *, scored: bool
) -> Targets:
    summaries = trajectory.summaries[: len(returns)]
    is_wanted = (summaries[:, LEAD_COUNT] <= FEW_LEADS) | (
        rng.random(len(returns)) < _SHARE_OF_LUCKY
    )
    kept = np.flatnonzero(is_wanted & (summaries[:, UNPROVED] > 1e-9))
    gained, summaries = returns[kept] - trajectory.steps[kept, SCORED], summaries[kept]
    targets = np.empty(len(kept), TARGET)
    targets["features"] = summaries[:, :FEATURES]
    targets["square_features"] = trajectory.square_features[kept]
    # The inverse of what the value function makes of the network's output.
    if scored:
        targets["share"] = (gained - summaries[:, FREE]) / summaries[:, UNPROVED]
    else:
        targets["share"] = np.minimum(gained / summaries[:, NEXT_SAFETY], _MOST_SHARE)
    return targets
