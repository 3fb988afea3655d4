"""Fitting one network to targets, in JAX and optax."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
import optax
from numpy.typing import NDArray

from mcmine.decision.value.costs import DIRECTIONS
from mcmine.decision.value.features import SAFE_LEFT
from mcmine.decision.value.network import LAYERS, Weights
from mcmine.decision.value.next_squares import MOST_LEADS
from mcmine.decision.value.square_features import PRESENT
from mcmine.support.arrays import Floats
from mcmine.training.trajectories import Targets

Layers: TypeAlias = dict[str, jax.Array]  # those of a NETWORK, transposed: a row for each unit

_BATCH = 512  # positions in one step
_BATCHES_A_CALL = 32  # steps in one call of the compiled loop
# Each layer's step, as a share of the rate. Those near the output move it most.
_RATE_SCALE = {"leads": 1.0, "guesses": 1.0, "hidden": 0.5, "output": 0.5, "straight": 0.1}
_ADAM = optax.scale_by_adam(b2=0.995)
_WARM_UP = 100  # steps over which the rate rises from 0
_SAMPLE = 20_000  # positions from which the inputs' second moments are estimated
# Directions in which the inputs vary less than this are not stretched further.
_LEAST_VARIANCE = 0.01
_COSTS = np.array(list(DIRECTIONS))
_DIRECTIONS = np.array(list(DIRECTIONS.values()), np.float32)


class Batch(NamedTuple):
    """The fields of some `Targets`, as JAX takes them."""

    features: Floats
    square_features: Floats
    share: Floats

    @classmethod
    def of(cls, targets: Targets) -> "Batch":
        return cls(*(np.ascontiguousarray(targets[name]) for name in cls._fields))


def predict(network: Weights, targets: Targets) -> Floats:
    """The network's output for many positions: `decision.value.network.predict`, in JAX."""
    layers, shares = {name: jnp.asarray(network[name].T) for name in LAYERS}, []
    for first in range(0, len(targets), _SAMPLE):
        # One size for all, so that it is compiled once.
        shares.append(_shares(layers, Batch.of(np.resize(targets[first:][:_SAMPLE], _SAMPLE))))
    return np.concatenate(shares)[: len(targets)]


def regress(
    start: Weights, parts: Sequence[Targets], passes: float, rate: float, seed: int = 0
) -> Weights:
    """The network that minimizes cross-entropy on all `parts`, searched for from `start` by Adam.

    Steps are taken in coordinates that whiten each layer's inputs, which are much correlated.
    After each, the weights are projected so that the output cannot rise with a cost.
    """
    rng = np.random.default_rng(seed)
    layers = _revived(start, rng)
    bases = _bases(layers, Batch.of(_drawn(parts, _SAMPLE, rng)))
    calls = int(passes * sum(map(len, parts))) // (_BATCH * _BATCHES_A_CALL) + 1
    steps = np.arange(calls * _BATCHES_A_CALL, dtype=np.float32)
    rates = rate * np.minimum(steps / _WARM_UP, 1) * (1 - steps / len(steps))
    state = _ADAM.init(layers)
    for some in rates.reshape(calls, -1):
        batches = _drawn(parts, _BATCH * _BATCHES_A_CALL, rng).reshape(_BATCH, -1).T
        layers, state = jax.block_until_ready(
            _descend(layers, state, bases, some, Batch.of(batches))
        )
    network: Weights = np.zeros((), start.dtype)
    for name, values in layers.items():
        network[name] = values.T
    return network


def _drawn(parts: Sequence[Targets], count: int, rng: np.random.Generator) -> Targets:
    """At random, part by part: they are files, and too large to join."""
    sizes = np.array([len(part) for part in parts])
    counts = rng.multinomial(count, sizes / sizes.sum())
    return np.concatenate(
        [part.take(rng.integers(len(part), size=n)) for part, n in zip(parts, counts, strict=True)]
    )


@jax.jit
def _descend(
    layers: Layers, state: optax.OptState, bases: Layers, rates: Floats, batches: Batch
) -> tuple[Layers, optax.OptState]:
    def step(
        carried: tuple[Layers, optax.OptState], given: tuple[Floats, Batch]
    ) -> tuple[tuple[Layers, optax.OptState], None]:
        (layers, state), (rate, batch) = carried, given
        gradient = jax.grad(_loss)(layers, batch)
        whitened = {name: gradient[name] @ bases[name].T for name in LAYERS}
        direction, state = _ADAM.update(whitened, state)
        change = {
            name: -rate * _RATE_SCALE[name] * direction[name] @ bases[name] for name in LAYERS
        }
        return (_monotone(optax.apply_updates(layers, change), bases["hidden"]), state), None

    return jax.lax.scan(step, (layers, state), (rates, batches))[0]


def _monotone(layers: Layers, basis: jax.Array) -> Layers:
    """Set to 0 each weight by which a cost could raise the output.

    The other inputs take over as much of that weight's effect as they can: see `_input_basis`.
    """
    unit_steps = basis[_COSTS] / basis[_COSTS, _COSTS][:, None]

    def projected(weights: jax.Array, effect: jax.Array | float) -> jax.Array:
        of_costs = weights[..., _COSTS]
        kept = jnp.where(of_costs * effect * _DIRECTIONS < 0, of_costs, 0)
        return (weights + (kept - of_costs) @ unit_steps).at[..., _COSTS].set(kept)

    return layers | {
        "hidden": projected(layers["hidden"], layers["output"][:, None]),
        "straight": projected(layers["straight"], 1.0),
    }


def _revived(network: Weights, rng: np.random.Generator) -> Layers:
    """Give random weights to the units that have only zeros, whose gradient would stay 0."""
    layers = {name: network[name].T.copy() for name in LAYERS}
    for values in layers.values():
        if values.ndim == 2:
            is_dead = ~values.any(axis=1)
            values[is_dead] = rng.normal(0, 0.2, values[is_dead].shape)
            values[is_dead] -= values[is_dead].mean(axis=1, keepdims=True)
    return {name: jnp.asarray(values) for name, values in layers.items()}


def _bases(layers: Layers, sample: Batch) -> Layers:
    square_features, inputs = sample.square_features.astype(np.float32), _inputs(layers, sample)
    leads, guesses = square_features[:, :MOST_LEADS], square_features[:, MOST_LEADS:]
    of_inputs = _input_basis(np.asarray(inputs, float))
    bases = {
        "leads": _whitener(leads[leads[..., PRESENT] > 0]),
        "guesses": _whitener(guesses[guesses[..., PRESENT] > 0]),
        "hidden": of_inputs,
        "output": _whitener(np.asarray(_hidden(layers, inputs))),
        "straight": of_inputs,
    }
    return {name: jnp.asarray(basis, jnp.float32) for name, basis in bases.items()}


def _input_basis(inputs: Floats) -> Floats:
    """Like `_whitener`, but each cost keeps a coordinate of its own, so its sign can be bounded.

    That coordinate is the cost's residual after a regression on the other inputs.
    """
    others = np.setdiff1d(np.arange(inputs.shape[1]), _COSTS)
    basis, whitener = np.eye(inputs.shape[1]), _whitener(inputs[:, others])
    basis[np.ix_(others, others)] = whitener
    moments = inputs[:, _COSTS].T @ inputs[:, others] / len(inputs)
    basis[np.ix_(_COSTS, others)] = -moments @ whitener @ whitener
    variances = np.mean((inputs @ basis[_COSTS].T) ** 2, axis=0)
    basis[_COSTS] /= np.sqrt(variances + _LEAST_VARIANCE)[:, None]
    return basis


def _whitener(values: NDArray[np.floating]) -> Floats:
    variances, axes = np.linalg.eigh(values.T @ values / max(len(values), 1))
    whitener: Floats = axes / np.sqrt(variances + _LEAST_VARIANCE) @ axes.T
    return whitener


def _loss(layers: Layers, batch: Batch) -> jax.Array:
    logits = _logits(layers, batch)
    # A noisy share can lie outside 0 to 1, where the loss has no floor; the last term gives it one.
    losses = jax.nn.softplus(logits) - batch.share * logits + 2e-5 * logits**2
    # Early positions weigh most, since most close calls are made there.
    return jnp.mean(jnp.exp(batch.features[:, SAFE_LEFT]) * losses)


@jax.jit
def _shares(layers: Layers, batch: Batch) -> jax.Array:
    return jax.nn.sigmoid(_logits(layers, batch))


def _logits(layers: Layers, batch: Batch) -> jax.Array:
    inputs = _inputs(layers, batch)
    return _hidden(layers, inputs) @ layers["output"] + inputs @ layers["straight"]


def _hidden(layers: Layers, inputs: jax.Array) -> jax.Array:
    return jax.nn.soft_sign(inputs @ layers["hidden"].T)


def _inputs(layers: Layers, batch: Batch) -> jax.Array:
    square_features = jnp.asarray(batch.square_features, jnp.float32)
    by_leads = jax.nn.relu(square_features[:, :MOST_LEADS] @ layers["leads"].T).sum(axis=1)
    by_guesses = jax.nn.relu((square_features[:, MOST_LEADS:] @ layers["guesses"].T).max(axis=1))
    return jnp.hstack([jnp.asarray(batch.features), jnp.sqrt(1 + by_leads) - 1, by_guesses])
