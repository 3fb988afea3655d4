"""The value function, which takes over where look-ahead ends. `mcmine fit` fits it by self-play.

Two small networks read a position's features, and those of its next squares. One gives the chance
of clearing the board, once the next move is survived; the other the share of the unproved safe
squares that the player will score, net of costs. Uneven priors have a pair of their own.
"""

import functools
import json
import math
from pathlib import Path

import numpy as np

from mcmine.decision.payoff import Payoff
from mcmine.decision.value.costs import add_costs
from mcmine.decision.value.features import FREE, NEXT_SAFETY, SAFE_IN_ALL, UNPROVED, Encoding
from mcmine.decision.value.network import FEATURES, LAYERS, NETWORK, Weights, predict
from mcmine.support.compiled import inner, kernel
from mcmine.support.errors import McmineError
from mcmine.support.records import Record
from mcmine.support.saving import write_whole

NETWORKS = ("clear", "points", "uneven_clear", "uneven_points")
CLEAR, POINTS, UNEVEN_CLEAR, UNEVEN_POINTS = range(len(NETWORKS))
SHIPPED = Path(__file__).with_name("weights.json")
_FORMAT = 4
# How many features each format of file has weights for. The later ones get the weight 0.
_FEATURES_OF_FORMAT = {2: 40, 3: 48, _FORMAT: FEATURES}


@functools.cache
def load_weights(path: Path | str = SHIPPED) -> Weights:
    """The weights in a file that `save_weights` wrote. They are shared: do not write to them."""
    try:
        return _weights_in(json.loads(Path(path).read_bytes()))
    except (ValueError, LookupError, TypeError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise McmineError(f"{path} does not hold weights from `mcmine fit`: {cause}") from None


def _weights_in(stored: object) -> Weights:
    if not isinstance(stored, dict) or stored["format"] not in list(_FEATURES_OF_FORMAT):
        raise ValueError(f"it is not of format 2, 3 or {_FORMAT}")
    weights, known = np.zeros(len(NETWORKS), NETWORK), _FEATURES_OF_FORMAT[stored["format"]]
    # An earlier format has one pair of networks, which serves every prior.
    names = NETWORKS if stored["format"] == _FORMAT else 2 * NETWORKS[:UNEVEN_CLEAR]
    for layer in LAYERS:
        values = np.array([np.array(stored[name][layer], np.float32).T for name in names])
        if layer in ("hidden", "straight"):
            values = np.insert(values, [known] * (FEATURES - known), 0, axis=1)
        if values.shape != weights[layer].shape or not np.isfinite(values).all():
            raise ValueError(
                f"the layer {layer!r} has the wrong size, or a value that is no number"
            )
        weights[layer] = values
    return weights


def as_weights(given: Path | str | Weights) -> Weights:
    """The weights of a file, or an array that `load_weights` or a fit gave."""
    if not isinstance(given, np.ndarray):
        return load_weights(given)
    if given.dtype != NETWORK or given.shape != (len(NETWORKS),):
        raise McmineError(
            "weights is a file from `mcmine fit`, or the array that was read from one"
        )
    return given


def save_weights(weights: Weights, path: Path) -> None:
    stored = {
        name: {layer: network[layer].T.astype(float).round(4).tolist() for layer in LAYERS}
        for name, network in zip(NETWORKS, weights, strict=True)
    }
    text = json.dumps({"format": _FORMAT, **stored}).replace("], ", "],\n ") + "\n"
    write_whole(path, text.encode())


@kernel
def evaluate(weights: Weights, encoding: Encoding, payoff: Payoff) -> tuple[float, float]:
    """The value of an encoded position without the peek, and with it if the payoff has one."""
    without = _value(weights, encoding, payoff, False)
    if payoff.c_peek == math.inf:
        return without, without
    return without, max(without, _value(weights, encoding, payoff, True))


@inner
def _value(weights: Weights, encoding: Encoding, payoff: Payoff, has_peek: bool) -> float:
    """The expected payoff still to come from an encoded position; never below stopping."""
    summary, is_uneven = encoding.summary, encoding.traits.is_uneven
    clear = weights[UNEVEN_CLEAR if is_uneven else CLEAR]
    points = weights[UNEVEN_POINTS if is_uneven else POINTS]
    prize = payoff.prize + payoff.prize_per_square * summary[SAFE_IN_ALL]
    value = payoff.per_square * summary[FREE]
    if summary[UNPROVED] < 1e-9:
        return value + prize
    if prize > 0:
        add_costs(summary, 0.0, math.inf)
        value += prize * summary[NEXT_SAFETY] * _share(clear, encoding)
    if payoff.per_square > 0:
        add_costs(summary, payoff.c_dead, payoff.c_peek if has_peek else math.inf)
        value += payoff.per_square * summary[UNPROVED] * _share(points, encoding)
    return value


@inner
def _share(network: Record, encoding: Encoding) -> float:
    return predict(network, encoding.summary, encoding.square_features, encoding.inputs)
