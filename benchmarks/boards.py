"""Fresh positions of the kinds that the benchmarks speak of."""

import numpy as np

import mcmine as mm
from mcmine.game.grid import COVERED
from mcmine.support.arrays import Bools


def scattered(side: int, mines: int, clues: int, seed: int) -> tuple[mm.Position, Bools]:
    """A square board with clues sprinkled at random, and the field that was planted under them."""
    rng = np.random.default_rng([side, mines, clues, seed])
    field = mm.RandomField(side, side, mines, int(rng.integers(2**63))).deal()
    opened = rng.choice(np.flatnonzero(~field.mines), clues, replace=False)
    cells = np.full(field.shape, COVERED)
    cells.flat[opened] = field.contents().flat[opened]
    return mm.Position(cells), field.mines
