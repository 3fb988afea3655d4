"""What a player can do."""

import functools
from typing import Literal, NamedTuple

from mcmine.support.arrays import Ints

Kind = Literal["open", "peek", "stop", "move", "flag"]


class Move(NamedTuple):
    """An action at (row, col), counted from 0 at the top left. Stopping has no square."""

    kind: Kind
    row: int = -1
    col: int = -1

    def __str__(self) -> str:
        return "stop" if self.kind == "stop" else f"{self.kind} {self.row} {self.col}"


STOP = Move("stop")


def move_at(kind: Kind, square: int, cols: int) -> Move:
    """The move at a flat square."""
    return Move(kind, *divmod(int(square), cols))


def moves_at(kind: Kind, squares: Ints, cols: int) -> list[Move]:
    """The moves at flat squares. They are remembered, since a study makes millions."""
    known = _known_moves(kind, cols)
    return [known[square] for square in squares.tolist()]


class _MovesBySquare(dict[int, Move]):
    def __init__(self, kind: Kind, cols: int) -> None:
        self.kind, self.cols = kind, cols

    def __missing__(self, square: int) -> Move:
        self[square] = move_at(self.kind, square, self.cols)
        return self[square]


_known_moves = functools.lru_cache(maxsize=64)(_MovesBySquare)
