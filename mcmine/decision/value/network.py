"""The network that reads a position: its layout, and its compiled form. `training` fits it.

One layer reads each lead, and is summed over them; another reads each guess, and keeps the
highest. Those results and the position's features feed one hidden layer.
"""

import math
from typing import Any, TypeAlias

import numpy as np

from mcmine.decision.value.next_squares import MOST_LEADS, NEXT_SQUARES
from mcmine.decision.value.square_features import PRESENT, SQUARE_FEATURES
from mcmine.support.arrays import Floats
from mcmine.support.compiled import inlined, inner
from mcmine.support.records import Record, record_layout

FEATURES = 64  # of the whole position
LEAD_UNITS = 32
GUESS_UNITS = 24
HIDDEN = 64  # units
INPUTS = FEATURES + LEAD_UNITS + GUESS_UNITS

# A layer has a row for each input, so that vector instructions can work on many units at once.
NETWORK = record_layout(
    leads=(np.float32, (SQUARE_FEATURES, LEAD_UNITS)),
    guesses=(np.float32, (SQUARE_FEATURES, GUESS_UNITS)),
    hidden=(np.float32, (INPUTS, HIDDEN)),
    output=(np.float32, HIDDEN),
    straight=(np.float32, INPUTS),  # a skip connection from the inputs to the output
)
LAYERS = NETWORK.names or ()
# An array with a NETWORK for each of `function.NETWORKS`.
Weights: TypeAlias = np.ndarray[Any, Any]

_ZERO, _ONE = np.float32(0), np.float32(1)


@inner
def predict(network: Record, features: Floats, square_features: Floats, scratch: Floats) -> float:
    """A share from 0 to 1. `scratch` has room for INPUTS + HIDDEN float32."""
    inputs, signals = scratch[:INPUTS], scratch[INPUTS:]
    for index in range(INPUTS):
        inputs[index] = features[index] if index < FEATURES else 0
    by_leads, by_guesses = inputs[FEATURES:-GUESS_UNITS], inputs[-GUESS_UNITS:]
    for row in range(NEXT_SQUARES):
        if square_features[row, PRESENT] and row < MOST_LEADS:
            _weigh(network.leads, square_features[row], signals)
            for unit in range(LEAD_UNITS):
                by_leads[unit] += max(signals[unit], _ZERO)
        elif square_features[row, PRESENT]:
            _weigh(network.guesses, square_features[row], signals)
            for unit in range(GUESS_UNITS):
                by_guesses[unit] = max(signals[unit], by_guesses[unit])
    for unit in range(LEAD_UNITS):
        by_leads[unit] = math.sqrt(_ONE + by_leads[unit]) - _ONE
    _weigh(network.hidden, inputs, signals)
    for unit in range(HIDDEN):
        signals[unit] /= _ONE + abs(signals[unit])
    return 1 / (1 + math.exp(-_dot(network.output, signals) - _dot(network.straight, inputs)))


@inlined
def _weigh(weights: Floats, inputs: Floats, signals: Floats) -> None:
    """`signals = inputs @ weights`. Four inputs at a time is three times as fast as one."""
    for unit in range(weights.shape[1]):
        signals[unit] = 0
    for row in range(0, len(weights), 4):
        a, b, c, d = inputs[row], inputs[row + 1], inputs[row + 2], inputs[row + 3]
        for unit in range(weights.shape[1]):
            first_two = a * weights[row, unit] + b * weights[row + 1, unit]
            signals[unit] += first_two + c * weights[row + 2, unit] + d * weights[row + 3, unit]


@inlined
def _dot(weights: Floats, inputs: Floats) -> float:
    total = _ZERO
    for index in range(len(weights)):
        total += weights[index] * inputs[index]
    return float(total)
