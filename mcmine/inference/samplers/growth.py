"""The proposal that grows a layout one square at a time, shared by `smc` and by regrowth."""

import jax.numpy as jnp
import numpy as np

from mcmine.inference.samplers.model import Array, Model
from mcmine.support.arrays import Floats


def choice_weights(need: Array, room: Array, tilt: Array) -> tuple[Array, Array]:
    """The weights of leaving a square safe and of mining it. Both are 0 at a dead end.

    Each clue votes with the share of its own completions that make that choice, so that forced
    squares are forced and a lone clue is filled perfectly.

    Args:
        need: [8, ...] the mines that each of the square's clues still needs.
        room: [8, ...] their undecided squares, this one included; 0 where there is no clue.
        tilt: [] the square's entry in `tilts`.
    """
    safe, mine = jnp.float32(1), tilt
    for clue_need, clue_room in zip(need, room, strict=True):
        share = 1 / jnp.maximum(clue_room, 1).astype(jnp.float32)
        safe *= jnp.where(clue_room > 0, jnp.maximum(clue_room - clue_need, 0) * share, 1)
        mine *= jnp.where(clue_room > 0, jnp.maximum(clue_need, 0) * share, 1)
    return safe, mine


def tilts(model: Model) -> Floats:
    """[N] each square's odds, over one constant for each of its clues.

    A clue's total is fixed, so any constants give the same distribution. These keep several
    clues of like density from counting that density several times over.
    """
    clue_log_odds = np.log((model.needs + 0.05) / (model.rooms - model.needs + 0.05))
    has_clue, has_square = model.clues_of >= 0, model.members >= 0
    voted = (clue_log_odds[model.clues_of] * has_clue).sum(axis=1)
    degree = has_clue.sum(axis=1)
    surplus = (model.log_odds - voted / degree) / degree
    constants = clue_log_odds + (surplus[model.members] * has_square).sum(axis=1) / model.rooms
    log_tilts = model.log_odds - (constants[model.clues_of] * has_clue).sum(axis=1)
    return np.exp(log_tilts)
