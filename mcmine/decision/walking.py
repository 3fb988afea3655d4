"""Where a player on foot can get to, and the shortest way there.

A step is a `move` onto an open square within reach. Opening a square also takes the player there,
but is no step and costs nothing.
"""

from typing import NamedTuple

import numpy as np

from mcmine.game.grid import MINE
from mcmine.game.moves import Move, move_at
from mcmine.game.view import View
from mcmine.support.arrays import Bools, Ints
from mcmine.support.compiled import inner, kernel
from mcmine.support.errors import IllegalMove

NO_WAY = 2**20
# The rows of a search; see `spread`.
QUEUE, STEPS, VIA, TARGET = range(4)


class Ways(NamedTuple):
    """The shortest ways from where a player stands.

    Attributes:
        steps: [R, C] the steps that bring each square within reach, or `NO_WAY`.
        via: [S] the flat square from which each is then reached.
    """

    steps: Ints
    via: Ints

    def lead_to(self, move: Move) -> list[Move]:
        """The steps that bring a move's square within reach, then the move."""
        if move.kind == "stop":
            return [move]
        steps, cols = self.steps[move.row, move.col], self.steps.shape[1]
        if steps == NO_WAY:
            raise IllegalMove(f"no open squares lead to ({move.row}, {move.col})")
        moves, square = [move], move.row * cols + move.col
        for _ in range(steps):
            square = self.via[square]
            moves.append(move_at("move", square, cols))
        return moves[::-1]


def ways(view: View, footing: Bools | None = None) -> Ways:
    """The shortest ways over the [R, C] `footing`, by default the open squares.

    In flight, and before the first square, everything is within reach.
    """
    position, reach = view.position, view.rules.reach
    search = np.zeros((4, position.cells.size), np.int64)
    if reach is not None and view.standing is not None:
        search[QUEUE, 0] = position.flat(view.standing)
        footing = (position.opened if footing is None else footing).ravel()
        spread(footing, position.cols, int(min(reach, len(footing))), search, 1, 1)
    return Ways(search[STEPS].reshape(position.shape), search[VIA])


def reachable(view: View) -> Bools:
    """[R, C] the covered or peeked squares that the player could walk to and act on."""
    return (ways(view).steps != NO_WAY) & (view.position.cells > MINE)


def approach(view: View, move: Move) -> list[Move]:
    """The fewest steps that bring a move's square within reach, then the move."""
    return ways(view).lead_to(move)


def walk_to_nearest(view: View, safe: Bools) -> list[Move]:
    """Walk to the nearest of the [R, C] safe squares and open it; empty if none can be reached."""
    found = ways(view)
    steps = np.where(safe & (view.position.cells > MINE), found.steps, NO_WAY)
    if steps.min() == NO_WAY:
        return []
    return found.lead_to(move_at("open", int(steps.argmin()), view.position.cols))


@kernel
def spread(footing: Bools, cols: int, reach: int, search: Ints, starts: int, wanted: int) -> int:
    """Search breadth first over the flat `footing`, from the first `starts` squares of the queue.

    The rows of the [4, S] `search` are the queue, the steps, the squares walked via, and which
    squares are targets. It ends once it has come to `wanted` targets, and returns the number of
    squares that it came to: the queue then lists them, nearest first.
    """
    queue, steps = search[QUEUE], search[STEPS]
    for square in range(len(steps)):
        steps[square] = NO_WAY
    for index in range(starts):
        steps[queue[index]] = 0
    head, end = 0, starts
    while head < end and wanted > 0:
        square = queue[head]
        if end < len(steps) and (head < starts or footing[square]):
            end = _look_around(square, steps[square] + (head >= starts), cols, reach, search, end)
        wanted -= search[TARGET, square]
        head += 1
    return head


@inner
def _look_around(square: int, taken: int, cols: int, reach: int, search: Ints, end: int) -> int:
    """Queue what is newly within reach of a square that took `taken` steps; return the new end."""
    row, col = divmod(square, cols)
    for other_row in range(max(row - reach, 0), min(row + reach + 1, search.shape[1] // cols)):
        for other_col in range(max(col - reach, 0), min(col + reach + 1, cols)):
            other = other_row * cols + other_col
            if search[STEPS, other] == NO_WAY:
                search[STEPS, other], search[VIA, other], search[QUEUE, end] = taken, square, other
                end += 1
    return end
