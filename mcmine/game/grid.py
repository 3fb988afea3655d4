"""The shape of a board, and what a square can hold."""

import functools
from numbers import Integral

import numpy as np

from mcmine.support.arrays import Ints
from mcmine.support.errors import McmineError, TooLarge

MAX_SIDE = 1024
MAX_SQUARES = 256 * 256
# In place of a flat square, where there is none.
NO_SQUARE = -1

# A square's *content* is its number, 0 to 8, or MINE.
MINE = 9
CONTENTS = 10
# A *cell* is what a player sees: a content, COVERED, or PEEKED + the number of a safe square that
# was peeked at and is not open yet. A peeked mine is just a known MINE.
COVERED = 10
PEEKED = 16


def check_shape(rows: int, cols: int) -> None:
    if not (isinstance(rows, Integral) and isinstance(cols, Integral)) or rows < 1 or cols < 1:
        raise McmineError(f"a board needs whole, positive rows and columns, not {rows}x{cols}")
    if max(rows, cols) > MAX_SIDE or rows * cols > MAX_SQUARES:
        raise TooLarge(
            f"a {rows}x{cols} board is past the limit of {MAX_SQUARES:,} squares (256x256) "
            f"and {MAX_SIDE:,} a side"
        )


@functools.lru_cache(maxsize=32)
def neighbour_table(rows: int, cols: int) -> Ints:
    """[S, 8] each square's neighbours. It is shared: do not write to it.

    Places off the board repeat the square itself, so that most loops need no test for the edge.
    """
    squares = np.arange(rows * cols).reshape(rows, cols)
    bordered = np.pad(squares, 1, constant_values=-1)
    shifts = [(down, right) for down in range(3) for right in range(3) if (down, right) != (1, 1)]
    around = np.stack([bordered[d : d + rows, r : r + cols].ravel() for d, r in shifts], axis=1)
    return np.where(around < 0, squares.reshape(-1, 1), around).astype(np.uint16)
