"""Any prior on a 4x4 board, as a sum over all its layouts that JAX can differentiate."""

import jax.numpy as jnp
import numpy as np

import mcmine as mm
import mcmine.jax as mj

SHAPE = 4, 4
CELLS = mm.Position.from_text("#2##\n###F\n1###\n####").cells
LAYOUTS = (np.arange(2**16)[:, None] >> np.arange(16) & 1).reshape(-1, *SHAPE).astype(bool)
GRID = np.random.default_rng(0).uniform(0.05, 0.7, SHAPE).astype(np.float32)
ALARMS, SILENCES = np.zeros((2, *SHAPE), int)
ALARMS[1, 1], ALARMS[3, 3], SILENCES[3, 3], SILENCES[0, 2] = 1, 2, 1, 1


def readings(sensitivity=0.9):
    return mj.readings(ALARMS, SILENCES, sensitivity=sensitivity, specificity=0.8)


def in_top_row(weight, layout):
    return weight * layout[0].sum() ** 2


def fitting(cells):
    padded = np.pad(LAYOUTS, ((0, 0), (1, 1), (1, 1))).astype(np.int8)
    around = sum(padded[:, r : r + 4, c : c + 4] for r in range(3) for c in range(3))
    return ((np.where(LAYOUTS, 9, around) == cells) | (cells == 10)).all(axis=(1, 2))


def weights_of(mines=None, density=0.5, readings=None, strength=0.0, log_weight=None):
    """Of each layout: its prior chance, times the chance of the readings."""
    across, down = LAYOUTS[:, :, 1:] & LAYOUTS[:, :, :-1], LAYOUTS[:, 1:] & LAYOUTS[:, :-1]
    weights = jnp.where(LAYOUTS, density, 1 - density).prod(axis=(1, 2))
    weights *= jnp.exp(strength * (across.sum(axis=(1, 2)) + down.sum(axis=(1, 2))))
    if log_weight is not None:
        weights *= jnp.exp(log_weight.args[0] * LAYOUTS[:, 0].sum(axis=1) ** 2)
    if mines is not None:
        weights *= LAYOUTS.sum(axis=(1, 2)) == mines
    weights /= weights.sum()
    if readings is not None:
        weights *= jnp.where(LAYOUTS, readings[..., 1], readings[..., 0]).prod(axis=(1, 2))
    return weights


def truth(cells=CELLS, **prior):
    """`p_mine`, and the log evidence."""
    weights = weights_of(**prior) * fitting(cells)
    mined = jnp.tensordot(weights, LAYOUTS * 1.0, 1, precision="highest")
    return mined / weights.sum(), jnp.log(weights.sum())
