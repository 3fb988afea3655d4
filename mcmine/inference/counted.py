"""The parts that `auto` could count, as the sampled ones see them: through the mine total."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mcmine.inference.exact.parts import PartCounts
from mcmine.inference.samplers.outside import Outside
from mcmine.support.arrays import Bools, Floats, Ints


class CountedRest:
    """A chain from the sampled squares, through each counted part, to the squares outside.

    What passes along it is the *surplus*: the mines so far, less the fewest that the counted
    parts so far can hold.
    """

    def __init__(self, parts: Sequence[PartCounts], outside: Outside, sampled: int) -> None:
        self._parts = parts
        self._spans = [_possible_span(part.log_counts) for part in parts]
        self._fewest = sum(span.start for span in self._spans)
        most = sum(span.stop - 1 for span in self._spans)
        self.bounds = outside.bounds[0] - most, outside.bounds[1] - self._fewest
        # onward[i][surplus]: the log weight of all ways to fill part i and everything after it.
        onward = [outside.log_weights(np.arange(self._fewest, most + sampled + 1))]
        for part, span in zip(parts[::-1], self._spans[::-1], strict=True):
            onward.append(np.logaddexp.reduce(_terms(part.log_counts[span], onward[-1]), axis=1))
        self._onward = onward[::-1]

    def log_weights(self, totals: Ints) -> Floats:
        return self._onward[0][totals]

    def pass_on(self, total_weights: Floats) -> tuple[list[Floats], Floats]:
        """Turn [G, totals] weights on the sampled total into each part's, and the frontier's."""
        by_part, weights = [], total_weights
        for part, (span, chances) in zip(self._parts, self._links(), strict=True):
            by_part.append(np.zeros((len(weights), len(part.log_counts))))
            by_part[-1][:, span] = weights @ chances
            passed = np.zeros((len(weights), sum(chances.shape) - 1))
            for extra, chance in enumerate(chances.T):
                passed[:, extra : extra + len(chance)] += weights * chance
            weights = passed
        return by_part, np.pad(weights, ((0, 0), (self._fewest, 0)))

    def draw(self, totals: Ints, rng: np.random.Generator) -> list[Bools]:
        """For each part, [L, n] layouts to go with the [L] sampled totals."""
        layouts, surplus = [], totals
        for part, (span, chances) in zip(self._parts, self._links(), strict=True):
            bounds = chances[surplus].cumsum(axis=1)
            extra = (bounds <= rng.random((len(totals), 1)) * bounds[:, -1:]).sum(axis=1)
            layouts.append(part.sample(span.start + extra, int(rng.integers(2**63))))
            surplus = surplus + extra
        return layouts

    def _links(self) -> Iterator[tuple[slice, Floats]]:
        """For each part, [surplus, extra] the chance that it holds so many above its fewest."""
        for index, (part, span) in enumerate(zip(self._parts, self._spans, strict=True)):
            before, after = self._onward[index : index + 2]
            terms = _terms(part.log_counts[span], after)
            yield span, np.exp(terms - np.where(before > -np.inf, before, 0)[:, None])


def _possible_span(log_counts: Floats) -> slice:
    possible = np.flatnonzero(log_counts > -np.inf)
    return slice(int(possible[0]), int(possible[-1]) + 1)


def _terms(log_counts: Floats, onward: Floats) -> Floats:
    return sliding_window_view(onward, len(log_counts)) + log_counts
