"""The quick policies: what `random`, `safest`, `myopic` and `threshold` do when no move is certain.

They are compiled, so that the agents and the play-outs of a rollout run the very same code.
"""

import math
from typing import NamedTuple

from mcmine.game.moves import STOP, Move, move_at
from mcmine.support.arrays import Bools, Floats, Ints
from mcmine.support.chance import below
from mcmine.support.compiled import inner, kernel

# What a policy can do with the square that it picks.
OPEN, PEEK, QUIT = 0, 1, 2
NO_SQUARE = -1
# How a policy picks its square. The ladder's generations are 1 to 5.
AT_RANDOM, SAFEST = -1, 0
# Risks this close differ only by rounding.
TIE = 1e-9


class Policy(NamedTuple):
    """A quick way to guess. Surviving a guess is worth a point and a share of the squares left.

    Attributes:
        pick: `AT_RANDOM`, `SAFEST`, or a generation of the ladder.
        future: That share, in deciding whether to go on; infinite never to stop.
        peek_future: That share, in deciding whether to peek.
        peek_margin: How many times its cost a peek must save; infinite never to peek.
    """

    pick: int
    future: float = math.inf
    peek_future: float = 0.0
    peek_margin: float = math.inf


class Stakes(NamedTuple):
    """What the next guess can cost. `c_peek` is infinite when there is no peek left."""

    c_dead: float
    c_peek: float
    is_free: bool


def as_move(action: int, square: int, cols: int) -> Move:
    return STOP if action == QUIT else move_at("peek" if action == PEEK else "open", square, cols)


@kernel
def choose(
    policy: Policy, stakes: Stakes, p_mine: Floats, allowed: Bools, neighbours: Ints, stream: Ints
) -> tuple[int, int]:
    """The action and its square, among the flat squares that are `allowed` and may be safe."""
    if policy.pick == AT_RANDOM:
        square = _any_square(p_mine, allowed, stream)
    else:
        square = safest_square(p_mine, allowed, neighbours)
    if square == NO_SQUARE:
        return QUIT, square
    if stakes.is_free:
        return OPEN, square
    return _weigh(policy, stakes, p_mine[square], _safe_squares_left(p_mine)), square


@inner
def safest_square(p_mine: Floats, allowed: Bools, neighbours: Ints) -> int:
    """The least risky square. Of equals it takes a corner, then an edge: they show 0 most often."""
    best, lowest, most_walls = NO_SQUARE, 1.0, 0
    for square in range(len(p_mine)):
        risk = p_mine[square]
        if allowed[square] and risk < 1 and risk <= lowest + TIE:
            walls = walls_beside(square, neighbours)
            if best == NO_SQUARE or risk < lowest - TIE or walls > most_walls:
                best, lowest, most_walls = square, risk, walls
    return best


@inner
def walls_beside(square: int, neighbours: Ints) -> int:
    """How many of the eight places around a square are off the board: 5 in a corner."""
    walls = 0
    for side in range(8):
        walls += neighbours[square, side] == square
    return walls


@inner
def _any_square(p_mine: Floats, allowed: Bools, stream: Ints) -> int:
    chosen, seen = NO_SQUARE, 0
    for square in range(len(p_mine)):
        if allowed[square] and p_mine[square] < 1:
            seen += 1
            if below(stream, seen) == 0:
                chosen = square
    return chosen


@inner
def _safe_squares_left(p_mine: Floats) -> float:
    """Their expected number. Open squares, whose chance is exactly 0, are left out."""
    total = 0.0
    for risk in p_mine:
        total += 1 - risk if risk > 0 else 0.0
    return total


@inner
def _weigh(policy: Policy, stakes: Stakes, risk: float, safe_left: float) -> int:
    """Whether to open a square with this risk, to peek at it first, or to stop."""
    goes_on = (1 - risk) * (1 + policy.future * safe_left) > risk * stakes.c_dead
    if policy.peek_margin == math.inf:
        return OPEN if goes_on else QUIT
    survival = 1 + policy.peek_future * safe_left
    if goes_on:
        saved = risk * (stakes.c_dead + survival)
        return PEEK if saved > policy.peek_margin * stakes.c_peek else OPEN
    # A peek that is not spent now is never spent, so it needs no margin.
    return PEEK if (1 - risk) * survival > stakes.c_peek else QUIT
