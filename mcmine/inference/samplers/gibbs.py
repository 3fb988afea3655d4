"""Block Gibbs sampling, with regrowth to cross between layouts that no block joins."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp

from mcmine.inference.samplers import regrowth
from mcmine.inference.samplers.blocks import WIDEST, Blocks, tabulate
from mcmine.inference.samplers.budget import check_switch, check_whole
from mcmine.inference.samplers.model import Array, Model
from mcmine.inference.samplers.skeleton import Info, Sampler
from mcmine.inference.samplers.streams import new_streams, substream, uniform

TEXTBOOK_WIDTH = 10


class Plan(NamedTuple):
    blocks: Blocks
    stretches: regrowth.Stretches


def prepare(model: Model, *, block_size: int, regrow: bool) -> Plan:
    blocks = tabulate(model, block_size)
    return Plan(blocks, regrowth.plan_stretches(model, blocks, regrow=regrow))


def step(key: Array, plan: Plan, mines: Array, turn: Array) -> tuple[Array, Info]:
    """Regrow the stretches whose turn it is, and then refill every block."""
    regrowing, refilling = new_streams(key, 2)
    blocks, stretches = plan
    first = turn % stretches.period
    due = (stretches.count - first + stretches.period - 1) // stretches.period

    def regrow_next(done: Array, progress: tuple[Array, Array]) -> tuple[Array, Array]:
        mines, accepted = progress
        index = first + done * stretches.period
        mines, is_accepted = regrowth.regrow(substream(regrowing, index), stretches, index, mines)
        return mines, accepted + is_accepted

    mines, accepted = jax.lax.fori_loop(0, due, regrow_next, (mines, jnp.int32(0)))
    mines = jax.lax.fori_loop(0, blocks.count, functools.partial(refill, refilling, blocks), mines)
    return mines, Info(mines, accepted=accepted, proposed=due)


def refill(stream: Array, blocks: Blocks, block: Array, mines: Array) -> Array:
    """Draw a block anew from the fillings that have its present signature."""
    squares = blocks.squares[block]
    signature = jnp.where(mines[squares], blocks.digits[block], 0).sum()
    filling = blocks.fillings[_find(blocks, block, signature, uniform(stream, block))]
    return mines.at[squares].set(filling >> jnp.arange(WIDEST) & 1 == 1)


def _find(blocks: Blocks, block: Array, signature: Array, chance: Array) -> Array:
    """Bisect for the first filling with this signature whose `cumulative` exceeds `chance`."""
    first, stop = blocks.bounds[block], blocks.bounds[block + 1]
    depth = 32 - jax.lax.clz(stop - first - 1)

    def halve(done: Array, low: Array) -> Array:
        stride = 1 << (depth - 1 - done)
        probe = jnp.minimum(low + stride, stop) - 1
        found = blocks.signatures[probe]
        is_past = (found > signature) | (found == signature) & (blocks.cumulative[probe] > chance)
        return jnp.where(is_past, low, low + stride)

    return jax.lax.fori_loop(0, depth, halve, first)


def gibbs(*, regrow: bool = True, block_size: int | None = None) -> Sampler:
    """Without `regrow`, the textbook kernel: small blocks only, which cannot cross a long wall."""
    check_switch("regrow", regrow)
    if block_size is not None:
        check_whole("block_size", block_size, 1, WIDEST)
    width = block_size or (WIDEST if regrow else TEXTBOOK_WIDTH)
    return Sampler(
        step, prepare=functools.partial(prepare, block_size=width, regrow=regrow), trusted=regrow
    )
