"""Weighted draws, and the estimates, errors and diagnostics that follow from them."""

from collections import deque
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from mcmine.inference.samplers.model import Model
from mcmine.support.arrays import Floats, Ints
from mcmine.support.compiled import kernel

# Errors come from the spread between this many groups of chains, which share nothing.
GROUPS = 32
# A square whose chains differ by less than this variance cannot spoil an answer by not mixing.
_HARMLESS_SPREAD = 0.002
_ROUNDING = 1e-12


class Draws(NamedTuple):
    """Weighted layouts of N squares, chain by chain.

    Attributes:
        packed: [G, D, N / 8] see `numpy.packbits`.
        weights: [G, D], in proportion to the posterior.
    """

    packed: Ints
    weights: Floats

    def chains(self, which: slice) -> "Draws":
        return Draws(self.packed[which], self.weights[which])


class Estimate(NamedTuple):
    """What the draws say of the sampled squares.

    Attributes:
        p_mine: [N] never quite 0 or 1.
        stderr: [N].
        ess: The number of independent draws that would be as precise, for the worst square.
        rhat: The largest R-hat; NaN where draws do not form a Markov chain.
        groups: The effective number of groups, given their weights.
        total_weights: [GROUPS, N + 1] each group's weight on each total; all sum to 1.
    """

    p_mine: Floats
    stderr: Floats
    ess: float
    rhat: float
    groups: float
    total_weights: Floats


class Tally:
    """Running sums over the rounds so far, for each of G chains."""

    def __init__(self, model: Model, chains: int) -> None:
        self._model = model
        self._rounds: deque[Draws] = deque()
        self._log_scale: float | None = None
        self._weighted, self._plain = np.zeros((2, chains, len(model)))
        self._total_weights = np.zeros((chains, len(model) + 1))
        self._counts = np.zeros(chains)
        self._squared_weights = 0.0
        self._group_starts = np.unique(np.arange(GROUPS) * chains // GROUPS)
        self._by_twins = np.argsort(model.twins, kind="stable")
        self._twin_counts = np.bincount(model.twins)

    def __len__(self) -> int:
        return sum(draws.weights.size for draws in self._rounds)

    @property
    def has_weight(self) -> bool:
        return any(draws.weights.any() for draws in self._rounds)

    def add(self, packed: Ints, log_weight: Floats) -> None:
        """Count a round: [G, D, N / 8] draws, and the sampler's own [G, D] log weights."""
        log_weight = log_weight + self._model.log_correction(totals_of(packed))
        if self._log_scale is None and log_weight.max() > -np.inf:
            self._log_scale = log_weight.max()
        # The cap only keeps sums finite: a weight near it leaves one group, and no trust.
        weights = np.exp(np.minimum(log_weight - (self._log_scale or 0), 300))
        self._rounds.append(Draws(packed, weights))
        self._count(self._rounds[-1], 1)

    def drop_oldest(self) -> None:
        self._count(self._rounds.popleft(), -1)

    def draws(self) -> Draws:
        return Draws(*(np.concatenate(rows, axis=1) for rows in zip(*self._rounds, strict=True)))

    def estimate(self, *, markov: bool) -> Estimate:
        total_weights = np.add.reduceat(self._total_weights.clip(0), self._group_starts)
        weight = total_weights.sum()
        shares = total_weights.sum(axis=1) / weight
        sums = np.add.reduceat(self._weighted, self._group_starts) / weight
        p_mine, stderr = mean_and_error(self._over_twins(sums), shares)
        draws = weight**2 / self._squared_weights
        variance = p_mine * (1 - p_mine)
        is_varied = (variance * draws > 10) & (stderr > 0)
        ess = float(np.min(variance[is_varied] / stderr[is_varied] ** 2, initial=draws))
        # What no draw shows may still happen once in that many draws.
        unseen = 1 / (ess + 2)
        stderr = np.where(variance < unseen, np.maximum(stderr, unseen), stderr)
        p_mine = p_mine.clip(unseen / 2, 1 - unseen / 2)
        rhat = self.rhat() if markov else np.nan
        return Estimate(p_mine, stderr, ess, rhat, 1 / (shares @ shares), total_weights / weight)

    def rhat(self) -> float:
        """Of draws that are 0 or 1, the chains' means tell the variance within them too."""
        counts = self._counts[self._counts > 0]
        means = self._plain[self._counts > 0] / counts[:, None]
        pooled = counts @ means / counts.sum()
        between = counts @ (means - pooled) ** 2 / counts.sum()
        within = counts @ (means * (1 - means)) / counts.sum()
        matters = between > _HARMLESS_SPREAD
        with np.errstate(divide="ignore"):
            squared = 1 + between[matters] / within[matters] - len(counts) / counts.sum()
        return float(np.sqrt(np.max(squared, initial=1)))

    def _count(self, draws: Draws, sign: int) -> None:
        self._counts += sign * np.count_nonzero(draws.weights, axis=1)
        packed = np.ascontiguousarray(draws.packed)
        _add_draws(packed, draws.weights, sign, self._weighted, self._plain, self._total_weights)
        self._squared_weights += sign * np.sum(draws.weights**2)

    def _over_twins(self, sums: Floats) -> Floats:
        firsts = np.cumsum(self._twin_counts) - self._twin_counts
        means = np.add.reduceat(sums[:, self._by_twins], firsts, axis=1) / self._twin_counts
        return means[:, self._model.twins]


@kernel
def _add_draws(
    packed: Ints, weights: Floats, sign: int, weighted: Floats, plain: Floats, by_total: Floats
) -> None:
    """Add each draw that has weight to its chain's sums: [G, N] for its mines, and its total's."""
    for chain in range(weights.shape[0]):
        for draw in range(weights.shape[1]):
            weight, total = sign * weights[chain, draw], 0
            for byte in range(packed.shape[2] if weight != 0 else 0):
                bits = np.int64(packed[chain, draw, byte])
                while bits:
                    square = 8 * byte + 7 - trailing_zeros(bits)
                    weighted[chain, square] += weight
                    plain[chain, square] += sign
                    bits &= bits - 1
                    total += 1
            by_total[chain, total] += weight


def mean_and_error(sums: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """A weighted mean and its standard error, from independent groups.

    Args:
        sums: [groups, ...] each group's weighted sum.
        shares: [groups] each group's weight; they sum to 1.
    """
    mean = sums.sum(axis=0)
    residuals = sums - np.multiply.outer(shares, mean)
    error = np.sqrt((residuals**2).sum(axis=0) / max(1 - shares @ shares, _ROUNDING))
    return mean, np.where(error > _ROUNDING, error, 0)


def totals_of(packed: Ints) -> Ints:
    # Summing along a short last axis is several times as slow as this.
    return np.einsum("...i->...", np.bitwise_count(packed), dtype=np.int64)


def resample(weights: Floats, count: int, rng: np.random.Generator) -> Ints:
    """`count` rising indices, each as often as its weight deserves, to within one."""
    bounds = np.cumsum(weights)
    marks = (np.arange(count) + rng.random()) / count * bounds[-1]
    return np.searchsorted(bounds, np.minimum(marks, np.nextafter(bounds[-1], 0)), side="right")
