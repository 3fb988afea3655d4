"""`smc` under a tilted prior: tempered sequential Monte Carlo, or population annealing.

Target: the layouts of all unknown squares, by the log weight of `lattice.py`.

Step: anneal G independent islands of D particles. They start as draws of independent squares that
meet the clues. The log weight then moves to the target's in stages, along a straight line. At each
stage a particle is weighted by the change in its log weight, the island is resampled if its weights
have grown uneven, and each particle takes steps of `metropolis.py` under the new weight.

Validity: those steps keep the stage's distribution, and resampling keeps the mean weight. So an
island's mean weight is an unbiased estimate of the normalizer, and the answer converges as islands
are added. The line starts between the sparse phase and the dense one (`Lattice.mean_field`). From
within either, it might cross to where the other holds all the weight, and no particle would follow.
"""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from mcmine.inference.priors.priors import Tilts
from mcmine.inference.samplers import smc
from mcmine.inference.samplers.ising.lattice import Lattice, Weights
from mcmine.inference.samplers.ising.metropolis import Reservoir
from mcmine.inference.samplers.ising.moves import Pass, State
from mcmine.inference.samplers.model import Array
from mcmine.inference.samplers.skeleton import Info, Sampler, with_options
from mcmine.inference.samplers.xla import matmul, new_streams, substream, uniform

PARTICLES = 128  # in each island
# Particles are resampled when their effective number falls under this share.
_LOWEST_ESS = 0.7
# The next round has twice the stages when the islands' effective number falls under this share.
_LOWEST_ESS_OF_ISLANDS = 0.85
PASSES_A_STAGE = 2
# Particles stray from the allowed totals, so each draw is chosen from this many last stages.
_DRAWING_STAGES = 6


class Ladder(NamedTuple):
    """[] the stages of the next round, and the most that a round may have."""

    stages: Array
    most: Array


class _Island(NamedTuple):
    state: State
    log_weight: Array
    drawn: Reservoir


def default_stages(lattice: Lattice, tilts: Tilts) -> Array:
    """[] in proportion to the spread of the log weight. A function counts as a strength of 1."""
    strength = abs(lattice.weights.strength) + bool(tilts)
    return (8 + (0.5 + strength) * lattice.ends[2] ** 0.5).astype("int32")


def sampler(tilts: Tilts, islands: int, particles: int) -> Sampler:
    """Its plan is a `Lattice`, and its state a `Ladder`."""
    own = with_options(step, islands=islands, particles=particles, tilts=tilts)
    return smc.smc()._replace(step=own, chains=islands, name="tempered smc")


def step(
    key: Array, lattice: Lattice, ladder: Ladder, turn: Array, **sizes: Any
) -> tuple[Ladder, Info]:
    mines, log_weight = anneal(key, lattice, ladder.stages, **sizes)
    shares = jax.nn.softmax(jax.nn.logsumexp(log_weight, axis=1))
    is_uneven = matmul(shares, shares) * len(shares) * _LOWEST_ESS_OF_ISLANDS > 1
    stages = jnp.minimum(ladder.stages * (1 + is_uneven), ladder.most)
    return Ladder(stages, ladder.most), Info(mines.swapaxes(0, 1), log_weight)


def anneal(
    key: Array, lattice: Lattice, stages: Array, islands: int, particles: int, tilts: Tilts
) -> tuple[Array, Array]:
    """[islands, Z, particles] draws, and their [islands, particles] log weights.

    The mean weight in each island estimates the sum of the weights of all layouts that fit.
    """
    start, potential = lattice.mean_field(is_scaled=bool(tilts))

    def run(potential: Array, key: Array) -> tuple[Array, tuple[Array, Array]]:
        """An island tunes the potential for the next. Tuning its own would bias its weights."""
        own = lattice._replace(chemical_potential=potential)
        island = _annealed(key, own, start, stages, particles, tilts)
        mines, log_weight = island.drawn
        log_weight += lattice.log_settled - jnp.log(_DRAWING_STAGES)
        return own.tuned_potential(own.relaxed(), island.state.total), (mines, log_weight)

    return jax.lax.scan(run, potential, jax.random.split(key, islands))[1]


def _annealed(
    key: Array, lattice: Lattice, start: Array, stages: Array, particles: int, tilts: Tilts
) -> _Island:
    grow_key, lay_key, stage_key = jax.random.split(key, 3)
    stream = new_streams(stage_key)

    def weights_at(stage: Array) -> Weights:
        share = jnp.minimum(stage / stages, 1)
        log_odds, strength, by_total, _ = lattice.relaxed(share)
        return Weights(start + share * (log_odds - start), share * strength, by_total, share)

    def take_stage(stage: Array, island: _Island) -> _Island:
        state, log_weight, drawn = island
        own, weights = substream(stream, stage), weights_at(stage + 1)
        change = jax.tree.map(jnp.subtract, weights, weights_at(stage))
        log_weight += lattice.log_weight(change, state.mines, state.log_tilt)
        shares = jax.nn.softmax(log_weight)
        state, log_weight = jax.lax.cond(
            (stage < stages) & (matmul(shares, shares) * particles * _LOWEST_ESS > 1),
            functools.partial(_resampled, uniform(own, 0), shares),
            lambda *same: same,
            state,
            log_weight,
        )

        def take_pass(index: Array, state: State) -> State:
            return Pass(substream(own, 1 + index), lattice, weights, tilts).of_flips(state)

        state = jax.lax.fori_loop(0, PASSES_A_STAGE, take_pass, state)
        counted = jnp.where(stage < stages, -jnp.inf, log_weight + state.log_weight(lattice))
        drawn = drawn.offered(substream(own, 1 + PASSES_A_STAGE), state, counted)
        return _Island(state, log_weight, drawn)

    mines, log_weight = _independent(grow_key, lay_key, lattice, start, particles)
    state = State.of(lattice, tilts, mines)
    island = _Island(state, jnp.full(particles, log_weight, jnp.float32), Reservoir.empty(state))
    return jax.lax.fori_loop(0, stages + _DRAWING_STAGES, take_stage, island)


def _independent(
    grow_key: Array, lay_key: Array, lattice: Lattice, log_odds: Array, particles: int
) -> tuple[Array, Array]:
    """[Z, particles] draws under [Z] log odds and the clues alone, and [] the log total weight."""
    size, rows = len(log_odds), jnp.arange(len(log_odds))
    is_frontier, length = rows < lattice.ends[0], len(lattice.clues.needs)
    clues = lattice.clues._replace(log_odds=jnp.pad(log_odds * is_frontier, (0, length))[:length])
    grown = smc.grow(grow_key, clues, smc.assign_slots(clues), 1, particles, particles)
    frontier = jnp.pad(grown.mines[:, 0], ((0, size), (0, 0)))[:size]
    is_outside = lattice.is_square & ~is_frontier
    luck = uniform(new_streams(lay_key, particles), rows[:, None])
    outside = is_outside[:, None] & (luck < jax.nn.sigmoid(log_odds)[:, None])
    return frontier | outside, grown.log_weight[0] + matmul(jax.nn.softplus(log_odds), is_outside)


def _resampled(luck: Array, shares: Array, state: State, log_weight: Array) -> tuple[State, Array]:
    """Systematic resampling. Every particle then has the mean weight."""
    count, bounds = len(shares), jnp.cumsum(shares)
    marks = (jnp.arange(count) + luck) / count * bounds[-1]
    chosen = jnp.searchsorted(bounds[:-1], marks, side="right")
    mean = jax.nn.logsumexp(log_weight) - jnp.log(count)
    return jax.tree.map(lambda each: each[..., chosen], state), jnp.full_like(log_weight, mean)
