"""Fresh positions of the kinds that the benchmarks speak of."""

import itertools
from collections.abc import Iterator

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


def stuck(rows: int, cols: int, mines: int, seed: int) -> Iterator[mm.Position]:
    """Each position of one game in which no square is certain. Guesses are safe by luck."""
    field = mm.RandomField(rows, cols, mines, seed).deal()
    contents, cells = field.contents(), np.full(field.shape, COVERED)
    while np.any((cells == COVERED) & ~field.mines):
        posterior = mm.posterior(mm.Position(cells), mm.Count(mines))
        opening = posterior.safe
        if not opening.any():
            if posterior.position.opened.any():
                yield posterior.position
            risks = np.where((cells == COVERED) & ~field.mines, posterior.p_mine, np.inf)
            opening.flat[risks.argmin()] = True
        cells[opening] = contents[opening]


def stuck_in_games(rows: int, cols: int, mines: int, count: int) -> list[mm.Position]:
    games = (stuck(rows, cols, mines, seed) for seed in itertools.count())
    return list(itertools.islice(itertools.chain.from_iterable(games), count))
