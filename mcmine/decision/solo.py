"""Advice for a lone, flying player: exact where the search fits, else by look-ahead."""

import math
from dataclasses import dataclass, replace

import numpy as np

from mcmine.decision.advice import Advice, Basis
from mcmine.decision.candidates import shortlist
from mcmine.decision.deeper import DeeperLook
from mcmine.decision.effort import NO_DEADLINE, Deadline, Effort
from mcmine.decision.endgame import solve
from mcmine.decision.lookahead import look_ahead, standing_worth
from mcmine.decision.regions import closed_regions, forced_guess, solve_region
from mcmine.decision.stakes import Stakes
from mcmine.decision.values import (
    GAIN,
    IF_SAFE,
    INFORMED,
    OPEN,
    OPEN_NO_PEEK,
    PROGRESS,
    best_square,
    new_values,
)
from mcmine.decision.worth import load_weights
from mcmine.game.grid import MINE, PEEKED
from mcmine.game.moves import STOP, Move, move_at
from mcmine.game.rules import Rules
from mcmine.inference.base import Posterior
from mcmine.support.arrays import Bools, Floats, Ints

# Squares whose quick rank is further than this below the best are not looked at.
_MARGIN = 0.18
# Squares within this share of the best value are near-equal, and are looked at more deeply.
_NEAR_EQUAL = 0.015
# A peek saves a risk, and may raise the worth of what follows by about this share at most.
_MOST_A_PEEK_ADDS = 0.15
_TIE = 1e-12


def advise_solo(
    posterior: Posterior,
    rules: Rules,
    effort: Effort,
    deadline: Deadline = NO_DEADLINE,
    *,
    among: Bools | None = None,
    weights: Floats | None = None,
) -> Advice:
    """The best move of those on the [R, C] squares `among`; `weights` replace the fitted ones."""
    weights = load_weights() if weights is None else weights
    return _Deliberation(
        posterior, rules, Stakes.of(rules), effort, deadline, among, weights
    ).advise()


@dataclass
class _Deliberation:
    posterior: Posterior
    rules: Rules
    stakes: Stakes
    effort: Effort
    deadline: Deadline
    among: Bools | None
    weights: Floats

    def __post_init__(self) -> None:
        self.position = self.posterior.position
        self.cells, self.p_mine = self.position.cells.ravel(), self.posterior.p_mine.ravel()
        self.values = new_values(len(self.cells))
        self.outcomes: dict[int, Floats] = {}
        is_safe = (self.p_mine == 0) & (self.cells >= MINE)
        self.safe = (is_safe if self.among is None else is_safe & self.among.ravel()).nonzero()[0]

    def advise(self) -> Advice:
        if not len(self.safe) and ((self.cells < MINE) | (self.p_mine == 1)).all():
            advice = self._conclude("exact", note="every safe square is open")
            return advice if self.rules.scored else replace(advice, value=1.0, win_chance=1.0)
        if self.rules.start != "risky" and self.cells.min() >= MINE and not len(self.safe):
            return self._advise_start()
        if self._search():
            return self._conclude("exact")
        forced, note = self._forced_square()
        self._look_ahead(forced)
        if forced is not None:
            # It is at least as good as any other, whatever the estimates say.
            self.values[OPEN, forced] = best_square(self.values[OPEN])[1]
        elif not len(self.safe):
            self._deepen()
            self._refine_in_region()
        return self._conclude("estimated", forced, note)

    def _advise_start(self) -> Advice:
        """The first square cannot kill, and a peek before it would be wasted."""
        is_exact = self.rules.start != "zero" and self._search(
            Effort.of(self.effort, complete=True)
        )
        if not is_exact:
            rows, cols = self.position.shape
            # A sure zero opens most some way in from the corner.
            inset = min(3, min(rows, cols) // 4) * (self.rules.start == "zero")
            among = self.among
            if inset and among is None and self.cells[inset * cols + inset] != MINE:
                among = np.arange(rows * cols) == inset * cols + inset
            self._weigh(shortlist(self.posterior, 1, 0.0, among))
        self.values[OPEN] = self.values[IF_SAFE]
        self.values[INFORMED] = np.nan
        basis: Basis = "exact" if is_exact and self.rules.start == "safe" else "estimated"
        return self._conclude(basis, note="the first square cannot kill")

    def _search(self, effort: Effort | None = None) -> bool:
        effort = effort or self.effort
        layouts = self.posterior.layouts(effort.layouts) if self.among is None else None
        values = layouts and solve(self.position, layouts, self.stakes, effort, self.deadline)
        if values is None:
            return False
        if effort.complete:
            self._weigh(shortlist(self.posterior, effort.width, 1.0, None))
            values[[PROGRESS, GAIN]] = self.values[[PROGRESS, GAIN]]
        self.values = values
        return True

    def _forced_square(self) -> tuple[int | None, str]:
        """A guess that a player who must clear the board will have to make in any case."""
        if self.rules.scored or not self._may_search_regions():
            return None, ""
        square = forced_guess(self.posterior)
        if square is not None:
            return square, "nothing can tell it from its twin, so it is best guessed now"
        for region in closed_regions(self.posterior):
            values = solve_region(self.posterior, region, self.stakes, self.effort, self.deadline)
            if values is not None:
                return int(region[values.argmax()]), "the best guess of a closed region"
        return None, ""

    def _may_search_regions(self) -> bool:
        is_stuck = not len(self.safe) and self.among is None
        return is_stuck and self.posterior.exact and self.effort.layouts > 0

    def _look_ahead(self, forced: int | None) -> None:
        effort = self.effort
        if forced is not None:
            self._weigh(np.array([forced]))
            if not effort.complete:
                return
        margin = 1.0 if effort.complete else _MARGIN
        self._weigh(shortlist(self.posterior, effort.width, margin, self.among))
        peeked = self.safe[self.cells[self.safe] >= PEEKED]
        if len(peeked):
            without, with_peek, _ = standing_worth(self.posterior, self.stakes, self.weights)
            self.values[OPEN_NO_PEEK, peeked], self.values[OPEN, peeked] = without, with_peek
        if (effort.complete or self._peek_may_pay()) and not self.deadline.passed:
            squares = shortlist(self.posterior, effort.width, 1.0, self.among, to_peek=True)
            self._weigh(squares[np.isnan(self.values[OPEN, squares])])

    def _peek_may_pay(self) -> bool:
        if not self.stakes.has_peek or len(self.safe):
            return False
        hope = (1 + _MOST_A_PEEK_ADDS) * best_square(self.values[IF_SAFE])[1] - self.stakes.c_peek
        return hope > max(best_square(self.values[OPEN])[1], 0.0)

    def _weigh(self, squares: Ints) -> None:
        outcomes = look_ahead(
            self.posterior, squares, self.stakes, self.weights, self.values, self.deadline
        )
        self.outcomes.update(zip(squares.tolist(), outcomes, strict=True))

    def _deepen(self) -> None:
        """Rank the near-equal best openings again, looking further ahead."""
        if self.effort.depth == 1 or not self.posterior.exact:
            return
        order = np.argsort(-self.values[OPEN], kind="stable")[: self.effort.finalists]
        best = self.values[OPEN, order[0]]
        finalists = order[self.values[OPEN, order] >= best - _NEAR_EQUAL * abs(best)]
        if len(finalists) < 2:
            return
        look, depth = DeeperLook(self.stakes, self.weights, self.deadline), self.effort.depth
        corrections = [
            look.correction(self.posterior, s, self.outcomes[s], depth) for s in finalists
        ]
        if not self.deadline.passed:
            self._rerank(finalists, self.values[OPEN, finalists] + corrections)

    def _refine_in_region(self) -> None:
        """If the best opening for points lies in a closed region, search for the best one there."""
        if not (self.rules.scored and self._may_search_regions()):
            return
        square, _ = best_square(self.values[OPEN])
        for region in closed_regions(self.posterior):
            if square in region:
                own = self.stakes.per_square * (1 - self.p_mine[region]).sum()
                rest = max(self.values[IF_SAFE, square] - own, 0.0)
                stakes = self.stakes._replace(prize=rest, prize_per_square=0.0, c_peek=math.inf)
                values = solve_region(self.posterior, region, stakes, self.effort, self.deadline)
                if values is not None:
                    self._rerank(region, values)

    def _rerank(self, squares: Ints, finer: Floats) -> None:
        """Take the order of these squares from finer values, but keep their best value's level."""
        level = best_square(self.values[OPEN, squares])[1]
        self.values[OPEN, squares] = finer - finer.max() + level

    def _conclude(self, basis: Basis, square: int | None = None, note: str = "") -> Advice:
        values, shape = self.values, self.position.shape
        no_peek = max(best_square(values[OPEN_NO_PEEK])[1], 0.0)
        evoi = np.maximum(values[INFORMED] - no_peek, 0.0)
        peek_value = evoi + (no_peek - self.stakes.c_peek if self.stakes.has_peek else np.nan)
        move, value = self._choose(square, peek_value)
        return Advice(
            self.posterior,
            self.rules,
            move,
            value,
            basis,
            open_value=values[OPEN].reshape(shape),
            evoi=evoi.reshape(shape),
            peek_value=peek_value.reshape(shape),
            progress=values[PROGRESS].reshape(shape),
            gain=values[GAIN].reshape(shape),
            win_chance=None if self.rules.scored else value,
            note=note,
        )

    def _choose(self, square: int | None, peek_value: Floats) -> tuple[Move, float]:
        opening, cols = self.values[OPEN], self.position.cols
        if len(self.safe):
            # Opening a safe square never hurts, whatever the estimates say.
            square = int(self.safe[best_square(opening[self.safe])[0]])
            opening[square] = value = best_square(opening)[1]
            return move_at("open", square, cols), value
        if square is None:
            square, _ = best_square(opening)
        value = float(opening[square])
        if self.stakes.has_peek:
            peek_square, value_of_peek = best_square(peek_value)
            if value_of_peek > max(0.0, value) + _TIE:
                return move_at("peek", peek_square, cols), value_of_peek
        if not value >= 0:
            return STOP, 0.0
        return move_at("open", square, cols), value
