"""The skeleton of every sampler: one step of one chain, and the only code that batches it."""

import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mcmine.inference.samplers.executables import compiled, to_device
from mcmine.inference.samplers.model import Array, Model
from mcmine.support.arrays import Bools, Floats


class Info(NamedTuple):
    """What one step yields.

    Attributes:
        mines: [Z] bool, a draw; or [D, Z], several. Padding is ignored.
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
    trusted: bool = False
    may_run_dry: bool = False


class Round(NamedTuple):
    """The draws of all G chains between two looks at the budget.

    Attributes:
        mines: [G, D, N].
        log_weight: [G, D].
        accepted, proposed: Summed over chains and steps.
    """

    mines: Bools
    log_weight: Floats
    accepted: Floats
    proposed: Floats


def rounds(
    sampler: Sampler, model: Model, starts: Bools, rng: np.random.Generator
) -> Iterator[Round]:
    """Run the chains from their [G, N] starts, for ever."""
    plan = to_device(sampler.prepare(model))
    states = model.padded(starts.T, dtype=bool).T
    if sampler.init is not start_as_state:
        states = compiled(_begin, sampler.init)(_key_data(rng), plan, states)
    advance = compiled(_advance, sampler.step, sampler.steps)
    turn = 0
    while True:
        states, infos = advance(_key_data(rng), plan, states, np.int32(turn))
        turn += sampler.steps
        batch = _as_round(jax.tree.map(np.asarray, infos), len(model))
        if not sampler.trusted:
            batch.log_weight[~model.fits(batch.mines)] = -np.inf
        yield batch


def _begin(init: Callable[..., Any], key_data: Array, plan: Any, starts: Array) -> Any:
    keys = jax.random.split(_key(key_data), len(starts))
    return jax.vmap(init, (0, None, 0))(keys, plan, starts)


def _advance(
    step: Callable[..., Any], steps: int, key_data: Array, plan: Any, states: Any, turn: Array
) -> tuple[Any, Info]:
    chains = len(jax.tree.leaves(states)[0])
    keys = jax.random.split(_key(key_data), (steps, chains))

    def step_all(states: Any, now: tuple[Array, Array]) -> tuple[Any, Info]:
        keys, turn = now
        return jax.vmap(step, (0, None, 0, None))(keys, plan, states, turn)

    return jax.lax.scan(step_all, states, (keys, turn + jnp.arange(steps)))


def _as_round(infos: Info, squares: int) -> Round:
    """From [steps, G, ...] to a row of draws for each chain."""
    mines = np.ascontiguousarray(infos.mines[..., :squares].swapaxes(0, 1), bool)
    log_weight = infos.log_weight.swapaxes(0, 1).astype(float)
    chains = len(mines)
    mines = mines.reshape(chains, -1, squares)
    log_weight = log_weight.reshape(chains, -1)
    log_weight = log_weight.repeat(mines.shape[1] // log_weight.shape[1], axis=1)
    accepted, proposed = (c.sum(axis=(0, 1), dtype=float) for c in (infos.accepted, infos.proposed))
    return Round(mines, log_weight, accepted, proposed)


def _key_data(rng: np.random.Generator) -> Array:
    return rng.integers(2**32, size=2, dtype=np.uint32)


_key = functools.partial(jax.random.wrap_key_data, impl="threefry2x32")
