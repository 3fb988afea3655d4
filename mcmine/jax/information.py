"""The value of a peek or of a noisy reading, from draws.

An outcome's chance in a draw is 0 or 1 as far as the sampled squares go, and hypergeometric in the
squares outside, which are summed over. Reweighting the draws by it is one batched product.

Shapes: Q squares that are looked at, K outcomes of each, D draws, S squares of the board.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike
from scipy.special import comb

from mcmine.game.grid import COVERED, MINE, PEEKED, neighbour_table
from mcmine.inference.posterior.outside import urn_chances
from mcmine.inference.samplers.model import Array
from mcmine.inference.samplers.skeleton import totals_in
from mcmine.inference.samplers.xla import matmul, per_position
from mcmine.jax.estimates import Draws, mean_chances, on_board, unpacked
from mcmine.jax.prior import alarm_chances, as_tree
from mcmine.jax.target import Board
from mcmine.jax.tracing import nan_unless, per_shard, usual_promotion, without_slope
from mcmine.support.checks import check_number
from mcmine.support.errors import McmineError

# ([R, C] p_mine, [R, C] cells) -> the value of each action, in an array of any fixed shape.
Values: TypeAlias = Callable[[Array, Array], Array]

_SQUARES_AT_ONCE = 8
_CELL_AFTER_PEEK = np.append(PEEKED + np.arange(MINE), MINE)
# Two float32 sums of the same terms can differ by this share, which would hide a certain mine.
_ROUNDING = 1e-5
# Most of Z is often padding, so a product takes the narrowest of these widths that is enough.
_WIDTHS = (32, 128, 512, 2048, 8192)


def next_opening(c_dead: Array) -> Values:
    """The values of one more opening, for a point or for `c_dead`, and of stopping.

    They are [R x C + 1]: the flat squares, -inf where one is open or a known mine; then 0 to stop.
    """
    if not isinstance(c_dead, jax.core.Tracer):
        check_number("c_dead", c_dead)
    return jax.tree_util.Partial(_next_opening, c_dead)


def _next_opening(c_dead: Array, p_mine: Array, cells: Array) -> Array:
    with usual_promotion():
        values = jnp.where(cells >= COVERED, 1 - p_mine - p_mine * c_dead, -jnp.inf)
        return jnp.append(values.ravel(), 0)


def evoi(
    draws: Draws,
    cells: Array,
    values: Values,
    *,
    sensitivity: ArrayLike | None = None,
    specificity: ArrayLike | None = None,
) -> Array:
    """[R, C] what a peek at each square, or a noisy reading of it, adds to the best action's value.

    An action is chosen on one half of the groups and its value is read from the other, both ways
    round. So noise cannot pass for information, and an estimate near 0 may fall below it. It is
    0 where a square is not covered, and all NaN unless `draws.ok`.

    Args:
        draws: From `sample`, of these cells.
        cells: [R, C].
        values: A JAX function from [R, C] chances of a mine and [R, C] cells to the values of
            actions; -inf rules an action out. The cells that it gets show the peek.
        sensitivity: A detector's chance of an alarm over a mine,
        specificity: and of silence over a safe square. With these two, its report is valued in
            place of a peek, and the cells stay as they are.
    """
    if (sensitivity is None) != (specificity is None):
        raise McmineError("a noisy reading needs both a sensitivity and a specificity")
    if draws.ok.ndim or jnp.shape(cells) != draws.board.mined.shape:
        raise McmineError(
            f"draws of the shape {draws.mines.shape} are not those of cells {jnp.shape(cells)}; "
            "jax.vmap takes a batch"
        )
    if len(draws.weights) < 2:
        raise McmineError("evoi needs at least 2 draws: one to choose on, and one to score on")
    with usual_promotion():
        alarm = None if sensitivity is None else alarm_chances(sensitivity, specificity)
        return _evoi(draws._replace(mines=None), jnp.asarray(cells), as_tree(values), alarm)


@jax.jit
def _evoi(*arguments: Any) -> Array:
    reason = "mj.evoi has no gradient; apply jax.lax.stop_gradient to its arguments"
    fixed = jax.tree.map(lambda leaf: without_slope(leaf, reason), arguments)
    return per_shard(per_position(_gains), *fixed)


def _gains(draws: Draws, cells: Array, values: Values, alarm: Array | None) -> Array:
    board, (chosen, weights) = draws.board, _halves(draws)
    mines, totals = unpacked(draws.packed[:, chosen]), totals_in(draws.packed)
    halves = mines.swapaxes(0, 1), totals[chosen], jnp.take_along_axis(weights, chosen, axis=1)
    p_mine = (
        jax.vmap(functools.partial(on_board, board))(mean_chances(draws, weights)) + board.mined
    )
    uninformed = _crossed(values, p_mine, cells)

    def informed(squares: Array) -> Array:
        def in_half(before: Array, *half: Array) -> tuple[Array, Array]:
            found = Outcomes(board, *half)
            joint = found.of_peek(squares) if alarm is None else found.of_reading(alarm, squares)
            return found.after(joint, squares, before.ravel())

        chance, after = jax.vmap(in_half)(p_mine, *halves)
        seen = jnp.broadcast_to(cells.ravel(), after.shape[1:])
        if alarm is None:
            is_peeked = jnp.arange(cells.size) == squares[:, None, None]
            seen = jnp.where(is_peeked, _CELL_AFTER_PEEK[:, None].astype(cells.dtype), seen)
            after = jnp.where(is_peeked, seen == MINE, after)
        scores = jax.vmap(functools.partial(_crossed, values), (1, 0), 1)(
            after.reshape(2, -1, *cells.shape), seen.reshape(-1, *cells.shape)
        )
        gains = chance * (scores - uninformed[:, None]).reshape(chance.shape)
        return jnp.where(chance > 0, gains, 0).sum(axis=2).mean(axis=0)

    is_covered = (cells == COVERED).ravel()
    (covered,) = jnp.nonzero(is_covered, size=cells.size + _SQUARES_AT_ONCE, fill_value=0)

    def fill_next(done: Array, result: Array) -> Array:
        some = jax.lax.dynamic_slice_in_dim(covered, done * _SQUARES_AT_ONCE, _SQUARES_AT_ONCE)
        return result.at[some].set(informed(some).astype(result.dtype))

    rounds = -(-is_covered.sum() // _SQUARES_AT_ONCE)
    result = jax.lax.fori_loop(0, rounds, fill_next, jnp.zeros(cells.size, jnp.float32))
    is_answered = draws.ok & (weights.sum(axis=1).min() > 0)
    return nan_unless(is_answered, jnp.where(is_covered, result, 0)).reshape(cells.shape)


def _halves(draws: Draws) -> tuple[Array, Array]:
    """[2, n / 2] the draws of the even and of the odd groups, and [2, n] their weights in each.

    Should one half have more draws than that, its last few are left out.
    """
    is_in = draws.group % 2 == jnp.arange(2)[:, None]
    chosen = jnp.argsort(~is_in, axis=1)[:, : len(draws.group) // 2]
    weights = draws.sampled_weights * is_in * (jnp.cumsum(is_in, axis=1) <= chosen.shape[1])
    return chosen, weights / weights.sum(axis=1, keepdims=True).clip(1e-30)


def _crossed(values: Values, p_mine: Array, cells: Array) -> Array:
    """[H] each half's value of the action that the other half likes best, from [H, R, C]."""
    both = jax.vmap(values, (0, None))(p_mine, cells).reshape(2, -1)
    return both[jnp.arange(2), both.argmax(axis=1)[::-1]]


class Joint(NamedTuple):
    """[Q, K, D] in each draw, an outcome's `chance`, and its chance along with a mine outside.

    That mine is on the square itself (`own`), on a given neighbour, or on any one that is `far`.
    """

    chance: Array
    own: Array
    near: Array
    far: Array


class Outcomes:
    """Of some [Z, D] draws, with their [D] totals of mines and weights."""

    def __init__(self, board: Board, mines: Array, totals: Array, weights: Array) -> None:
        self.board, self.mines, self.totals, self.weights = board, mines, totals, weights
        self.is_outside, self.is_mined = board.outside.squares.ravel(), board.mined.ravel()
        rows, room = jnp.arange(len(mines)), self.is_outside.sum(dtype=jnp.float32)
        # A square that is not sampled has the spare row, which is never mined.
        self.row = jnp.full(board.mined.size, rows[-1]).at[board.squares].set(rows, mode="drop")
        self.urn = urn_chances(board.outside.mines.clip(0, room), room, board.outside.is_counted)

    def of_reading(self, alarm: Array, squares: Array) -> Joint:
        """An alarm and silence. `alarm` is [2]: its chance over a safe square, and over a mine."""
        if_safe, if_mined = jnp.stack([alarm, 1 - alarm], axis=1)[..., None]
        mine, density = self._of_mine(squares), self.urn[self.totals, 1, 0]
        chance = if_safe + (if_mined - if_safe) * mine.chance
        far = if_safe * density + (if_mined - if_safe) * mine.far
        return Joint(chance, if_mined * mine.chance, far, far)

    def of_peek(self, squares: Array) -> Joint:
        """The numbers from 0 to 8, and a mine."""
        around = jnp.asarray(neighbour_table(*self.board.mined.shape))[squares]
        is_other = around != squares[:, None]
        unsampled = (is_other & self.is_outside[around]).sum(axis=1)[:, None, None]
        laid = (is_other[..., None] * self._is_mine(around)).sum(axis=1, dtype=jnp.int32)
        left = np.arange(MINE)[:, None] - laid[:, None]  # for the neighbours outside
        fits = (left >= 0) & ~self._is_mine(squares)[:, None]

        # By: a further mine outside; the neighbours there; the square itself there; their mines.
        further, room, own, count = np.ogrid[:2, :9, :2, :MINE]
        safe = np.maximum(room + own - count, 0)
        table = jnp.moveaxis(
            np.float32(comb(room, count)) * self.urn[:, count + further, safe], 0, -1
        )
        kind = unsampled, 1 * self.is_outside[squares, None, None], left.clip(0), self.totals
        chance, far = (jnp.where(fits, each[kind], 0) for each in table)
        numbers = Joint(chance, 0 * chance, chance * left / unsampled.clip(1), far)
        return jax.tree.map(lambda *both: jnp.concatenate(both, 1), numbers, self._of_mine(squares))

    def after(self, joint: Joint, squares: Array, before: Array) -> tuple[Array, Array]:
        """[Q, K] each outcome's chance, and [Q, K, S] the chance of a mine given it.

        An outcome that no draw allows teaches nothing, and leaves the [S] chances `before`.
        """
        size, weighted = len(self.mines), joint.chance * self.weights
        widths = [*(width for width in _WIDTHS if 2 * width < size), size]

        def on_first(width: int) -> Array:
            sums = matmul(weighted, self.mines[:width].T * jnp.float32(1))
            return jnp.pad(sums, ((0, 0), (0, 0), (0, size - width)))

        products = [functools.partial(on_first, width) for width in widths]
        sampled = jax.lax.switch((self.board.sampled > np.array(widths)).sum(), products)
        chance, own, near, far = ((each * self.weights).sum(2, keepdims=True) for each in joint)
        places = jnp.indices(self.board.mined.shape).reshape(2, 1, 1, -1)
        distance = abs(places - places[:, 0, 0, squares, None, None]).max(axis=0)
        outside = jnp.select([distance == 0, distance == 1], [own, near], far)
        after = jnp.where(self.is_outside, outside, sampled[..., self.row]) / chance
        after = jnp.where(self.is_mined | (after > 1 - _ROUNDING), 1, after)
        return chance[..., 0], jnp.where(chance > 0, after, before)

    def _of_mine(self, squares: Array) -> Joint:
        """One outcome: the square is mined."""
        is_mine, is_outside = self._is_mine(squares)[:, None], self.is_outside[squares, None, None]
        one, two = self.urn[self.totals, 1, 0], self.urn[self.totals, 2, 0]
        chance, far = jnp.where(is_outside, one, is_mine), jnp.where(is_outside, two, is_mine * one)
        return Joint(chance, chance, far, far)

    def _is_mine(self, squares: Array) -> Array:
        """[..., D] False on the squares outside."""
        return self.mines[self.row[squares]] | self.is_mined[squares, None]
