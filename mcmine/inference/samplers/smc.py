"""Sequential Monte Carlo along the sweep. One step grows a whole swarm of D particles."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mcmine.inference.samplers.budget import check_whole
from mcmine.inference.samplers.growth import choice_weights, tilts
from mcmine.inference.samplers.model import Array, Model
from mcmine.inference.samplers.skeleton import Info, Sampler
from mcmine.inference.samplers.streams import new_streams, uniform
from mcmine.support.arrays import Ints

SWARMS = 32
MOST_PARTICLES = 2**14
_WEIGHT_UNITS = 2**16


class Plan(NamedTuple):
    """The sweep. A particle holds only the needs of half-filled clues, each in a reusable slot.

    Attributes:
        squares: [] N.
        slots: [Z, 8] the slots of each square's clues. Slot 0 stands for no clue.
        opening: [Z, 8] the need of a clue that this square is the first of, else -1.
        room: [Z, 8] the clue's squares from this one on.
        tilt: [Z] see `tilts`.
        ends_part: [Z] whether the square is the last of its part.
        no_needs: [slots] zeros.
    """

    squares: Array
    slots: Array
    opening: Array
    room: Array
    tilt: Array
    ends_part: Array
    no_needs: Array


class Swarm(NamedTuple):
    """Particles part of the way along the sweep.

    Attributes:
        needs: [slots, D] of the half-filled clues.
        history: [Z, D] for each square, 2 x the particle's parent + whether it laid a mine.
        log_evidence: [] the estimate of the layouts' total weight, up to a constant.
        survivors: [] how many particles met no dead end, summed over squares.
    """

    needs: Array
    history: Array
    log_evidence: Array
    survivors: Array


def prepare(model: Model) -> Plan:
    clue, has_clue = model.clues_of, model.clues_of >= 0
    square = np.arange(len(model))[:, None]
    slots = _assign_slots(model)
    room = (model.members[clue] >= square[..., None]).sum(axis=2)
    is_first = has_clue & (model.members[clue, 0] == square)
    return Plan(
        np.int32(len(model)),
        model.padded(slots[clue] * has_clue),
        model.padded(np.where(is_first, model.needs[clue], -1), dtype=np.int8),
        model.padded(room * has_clue, dtype=np.int8),
        model.padded(tilts(model), dtype=np.float32),
        model.padded(np.isin(square[:, 0] + 1, model.part_bounds), dtype=bool),
        np.zeros(max(16, 1 << int(slots.max()).bit_length()), np.int8),
    )


def _assign_slots(model: Model) -> Ints:
    """[M] the lowest slot that is free from each clue's first square to its last."""
    busy_until = [len(model)]
    slots = []
    spans = zip(model.members[:, 0].tolist(), model.members.max(axis=1).tolist(), strict=True)
    for first, last in spans:
        slot = next((s for s, until in enumerate(busy_until) if until < first), len(busy_until))
        busy_until[slot : slot + 1] = [last]
        slots.append(slot)
    return np.array(slots)


def step(
    key: Array, plan: Plan, state: Array, turn: Array, *, particles: int
) -> tuple[Array, Info]:
    resampling, choosing, pairing = new_streams(key, 3)
    swarm = Swarm(
        jnp.zeros((len(plan.no_needs), particles), jnp.int8),
        jnp.zeros((len(plan.tilt), particles), jnp.int16),
        jnp.float32(0),
        jnp.int32(0),
    )
    extend = functools.partial(_extend, resampling, choosing, plan)
    swarm = jax.lax.fori_loop(0, plan.squares, extend, swarm)
    mines = _trace_back(pairing, plan, swarm.history)
    return state, Info(mines, swarm.log_evidence, swarm.survivors, plan.squares * particles)


def _extend(resampling: Array, choosing: Array, plan: Plan, square: Array, swarm: Swarm) -> Swarm:
    """Resample by how well each particle can go on, and then decide the square."""
    slots, opening = plan.slots[square], plan.opening[square][:, None]
    needs = swarm.needs.at[slots].set(jnp.where(opening < 0, swarm.needs[slots], opening))
    safe, mine = choice_weights(needs[slots], plan.room[square], plan.tilt[square])
    weight = safe + mine
    parent = _resample(uniform(resampling, square), weight)
    chance = uniform(choosing, square * len(weight) + jnp.arange(len(weight)))
    is_mine = chance * weight[parent] < mine[parent]
    is_touched = (slots[:, None] == jnp.arange(len(needs))).any(axis=0)
    return Swarm(
        needs[:, parent] - (is_touched[:, None] & is_mine),
        swarm.history.at[square].set((2 * parent + is_mine).astype(jnp.int16)),
        swarm.log_evidence + jnp.log(weight.mean()),
        swarm.survivors + (weight > 0).sum(),
    )


def _resample(offset: Array, weight: Array) -> Array:
    """Systematic resampling, in integers so that rounding can never pick a dead particle.

    A swarm that died out walks on with an evidence of 0, since its layouts are worth repairing.
    """
    heaviest = weight.max()
    units = jnp.where(heaviest > 0, jnp.ceil(weight / heaviest * _WEIGHT_UNITS), 1)
    bounds = jnp.cumsum(units.astype(jnp.int32))
    marks = ((jnp.arange(len(weight)) + offset) / len(weight) * bounds[-1]).astype(jnp.int32)
    return jnp.searchsorted(bounds, jnp.minimum(marks, bounds[-1] - 1), side="right")


def _trace_back(pairing: Array, plan: Plan, history: Array) -> Array:
    """[D, Z] the layouts. Lineages begin anew in each part, which is thus resampled by itself."""
    particles = history.shape[1]

    def step_back(done: Array, traced: tuple[Array, Array]) -> tuple[Array, Array]:
        lineage, mines = traced
        square = plan.squares - 1 - done
        shift = (uniform(pairing, square) * particles).astype(jnp.int32)
        anew = (jnp.arange(particles) + shift) % particles
        record = history[square][jnp.where(plan.ends_part[square], anew, lineage)]
        return record >> 1, mines.at[square].set(record & 1 == 1)

    start = jnp.zeros(particles, jnp.int16), jnp.zeros(history.shape, bool)
    return jax.lax.fori_loop(0, plan.squares, step_back, start)[1].T


@functools.cache
def _step_of(particles: int) -> functools.partial[tuple[Array, Info]]:
    """The same function for the same number, so that it is compiled once."""
    return functools.partial(step, particles=particles)


def smc(*, particles: int = 512) -> Sampler:
    """Independent swarms of `particles`, each weighted by its own estimate of the evidence."""
    check_whole("particles", particles, 1, MOST_PARTICLES)
    return Sampler(
        _step_of(int(particles)),
        prepare=prepare,
        chains=SWARMS,
        steps=1,
        markov=False,
        trusted=True,
    )
