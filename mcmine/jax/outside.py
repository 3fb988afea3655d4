"""The unknown squares that touch no clue. They are summed over, or laid after the frontier.

Under a fixed total their mines follow a conditional Bernoulli distribution. With even odds that is
an urn. With uneven odds it takes a table, made by the recursion for the Poisson binomial.
"""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from mcmine.inference.samplers.xla import matmul, new_streams, uniform

# A table keeps counts of mines modulo a period: this many times the root of the board's area, or
# at least 10 standard deviations. It serves the counts within 2/5 of a period of their mean.
_PERIOD_A_SIDE = 5
_SERVED_SHARE = 0.4
_LONGEST_SHIFT = 40.0  # in log odds
_BISECTIONS = 20


class Outside(NamedTuple):
    """Those squares, for each total of the frontier.

    Attributes:
        squares: [R, C] bool.
        mines: [Z] the mean number of mines on them.
        is_counted: [] 1 if that is their very number, and 0 under a density.
        chances: [S, K] under uneven odds, each square's chance of a mine by the mines left to lay,
            modulo K. None under even odds.
    """

    squares: Array
    mines: Array
    is_counted: Array
    chances: Array | None = None

    def lay(self, key: Array, totals: Array) -> Array:
        """[S, D] their mines, in D layouts whose frontiers have these totals."""
        streams, squares = new_streams(key, len(totals)), self.squares.ravel()

        def lay_next(left: Array, place: tuple[Any, ...]) -> tuple[Array, Array]:
            square, is_outside, passed, chances = place
            luck = uniform(streams, square)
            if chances is None:
                is_mine = luck * (squares.sum() - self.is_counted * passed).astype("float32") < left
            else:
                is_mine = luck < chances[left.astype(jnp.int32) % len(chances)]
            return left - self.is_counted * (is_outside & is_mine), is_outside & is_mine

        places = jnp.arange(len(squares)), squares, jnp.cumsum(squares) - squares, self.chances
        return jax.lax.scan(lay_next, self.mines[totals], places)[1]


def weigh_outside(
    squares: Array, log_odds: Array, left: Array | None, size: int, likely: Array
) -> tuple[Outside, Array, Array]:
    """The outside, and the log weight of all its layouts in two terms: [Z] by total, and [].

    Args:
        squares: [R, C] bool.
        log_odds: [] or [R, C].
        left: [] the mines that it shares with the frontier, if their number is fixed.
        size: Z.
        likely: [] a guess at the frontier's total.
    """
    room, totals = squares.sum(dtype=jnp.float32), jnp.arange(size, dtype=jnp.float32)
    if left is None:
        chances, zeros = jax.nn.sigmoid(log_odds), jnp.zeros_like(totals)
        table = chances.reshape(-1, 1) if chances.ndim else None
        outside = Outside(squares, zeros + (chances * squares).sum(), jnp.float32(0), table)
        return outside, zeros, (jax.nn.softplus(log_odds) * squares).sum()
    mines = left - totals
    fits = (mines >= 0) & (mines <= room)
    if log_odds.ndim:
        table, log_ways, log_scale = _by_table(
            squares.ravel(), log_odds.ravel(), mines, left - likely
        )
    else:
        table, (log_ways, log_scale) = None, _by_urn(mines, room, fits, squares.size)
    outside = Outside(squares, mines, jnp.float32(1), table)
    return outside, jnp.where(fits, log_ways, -jnp.inf), log_scale


def _by_urn(mines: Array, room: Array, fits: Array, area: int) -> tuple[Array, Array]:
    """log C(room, mines) by sums of ratios, since log factorials are too large for float32."""
    is_later = fits & (jnp.arange(len(mines)) > fits.argmax())
    ratios = jnp.where(is_later, (mines + 1) / (room - mines), 1)
    taken = jnp.arange(area, dtype=jnp.float32)
    first = jnp.where(taken < mines[fits.argmax()], (room - taken) / (taken + 1), 1)
    return jnp.cumsum(jnp.log(ratios)), jnp.log(first).sum()


def _by_table(squares: Array, log_odds: Array, mines: Array, likely: Array) -> tuple[Array, ...]:
    """`Outside.chances`, and the log weight in its two terms.

    The odds are shifted so that the `likely` count is the mean, or its chance might underflow.
    """
    period = min(math.ceil(_PERIOD_A_SIDE * len(squares) ** 0.5), len(squares) + 1)
    mean = likely.clip(0.5, squares.sum() - 0.5)
    shift = jnp.zeros_like(mean)
    for step in range(1, _BISECTIONS + 1):
        is_short = matmul(jax.nn.sigmoid(jax.lax.stop_gradient(log_odds) + shift), squares) < mean
        shift += jnp.where(is_short, 1, -1) * _LONGEST_SHIFT / 2**step
    shifted = jnp.where(squares, log_odds + shift, -jnp.inf)

    def take_in(ways: Array, chances: tuple[Array, Array]) -> tuple[Array, Array]:
        mined = chances[1] * jnp.roll(ways, 1)
        ways = chances[0] * ways + mined
        return ways, mined / jnp.where(ways > 0, ways, 1)

    none_laid = jnp.where(jnp.arange(period) == 0, 1, 0 * shift)
    chances = jax.nn.sigmoid(-shifted), jax.nn.sigmoid(shifted)
    ways, table = jax.lax.scan(take_in, none_laid, chances, reverse=True)
    is_served = (squares.sum() < period) | (abs(mines - mean) <= _SERVED_SHARE * period)
    log_ways = jnp.log(ways[mines.astype(jnp.int32) % period]) - shift * (mines - mean)
    log_scale = jax.nn.softplus(shifted).sum() - shift * mean
    return table, jnp.where(is_served, log_ways, -jnp.inf), log_scale
