"""The features that tell an uneven field from an even one. They are 0 under an even prior.

A prior is uneven if it gives squares different chances, or ties a square to its neighbours. Its
chances can be read off the squares that no clue touches, which are called away squares here.
"""

import math

import numpy as np

from mcmine.decision.value.maps import AWAY, FAR, P_ZERO, RISK, span
from mcmine.support.arrays import Floats
from mcmine.support.compiled import inner

# The chances of a mine at which the histogram of the away squares has its bins.
_BINS = np.array([0.04, 0.13, 0.21, 0.3, 0.45])
UNEVEN_FEATURES = len(_BINS) + 8
# The index of each feature after the histogram. All are scaled to about 1.
(
    DOUBTFUL,  # how many away squares are far from decided
    MOST_DOUBTFUL,  # the same, with more weight on those near one half
    ZERO_SHARE,  # the share of the safe squares that are away and would flood
    ROUGHNESS,  # how much the chance differs from one away square to the next
    SPARE_MINES,  # the mines beyond those of the equivalent even field
    NEAR_DENSITY,  # of the away squares next to the frontier, less that of all away squares
    CLUSTERING,
    CLUSTERED_MINES,  # CLUSTERING times the density
) = range(len(_BINS), UNEVEN_FEATURES)


@inner
def describe_unevenness(
    maps: Floats, cols: int, safe_left: float, clustering: float, features: Floats
) -> tuple[float, float]:
    """Write the [UNEVEN_FEATURES] `features`, which are 0 on entry.

    The equivalent even field has as many safe away squares as this one, at the mean density that
    those squares lie in. The other features describe that field, since a crowd of mines with few
    safe squares among them matters little. Returns what it adds to the sum of the chances of a
    mine, and to the sum of their squares.
    """
    risk, p_zero = span(maps[RISK], cols, 0), span(maps[P_ZERO], cols, 0)
    away, far = span(maps[AWAY], cols, 0), span(maps[FAR], cols, 0)
    right, below = span(maps[RISK], cols, 1), span(maps[RISK], cols, cols + 1)
    safe = mines = mines_squared = near_safe = near_variance = 0.0
    for place in range(len(risk)):
        p = float(risk[place])
        if not (away[place] and 0 < p < 1):
            continue
        safe, mines, mines_squared = safe + 1 - p, mines + p, mines_squared + p * p
        near_safe += (1 - far[place]) * (1 - p)
        near_variance += (1 - far[place]) * (1 - p) * p
        _add_to_histogram(p, features)
        doubt = (4 * p * (1 - p)) ** 3
        features[DOUBTFUL] += doubt
        features[MOST_DOUBTFUL] += doubt**3
        features[ZERO_SHARE] += p_zero[place]
        for other in (right[place], below[place]):
            features[ROUGHNESS] += (1 - p) * abs(other - p) * (0 < other < 1)
    density = min((mines - mines_squared) / max(safe, 1e-9), 0.99)
    even_mines = safe * density / (1 - density)

    for feature in range(len(_BINS)):
        features[feature] *= 2 / (safe_left + 1)
    features[DOUBTFUL] = math.log1p(features[DOUBTFUL]) / 2
    features[MOST_DOUBTFUL] = math.log1p(features[MOST_DOUBTFUL]) / 2
    features[ZERO_SHARE] *= 3 / (safe_left + 1)
    features[ROUGHNESS] *= 5 / (safe_left + 1)
    features[SPARE_MINES] = math.log1p(4 * max(mines - even_mines, 0.0) / (safe_left + 1))
    features[NEAR_DENSITY] = 10 * (near_variance - density * near_safe) / (near_safe + 1)
    features[CLUSTERING] = 2 * math.tanh(clustering / 2)
    features[CLUSTERED_MINES] = 5 * density * features[CLUSTERING]
    return even_mines - mines, even_mines * density - mines_squared


@inner
def _add_to_histogram(p: float, histogram: Floats) -> None:
    """Share a square's chance of being safe between the two bins on either side of `p`."""
    upper = 1
    while upper < len(_BINS) - 1 and p > _BINS[upper]:
        upper += 1
    share = min(max((p - _BINS[upper - 1]) / (_BINS[upper] - _BINS[upper - 1]), 0.0), 1.0)
    histogram[upper - 1] += (1 - p) * (1 - share)
    histogram[upper] += (1 - p) * share
