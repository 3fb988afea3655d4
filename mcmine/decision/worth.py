"""The worth of playing on, where look-ahead ends. `mcmine fit` fits it from self-play.

Two small networks read a position's summary. One gives the chance of clearing the board, once
the next move is survived; the other the share of the unproved safe squares that the player will
score, net of costs.
"""

import functools
import json
import math
from pathlib import Path

import numpy as np

from mcmine.decision.features import (
    FEATURES,
    FREE,
    NEXT_SAFETY,
    SAFE_IN_ALL,
    UNPROVED,
    Sheet,
    add_costs,
)
from mcmine.decision.stakes import Stakes
from mcmine.support.arrays import Floats
from mcmine.support.compiled import inner
from mcmine.support.errors import McmineError

NETWORKS = ("clear", "points")
CLEAR, POINTS = range(2)
# A network is a square of weights from each feature to each hidden unit, and two more rows: from
# the hidden units to the output, and from the features straight to it.
HIDDEN = FEATURES
FROM_HIDDEN, STRAIGHT = FEATURES, FEATURES + 1
SHAPE = (len(NETWORKS), FEATURES + 2, HIDDEN)
SHIPPED = Path(__file__).with_name("worth.json")
_FORMAT = 1


@functools.cache
def load_weights(path: Path | str = SHIPPED) -> Floats:
    """The weights in a file that `save_weights` wrote. They are shared: do not write to them."""
    try:
        stored = json.loads(Path(path).read_bytes())
        weights = np.array([stored[name] for name in NETWORKS], float)
        if stored["format"] == _FORMAT and weights.shape == SHAPE and np.isfinite(weights).all():
            return weights
    except (ValueError, KeyError, TypeError):
        pass
    raise McmineError(f"{path} does not hold weights that `mcmine fit` wrote")


def save_weights(weights: Floats, path: Path) -> None:
    networks = [
        f' "{name}": [\n  ' + ",\n  ".join(map(json.dumps, network.round(4).tolist())) + "\n ]"
        for name, network in zip(NETWORKS, weights, strict=True)
    ]
    path.write_text(f'{{\n "format": {_FORMAT},\n' + ",\n".join(networks) + "\n}\n")


@inner
def worth(weights: Floats, sheet: Sheet, stakes: Stakes, has_peek: bool) -> float:
    """The expected payoff still to come from a summarised position; never below stopping."""
    summary = sheet.summary
    prize = stakes.prize + stakes.prize_per_square * summary[SAFE_IN_ALL]
    value = stakes.per_square * summary[FREE]
    if summary[UNPROVED] < 1e-9:
        return value + prize
    if prize > 0:
        add_costs(summary, 0.0, math.inf)
        value += prize * summary[NEXT_SAFETY] * _predict(weights[CLEAR], summary, sheet.signals)
    if stakes.per_square > 0:
        add_costs(summary, stakes.c_dead, stakes.c_peek if has_peek else math.inf)
        value += (
            stakes.per_square
            * summary[UNPROVED]
            * _predict(weights[POINTS], summary, sheet.signals)
        )
    return value


@inner
def _predict(network: Floats, summary: Floats, signals: Floats) -> float:
    for unit in range(HIDDEN):
        signals[unit] = 0.0
    for feature in range(FEATURES):
        size, links = summary[feature], network[feature]
        for unit in range(HIDDEN):
            signals[unit] += size * links[unit]
    logit = 0.0
    for unit in range(HIDDEN):
        hidden = signals[unit] / (1 + abs(signals[unit]))
        logit += network[FROM_HIDDEN, unit] * hidden + network[STRAIGHT, unit] * summary[unit]
    return 1 / (1 + math.exp(-logit))
