"""`mm.advise`: from a position to the best move and the worth of the others."""

from typing import Any

from mcmine.decision.advice import Advice
from mcmine.decision.effort import Deadline, Effort
from mcmine.decision.solo import advise_solo
from mcmine.game.position import Position
from mcmine.game.rules import Rules
from mcmine.game.view import Rival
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
    belief = posterior(position, prior, method, seed=seed, **options)
    return advise_solo(belief, rules, effort, deadline)
