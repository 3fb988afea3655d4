"""The distribution that the samplers of a tilted prior draw from.

A layout x of the unknown squares that meets the clues, and has t mines, has the log weight

    Σ log_odds[i] x[i]  +  strength Σ x[i] x[j]  +  by_total[t]  +  tilt(x),

where the second sum is over squares that share a side. The first two terms are local: a change to
one square touches only its four neighbours. The last two are global, and may be absent.

Shapes: N unknown squares, padded to Z rows; G chains. The frontier's squares come first, in the
order of `Clues`, then the other squares of one checkerboard colour, then those of the other.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import entr, logit

from mcmine.inference.priors.priors import Tilts
from mcmine.inference.priors.tilts import weigh
from mcmine.inference.samplers.model import Array, Clues
from mcmine.inference.samplers.xla import matmul, take

# The rows past the last square, so that a move may read a whole batch of rows from any square on.
SPARE_ROWS = 72
# A chain may stray d mines from the allowed totals, at a log weight of -d² times this.
_STRAYING_COST = 0.5
# The share of its error by which the chemical potential is moved at a time.
_TUNING_RATE = 0.7
# The share of the frontier's squares whose mines, roughly, do not depend on the odds.
_FIXED_BY_CLUES = 0.8
_FEWEST_MINES = 0.2  # that a mean field expects, so that its odds are finite
_LEAST_DENSITY = 0.01  # that a sampler of one's own is told
# The frontier is also listed band by band. These are the bands' heights and offsets, in squares.
_BANDS = ((4, 0), (4, 1), (4, 2), (4, 3), (6, 0), (6, 3))


class Weights(NamedTuple):
    """The coefficients of the log weight.

    Attributes:
        log_odds: [Z], with the pull of the known mines next to each square.
        strength: [] for each pair of mines that share a side.
        by_total: [Z] for each number of mines on the unknown squares; None under a density.
        tilt: [] the factor on the prior's own functions of the layout.
    """

    log_odds: Array
    strength: Array
    by_total: Array | None
    tilt: Array


class Lattice(NamedTuple):
    """A position and a tilted prior, as the kernels see them.

    Attributes:
        clues: The frontier's. Their `log_odds` are not read.
        weights: The posterior's.
        log_settled: [] what the settled squares add to the log weight of every layout.
        squares: [Z] the flat square of each row; R x C in the padding.
        ends: [3] the rows at which the frontier ends, and each colour. The last is N.
        neighbours: [Z, 4] the rows of the unknown squares that share a side with each; else Z - 1.
        orders: [K, Z] the frontier's rows in K orders, each component by component.
        places: [K, Z] the place of each row in each order.
        component_ends: [Z] for each place in an order, the place at which its component ends.
        rows: [R, C] the row of each square; Z - 1 if it is safe, and Z if it is a known mine.
            Only a function of the whole layout needs it.
        chemical_potential: [] see `relaxed`.
    """

    clues: Clues
    weights: Weights
    log_settled: Array
    squares: Array
    ends: Array
    neighbours: Array
    orders: Array
    places: Array
    component_ends: Array
    rows: Array
    chemical_potential: Array

    @property
    def degrees(self) -> Array:
        """[Z] the number of unknown neighbours of each square."""
        return (self.neighbours < len(self.squares) - 1).sum(axis=1, dtype=np.float32)

    @property
    def is_square(self) -> Array:
        """[Z] False in the padding."""
        return jnp.arange(len(self.squares)) < self.ends[2]

    def log_tilts(self, tilts: Tilts, mines: Array) -> Array:
        """[G] the sum of the prior's own functions, which see the known mines too."""
        if not tilts:
            return jnp.zeros(mines.shape[1])
        rows = jnp.pad(mines.astype(bool), ((0, 1), (0, 0)), constant_values=True)
        return weigh(tilts, take(rows, self.rows))

    def log_weight(self, weights: Weights, mines: Array, log_tilt: Array) -> Array:
        """[G] of [Z, G] layouts, whose [G] `log_tilts` are known."""
        mines = mines.astype(jnp.int8)
        beside = sum(take(mines, column) for column in self.neighbours.T)
        terms = mines * (weights.log_odds[:, None] + weights.strength / 2 * beside)
        log_weight = matmul(jnp.ones(len(mines), jnp.float32), terms)
        if weights.by_total is not None:
            log_weight += take(weights.by_total, mines.sum(axis=0, dtype=jnp.int32))
        return log_weight + jnp.where(weights.tilt > 0, weights.tilt * log_tilt, 0)

    def allowed_totals(self) -> tuple[Array, Array]:
        """[] the fewest mines that the prior allows on the unknown squares, and the most."""
        if self.weights.by_total is None:
            return jnp.int32(0), self.ends[2]
        is_allowed = self.weights.by_total > -jnp.inf
        return is_allowed.argmax(), len(is_allowed) - 1 - is_allowed[::-1].argmax()

    def relaxed(self, firmness: Array = 1.0) -> Weights:
        """Weights that equal the posterior's at the totals that it allows, and forbid no other.

        Under a fixed total, no single square could change. So chains may stray from it at a cost,
        and their draws count only when they are back. They stray as far up as down if the
        `chemical_potential`, a log odds that is moved from `by_total` to the squares, is right.
        As `firmness` goes from 0 to 1, the spread of the total narrows at an even rate.
        """
        log_odds, strength, by_total, tilt = self.weights
        if by_total is None:
            return self.weights
        totals, is_allowed = jnp.arange(len(by_total)), by_total > -jnp.inf
        below = jax.lax.cummax(jnp.where(is_allowed, totals, -len(totals)))
        above = jax.lax.cummin(jnp.where(is_allowed, totals, 2 * len(totals)), reverse=True)
        nearest = jnp.where(totals - below < above - totals, below, above)
        by_total = by_total[nearest] - self.chemical_potential * nearest
        by_total -= _STRAYING_COST * (totals - nearest).astype(jnp.float32) ** 2
        variance = self.ends[2] / 4 + 1
        by_total *= ((1 + variance) ** firmness - 1) / variance
        return Weights(log_odds + self.chemical_potential, strength, by_total, tilt)

    def for_own_sampler(self, relaxed: Weights, tilts: Any, starts: Array) -> tuple[Array, Any]:
        """`Clues.log_odds` and `remainder`, from [Z, G] starts. The tilts are JAX `Partial`s."""
        density = starts.sum() / starts.shape[1] / self.ends[2].clip(1)
        density = density.clip(_LEAST_DENSITY, 1 - _LEAST_DENSITY).astype(np.float32)
        log_odds = density.__array_namespace__().log(density / (1 - density))
        weights = relaxed._replace(log_odds=relaxed.log_odds - log_odds)
        return log_odds, jax.tree_util.Partial(_whole_log_weight, self, weights, tilts)

    def tuned_potential(self, relaxed: Weights, totals: Array) -> Array:
        """[] a better `chemical_potential`, from the [G] totals of chains under `relaxed`."""
        if (by_total := relaxed.by_total) is None:
            return self.chemical_potential
        slopes = (by_total[totals + 1] - by_total[jnp.maximum(totals - 1, 0)]) / 2
        return self.chemical_potential + _TUNING_RATE * slopes.clip(-2, 2).mean()

    def mean_field(self, *, is_scaled: bool = False) -> tuple[Array, Array]:
        """[Z] the log odds of independent squares that come near, and a `chemical_potential`.

        Each neighbour counts as mined by the mean density. Where there may be two phases that
        is 1/2, which favours neither. `is_scaled` does the like for a function of one's own.
        """
        log_odds, strength, by_total, _ = self.weights
        filled, squares = self.ends[0], jnp.maximum(self.ends[2], 1)

        def mean(values: Array) -> Array:
            return matmul(values, self.is_square) / squares

        if by_total is None:
            trials = jnp.linspace(0.005, 0.995, 100, dtype=jnp.float32)
            gain = trials * (mean(log_odds) + strength * mean(self.degrees) / 2 * trials)
            best = trials[jnp.argmax(gain + entr(trials) + entr(1 - trials))]
            fields = log_odds + strength * self.degrees * jnp.where(strength > 1, 0.5, best)
            return fields - is_scaled * mean(fields), jnp.float32(0)
        # The clues fix most of the frontier's mines, and the other squares make up the total.
        left = sum(self.allowed_totals()) / 2 - _FIXED_BY_CLUES * self.clues.likely_total
        least = _FEWEST_MINES / squares
        density = (left / (squares - _FIXED_BY_CLUES * filled)).clip(least, 1 - least)
        fields = log_odds + strength * self.degrees * density
        potential = logit(density) - mean(fields)
        return fields + potential, potential


def lattice_of(
    clues: Clues,
    frontier: Array,
    mined: Array,
    outside: Array,
    log_odds: Array,
    by_total: Array | None,
    strength: Array,
    size: int | None = None,
) -> Lattice:
    """The lattice of a board after logic. In NumPy or in JAX, where all but `size` may be traced.

    Args:
        clues: Those of the frontier.
        frontier: The flat square of each row of `clues`.
        mined: [R, C] mines, known or proved.
        outside: [R, C] unknown squares that touch no clue.
        log_odds: [R, C] the log weight of a mine on each square. It is finite.
        by_total: [R x C + 1] the log weight of each total, known mines included; or None.
        strength: [] the log weight of each pair of mines that share a side.
        size: Z, a multiple of 8 with `SPARE_ROWS` to spare. Boards of one size share their kernels.
    """
    xp, area, cols = mined.__array_namespace__(), mined.size, mined.shape[1]
    size = size or -(-area // 8) * 8 + SPARE_ROWS
    index, count = xp.arange(size), clues.squares

    def padded(values: Array, fill: float) -> Array:
        return xp.concat([values.ravel(), xp.full(size, fill, dtype=values.dtype)])[:size]

    def around(grid: Array, fill: int) -> Array:
        rim = xp.pad(grid, 1, constant_values=fill)
        return xp.stack([rim[:-2, 1:-1], rim[2:, 1:-1], rim[1:-1, :-2], rim[1:-1, 2:]], axis=-1)

    # Within a colour the squares are shuffled, so that a batch of rows trades mines over the board.
    colour = xp.where(padded(outside, False), (index // cols + index % cols) % 2, 2)
    by_colour = xp.lexsort((index.astype(np.uint32) * np.uint32(0x9E3779B9), colour))
    ends = count + xp.stack([(colour < each).sum() for each in range(3)])
    squares = xp.where(index < count, padded(frontier, area), by_colour[(index - count) % size])
    squares = xp.where(index < ends[2], squares, area)
    by_square = xp.argsort(squares)
    found = by_square[xp.searchsorted(squares[by_square], index[:area])]
    rows = xp.where(squares[found] == index[:area], found, size - 1).reshape(mined.shape)
    neighbours = around(rows, size - 1).reshape(area, 4)[xp.minimum(squares, area - 1)]

    pull = strength * around(mined, 0).sum(axis=-1)
    if by_total is not None:
        by_total = xp.where(
            index <= ends[2], by_total[(index + mined.sum()).clip(0, area)], -np.inf
        )
    weights = Weights(padded(log_odds + pull, 0)[squares], strength, by_total, 1.0)

    last = xp.where(index < count, padded(clues.last_members[clues.clues_of].max(axis=1), 0), size)
    is_last = xp.maximum.accumulate(last) == index
    component = xp.where(index < count, xp.cumsum(is_last) - is_last, size)
    orders = [index] + [
        xp.lexsort((across, along, (across + offset) // height, component))
        for across, along in (divmod(squares, cols), divmod(squares, cols)[::-1])
        for height, offset in _BANDS
    ]
    lattice = Lattice(
        clues,
        weights,
        (mined * (log_odds + pull / 2)).sum(),
        squares,
        ends,
        xp.where((index < ends[2])[:, None], neighbours, size - 1),
        xp.stack(orders),
        xp.argsort(xp.stack(orders), axis=1),
        xp.searchsorted(component, component, side="right"),
        xp.where(mined, size, rows),
        0.0,
    )
    return jax.tree.map(lambda leaf: _narrowed(xp.asarray(leaf)), lattice)


def _whole_log_weight(lattice: Lattice, weights: Weights, tilts: Any, mines: Array) -> Array:
    return lattice.log_weight(weights, mines, lattice.log_tilts(tilts, mines))


def _narrowed(array: Array) -> Array:
    return array.astype(np.float32 if array.dtype.kind == "f" else np.int32)
