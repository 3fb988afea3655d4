"""The skeleton of every sampler: one step of one chain, and the code that batches and runs it."""

import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mcmine.inference.samplers.executables import compiled, to_device
from mcmine.inference.samplers.model import Array, Model
from mcmine.support.arrays import Bools, Floats, Ints


class Info(NamedTuple):
    """What one step yields.

    Attributes:
        mines: [Z] bool, a draw; or [Z, D], several. Padding is ignored.
        log_weight: [] or [D] its log importance weight; -inf discards it.
        accepted: How many of the step's proposals were accepted,
        proposed: out of how many. Arrays count several kinds, and the lowest rate is reported.
    """

    mines: Array
    log_weight: Array = 0.0
    accepted: Array = 0
    proposed: Array = 0


def start_as_state(key: Array, plan: Any, start: Array) -> Any:
    return start


class Sampler(NamedTuple):
    """A way to draw layouts that meet the clues, with weight exp(`log_odds` x mines).

    Attributes:
        step: (key, plan, state, turn) -> (state, Info), in JAX. `turn` counts the steps so far,
            and is the same in all chains.
        init: (key, plan, start) -> state, in JAX. `start` is a [Z] layout that meets the clues.
        prepare: (model) -> plan, in NumPy: any tree of arrays. New shapes mean a new compilation.
        chains: How many run side by side.
        steps: How many steps each takes between two looks at the budget.
        markov: Whether a draw depends on the one before, so that chains must warm up and mix.
        batched: Whether `step` moves all G chains itself: from [Z, G] starts to an `Info` with
            [Z, G] or [Z, G, D] mines. `vmap` puts chains first in every loop, where a CPU
            cannot run them in vector lanes; the last axis is several times as fast.
        trusted: Whether it is known to be right. Otherwise draws that break a clue are discarded,
            and the answer is held to an independent run.
        may_run_dry: Whether a discarded draw means that it gives up, and `gibbs` takes over.
    """

    step: Callable[[Array, Any, Any, Array], tuple[Any, Info]]
    init: Callable[[Array, Any, Array], Any] = start_as_state
    prepare: Callable[[Model], Any] = Model.clues
    chains: int = 256
    steps: int = 16
    markov: bool = True
    batched: bool = False
    trusted: bool = False
    may_run_dry: bool = False


class Round(NamedTuple):
    """The draws of all G chains between two looks at the budget.

    Attributes:
        packed: [G, D, N / 8] see `numpy.packbits`.
        log_weight: [G, D].
        accepted, proposed: Summed over chains and steps.
    """

    packed: Ints
    log_weight: Floats
    accepted: Floats
    proposed: Floats


def rounds(
    sampler: Sampler, model: Model, starts: Bools, rng: np.random.Generator
) -> Iterator[Round]:
    """Run the chains from their [G, N] starts, for ever."""
    plan = to_device(sampler.prepare(model))
    states = model.padded(starts.T, dtype=bool)
    if not sampler.batched:
        states = compiled(_begin, sampler.init)(_key_data(rng), plan, states)
    advance = compiled(_advance, sampler.step, sampler.steps, sampler.batched)
    for turn in itertools.count(0, sampler.steps):
        states, infos = advance(_key_data(rng), plan, states, np.int32(turn))
        batch = _as_round(jax.tree.map(np.asarray, infos), len(model))
        if not sampler.trusted:
            batch.log_weight[~model.fits(unpack(batch.packed, len(model)))] = -np.inf
        yield batch


def unpack(packed: Ints, squares: int) -> Bools:
    return np.unpackbits(np.asarray(packed, np.uint8), axis=-1, count=squares).view(bool)


def _begin(init: Callable[..., Any], key_data: Array, plan: Any, starts: Array) -> Any:
    keys = jax.random.split(_key(key_data), starts.shape[1])
    return jax.vmap(init, (0, None, 1))(keys, plan, starts)


def _advance(
    step: Callable[..., Any],
    steps: int,
    batched: bool,
    key_data: Array,
    plan: Any,
    states: Any,
    first_turn: Array,
) -> tuple[Any, Info]:
    step_all = step if batched else functools.partial(_step_each, step)

    def take_turn(states: Any, now: tuple[Array, Array]) -> tuple[Any, Info]:
        key, turn = now
        states, info = step_all(key, plan, states, turn)
        return states, info._replace(mines=jnp.packbits(info.mines, axis=0))

    keys = jax.random.split(_key(key_data), steps)
    return jax.lax.scan(take_turn, states, (keys, first_turn + jnp.arange(steps)))


def _step_each(
    step: Callable[..., Any], key: Array, plan: Any, states: Any, turn: Array
) -> tuple[Any, Info]:
    keys = jax.random.split(key, len(jax.tree.leaves(states)[0]))
    states, info = jax.vmap(step, (0, None, 0, None))(keys, plan, states, turn)
    accepted, proposed = info.accepted.sum(axis=0), info.proposed.sum(axis=0)
    return states, Info(info.mines.swapaxes(0, 1) != 0, info.log_weight, accepted, proposed)


def _as_round(infos: Info, squares: int) -> Round:
    """From a stack of steps to a row of draws for each chain."""
    steps, _, chains = infos.mines.shape[:3]
    width = -(-squares // 8)
    packed = infos.mines[:, :width].reshape(steps, width, chains, -1).transpose(2, 0, 3, 1).copy()
    packed[..., -1] &= 0xFF << -squares % 8 & 0xFF
    log_weight = np.empty(packed.shape[:3])
    log_weight[...] = infos.log_weight.reshape(steps, chains, -1).swapaxes(0, 1)
    accepted, proposed = (c.sum(axis=0, dtype=float) for c in (infos.accepted, infos.proposed))
    return Round(
        packed.reshape(chains, -1, width), log_weight.reshape(chains, -1), accepted, proposed
    )


def _key_data(rng: np.random.Generator) -> Array:
    return rng.integers(2**32, size=2, dtype=np.uint32)


_key = functools.partial(jax.random.wrap_key_data, impl="threefry2x32")
