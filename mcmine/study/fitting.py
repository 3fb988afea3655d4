"""Fitting the worth of playing on: play with the present weights, regress, and play again."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from mcmine.agents.reasoner import Mcmine
from mcmine.decision.worth import FROM_HIDDEN, HIDDEN, NETWORKS, STRAIGHT
from mcmine.study.selfplay import practice_setting, practise
from mcmine.support.arrays import Floats

# Against the summed loss, so that it fades as the games grow in number.
_WEIGHT_DECAY = 0.5
_ITERATIONS = 250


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
    index, agent, recent = NETWORKS.index(network), Mcmine(), []
    for round_number in range(rounds):
        agent.weights = weights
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
    """The network that minimizes cross-entropy, searched for from `start`."""
    # Hidden units that are all alike would stay so.
    start = start + np.random.default_rng(0).normal(0, 0.1, start.shape) * (start == 0)
    data = features.astype(np.float32), shares.astype(np.float32)
    options = {"maxiter": _ITERATIONS, "maxcor": 30}
    found = minimize(_loss, start.ravel(), data, "L-BFGS-B", jac=True, options=options)
    return found.x.reshape(start.shape)


def _forward(network: Floats, features: Floats) -> tuple[Floats, Floats, Floats]:
    """`worth._predict` for many positions: the logits, the hidden units and their damping."""
    signal = features @ network[:HIDDEN].T
    damping = 1 / (1 + np.abs(signal))
    hidden = signal * damping
    return hidden @ network[FROM_HIDDEN] + features @ network[STRAIGHT], hidden, damping


def _loss(flat: Floats, features: Floats, shares: Floats) -> tuple[float, Floats]:
    network = flat.reshape(-1, features.shape[1]).astype(features.dtype)
    logits, hidden, damping = _forward(network, features)
    # A noisy share can lie outside 0 to 1, where the loss has no floor; the last term gives it one.
    loss = np.sum(np.logaddexp(0, logits) - shares * logits + 1e-4 * logits**2, dtype=float)
    slope = expit(logits) - shares + 2e-4 * logits
    gradient = np.empty_like(network)
    gradient[:HIDDEN] = (damping * damping * slope[:, None]).T @ features
    gradient[:HIDDEN] *= network[FROM_HIDDEN, :, None]
    gradient[FROM_HIDDEN], gradient[STRAIGHT] = slope @ hidden, slope @ features
    return loss + _WEIGHT_DECAY * flat @ flat, gradient.ravel() + 2 * _WEIGHT_DECAY * flat
