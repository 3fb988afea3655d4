"""`sample`: weighted draws from an array of cells, with the derivatives of their weights.

A sampler runs with the prior held fixed. Each log weight is then given the slope of the prior's log
weight of its layout. So a weighted mean has a covariance for its slope, and the log evidence an
expectation (the score-function estimator, and Fisher's identity).
"""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from mcmine.game.grid import COVERED
from mcmine.inference.methods.registry import Method
from mcmine.inference.posterior.diagnostics import GROUPS
from mcmine.inference.samplers.model import Array
from mcmine.inference.samplers.skeleton import advance, begin, step_all, totals_in
from mcmine.inference.samplers.xla import matmul, per_position
from mcmine.jax.estimates import Draws, share_between_chains, unpacked
from mcmine.jax.prior import Prior, checked
from mcmine.jax.settings import Settings
from mcmine.jax.target import Board, log_total_weight
from mcmine.jax.tracing import nan_unless, own_keys, per_shard, slope_of, usual_promotion
from mcmine.support.checks import check_whole

# A long chain warms up for one more step for every 5 that it keeps, as in `mcmine.posterior`.
_KEPT_FOR_A_WARMING_STEP = 5
# Draws are no answer once the effective number of groups is under this share of all groups.
_FEWEST_GROUPS = 1 / 8
# Nor are they if more than this share of a square's variance lies between the chains. Such chains
# have hardly moved, so they are biased and understate their errors.
_MOST_BETWEEN = 0.5
# The limit for block Gibbs, whose chains share the bias of the pilot's starts: an R-hat near 1.1.
_MOST_BETWEEN_FROM_A_PILOT = 0.25
# A user's sampler may be slow and yet right, so it is refused only when it is all but stuck.
_MOST_BETWEEN_OF_ONES_OWN = 0.9
# A chain with fewer draws of any weight than this cannot show whether it is stuck.
_SHORTEST_JUDGED = 8
_MOST_DRAWN_SQUARES = 2**31 - 1


def sample(
    key: Array,
    cells: Array,
    *,
    mines: ArrayLike | None = None,
    density: ArrayLike | None = None,
    readings: ArrayLike | None = None,
    strength: ArrayLike | None = None,
    log_weight: Callable[[Array], Array] | None = None,
    n: int = 4096,
    method: Method = "smc",
    max_frontier: int | None = None,
    warmup: int | None = None,
    **options: Any,
) -> Draws:
    """Draw `n` layouts from the posterior, with the kernels that `mcmine.posterior` runs.

    The arguments up to `strength` may be traced, and the others are static.

    Args:
        key: A JAX key.
        cells: [R, C] integers, as `Position.cells` has them.
        mines: The total of mines, known ones included.
        density: In its place, the chance of a mine. An [R, C] grid may also go with `mines`.
        readings: [R, C, 2] the chance of what a detector reported at each square, were it safe and
            were it mined. `mcmine.jax.readings` makes it.
        strength: The log weight of each pair of mines that share a side, as in `Clustered`.
        log_weight: Any function of an [R, C] bool layout that adds to its log weight. The arrays of
            a `jax.tree_util.Partial` may be traced.
        n: How many draws.
        method: `smc`, `gibbs`, `rejection`, or a sampler of one's own.
        max_frontier: The most unknown squares beside clues, after logic. By default any number
            fits; a lower limit saves time and memory.
        warmup: The steps that each chain takes before its first draw.
        options: `chains`, and the method's own.
    """
    prior = checked(cells, Prior(mines, density, readings, strength, log_weight))
    n = check_whole("n", n, 1, _MOST_DRAWN_SQUARES // cells.size)
    if warmup is not None:
        warmup = check_whole("warmup", warmup, 0, 2**30)
    settings = Settings.checked(method, options, max_frontier, cells, prior, n)
    with usual_promotion():
        return _sample(settings, n, warmup, own_keys(key, 8), cells, prior)


@functools.partial(jax.jit, static_argnums=range(3))
def _sample(
    settings: Settings, n: int, warmup: int | None, keys: Array, cells: Array, prior: Prior
) -> Draws:
    draws = _unnormalized(settings, n, warmup, keys[:4], cells, prior)
    if settings.is_own or not settings.sampler.normalized:
        return draws._replace(log_evidence=draws.log_evidence * jnp.nan)
    if prior.is_tilted:
        untouched = jnp.full_like(cells, COVERED), prior._replace(readings=None)
        log_total = _unnormalized(settings, n, warmup, keys[4:], *untouched).log_evidence
    else:
        log_total = log_total_weight(prior, cells.shape)
    return draws._replace(log_evidence=draws.log_evidence - log_total)


@functools.partial(jax.jit, static_argnums=range(3))
def _unnormalized(
    settings: Settings, n: int, warmup: int | None, keys: Array, cells: Array, prior: Prior
) -> Draws:
    """Its `log_evidence` is the log of the total weight of the layouts that fit."""
    sampler, fixed = settings.sampler, jax.lax.stop_gradient(prior)
    run = per_position(functools.partial(_run, settings, n, warmup))
    found = jax.lax.stop_gradient(per_shard(run, keys[:3], cells, fixed))
    board, packed, log_weight, log_scale, ok = found
    layouts = per_shard(Board.layouts, board, keys[3], unpacked(packed))
    if not prior.is_even and not prior.is_tilted:
        board, packed = _all_sampled(board, layouts)
    elif prior.mines is None and not prior.is_tilted:
        mean = prior.density * board.outside.squares.sum(dtype=jnp.float32)
        board = board._replace(
            outside=board.outside._replace(mines=board.outside.mines + slope_of(mean))
        )

    # A square that is summed over has chances that add up to 1, or none that can change.
    is_summed = board.outside.squares
    log_weight += slope_of(prior.log_weights(layouts, ~is_summed) + prior.log_tilt(layouts))
    summed_slope = slope_of(prior.log_weights(layouts, is_summed))
    log_total = jax.nn.logsumexp(log_weight) - np.float32(np.log(n)) + log_scale
    ok &= jnp.isfinite(log_total)
    weights = jnp.where(ok, jax.nn.softmax(log_weight + summed_slope), 0)
    groups = min(sampler.chains, GROUPS)
    group = jnp.asarray(np.arange(n) % sampler.chains * groups // sampler.chains, jnp.int32)
    draws = Draws(layouts, weights, ok, group, packed, board, log_total, summed_slope)
    ok &= _is_answer(jax.lax.stop_gradient(draws), settings, prior.is_tilted)
    return draws._replace(
        mines=layouts & ok,
        weights=jnp.where(ok, weights, 0),
        ok=ok,
        log_evidence=nan_unless(ok, log_total),
    )


def _run(
    settings: Settings, n: int, warmup: int | None, keys: Array, cells: Array, prior: Prior
) -> tuple[Board, Array, Array, Array, Array]:
    """Draw j comes from chain j modulo the number of chains.

    Returns:
        The board; [Z / 8, n] packed draws; their [n] log weights, less [] a common term; and []
        whether the position has an answer.
    """
    sampler, target = settings.sampler, settings.target(keys[0], cells, prior)
    states = target.starts_of(sampler.chains)
    if not sampler.batched:
        states = begin(sampler.init, keys[1], target.plan, states)
    given = keys[2], target.clues, target.plan, states
    one_step = jax.eval_shape(functools.partial(step_all, sampler.kernel), *given, jnp.int32(0))
    steps = -(-n // one_step[1].log_weight.size)
    if warmup is None:
        warmup = target.warmup + sampler.markov * steps // _KEPT_FOR_A_WARMING_STEP
    turns = (target.ok & ((target.clues.squares > 0) | prior.is_tilted)) * (warmup + steps)
    _, info = advance(sampler.kernel, steps, *given, jnp.array([0, turns], jnp.int32))
    packed = info.mines.swapaxes(0, 1).reshape(info.mines.shape[1], -1)[:, :n]
    log_weight = info.log_weight.ravel()[:n]
    is_dry = sampler.may_run_dry & (log_weight.min() == -jnp.inf)
    log_weight += target.log_correction[totals_in(packed)]
    return target.board, packed, log_weight, target.log_scale, target.ok & ~is_dry


def _all_sampled(board: Board, layouts: Array) -> tuple[Board, Array]:
    """The board and the packed draws, with the outside as it was laid in these layouts."""
    area = board.mined.size
    is_unknown = board.outside.squares.ravel().at[board.squares].set(True, mode="drop")
    (squares,) = jnp.nonzero(is_unknown, size=(area // 24 + 1) * 24, fill_value=area)
    rows = layouts.reshape(-1, area).T.at[squares].get(mode="fill", fill_value=False)
    return Board.all_sampled(squares, board.mined), jnp.packbits(rows, axis=0)


def _is_answer(draws: Draws, settings: Settings, is_tilted: bool) -> Array:
    chains = settings.sampler.chains
    shares = jax.ops.segment_sum(draws.weights, draws.group, min(chains, GROUPS))
    is_balanced = 1 / matmul(shares, shares) >= _FEWEST_GROUPS * len(shares)
    is_short = (draws.weights > 0).sum() < _SHORTEST_JUDGED * chains
    most = _MOST_BETWEEN_OF_ONES_OWN if settings.is_own else _MOST_BETWEEN
    if settings.sampler.markov and not settings.is_own and not is_tilted:
        most = _MOST_BETWEEN_FROM_A_PILOT
    judge = per_position(functools.partial(share_between_chains, chains))
    between = per_shard(judge, draws.packed, draws.board.sampled, draws.weights)
    return is_balanced & (is_short | (between <= most))
