"""Looking further ahead where it matters: at outcomes that are likely, and leave few leads."""

from dataclasses import dataclass

import numpy as np

from mcmine.decision.candidates import shortlist
from mcmine.decision.effort import Deadline
from mcmine.decision.lookahead import look_ahead
from mcmine.decision.stakes import Stakes
from mcmine.decision.values import INFORMED, OPEN, best_square, new_values
from mcmine.game.grid import MINE
from mcmine.inference.base import Posterior
from mcmine.inference.exact.posterior import ExactPosterior
from mcmine.support.arrays import Floats

_FOLLOW_UPS, _FOLLOW_UP_MARGIN = 4, 0.06
# A line of play is followed while it is this likely, and the fitted worth is trusted beyond.
_LEAST_REACH = 0.04
# With more safe squares in hand, opening one of them says little that the fit does not know.
_MOST_LEADS = 2


@dataclass
class DeeperLook:
    """Corrects the value of an opening by looking at what would be played after it."""

    stakes: Stakes
    weights: Floats
    deadline: Deadline

    def correction(
        self, posterior: Posterior, square: int, outcomes: Floats, depth: int, reach: float = 1.0
    ) -> float:
        """What to add to a square's value, given its `outcomes` from `look_ahead`.

        `depth` counts this opening, and `reach` is the chance of getting to it.
        """
        place, total = divmod(int(square), posterior.position.cols), 0.0
        for number, (chance, fitted, leads) in enumerate(outcomes[:MINE].tolist()):
            if reach * chance >= _LEAST_REACH and leads <= _MOST_LEADS and not self.deadline.passed:
                after = ExactPosterior(posterior.position.with_cell(place, number), posterior.prior)
                if (worth := self._worth(after, leads > 0, depth - 1, reach * chance)) is not None:
                    total += chance * (worth - fitted)
        return total

    def _worth(
        self, posterior: Posterior, has_lead: bool, depth: int, reach: float
    ) -> float | None:
        """None if no guess is left to make."""
        if has_lead:  # every safe square will be opened, so there is nothing to choose
            squares = shortlist(posterior, 1, 0.0, None)
        else:
            squares = shortlist(posterior, _FOLLOW_UPS, _FOLLOW_UP_MARGIN, posterior.p_mine > 0)
        if not len(squares):
            return None
        values = new_values(posterior.p_mine.size)
        outcomes = look_ahead(posterior, squares, self.stakes, self.weights, values)
        best = int(np.argmax(values[OPEN, squares]))
        value = values[OPEN, squares[best]]
        if depth > 1:
            value += self.correction(posterior, squares[best], outcomes[best], depth, reach)
        return max(value, best_square(values[INFORMED])[1] - self.stakes.c_peek, 0.0)
