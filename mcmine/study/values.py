"""What any move is worth by mcmine's own advice, weighed there or not."""

import dataclasses
import math

import numpy as np

from mcmine.decision.advice import Advice
from mcmine.decision.advisor import advise
from mcmine.game.grid import COVERED, MINE
from mcmine.game.moves import Move
from mcmine.game.view import View
from mcmine.inference.priors import Prior


def advice_at(view: View, prior: Prior, method: str = "auto", **options: object) -> Advice:
    rules = view.rules if view.peek_left else dataclasses.replace(view.rules, c_peek=None)
    return advise(
        view.position,
        prior,
        rules,
        method=method,
        score=view.score,
        rival=view.rival,
        standing=view.standing,
        **options,  # type: ignore[arg-type]
    )


def value_of(view: View, best: Advice, move: Move) -> float:
    """The value of a move on the scale of `best`. In a duel or on foot it may be unknown: NaN."""
    for option in best.options:
        if option.move == move:
            return option.value
    if view.rules.players > 1 or view.rules.reach is not None:
        return math.nan
    # Both moves get the same further look, since a deeper one tends to shift all values alike.
    given_up = _value_one_move_on(view, best, best.move) - _value_one_move_on(view, best, move)
    lowest = -math.inf if view.rules.scored else 0.0
    return max(best.value - max(given_up, 0.0), lowest)


def _value_one_move_on(view: View, best: Advice, move: Move) -> float:
    position, rules, square = view.position, view.rules, (move.row, move.col)
    if move.kind == "stop":
        return 0.0
    if position.cells[square] != COVERED:
        return best.value
    chances = best.posterior.outlook(np.array([position.flat(square)])).chance[0]
    value = 0.0
    for content in np.flatnonzero(chances).tolist():
        if move.kind == "peek":
            gain = -(rules.c_peek or 0.0)
            after = view._replace(position=position.with_peek(square, content), peek_left=False)
        elif (content == MINE) != (move.kind == "flag"):
            value -= chances[content] * rules.c_dead
            continue
        else:
            gain = float(rules.scored)
            after = view._replace(position=position.with_cell(square, content))
        after = after._replace(score=view.score + gain)
        value += chances[content] * (gain + advice_at(after, best.posterior.prior).value)
    return value
