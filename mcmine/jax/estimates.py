"""Weighted draws, and the probabilities and errors that they give."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from mcmine.inference.posterior.diagnostics import GROUPS, mean_and_error
from mcmine.inference.samplers.model import Array
from mcmine.inference.samplers.skeleton import over_real_bytes, totals_in
from mcmine.inference.samplers.xla import matmul, per_position
from mcmine.jax.target import Board
from mcmine.jax.tracing import nan_unless, per_shard, usual_promotion

# A sampled chance stays this far from 0 and 1, which are kept for proofs.
_UNPROVED = 1e-7
# A square counts towards the effective sample size if its standard error is above this.
_NEGLIGIBLE_ERROR = 0.002
# A square whose chains differ by less than this variance cannot spoil an answer by not mixing.
_HARMLESS_VARIANCE = 0.01


class Draws(NamedTuple):
    """Weighted layouts of one position.

    Attributes:
        mines: [n, R, C] bool. Under `jit` it costs nothing unless it is used.
        weights: [n], summing to 1; all 0 unless `ok`.
        ok: [] False if the frontier is past `max_frontier`, nothing fits the position, or the
            draws are too few or too much alike to give an answer.
        group: [n] from 0 to 31. Draws of different groups are independent.
        packed: [Z / 8, n] the sampled squares of each draw, as bits.
        board: Where those lie. `p_mine` and `evoi` read these two in place of `mines`, and sum
            exactly over any other squares.
        log_evidence: [] the log of the prior's chance of what the cells show, and of any readings.
            It is NaN unless `ok`, and from any method but `smc`.
        summed_slope: [n] zeros, with the part of each log weight's slope that such a sum replaces.
    """

    mines: Array
    weights: Array
    ok: Array
    group: Array
    packed: Array
    board: Board
    log_evidence: Array = jnp.nan
    summed_slope: Array = 0.0

    @property
    def sampled_weights(self) -> Array:
        """[n] equal to `weights`, with the derivatives that belong to `packed`."""
        weights = self.weights * jnp.exp(-self.summed_slope)
        return weights / jnp.where(self.ok, weights.sum(), 1)


def unpacked(packed: Array) -> Array:
    """[Z, n] from [Z / 8, n]."""
    return jnp.unpackbits(packed, axis=0).astype(bool)


def of_each_position(function: Callable[..., Array]) -> Callable[..., Array]:
    """`function` of draws, jitted, and mapped over any axes that `vmap` has given them."""

    @functools.wraps(function)
    def mapped(draws: Draws) -> Array:
        with usual_promotion():
            return jax.vmap(mapped)(draws) if draws.ok.ndim else jitted(draws)

    jitted = jax.jit(function)
    return mapped


@of_each_position
def p_mine(draws: Draws) -> Array:
    """[R, C] each square's chance of a mine; all NaN unless `draws.ok`.

    It is exactly 0 or 1 only where that is proved. Draws with a batch axis give a batch.
    """
    chances = mean_chances(draws, draws.sampled_weights[None])[0]
    chances = jnp.where(draws.board.sampled > 0, chances.clip(_UNPROVED, 1 - _UNPROVED), chances)
    return nan_unless(draws.ok, on_board(draws.board, chances) + draws.board.mined)


@of_each_position
def stderr(draws: Draws) -> Array:
    """[R, C] the standard error of `p_mine`, from the spread between the groups.

    It also allows for a value so rare that none of the effective draws shows it.
    """
    by_group = jnp.where(draws.group == jnp.arange(GROUPS)[:, None], draws.sampled_weights, 0)
    chances, errors = mean_and_error(mean_chances(draws, by_group), by_group.sum(axis=1))
    effective = jnp.where(errors > _NEGLIGIBLE_ERROR, chances * (1 - chances) / errors**2, jnp.inf)
    unseen = 1 / (effective.min(initial=len(draws.weights)) + 2)
    errors = errors.at[:-1].set(jnp.hypot(errors[:-1], unseen))
    return nan_unless(draws.ok, on_board(draws.board, errors))


def share_between_chains(chains: int, packed: Array, squares: Array, weights: Array) -> Array:
    """[] the largest share of the variance of a square, or of the total, that lies between chains.

    The share that independent draws would show is taken off, as in an intraclass correlation. It
    is near 1 if chains are stuck, or if the particles of each island have one ancestor.
    """
    length = len(weights) // chains
    packed, weights = packed[:, : length * chains], weights[: length * chains].reshape(-1, chains)
    shares = weights.sum(axis=0)

    def largest_share(rows: Array) -> Array:
        rows = rows.reshape(-1, length, chains).astype(weights.dtype)
        rows -= (rows * weights).sum(axis=(1, 2), keepdims=True) / shares.sum()
        between = ((rows * weights).sum(axis=1) ** 2 / shares.clip(1e-30)).sum(axis=1)
        variance = (rows**2 * weights).sum(axis=(1, 2))
        return jnp.where(between > _HARMLESS_VARIANCE, between / variance, 0).max()

    def judge_some(first: Array, count: int, largest: Array) -> Array:
        return jnp.maximum(largest, largest_share(_rows(packed, first, count)))

    # Chains may differ a little on every square, and much in their totals.
    largest = largest_share(totals_in(packed))
    largest = over_real_bytes(judge_some, len(packed), squares, largest)
    by_chance = ((weights**2).sum(axis=0) / shares.clip(1e-30)).sum() / shares.sum()
    return (largest - by_chance) / (1 - by_chance).clip(1e-3)


def mean_chances(draws: Draws, weights: Array) -> Array:
    """[K, Z + 1] sums by [K, n] weights: of each sampled square, and of any one outside.

    Exchangeable squares share their mean.
    """
    board, sums = draws.board, _sums(draws.packed, draws.board.sampled, weights)
    is_alike = board.exchangeable < len(board.exchangeable) - 1
    pooled = sums[:, board.exchangeable].sum(axis=2) / jnp.maximum(is_alike.sum(axis=1), 1)
    density = board.outside.mines[totals_in(draws.packed)] / jnp.maximum(
        board.outside.squares.sum(), 1
    )
    return jnp.column_stack([pooled, (weights * density).sum(axis=1)])


@jax.custom_jvp
def _sums(packed: Array, squares: Array, weights: Array) -> Array:
    """[K, Z] `weights @ unpacked(packed).T`, in a loop that skips the padding."""
    return per_shard(per_position(_sums_by_bytes), packed, squares, weights)


@_sums.defjvp
def _sums_change(given: Any, changes: Any) -> tuple[Array, Array]:
    """Reverse mode cannot go through a loop of a traced length."""
    return _sums(*given), matmul(changes[2], unpacked(given[0]).T)


def _sums_by_bytes(packed: Array, squares: Array, weights: Array) -> Array:
    def add_some(first: Array, count: int, sums: Array) -> Array:
        mines = _rows(packed, first, count).astype(weights.dtype)
        some = matmul(mines, weights.T)
        return jax.lax.dynamic_update_slice_in_dim(sums, some, 8 * first, 0)

    sums = jnp.zeros((8 * len(packed), len(weights)), weights.dtype)
    return over_real_bytes(add_some, len(packed), squares, sums).T


def _rows(packed: Array, first: Array, count: int) -> Array:
    """[8 x count, n] the squares in some bytes."""
    octets = jax.lax.dynamic_slice_in_dim(packed, first, count)
    return jnp.stack([octets >> 7 - bit & 1 for bit in range(8)], 1).reshape(8 * count, -1)


def on_board(board: Board, values: Array) -> Array:
    """[R, C] from [Z + 1], and 0 on the settled squares."""
    grid = board.outside.squares.ravel() * values[-1]
    return grid.at[board.squares].set(values[:-1], mode="drop").reshape(board.mined.shape)
