"""The network that reads a position: its layout, and its compiled form. `study.fitting` fits it.

One layer reads each lead, and is summed over them; another reads each guess, and keeps the
highest. Those results and the position's features feed one hidden layer.
"""

import math
from typing import Any, TypeAlias

import numpy as np

from mcmine.decision.prospects import MOST_LEADS, PROSPECTS
from mcmine.decision.traits import PRESENT, TRAITS
from mcmine.support.arrays import Floats
from mcmine.support.compiled import Record, inner, record_layout, summing

FEATURES, LEAD_UNITS, GUESS_UNITS, HIDDEN = 40, 32, 24, 64
INPUTS = FEATURES + LEAD_UNITS + GUESS_UNITS

NETWORK = record_layout(
    leads=(np.float32, (LEAD_UNITS, TRAITS)),
    guesses=(np.float32, (GUESS_UNITS, TRAITS)),
    hidden=(np.float32, (HIDDEN, INPUTS)),
    output=(np.float32, HIDDEN),
    straight=(np.float32, INPUTS),  # from the inputs to the output
)
LAYERS = NETWORK.names or ()
# An array with a NETWORK for each goal.
Weights: TypeAlias = np.ndarray[Any, Any]

_NONE, _ONE = np.float32(0), np.float32(1)


@inner
def predict(network: Record, features: Floats, traits: Floats, inputs: Floats) -> float:
    """A share from 0 to 1. `inputs` is room for [INPUTS] float32."""
    for index in range(INPUTS):
        inputs[index] = features[index] if index < FEATURES else 0
    by_leads, by_guesses = inputs[FEATURES:-GUESS_UNITS], inputs[-GUESS_UNITS:]
    for row in range(PROSPECTS):
        if traits[row, PRESENT] and row < MOST_LEADS:
            _add_lead(network, traits[row], by_leads)
        elif traits[row, PRESENT]:
            _add_guess(network, traits[row], by_guesses)
    for unit in range(LEAD_UNITS):
        by_leads[unit] = math.sqrt(_ONE + by_leads[unit]) - _ONE
    return 1 / (1 + math.exp(-_logit(network, inputs)))


@summing
def _add_lead(network: Record, traits: Floats, totals: Floats) -> None:
    for unit in range(LEAD_UNITS):
        signal = _NONE
        for trait in range(TRAITS):
            signal += network.leads[unit, trait] * traits[trait]
        totals[unit] += max(signal, _NONE)


@summing
def _add_guess(network: Record, traits: Floats, highest: Floats) -> None:
    for unit in range(GUESS_UNITS):
        signal = _NONE
        for trait in range(TRAITS):
            signal += network.guesses[unit, trait] * traits[trait]
        highest[unit] = max(signal, highest[unit])


@summing
def _logit(network: Record, inputs: Floats) -> float:
    logit = _NONE
    for unit in range(HIDDEN):
        signal = _NONE
        for index in range(INPUTS):
            signal += network.hidden[unit, index] * inputs[index]
        logit += network.output[unit] * signal / (_ONE + abs(signal))
    for index in range(INPUTS):
        logit += network.straight[index] * inputs[index]
    return float(logit)
