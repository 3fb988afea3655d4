"""The table in which every way of weighing squares writes its results."""

import numpy as np

from mcmine.support.arrays import Floats

# Rows of a [6, S] table, which is NaN where a square was not weighed.
(
    OPEN,  # opening the square, with the peek if it is in hand
    OPEN_NO_PEEK,
    INFORMED,  # the best decision with no peek, once the square's content is known
    IF_SAFE,  # OPEN, given that the square is safe
    PROGRESS,
    GAIN,
) = range(6)


def new_values(squares: int) -> Floats:
    values = np.empty((6, squares))
    values.fill(np.nan)
    return values


def best_square(row: Floats) -> tuple[int, float]:
    """The square with the highest value, and that value; -inf if none was weighed."""
    known = np.fmax(row, -np.inf)
    square = int(known.argmax())
    return square, float(known[square])
