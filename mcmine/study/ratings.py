"""Ratings from a round robin: the Bradley-Terry model on Elo's scale, with a mean of zero."""

import math

import numpy as np
from scipy.special import expit

from mcmine.study.intervals import Estimate, mean_interval
from mcmine.support.arrays import Floats

_ELO = 400 / math.log(10)
_MOST_STEPS = 200


def ratings(points: Floats, level: float) -> list[Estimate]:
    """Each agent's rating.

    All matches on one field rise and fall together, so the intervals come from each field's pull
    on the fit (the sandwich estimate), and hold even where the model does not.

    Args:
        points: [games, agents, rivals] the share of the match points over both seats.
    """
    games, agents, _ = points.shape
    plays = 1 - np.eye(agents)
    points = np.where(plays, points, 0.0)
    # One drawn game for each pair keeps the rating of an unbeaten agent finite.
    strength = _fit((points.sum(axis=0) + plays / 2) / (games + 1), plays)
    _, response = _linearise(strength, plays)
    shares = points.mean(axis=0)
    pulls = (points - shares).sum(axis=2) @ response
    estimates = []
    for agent in range(agents):
        least, most = (
            _ELO * (strength + _surplus(shares, agent, result) @ response)[agent]
            for result in (0.0, 1.0)
        )
        values = _ELO * (strength[agent] + pulls[:, agent])
        estimates.append(mean_interval(values, level, (least, most)))
    return estimates


def _surplus(shares: Floats, agent: int, result: float) -> Floats:
    """Each agent's points above its mean on a field where `agent` has this result against all."""
    gains = result - shares[agent]
    gains[agent] = 0.0
    surplus = -gains
    surplus[agent] = gains.sum()
    return surplus


def _linearise(strength: Floats, plays: Floats) -> tuple[Floats, Floats]:
    """The expected shares, and how the strengths respond to a surplus of points."""
    expected = expit(strength[:, None] - strength) * plays
    slopes = expected * expected.T
    return expected, np.linalg.pinv(np.diag(slopes.sum(axis=1)) - slopes, rcond=1e-12)


def _fit(shares: Floats, plays: Floats) -> Floats:
    """Newton's method, in steps of at most 1 so that it cannot overshoot far."""
    strength = np.zeros(len(shares))
    for _ in range(_MOST_STEPS):
        expected, response = _linearise(strength, plays)
        step = response @ (shares - expected).sum(axis=1)
        strength += step / max(1.0, np.abs(step).max())
        if np.abs(step).max() < 1e-10:
            break
    return strength
