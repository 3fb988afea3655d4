"""The baselines. Each plays all certain moves, and guesses by a policy of `decision/quick.py`."""

import math
from numbers import Real
from typing import Any

import numpy as np

from mcmine.agents.deducer import Deducer
from mcmine.decision.quick import AT_RANDOM, SAFEST, Policy, Stakes, as_move, choose
from mcmine.game.moves import Move
from mcmine.game.view import View
from mcmine.inference.base import Posterior
from mcmine.support.errors import McmineError

# Tuned for `threshold` on `tournament`.
FUTURE = 0.1
PEEK_FUTURE = 0.1
PEEK_MARGIN = 1.0


class Baseline(Deducer):
    """A deducer that guesses by its quick `policy`."""

    policy: Policy

    def guess(self, view: View, posterior: Posterior) -> Move:
        position = view.position
        action, square = choose(
            self.policy,
            stakes_of(view),
            posterior.p_mine.ravel(),
            position.covered.ravel(),
            position.neighbours,
            np.array([self.move_seed(view)]),
        )
        return as_move(action, square, position.cols)


class Random(Baseline):
    """Guesses any square that is not a proved mine. It never peeks or stops."""

    policy = Policy(AT_RANDOM)


class Threshold(Baseline):
    """Opens the safest square while (1 - p)(1 + `future` x safe squares left) > p x `c_dead`.

    It first peeks there if p x (`c_dead` + 1 + `peek_future` x safe squares left) is more than
    `peek_margin` x `c_peek`. With `peek_margin=None` it never peeks.
    """

    def __init__(
        self,
        *,
        future: float = FUTURE,
        peek_future: float = PEEK_FUTURE,
        peek_margin: float | None = PEEK_MARGIN,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self.policy = Policy(
            SAFEST,
            _checked("future", future),
            _checked("peek_future", peek_future),
            _checked("peek_margin", math.inf if peek_margin is None else peek_margin),
        )


class Safest(Threshold):
    """Opens the safest square, and never stops."""

    def __init__(self, **options: Any) -> None:
        super().__init__(future=math.inf, **_without_future(options))


class Myopic(Threshold):
    """Opens the safest square while its one point is worth the risk: 1 - p > p x `c_dead`."""

    def __init__(self, **options: Any) -> None:
        super().__init__(future=0.0, **_without_future(options))


def stakes_of(view: View) -> Stakes:
    rules = view.rules
    c_peek = rules.c_peek if view.peek_left and rules.c_peek is not None else math.inf
    is_free = rules.start != "risky" and not view.position.opened.any()
    return Stakes(float(rules.c_dead), float(c_peek), is_free)


def _without_future(options: dict[str, Any]) -> dict[str, Any]:
    if "future" in options:
        raise McmineError("only threshold has the option future")
    return options


def _checked(name: str, value: float) -> float:
    if not (isinstance(value, Real) and value >= 0):
        raise McmineError(f"{name} must be a number, 0 or more, not {value!r}")
    return float(value)
