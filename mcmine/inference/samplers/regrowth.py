"""The move that joins far-apart layouts: erase a long stretch of the sweep and grow it anew.

It is configurational-bias Monte Carlo. The new stretch is accepted with the ratio of its
Rosenbluth weight to that of the old one, grown by the same proposal.
"""

import itertools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mcmine.inference.samplers.blocks import Blocks
from mcmine.inference.samplers.growth import choice_weights, tilts
from mcmine.inference.samplers.model import Array, Model
from mcmine.inference.samplers.streams import uniform

_SHORTEST = 48


class Stretches(NamedTuple):
    """Whole parts, and overlapping stretches of the long ones.

    Attributes:
        count: [] how many there are.
        period: [] each is regrown once in this many steps.
        bounds: [Z, 2] the first square of each, and one past its last.
        members: [Z, 8, 8] the squares of each square's clues.
        tilt: [Z] see `tilts`.
    """

    count: Array
    period: Array
    bounds: Array
    members: Array
    tilt: Array


def plan_stretches(model: Model, blocks: Blocks, *, regrow: bool) -> Stretches:
    squares = blocks.squares[: blocks.count]
    sizes = (squares < len(model)).sum(axis=1)
    within_a_block = set(zip(squares.min(axis=1).tolist(), sizes.tolist(), strict=True))
    bounds = np.array(
        [
            stretch
            for first, stop in itertools.pairwise(model.part_bounds.tolist())
            if regrow and (first, stop - first) not in within_a_block
            for stretch in _stretches_of(first, stop)
        ],
        int,
    ).reshape(-1, 2)
    members = np.where(model.clues_of[..., None] >= 0, model.members[model.clues_of], -1)
    return Stretches(
        np.int32(len(bounds)),
        np.int32(np.clip(np.diff(bounds).sum() // 16, 2, 16)),
        model.padded(bounds),
        model.padded_indices(members),
        model.padded(tilts(model), dtype=np.float32),
    )


def _stretches_of(first: int, stop: int) -> list[tuple[int, int]]:
    stretches, length = [(first, stop)], _SHORTEST
    while 1.5 * length < stop - first:
        count = -(-2 * (stop - first) // length) - 1
        starts = np.linspace(first, stop - length, count).astype(int).tolist()
        stretches += [(start, start + length) for start in starts]
        length *= 4
    return stretches


def regrow(stream: Array, stretches: Stretches, index: Array, old: Array) -> tuple[Array, Array]:
    """The [Z] layout after one proposal, and whether that was accepted."""
    first, stop = stretches.bounds[index]

    def grow(square: Array, grown: tuple[Array, Array]) -> tuple[Array, Array]:
        new, log_ratio = grown
        members = stretches.members[square]
        is_ahead = (members >= square) & (members < stop)
        room, tilt = is_ahead.sum(axis=1), stretches.tilt[square]
        old_need = (old[members] & is_ahead).sum(axis=1)
        new_need = old_need + (old[members].astype(int) - new[members]).sum(axis=1)
        safe, mine = choice_weights(new_need, room, tilt)
        is_mine = uniform(stream, square) * (safe + mine) < mine
        log_ratio += jnp.log((safe + mine) / sum(choice_weights(old_need, room, tilt)))
        return new.at[square].set(is_mine), log_ratio

    new, log_ratio = jax.lax.fori_loop(first, stop, grow, (old, jnp.float32(0)))
    is_accepted = jnp.log(uniform(stream, stop)) < log_ratio
    return jnp.where(is_accepted, new, old), is_accepted
