"""Exact counts of one part alone, for a posterior that samples the other parts."""

import numpy as np

from mcmine.game.position import Position
from mcmine.inference.exact.draws import draw_part
from mcmine.inference.exact.engine import DEFAULT_BUDGET, engine_for
from mcmine.inference.exact.memory import IMPOSSIBLE, TOO_LARGE
from mcmine.inference.exact.plan import plan_part
from mcmine.inference.exact.sweep import count_forward, weigh_backward
from mcmine.inference.faults import explain
from mcmine.inference.frontier import Part
from mcmine.inference.logic import proved_board
from mcmine.inference.priors import ANY_COUNT
from mcmine.support.arrays import Bools, Floats, Ints
from mcmine.support.chance import new_stream
from mcmine.support.compiled import Record, kernel
from mcmine.support.errors import TooLarge


class PartCounts:
    """The layouts of one part of `split_frontier(position)`, by number of mines.

    Attributes:
        log_counts: [n + 1] the log count of layouts with each number of mines on its n squares.
    """

    def __init__(self, position: Position, part: Part, budget: int = DEFAULT_BUDGET) -> None:
        self._position, self._part, self._budget = position, part, budget
        engine = self._counted()
        final = engine.states[engine.parts[0]["final"]]
        low, offset, width = int(final["low"]), int(final["offset"]), int(final["width"])
        self.log_counts = np.full(len(part.squares) + 1, -np.inf)
        with np.errstate(divide="ignore"):
            self.log_counts[low : low + width] = np.log(engine.counts[offset : offset + width])

    def p_mine(self, chances: Floats) -> Floats:
        """[n] each square's chance of a mine, given the [n + 1] chance of each number of mines."""
        p_mine = np.zeros(self._position.cells.size)
        _weigh_part(self._counted(), np.array(chances, float), p_mine)
        return p_mine[self._part.squares]

    def sample(self, totals: Ints, seed: int = 0) -> Bools:
        """[L, n] a layout for each of the [L] `totals`, which must be possible."""
        layouts = np.zeros((len(totals), self._position.cells.size), bool)
        _draw_parts(self._counted(), np.array(totals, np.int64), new_stream(seed), layouts)
        return layouts[:, self._part.squares]

    def _counted(self) -> Record:
        engine = engine_for(self._position, ANY_COUNT, self._budget)
        status = _count_part(engine, proved_board(self._position), int(self._part.clues[0]))
        if status == IMPOSSIBLE:
            raise explain(self._position, ANY_COUNT)
        if status == TOO_LARGE:
            raise TooLarge(f"this part needs more than {self._budget:,} states")
        return engine


@kernel
def _count_part(engine: Record, board: Record, clue: int) -> int:
    top = engine.top
    top.parts = top.steps = top.members = top.states = top.edges = top.counts = 0
    plan_part(engine, board, clue)
    return count_forward(engine, board, engine.parts[0])


@kernel
def _weigh_part(engine: Record, chances: Floats, p_mine: Floats) -> None:
    part = engine.parts[0]
    final = engine.states[part.final]
    for k in range(final.width):
        count = engine.counts[final.offset + k]
        engine.onward[final.offset + k] = chances[final.low + k] / count if count > 0 else 0.0
    weigh_backward(engine, part)
    for index in range(part.first_step, part.end_step):
        step = engine.steps[index]
        for member in range(step.size):
            p_mine[engine.members[step.first_member + member]] = step.p_mine


@kernel
def _draw_parts(engine: Record, totals: Ints, stream: Ints, layouts: Bools) -> None:
    for index in range(len(totals)):
        draw_part(engine, engine.parts[0], totals[index], stream, layouts[index])
