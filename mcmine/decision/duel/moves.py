"""Which moves of a duel deserve a look, and each one's chance of winning the match."""

import math
from typing import NamedTuple

from mcmine.decision.duel.floods import (
    expected_flood,
    flood_size,
    prospect_of,
    unknown_beside,
    zero_chance,
)
from mcmine.decision.duel.race import Race, alone, open_play, out, to_move
from mcmine.game.grid import CONTENTS, MINE, NO_SQUARE
from mcmine.game.mechanics import match_points
from mcmine.support.arrays import Bools, Floats, Ints
from mcmine.support.compiled import Record, inner, kernel

# What a square can be shortlisted for.
_FLOODS, _QUIET, _GAMBLE, _SAFETY, _ZERO = range(5)
MOST_CANDIDATES = 10
# With a safe square at hand, a guess is looked at if it floods this much for a certain death.
_GAMBLE_POINTS = 40.0
# A point is worth at least this much, so that a match that looks decided is still played well.
_POINT = 1e-7
# The rows of what `weigh_squares` writes.
OPEN, PEEK, PROGRESS, GAIN = range(4)


class Match(NamedTuple):
    """How a duel stands for the player to move. A peek that is spent has an infinite cost.

    Attributes:
        is_first: No square is open yet and the start protects it, so that no mine can kill.
    """

    lead: float
    rival_active: bool
    c_peek: float
    rivals_c_peek: float
    is_first: bool


@kernel
def shortlist(
    survey: Record, p_mine: Floats, cells: Ints, neighbours: Ints, among: Bools, squares: Ints
) -> int:
    """Write the flat squares to weigh, and return how many there are."""
    board = p_mine, cells, neighbours
    found = _take(survey, board, among, _FLOODS, 2, squares, 0) if survey.flood else 0
    found = _take(survey, board, among, _QUIET, 1, squares, found)
    if found == 0:
        found = _take(survey, board, among, _SAFETY, MOST_CANDIDATES - 3, squares, found)
        found = _take(survey, board, among, _ZERO, 2, squares, found)
    return _take(survey, board, among, _GAMBLE, 1, squares, found) if survey.flood else found


@inner
def _take(
    survey: Record,
    board: tuple[Floats, Ints, Ints],
    among: Bools,
    quality: int,
    wanted: int,
    squares: Ints,
    found: int,
) -> int:
    """Add the squares of the most merit in one quality, if they have any."""
    p_mine, merit = board[0], survey.merit
    for square in range(len(among)):
        fits = p_mine[square] == 0 if quality <= _QUIET else 0 < p_mine[square] < 1
        merit[square] = _merit(survey, board, square, quality) if among[square] and fits else 0.0
    for index in range(found):
        merit[squares[index]] = 0.0
    for _ in range(wanted):
        best, most = NO_SQUARE, 0.0
        for square in range(len(among)):
            if merit[square] > most:
                best, most = square, merit[square]
        if best == NO_SQUARE:
            break
        squares[found], merit[best] = best, 0.0
        found += 1
    return found


@inner
def _merit(survey: Record, board: tuple[Floats, Ints, Ints], square: int, quality: int) -> float:
    p_mine, cells, neighbours = board
    risk = p_mine[square]
    if quality in (_QUIET, _SAFETY):
        return (1 - risk) * (1 - 1e-3 * unknown_beside(p_mine, neighbours, square))
    if quality == _ZERO:
        return (1 - risk) * zero_chance(survey, p_mine, cells, neighbours, square, NO_SQUARE)
    if min(8 * (1 + survey.spill), survey.room[square]) < _GAMBLE_POINTS * risk:
        return 0.0
    points = expected_flood(survey, p_mine, cells, neighbours, square, NO_SQUARE)
    return (1 - risk) * points - _GAMBLE_POINTS * risk


@kernel
def weigh_squares(
    survey: Record,
    race: Race,
    match: Match,
    board: tuple[Floats, Ints, Ints],
    squares: Ints,
    chance: Floats,
    p_after: Floats,
    values: Floats,
) -> float:
    """Write the [4, Q] values of the squares from their outlook; return the value of stopping."""
    p_mine, cells, neighbours = board
    now = prospect_of(survey, p_mine, cells, neighbours, NO_SQUARE, 0.0)
    for index in range(len(squares)):
        square = squares[index]
        values[OPEN, index], values[PROGRESS, index], values[GAIN, index] = _open(
            survey, race, match, board, square, chance[index], p_after[index], now.safe
        )
        values[PEEK, index] = math.nan
        if match.c_peek < math.inf and p_mine[squares[0]] > 0 and not match.is_first:
            values[PEEK, index] = _peek(
                survey, race, match, board, square, chance[index], p_after[index]
            )
    if match.rival_active:
        return out(race, match.lead, now)
    return match_points(match.lead, 0.0)


@inner
def _open(
    survey: Record,
    race: Race,
    match: Match,
    board: tuple[Floats, Ints, Ints],
    square: int,
    chance: Floats,
    p_after: Floats,
    safe_now: int,
) -> tuple[float, float, float]:
    """The value of opening a square, its chance of freeing another, and how many it frees."""
    p_mine, cells, neighbours = board
    value = progress = gain = 0.0
    for content in range(MINE if match.is_first else CONTENTS):
        if chance[content] == 0:
            continue
        flooded = flood_size(survey, p_mine, cells, neighbours, square) if content == 0 else 0.0
        after = prospect_of(survey, p_after[content], cells, neighbours, square, flooded)
        change = -race.c_dead if content == MINE else 1 + flooded
        lead = match.lead + change
        if content == MINE:
            worth = out(race, lead, after) if match.rival_active else 0.0
        elif match.rival_active:
            worth = 1 - to_move(race, -lead, after, match.rivals_c_peek, match.c_peek)
        else:
            worth = alone(race, lead, after)
        if content != MINE:
            freed = max(after.safe + flooded - safe_now + (p_mine[square] == 0), 0.0)
            progress += chance[content] * (freed > 0)
            gain += chance[content] * freed
            worth += _POINT * (change - after.edge - worth * survey.left)
        value += chance[content] * worth
    return value / (1 - chance[MINE] if match.is_first else 1.0), progress, gain


@inner
def _peek(
    survey: Record,
    race: Race,
    match: Match,
    board: tuple[Floats, Ints, Ints],
    square: int,
    chance: Floats,
    p_after: Floats,
) -> float:
    """The rival, who has not seen the content, stops, peeks too or opens the safest square."""
    _, cells, neighbours = board
    lead = match.lead - match.c_peek
    stops = peeks = guesses = 0.0
    for content in range(CONTENTS):
        if chance[content] == 0:
            continue
        known = prospect_of(survey, p_after[content], cells, neighbours, NO_SQUARE, 0.0)
        stops += chance[content] * alone(race, lead, known)
        if match.rivals_c_peek < math.inf:
            peeks += chance[content] * to_move(race, match.lead, known, math.inf, math.inf)
        survived = open_play(race, lead - 0.5, known.left - 1)
        if square != survey.safest:  # what was seen is still private, unless the guess frees it
            private = to_move(race, lead - 1, known, math.inf, match.rivals_c_peek)
            survived = (survived + private) / 2
        risk = p_after[content, survey.safest]
        died = alone(race, lead + race.c_dead, known)
        guesses += chance[content] * (risk * died + (1 - risk) * survived)
    if not match.rival_active:
        return stops
    return min(stops, guesses, peeks if match.rivals_c_peek < math.inf else 1.0)
