"""Advice for a lone, flying player: exact where the search fits, else by look-ahead."""

import math
from dataclasses import dataclass, replace

import numpy as np

from mcmine.decision.advice import Advice, Basis
from mcmine.decision.book import book_square
from mcmine.decision.candidates import shortlist
from mcmine.decision.deeper import DeeperLook, rounds
from mcmine.decision.effort import NO_DEADLINE, Deadline, Effort
from mcmine.decision.endgame import solve, solve_narrowly
from mcmine.decision.lookahead import look_ahead, standing_worth
from mcmine.decision.network import Weights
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
from mcmine.inference.exact.posterior import ExactPosterior
from mcmine.support.arrays import Bools, Floats, Ints

# Squares whose quick rank is further than this below the best are not looked at.
_MARGIN = 0.18
# So many of the best by look-ahead go on to a narrow search.
_TRIED_NARROWLY = 10
_MOST_LISTED = 200_000_000  # squares in all its layouts together, at a byte each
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
    weights: Weights | None = None,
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
    weights: Weights

    def __post_init__(self) -> None:
        self.position = self.posterior.position
        self.cells, self.p_mine = self.position.cells.ravel(), self.posterior.p_mine.ravel()
        self.values = new_values(len(self.cells))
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
        forced, note = self._book_square() or self._forced_square()
        self._look_ahead(forced)
        if forced is not None:
            # It is at least as good as any other, whatever the estimates say.
            self.values[OPEN, forced] = best_square(self.values[OPEN])[1]
        elif not len(self.safe):
            if not self._search_narrowly():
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

    def _book_square(self) -> tuple[int, str] | None:
        if not self.effort.book or self.rules.scored or not self._is_free_guess():
            return None
        square = book_square(self.position, self.posterior.prior)
        return None if square is None else (square, "it is in the opening book")

    def _forced_square(self) -> tuple[int | None, str]:
        """A guess that a player who must clear the board will have to make in any case."""
        if self.rules.scored or not self._may_search():
            return None, ""
        square = forced_guess(self.posterior)
        if square is not None:
            return square, "nothing can tell it from its twin, so it is best guessed now"
        for region in closed_regions(self.posterior):
            values = solve_region(self.posterior, region, self.stakes, self.effort, self.deadline)
            if values is not None:
                return int(region[values.argmax()]), "the best guess of a closed region"
        return None, ""

    def _is_free_guess(self) -> bool:
        """Whether a guess is needed, may be made anywhere, and has exact probabilities to go by."""
        return not len(self.safe) and self.among is None and self.posterior.exact

    def _may_search(self) -> bool:
        return self._is_free_guess() and self.effort.layouts > 0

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
            without, with_peek = standing_worth(self.posterior, self.stakes, self.weights)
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
        look_ahead(
            self.posterior,
            squares,
            self.stakes,
            self.weights,
            self.values,
            self.deadline,
            informed=self.effort.complete or self.stakes.has_peek,
        )

    def _search_narrowly(self) -> bool:
        """Rank the best openings again by playing each out over every layout, if they are few."""
        if self.rules.scored or not self._may_search() or self.deadline.passed:
            return False
        layouts = self.posterior.layouts(min(self.effort.narrow, _MOST_LISTED // len(self.cells)))
        if layouts is None:
            return False
        tried = self._best_openings(_TRIED_NARROWLY, _MARGIN)
        values = solve_narrowly(
            self.position, layouts, self.stakes, tried, self.effort, self.deadline
        )
        if values is not None:
            self._rerank(tried, values)
        return values is not None

    def _deepen(self) -> None:
        """Rank the near-equal best openings again and again: ever fewer, and ever further ahead."""
        if self.effort.depth == 1 or not isinstance(self.posterior, ExactPosterior):
            return
        schedule = rounds(self.effort.lines)
        squares = self._best_openings(self.effort.finalists, schedule[0].margin)
        if len(squares) < 2:
            return
        # The deeper look spends no peek, so each square keeps what the peek in hand added to it.
        for_peek = self.values[OPEN] - self.values[OPEN_NO_PEEK]
        look = DeeperLook(self.posterior, self.stakes, self.weights, self.effort)
        for lines, margin in schedule:
            squares = squares[self._are_near_best(squares, margin)]
            if len(squares) < 2 or (values := look.at(squares, lines, self.deadline)) is None:
                return
            self._rerank(squares, values + for_peek[squares])

    def _best_openings(self, most: int, margin: float) -> Ints:
        squares = np.argsort(-self.values[OPEN], kind="stable")[:most]
        return squares[self._are_near_best(squares, margin)]

    def _are_near_best(self, squares: Ints, margin: float) -> Bools:
        values = self.values[OPEN, squares]
        best = np.fmax.reduce(values, initial=-np.inf)  # a walled-in walker has no square
        return values >= best - margin * abs(best)

    def _refine_in_region(self) -> None:
        """If the best opening for points lies in a closed region, search for the best one there."""
        if not (self.rules.scored and self._may_search()):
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
        """Take the order of these squares from finer values, but keep their best value's level.

        A finer value of NaN says only that the square is not the best.
        """
        rough = self.values[OPEN, squares]
        level = best_square(rough)[1]
        ranked = finer - np.nanmax(finer) + level
        self.values[OPEN, squares] = np.where(np.isnan(finer), np.fmin(rough, level - _TIE), ranked)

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
