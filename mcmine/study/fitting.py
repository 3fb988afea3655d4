"""Fitting the worth of playing on: play with the present weights, regress, and play again."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from mcmine.agents.reasoner import Mcmine
from mcmine.decision.features import FEATURES
from mcmine.decision.worth import FROM_HIDDEN, NETWORKS, STRAIGHT
from mcmine.study.selfplay import practice_setting, practise
from mcmine.support.arrays import Floats

# Against the summed loss, so that it fades as the games grow in number.
_WEIGHT_DECAY = 1.0
_BATCH, _PASSES, _MOST_STEPS, _FIRST_RATE = 512, 40, 60_000, 0.005


class Round(NamedTuple):
    """One round of fitting one network.

    Attributes:
        weights: Both networks, after the round.
        positions: How many were played.
        error: The root mean square error on them of the network as it was before: a fair test.
        bias: Its mean error.
    """

    weights: Floats
    positions: int
    error: float
    bias: float


def fit_rounds(
    weights: Floats, network: str, rounds: int, games: int, seed: int
) -> Iterator[Round]:
    """Improve one of the `NETWORKS`. Each round regresses on the last three rounds."""
    index = NETWORKS.index(network)
    recent: list[tuple[Floats, Floats]] = []
    for round_number in range(rounds):
        agent = Mcmine(weights=weights)
        numbers = range(round_number * games, (round_number + 1) * games)
        lessons = [practise(agent, practice_setting(network, seed, n), n) for n in numbers]
        features = np.concatenate([lesson.features for lesson in lessons])
        shares = np.concatenate([lesson.shares for lesson in lessons])
        errors = predict(weights[index], features) - shares
        recent = [*recent[-2:], (features, shares)]
        weights = weights.copy()
        weights[index] = regress(weights[index], *map(np.concatenate, zip(*recent, strict=True)))
        yield Round(weights, len(shares), float(np.sqrt(np.mean(errors**2))), float(errors.mean()))


def predict(network: Floats, features: Floats) -> Floats:
    return expit(_forward(network, features)[0])


def regress(start: Floats, features: Floats, shares: Floats) -> Floats:
    """The network that minimizes cross-entropy, searched for from `start` by Adam."""
    rng = np.random.default_rng(0)
    # Hidden units that are all alike would stay so.
    network = (start + rng.normal(0, 0.1, start.shape) * (start == 0)).astype(np.float32)
    features, shares = features.astype(np.float32), shares.astype(np.float32)
    mean, square = np.zeros_like(network), np.full_like(network, 1e-4)
    steps = min(_PASSES * len(shares) // _BATCH + 1, _MOST_STEPS)
    for rate in np.linspace(_FIRST_RATE, 0, steps, endpoint=False).tolist():
        batch = rng.integers(len(shares), size=_BATCH)
        gradient = _gradient(network, features[batch], shares[batch])
        gradient += _WEIGHT_DECAY / len(shares) * network
        mean += 0.1 * (gradient - mean)
        square += 0.01 * (gradient**2 - square)
        network -= rate * mean / (np.sqrt(square) + 1e-8)
    return network.astype(float)


def _forward(network: Floats, features: Floats) -> tuple[Floats, Floats, Floats]:
    """`worth._predict` for many positions: the logits, the hidden units and their damping."""
    signal = features @ network[:FEATURES]
    damping = 1 / (1 + np.abs(signal))
    hidden = signal * damping
    return hidden @ network[FROM_HIDDEN] + features @ network[STRAIGHT], hidden, damping


def _gradient(network: Floats, features: Floats, shares: Floats) -> Floats:
    logits, hidden, damping = _forward(network, features)
    # A noisy share can lie outside 0 to 1, where the loss has no floor; the last term gives it one.
    slope = (expit(logits) - shares + 2e-4 * logits) / len(shares)
    gradient = np.empty_like(network)
    gradient[:FEATURES] = features.T @ (damping * damping * slope[:, None]) * network[FROM_HIDDEN]
    gradient[FROM_HIDDEN], gradient[STRAIGHT] = slope @ hidden, slope @ features
    return gradient
