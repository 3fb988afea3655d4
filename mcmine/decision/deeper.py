"""Looking further ahead where it matters: at the best few squares, in ever longer rounds."""

import math
from typing import NamedTuple

import numpy as np

from mcmine.decision.effort import Deadline, Effort
from mcmine.decision.lines import new_line, value_of_opening
from mcmine.decision.network import Weights
from mcmine.decision.stakes import Stakes
from mcmine.inference.exact.memory import most_suppositions
from mcmine.inference.exact.posterior import ExactPosterior
from mcmine.support.arrays import Floats, Ints

_FEWEST_LINES, _GROWTH = 4, 3
# How far one look ahead may misjudge a square, as a share of its value. More lines narrow it.
_FIRST_MARGIN = 0.075
_REMEMBERED_A_LINE, _MOST_REMEMBERED = 16, 2**16
# A frontier whose count has more edges than this is slow to recount, and gets fewer lines.
_USUAL_EDGES = 2000


class Round(NamedTuple):
    """So many lines for each square whose value so far is within a share `margin` of the best."""

    lines: float
    margin: float


def rounds(lines: int) -> list[Round]:
    """The rounds that lead up to so many lines."""
    each = [float(lines)]
    while each[0] >= _GROWTH * _FEWEST_LINES:
        each.insert(0, each[0] / _GROWTH)
    margins = [_FIRST_MARGIN / math.sqrt(before) for before in [1.0, *each]]
    return [Round(*both) for both in zip(each, margins, strict=False)]


class DeeperLook:
    """Values openings, with no peek, by following the likely lines of play after them.

    It works in the thread's engine and sheet, so nothing else may use those between its calls.
    """

    def __init__(
        self, posterior: ExactPosterior, stakes: Stakes, weights: Weights, effort: Effort
    ) -> None:
        self._engine, self._board = posterior.counted()
        remembered = min(_REMEMBERED_A_LINE * effort.lines, _MOST_REMEMBERED)
        no_peek = stakes._replace(c_peek=math.inf)
        self._line = new_line(posterior.position, no_peek, weights, remembered)
        used = self._engine.top
        self._depth = min(effort.depth, most_suppositions(int(used["members"])))
        self._thrift = min(1.0, _USUAL_EDGES / max(int(used["edges"]), 1))

    def at(self, squares: Ints, lines: float, deadline: Deadline) -> Floats | None:
        """The values of flat squares; None if time is up, or a position is too large to count."""
        values = []
        for square in squares.tolist():
            if deadline.passed:
                return None
            values.append(self._value(square, lines * self._thrift))
        return None if math.isnan(sum(values)) else np.array(values)

    def _value(self, square: int, lines: float) -> float:
        engine, board, line = self._engine, self._board, self._line
        return value_of_opening(engine, board, line, square, 0, lines, self._depth)
