"""Random numbers, indexing and mapping, written so that XLA compiles quick inner loops of them.

In such a loop, splitting a JAX key would cost more than the step. So a *stream* is 32 random bits
drawn from a key, and its i-th number is a hash of the stream and i. Indexing has no test for a
negative index or one out of range, since on a CPU each test costs as much as the lookup.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from mcmine.inference.samplers.model import Array

UNCHECKED: dict[str, Any] = {"mode": "promise_in_bounds", "wrap_negative_indices": False}
as_key = functools.partial(jax.random.wrap_key_data, impl="threefry2x32")


def matmul(left: Array, right: Array) -> Array:
    """On a GPU, `@` rounds its operands to three digits: too few for weights and their logs."""
    return jnp.matmul(left, right, precision="highest")


def new_streams(key: Array, *shape: int) -> Array:
    """Hashed from the key, since `jax.random.bits` costs as much as a whole step of `gibbs`."""
    high, low = jax.random.key_data(key)
    index = jnp.arange(math.prod(shape), dtype=jnp.uint32).reshape(shape)
    return substream(substream(high, index) ^ low, index)


def substream(stream: Array, index: Array) -> Array:
    """A Weyl sequence put through MurmurHash3's finalizer, as in SplitMix."""
    bits = stream + jnp.asarray(index, jnp.uint32) * jnp.uint32(0x9E3779B9)
    bits = (bits ^ (bits >> 16)) * jnp.uint32(0x85EBCA6B)
    bits = (bits ^ (bits >> 13)) * jnp.uint32(0xC2B2AE35)
    return bits ^ (bits >> 16)


def uniform(stream: Array, index: Array) -> Array:
    """The `index`-th number of the stream, in [0, 1)."""
    return (substream(stream, index) >> 8).astype(jnp.int32) * jnp.float32(2.0**-24)


def take(values: Array, index: Array) -> Array:
    """`values[index]`."""
    if index.ndim:
        return values.at[index].get(**UNCHECKED)
    return jax.lax.dynamic_index_in_dim(values, index, 0, False, allow_negative_indices=False)


def rows_at(values: Array, indices: Array) -> list[Array]:
    """`list(values[indices])`. XLA reads these within the loop that sums them, unlike a gather."""
    return [take(values, index) for index in indices]


def window(values: Array, first: Array, length: int) -> Array:
    """`values[first : first + length]`."""
    return jax.lax.dynamic_slice_in_dim(values, first, length, allow_negative_indices=False)


def put_row(rows: Array, row: Array, index: Array) -> Array:
    """`rows.at[index].set(row)`."""
    return jax.lax.dynamic_update_index_in_dim(rows, row, index, 0, allow_negative_indices=False)


def per_position(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function`, such that `vmap` makes a loop of it on a CPU.

    A kernel's loops are as long as its frontier. Plain `vmap` would run them all as long as the
    longest, and copy every buffer at each turn. One position's chains fill a CPU's lanes anyway.
    """
    is_cpu = jax.default_backend() == "cpu"
    return jax.custom_batching.sequential_vmap(function) if is_cpu else function
