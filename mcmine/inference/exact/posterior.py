"""The posterior by exact counting."""

import numpy as np

from mcmine.game.grid import CONTENTS, COVERED
from mcmine.game.position import Position
from mcmine.inference.base import Layouts, Outlook, Posterior, check_draws
from mcmine.inference.exact.draws import draw_layouts
from mcmine.inference.exact.engine import DEFAULT_BUDGET, count, engine_for, fill_outlook
from mcmine.inference.exact.listing import is_too_many, list_layouts
from mcmine.inference.exact.memory import IMPOSSIBLE, TOO_LARGE
from mcmine.inference.faults import explain
from mcmine.inference.logic import board_for, prove
from mcmine.inference.priors import Prior
from mcmine.support.arrays import Bools, Ints, Square
from mcmine.support.chance import new_stream
from mcmine.support.compiled import Record
from mcmine.support.errors import TooLarge


class ExactPosterior(Posterior):
    """Every probability by counting. `budget` is the most states that the sweep may hold."""

    method = "exact"

    def __init__(self, position: Position, prior: Prior, *, budget: int = DEFAULT_BUDGET) -> None:
        super().__init__(position, prior, np.empty(position.cells.shape))
        self.budget = budget
        self.counted()

    def counted(self) -> tuple[Record, Record]:
        """This thread's engine and board, with the position counted in them."""
        engine, board = engine_for(self.position, self.prior, self.budget), board_for(self.position)
        prove(board, self.position.cells.ravel(), False)
        status = count(engine, board, self.p_mine.ravel())
        if status == IMPOSSIBLE:
            raise explain(self.position, self.prior)
        if status == TOO_LARGE:
            raise self._too_large()
        return engine, board

    def sample(self, n: int, seed: int = 0) -> Bools:
        check_draws(n, self.position)
        layouts = np.empty((n, self.p_mine.size), bool)
        draw_layouts(*self.counted(), new_stream(seed), layouts)
        return layouts.reshape(n, *self.position.shape)

    def condition(self, square: Square, content: int) -> "ExactPosterior":
        return ExactPosterior(
            self.position.with_peek(square, content), self.prior, budget=self.budget
        )

    def outlook(self, squares: Ints) -> Outlook:
        squares = np.array(squares, np.int64)
        if (self.position.cells.take(squares) != COVERED).any():
            raise ValueError("an outlook is of covered squares")
        chance = np.zeros((len(squares), CONTENTS))
        p_after = np.empty((*chance.shape, self.p_mine.size))
        if not fill_outlook(*self.counted(), self.p_mine.ravel(), squares, chance, p_after):
            raise self._too_large()
        return Outlook(chance, p_after, p_after)

    def layouts(self, limit: int) -> Layouts | None:
        engine, board = self.counted()
        p_mine = self.p_mine.ravel()
        if limit < 1 or is_too_many(engine, p_mine, limit):
            return None
        mines, log_weights = np.empty((limit, len(p_mine)), bool), np.empty(limit)
        work = np.empty((4, len(p_mine) + 1), np.int64)
        found = list_layouts(engine, board, p_mine, work, mines, log_weights)
        if found < 0:
            return None
        weights = np.exp(log_weights[:found] - log_weights[:found].max())
        return Layouts(mines[:found].reshape(found, *self.position.shape), weights / weights.sum())

    def _too_large(self) -> TooLarge:
        return TooLarge(
            f"this position is too tangled to count exactly within {self.budget:,} states; "
            'method "auto" samples the parts that do not fit'
        )
