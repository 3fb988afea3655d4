"""The proposal that grows a layout one square at a time, shared by `smc` and by regrowth."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

from mcmine.inference.samplers.model import Array, Model
from mcmine.support.arrays import Floats


def choice_weights(
    clue_at: Callable[[Array], tuple[Array, Array]], clues: Array, tilt: Array
) -> tuple[Array, Array]:
    """The weights of leaving a square safe and of mining it. Both are 0 at a dead end.

    Each clue votes with the share of its own completions that make that choice, so that forced
    squares are forced and a lone clue is filled perfectly.

    Args:
        clue_at: For i, the mines that the square's i-th clue still needs in each layout, and
            [] its undecided squares, this one included.
        clues: [] how many clues the square has.
        tilt: The square's entry in `tilts`, once for each layout.
    """

    def vote(index: Array, weights: tuple[Array, Array]) -> tuple[Array, Array]:
        (safe, mine), (need, room) = weights, clue_at(index)
        return safe * jnp.maximum(room - need, 0) / room, mine * jnp.maximum(need, 0) / room

    return jax.lax.fori_loop(0, clues, vote, (jnp.ones_like(tilt), tilt))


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
