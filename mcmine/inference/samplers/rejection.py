"""Rejection sampling: toss a coin for every square, and keep the tosses that meet the clues.

A proposal is just a stream of random numbers, so it is tested without ever being stored.
"""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mcmine.inference.samplers.budget import check_switch
from mcmine.inference.samplers.model import Array, Clues, Model
from mcmine.inference.samplers.skeleton import Info, Sampler
from mcmine.inference.samplers.streams import new_streams, substream, uniform

_DRAWS = 64
_BATCH = 512
# A part that accepts less than this share of its proposals runs dry, once it is so many behind.
LOWEST_RATE = 1 / 1024
_GRACE = 12


class Plan(NamedTuple):
    """The parts, each of which is accepted or rejected by itself.

    Attributes:
        parts: [] P.
        clue_bounds: [Z] part p has the clues from `clue_bounds[p]` up to the next bound.
        part_of: [Z] each square's part.
    """

    clues: Clues
    parts: Array
    clue_bounds: Array
    part_of: Array


class Pool(NamedTuple):
    """A part's accepted proposals: [D] streams, and how many were accepted and proposed."""

    streams: Array
    accepted: Array
    proposed: Array


def prepare(model: Model, *, whole_board: bool) -> Plan:
    bounds = np.array([0, len(model)]) if whole_board else model.part_bounds
    return Plan(
        model.clues(),
        np.int32(len(bounds) - 1),
        model.padded(np.searchsorted(model.members[:, 0], bounds)),
        model.padded(np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))),
    )


def step(key: Array, plan: Plan, state: Array, turn: Array) -> tuple[Array, Info]:
    (stream,) = new_streams(key, 1)
    size = len(plan.part_of)

    def goes_on(progress: tuple[Array, Array, Pool]) -> Array:
        part, is_full, _ = progress
        return (part < plan.parts) & is_full

    def fill_next(progress: tuple[Array, Array, Pool]) -> tuple[Array, Array, Pool]:
        part, _, pools = progress
        pool = _fill_pool(substream(stream, part), plan, part)
        pools = jax.tree.map(lambda rows, row: rows.at[part].set(row), pools, pool)
        return part + 1, pool.accepted >= _DRAWS, pools

    empty = jax.tree.map(lambda row: jnp.zeros((size, *row.shape), row.dtype), _empty_pool())
    _, is_full, pools = jax.lax.while_loop(goes_on, fill_next, (0, True, empty))
    mines = _is_mine(pools.streams[plan.part_of], jnp.arange(size)[:, None], plan.clues)
    return state, Info(mines, jnp.where(is_full, 0, -jnp.inf), pools.accepted, pools.proposed)


def _fill_pool(stream: Array, plan: Plan, part: Array) -> Pool:
    def goes_on(pool: Pool) -> Array:
        return (pool.accepted < _DRAWS) & (pool.proposed * LOWEST_RATE < pool.accepted + _GRACE)

    def propose(pool: Pool) -> Pool:
        proposals = substream(stream, pool.proposed + jnp.arange(_BATCH))
        fitting = jnp.cumsum(_fits(proposals, plan, part), dtype=jnp.int32)
        rank = jnp.arange(_DRAWS) - pool.accepted
        fresh = proposals[jnp.minimum(jnp.searchsorted(fitting, rank, side="right"), _BATCH - 1)]
        streams = jnp.where(rank < 0, pool.streams, fresh)
        return Pool(streams, pool.accepted + fitting[-1], pool.proposed + _BATCH)

    return jax.lax.while_loop(goes_on, propose, _empty_pool())


def _fits(proposals: Array, plan: Plan, part: Array) -> Array:
    clues = plan.clues

    def check(clue: Array, fits: Array) -> Array:
        mines = (_is_mine(proposals, square, clues) for square in clues.members[clue])
        return fits & (sum(mine.astype(jnp.int32) for mine in mines) == clues.needs[clue])

    first, stop = plan.clue_bounds[part], plan.clue_bounds[part + 1]
    return jax.lax.fori_loop(first, stop, check, jnp.ones(len(proposals), bool))


def _is_mine(proposal: Array, square: Array, clues: Clues) -> Array:
    return (uniform(proposal, square) < jax.nn.sigmoid(clues.log_odds)) & (square < clues.squares)


def _empty_pool() -> Pool:
    return Pool(jnp.zeros(_DRAWS, jnp.uint32), jnp.int32(0), jnp.int32(0))


def rejection(*, whole_board: bool = False) -> Sampler:
    """With `whole_board`, the naive form: a proposal must meet the clues of all parts at once."""
    check_switch("whole_board", whole_board)
    planner = functools.partial(prepare, whole_board=whole_board)
    return Sampler(
        step, prepare=planner, chains=32, steps=1, markov=False, trusted=True, may_run_dry=True
    )
