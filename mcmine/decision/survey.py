"""Maps of what each square's neighbourhood promises or threatens, taking squares as independent.

A map is a flat row of float32 in which a border of mines rings the board. Every loop is then free
of tests for the edge, and the compiler turns it into vector instructions.
"""

import numpy as np

from mcmine.game.grid import COVERED, MINE
from mcmine.support.arrays import Floats, Ints
from mcmine.support.compiled import inner, kernel

# Rows of the table of maps.
(
    CHOOSE,  # the chance of a mine, for choosing a guess and for scoring it; see `Outlook`
    SCORE,
    RISK,  # their mean
    NO_CLUE,  # 0 at a clue
    AWAY,  # 1 where no clue is near
    ZERO,  # the chance that the square and its uncertain neighbours are all safe
    PROMISE,  # roughly the chance that its number proves a neighbour safe
    ENCLOSED,  # 1 where no fresh square is near that could tell more
    PAIRS,  # the chance that a 50/50 starts here
    NEAR_PAIRS,  # the same if some of the squares that could resolve it stay out of reach
    UNSEEN,  # room for a search of the board
    _FACTOR,
    _ACROSS,
    _DOWN,
    _DOUBT,
) = range(15)
_MAPS = 15

_NONE, _HALF, _ONE = np.float32(0), np.float32(0.5), np.float32(1)
# A neighbour that a clue already bears on is likely to be settled along with it.
_FRONTIER_PROMISE = np.float32(0.85)
_OUT_OF_REACH = np.float32(0.3)


def new_maps(rows: int, cols: int) -> Floats:
    return np.ones((_MAPS, (rows + 3) * (cols + 1) + 4), np.float32)


@inner
def place_of(square: int, cols: int) -> int:
    """Where a flat square lies in a map."""
    return square + square // cols + cols + 2


def squares_at(places: Ints, cols: int) -> Ints:
    """The inverse of `place_of`."""
    rows, columns = np.divmod(places.astype(np.int64) - 1, cols + 1)
    return (rows - 1) * cols + columns


@kernel
def lay_out(cells: Ints, cols: int, p_choose: Floats, p_score: Floats, maps: Floats) -> int:
    """Fill CHOOSE, SCORE, RISK and NO_CLUE. Returns how many unopened squares are safe."""
    free = 0
    for row in range(len(cells) // cols):
        first, place = row * cols, place_of(row * cols, cols)
        _copy(p_choose[first : first + cols], maps[CHOOSE, place:])
        _copy(p_score[first : first + cols], maps[SCORE, place:])
        seen, no_clue = cells[first : first + cols], maps[NO_CLUE, place:]
        for col in range(len(seen)):
            no_clue[col] = (seen[col] == COVERED) | (seen[col] == MINE)
    choose, score, risk = maps[CHOOSE], maps[SCORE], maps[RISK]
    for place in range(len(risk)):
        risk[place] = (choose[place] + score[place]) * _HALF
        free += risk[place] == _NONE
    for square in range(len(cells)):
        free -= cells[square] < MINE
    return free


@inner
def _copy(source: Floats, target: Floats) -> None:
    for place in range(len(source)):
        target[place] = source[place]


@kernel
def survey(maps: Floats, cols: int) -> None:
    """Fill the other maps from RISK and NO_CLUE."""
    risk, away, factor, down = maps[RISK], maps[AWAY], maps[_FACTOR], cols + 1
    _product_around(maps[NO_CLUE], down, maps[_ACROSS], away)
    _safe_unless_mined(risk, factor)
    _product_around(factor, down, maps[_ACROSS], maps[ZERO])
    _favour_frontier(away, factor)
    _product_around(factor, down, maps[_ACROSS], maps[PROMISE])
    _divide(maps[PROMISE], factor)
    _halve_where_fresh(risk, away, maps[NO_CLUE], factor)
    _product_around(factor, down, maps[_ACROSS], maps[ENCLOSED])
    _doubt_and_reach(risk, maps[_DOUBT], factor)
    _find_pairs(maps, risk, down, maps[PAIRS])
    _find_pairs(maps, factor, down, maps[NEAR_PAIRS])


@inner
def _safe_unless_mined(risk: Floats, factor: Floats) -> None:
    for place in range(len(risk)):
        factor[place] = _ONE - risk[place] + np.float32(risk[place] == _ONE)


@inner
def _favour_frontier(away: Floats, factor: Floats) -> None:
    for place in range(len(away)):
        own = factor[place]
        factor[place] = _FRONTIER_PROMISE if (away[place] < _ONE) & (own < _ONE) else own


@inner
def _halve_where_fresh(risk: Floats, away: Floats, no_clue: Floats, factor: Floats) -> None:
    """A fresh square is uncertain and away from every clue, or safe and not yet open."""
    for place in range(len(risk)):
        is_uncertain, is_safe = (risk[place] > _NONE) & (risk[place] < _ONE), risk[place] == _NONE
        fresh = away[place] * np.float32(is_uncertain) + no_clue[place] * np.float32(is_safe)
        factor[place] = _ONE - _HALF * fresh


@inner
def _doubt_and_reach(risk: Floats, doubt: Floats, unhelpful: Floats) -> None:
    for place in range(len(risk)):
        p = risk[place]
        doubt[place] = min(p, _ONE - p) / _HALF
        unhelpful[place] = p + _OUT_OF_REACH * (_ONE - p) * np.float32(p > _NONE)


@inner
def _find_pairs(maps: Floats, wall: Floats, down: int, pairs: Floats) -> None:
    """Two squares in a row or column, or four in a box, with walls wherever a clue could tell."""
    doubt, start = maps[_DOUBT, down + 1 :], down + 1
    _product_of_three(wall, 1, maps[_ACROSS])
    _product_of_three(wall, down, maps[_DOWN])
    found = pairs[start : len(pairs) - 2 * down - 2]
    _pairs_in_boxes(doubt, wall, down, found)
    _add_pairs_in_line(doubt, maps[_DOWN, start - 1 :], 1, found)
    _add_pairs_in_line(doubt, maps[_ACROSS, start - down :], down, found)


@inner
def _add_pairs_in_line(doubt: Floats, wall_before: Floats, step: int, pairs: Floats) -> None:
    partner, wall_after = doubt[step:], wall_before[3 * step :]
    for place in range(len(pairs)):
        both = min(doubt[place], partner[place])
        # Squares near one half are so because a clue gives them one mine between them.
        one_mine = both * (np.float32(0.7) + np.float32(0.3) * both)
        pairs[place] += one_mine * wall_before[place] * wall_after[place]


@inner
def _pairs_in_boxes(doubt: Floats, wall: Floats, down: int, pairs: Floats) -> None:
    right, below, diagonal = doubt[1:], doubt[down:], doubt[down + 1 :]
    top_right, bottom_left, bottom_right = wall[3:], wall[3 * down :], wall[3 * down + 3 :]
    for place in range(len(pairs)):
        all_four = min(min(doubt[place], right[place]), min(below[place], diagonal[place]))
        corners = wall[place] * top_right[place] * bottom_left[place] * bottom_right[place]
        pairs[place] = all_four * all_four * all_four * corners


@inner
def _product_around(source: Floats, down: int, across: Floats, target: Floats) -> None:
    """The product over each 3x3 block."""
    _product_of_three(source, 1, across)
    _product_of_three(across, down, target)


@inner
def _product_of_three(source: Floats, step: int, target: Floats) -> None:
    middle, after, product = source[step:], source[2 * step :], target[step:]
    for place in range(len(after)):
        product[place] = source[place] * after[place] * middle[place]


@inner
def _divide(values: Floats, divisors: Floats) -> None:
    for place in range(len(values)):
        values[place] /= divisors[place]
