"""Areas: sets of uncertain squares that can tell each other something, and others nothing.

They meet only through the total number of mines, so each needs a lead or a guess of its own.
"""

from typing import NamedTuple

import numpy as np

from mcmine.decision.survey import CHOOSE, NO_CLUE, PROMISE, RISK, SCORE, UNSEEN, ZERO
from mcmine.support.arrays import Floats, Ints
from mcmine.support.compiled import inner, kernel

# How much a sure promise of progress counts beside safety.
PROMISE_WEIGHT = 0.25


class Leads(NamedTuple):
    """The safe squares of an area that are still to be opened.

    Attributes:
        flood: The chance that one of them frees all its neighbours.
        dry: Roughly the chance that none of them proves anything.
    """

    number: int
    flood: float
    dry: float


@kernel
def find_areas(maps: Floats, cols: int, members: Ints, ends: Ints) -> int:
    """List area i's places, its leads too, as `members[ends[i] : ends[i + 1]]`; return how many."""
    risk, unseen = maps[RISK], maps[UNSEEN]
    for place in range(len(risk)):
        unseen[place] = risk[place] < 1
    found = ends[0] = 0
    for start in range(len(risk)):
        if unseen[start] * risk[start] > 0:
            ends[found + 1] = _gather(maps, cols + 1, start, members, ends[found])
            found += 1
    return found


@inner
def _gather(maps: Floats, down: int, start: int, members: Ints, first: int) -> int:
    """Append all that is joined to `start`, side by side or through a safe square."""
    risk, unseen = maps[RISK], maps[UNSEEN]
    members[first], unseen[start] = start, 0
    head, end = first, first + 1
    while head < end:
        place = np.int64(members[head])
        head += 1
        for row in (place - down, place, place + down):
            for other in (row - 1, row, row + 1):
                if unseen[other] > 0 and risk[place] + risk[other] > 0:
                    members[end], unseen[other] = other, 0
                    end += 1
    return _drop_clues(maps[NO_CLUE], members, first, end)


@inner
def _drop_clues(no_clue: Floats, members: Ints, first: int, end: int) -> int:
    kept = first
    for index in range(first, end):
        members[kept] = members[index]
        kept += no_clue[members[index]] > 0
    return kept


@inner
def leads_of(maps: Floats, area: Ints) -> Leads:
    number, no_flood, dry = 0, 1.0, 1.0
    for index in range(len(area)):
        if maps[RISK, area[index]] == 0:
            number += 1
            no_flood *= 1 - maps[ZERO, area[index]]
            dry *= 1 - maps[PROMISE, area[index]]
    return Leads(number, 1 - no_flood, dry)


@inner
def mines_and_doubt(maps: Floats, area: Ints) -> tuple[float, float]:
    """The expected mines, and how undecided the squares are: 1 for each at one half."""
    mines = doubt = 0.0
    for index in range(len(area)):
        p = float(maps[RISK, area[index]])
        mines += p
        doubt += 4 * p * (1 - p)
    return mines, doubt


@kernel
def is_whole(mines: float) -> bool:
    """An area whose expected total is a whole number almost always has just that total."""
    return abs((mines + 0.5) % 1 - 0.5) < 1e-5


@inner
def best_two_guesses(maps: Floats, area: Ints, promise_weight: float) -> tuple[int, int]:
    """The places with the best blend of safety and promise that can tell something; or -1."""
    best = second = -1
    best_rank = second_rank = 0.0
    for index in range(len(area)):
        place = area[index]
        rank = (1 - maps[CHOOSE, place]) * (1 + promise_weight * maps[PROMISE, place])
        if rank > second_rank and maps[RISK, place] > 0 and maps[PROMISE, place] < 1:
            second, second_rank = place, rank
            if second_rank > best_rank:
                best, best_rank, second, second_rank = place, rank, best, best_rank
    return best, second


@inner
def risk_and_promise(maps: Floats, place: int) -> tuple[float, float]:
    """Of a guess from `best_two_guesses`. Where there is none, a coin is tossed."""
    if place < 0:
        return 0.5, 0.0
    return float(maps[SCORE, place]), float(maps[PROMISE, place])
