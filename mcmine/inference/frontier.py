"""The unknown squares after logic, split into parts that share no clue. Nothing is counted."""

from typing import NamedTuple

import numpy as np

from mcmine.game.position import Position
from mcmine.inference.exact.engine import engine_for, plan_frontier
from mcmine.inference.logic import MINED, SAFE, UNKNOWN, proved_board
from mcmine.inference.priors import ANY_COUNT
from mcmine.support.arrays import Bools, Ints


class Part(NamedTuple):
    """A connected piece of the frontier.

    Attributes:
        squares: [n] flat squares, in an order that keeps few clues half-filled.
        clues: [c] the flat squares of its clues.
        needs: [c] the mines that each clue needs among `squares`.
    """

    squares: Ints
    clues: Ints
    needs: Ints


class Frontier(NamedTuple):
    """A position as constraints.

    Attributes:
        safe: [R, C] unopened squares that logic proves safe.
        mined: [R, C] mines, known or proved.
        parts: The pieces of the frontier, which meet only through the total of mines.
        outside: Flat unknown squares that touch no clue.
    """

    safe: Bools
    mined: Bools
    parts: list[Part]
    outside: Ints


def split_frontier(position: Position) -> Frontier:
    board, engine = proved_board(position), engine_for(position, ANY_COUNT)
    plan_frontier(engine, board)
    size = position.cells.size
    known, need, is_clue = board.known[:size], board.need[:size], board.is_clue[:size] > 0
    members, neighbours, is_outside = engine.members, position.neighbours, known == UNKNOWN
    parts = []
    spans = engine.parts[: engine.top["parts"]]
    for first, end in zip(spans["first_member"], spans["end_member"], strict=True):
        squares = members[first:end].astype(np.int64)
        around = np.unique(neighbours[squares]).astype(np.int64)
        clues = around[is_clue[around]]
        parts.append(Part(squares, clues, need[clues].astype(np.int64)))
        is_outside[squares] = False
    grid = known.reshape(position.shape)
    safe = (grid == SAFE) & ~position.opened
    return Frontier(safe, grid == MINED, parts, np.flatnonzero(is_outside))
