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
from mcmine.support.compiled import kernel
from mcmine.support.errors import IllegalMove

NO_WAY = 2**20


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


def ways(view: View) -> Ways:
    """The shortest ways. In flight, and before the first square, all is within reach."""
    position, reach = view.position, view.rules.reach
    steps, via, queue = np.zeros((3, position.cells.size), np.int64)
    if reach is not None and view.standing is not None:
        queue[0] = position.flat(view.standing)
        footing = (position.cells < MINE).ravel()
        spread(footing, position.cols, min(reach, len(steps)), queue, 1, steps, via)
    return Ways(steps.reshape(position.shape), via)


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
def spread(
    footing: Bools, cols: int, reach: int, queue: Ints, starts: int, steps: Ints, via: Ints
) -> int:
    """Fill `steps` and `via` by breadth-first search over `footing` from `queue[:starts]`.

    Returns the number of squares found; `queue` then lists them, nearest first.
    """
    squares = len(steps)
    for square in range(squares):
        steps[square] = NO_WAY
    for index in range(starts):
        steps[queue[index]] = 0
    head, end = 0, starts
    while head < end < squares:
        if head < starts or footing[queue[head]]:
            taken = 0 if head < starts else steps[queue[head]] + 1
            end = look_around(queue[head], taken, cols, reach, queue, end, steps, via)
        head += 1
    return end


@kernel
def look_around(
    square: int, taken: int, cols: int, reach: int, queue: Ints, end: int, steps: Ints, via: Ints
) -> int:
    """Queue what is newly within reach of a square that took `taken` steps; return the new end."""
    row, col = divmod(square, cols)
    for other_row in range(max(row - reach, 0), min(row + reach + 1, len(steps) // cols)):
        for other_col in range(max(col - reach, 0), min(col + reach + 1, cols)):
            other = other_row * cols + other_col
            if steps[other] == NO_WAY:
                steps[other], via[other] = taken, square
                queue[end] = other
                end += 1
    return end
