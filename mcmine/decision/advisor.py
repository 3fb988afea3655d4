"""`mm.advise`: from a position to the best move and the worth of the others."""

import functools
import math
from numbers import Real
from typing import Any

import numpy as np

from mcmine.decision.advice import Advice
from mcmine.decision.duel.advisor import advise_duel
from mcmine.decision.effort import Deadline, Effort
from mcmine.decision.on_foot import advise_on_foot
from mcmine.decision.solo import advise_solo
from mcmine.game.position import Position
from mcmine.game.rules import Rules
from mcmine.game.view import Rival, View
from mcmine.inference.methods import posterior
from mcmine.inference.priors import Prior
from mcmine.support.arrays import Square
from mcmine.support.errors import McmineError


def advise(
    position: Position,
    prior: Prior,
    rules: Rules,
    method: str = "auto",
    *,
    seed: int = 0,
    time_limit: float | None = None,
    effort: Effort | str = "thorough",
    width: int | None = None,
    depth: int | None = None,
    layouts: int | None = None,
    score: float = 0.0,
    rival: Rival | None = None,
    standing: Square | None = None,
    **options: Any,
) -> Advice:
    """Weigh opening, peeking and stopping.

    Args:
        position: What is seen.
        prior: What is believed about the number of mines.
        rules: The goal and the costs; `c_peek=None` means that no peek is left.
        method: How probabilities are found, as for `posterior`. A sampler searches nothing exactly.
        seed: Fixes a sampler's draws.
        time_limit: Seconds after which the best move so far is returned.
        effort: `quick`, `strong`, `thorough`, or an `Effort`.
        width: The most squares to weigh, in place of the effort's.
        depth: The openings to look ahead, in place of the effort's.
        layouts: The most layouts to search exactly, in place of the effort's; 0 for no search.
        score: One's own points so far, in a duel.
        rival: The other player of a duel.
        standing: Where one stands, on foot.
        options: The method's own.
    """
    if not isinstance(rules, Rules):
        raise McmineError(f"{rules!r} is no Rules; see Rules(c_dead=...) and Rules.classic()")
    deadline = Deadline(time_limit)
    effort = Effort.of(effort, width=width, depth=depth, layouts=layouts)
    view = _view(position, rules, score, rival, standing)
    belief = posterior(position, prior, method, seed=seed, **options)
    if rules.players == 2:
        return advise_duel(belief, view, deadline, search=effort.layouts > 0)
    if rules.reach is not None:
        flier = functools.partial(advise_solo, effort=effort, deadline=deadline)
        return advise_on_foot(belief, view, flier)
    return advise_solo(belief, rules, effort, deadline)


def _view(
    position: Position, rules: Rules, score: float, rival: Rival | None, standing: Square | None
) -> View:
    """The player's view, once what is said of a duel or of standing fits the rules."""
    if rival is not None and not (isinstance(rival, Rival) and rules.players == 2):
        raise McmineError("rival is a Rival(score, active, peeked), and needs Rules(players=2)")
    for points in (score, rival.score if rival else 0.0):
        if not (isinstance(points, Real) and math.isfinite(points)):
            raise McmineError(f"a score is a finite number, not {points!r}")
    if standing is not None:
        if rules.reach is None:
            raise McmineError("standing is for a player on foot, and needs Rules(reach=...)")
        if np.shape(standing) != (2,) or np.asarray(standing).dtype.kind not in "iu":
            raise McmineError(f"standing is a (row, col), not {standing!r}")
        if not position.opened.flat[position.flat(standing)]:
            raise McmineError(f"{tuple(standing)} is not an open square to stand on")
    return View(position, rules, None, score, rules.c_peek is not None, standing, rival)
