"""The default agent, which follows the decision layer's advice."""

from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any, get_args

import numpy as np

from mcmine.agents.deducer import Deducer
from mcmine.decision.advice import Advice
from mcmine.decision.duel.advisor import advise_duel, routine_moves
from mcmine.decision.effort import Effort
from mcmine.decision.no_fly.advisor import walk
from mcmine.decision.no_fly.next_target import Route, trip_in_window
from mcmine.decision.problem import Problem
from mcmine.decision.solo import advise_solo
from mcmine.decision.value.function import SHIPPED, as_weights
from mcmine.decision.value.network import Weights
from mcmine.game.grid import COVERED
from mcmine.game.moves import Move
from mcmine.game.rules import Rules
from mcmine.game.view import View
from mcmine.inference.posterior.base import Posterior
from mcmine.support.checks import check_positive, check_switch
from mcmine.support.deadline import Deadline
from mcmine.support.errors import unknown_choice

_MOST_SEEN_IN_OPENING = 7
_MOST_REMEMBERED_SQUARES = 100_000  # about 10 MB of advice


class Mcmine(Deducer):
    """Weighs each guess against a mine's cost, the peek and stopping.

    Args:
        effort: `quick`, `strong` or `thorough`; `width`, `depth`, `finalists`, `lines`,
            `layouts`, `work`, `narrow` and `book` replace parts of it (see `Effort`).
        time_limit: Seconds for each move. Without one, play is reproducible.
        weights: A file from `mcmine fit`, or its array, in place of the shipped one.
        duel: Whether to play a duel to win it; False plays as if alone.
        route: On foot, `planned`, or `nearest` to walk to the nearest safe square.
    """

    default_effort = "quick"

    def __init__(
        self,
        *,
        time_limit: float | None = None,
        effort: Effort | str | None = None,
        width: int | None = None,
        depth: int | None = None,
        finalists: int | None = None,
        lines: int | None = None,
        layouts: int | None = None,
        work: int | None = None,
        narrow: int | None = None,
        book: bool | None = None,
        weights: Path | str | Weights = SHIPPED,
        duel: bool = True,
        route: Route = "planned",
        **options: Any,
    ) -> None:
        super().__init__(**options)
        looking = {"width": width, "depth": depth, "finalists": finalists, "lines": lines}
        searching = {"layouts": layouts, "work": work, "narrow": narrow, "book": book}
        self.effort = Effort.of(effort or self.default_effort, **looking, **searching)
        self.time_limit = None if time_limit is None else check_positive("time_limit", time_limit)
        self.weights = as_weights(weights)
        if route not in get_args(Route):
            raise unknown_choice("route", route, get_args(Route))
        self.duel, self.route = check_switch("duel", duel), route

    def act(self, view: View) -> Move | Sequence[Move]:
        self.deadline = Deadline(self.time_limit)
        if view.rival is not None and self.duel:
            return self._duel(view)
        if view.rules.reach is not None:
            return self._walk(view)
        return super().act(view)

    def guess(self, view: View, posterior: Posterior) -> Move:
        is_early = np.count_nonzero(view.position.cells != COVERED) <= _MOST_SEEN_IN_OPENING
        if is_early and posterior.exact and self.time_limit is None:
            self.advice = self._advise_opening(view, posterior)
        else:
            self.advice = self._advise(view, posterior)
        return self.advice.move

    def _advise_opening(self, view: View, posterior: Posterior) -> Advice:
        """A study meets the same openings thousands of times, so the latest ones are kept."""
        openings, key = self.workspace.reuse(dict[Hashable, Advice]), (view, posterior.prior)
        advice = openings.pop(key, None) or self._advise(view, posterior)
        openings[key] = advice
        while len(openings) > 1 + _MOST_REMEMBERED_SQUARES // view.position.cells.size:
            del openings[next(iter(openings))]
        return advice

    def _duel(self, view: View) -> list[Move]:
        self.advice = None
        if moves := routine_moves(view, self.workspace):
            return moves
        self.advice = advise_duel(self._problem(self.posterior(view), view.rules), view)
        return [self.advice.move]

    def _walk(self, view: View) -> list[Move]:
        # A rival cuts every trip short, and a route that is replanned at each step may go round.
        route = self.route if view.rival is None else "nearest"
        if self._counts and (moves := trip_in_window(view, route, self.workspace)):
            self.advice = None
            return moves
        moves, self.advice = walk(self._problem(self.posterior(view), view.rules), view, route)
        return moves

    def _advise(self, view: View, posterior: Posterior) -> Advice:
        return advise_solo(self._problem(posterior, view.flying_alone().rules))

    def _problem(self, posterior: Posterior, rules: Rules) -> Problem:
        return Problem(posterior, rules, self.effort, self.deadline, self.weights, self.workspace)


class Strong(Mcmine):
    """`mcmine` with a wider and deeper look-ahead, and a larger search of the end game."""

    default_effort = "strong"
