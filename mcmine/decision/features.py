"""A few numbers that say how promising a position is, read from its probabilities alone."""

import math
from typing import NamedTuple

import numpy as np

from mcmine.decision import survey
from mcmine.decision.areas import (
    PROMISE_WEIGHT,
    best_two_guesses,
    find_areas,
    is_whole,
    leads_of,
    mines_and_doubt,
    risk_and_promise,
)
from mcmine.decision.survey import lay_out, new_maps, place_of
from mcmine.game.position import Position
from mcmine.support.arrays import Floats, Ints
from mcmine.support.compiled import inner

# Where each input of the fitted worth stands. All are scaled to about 1.
(
    CONSTANT,
    SAFE_LEFT,  # expected safe squares that are not proved so
    DENSITY,  # among the uncertain squares
    BOARD_DENSITY,
    OPENED,
    FRONTIER,
    SPREAD,  # how far the clues have moved the probabilities apart
    NEARLY_SAFE,  # how many squares have a low risk
    DOUBT,  # how undecided the frontier is
    ENCLOSED_DOUBT,  # the same where few fresh squares can tell more
    PAIRS,  # the expected 50/50s, now and later
    SURE_PAIRS,
    NEAR_PAIRS,
    ZEROS,  # the expected squares that would flood
    # The largest area.
    LEADS,  # safe squares that can tell something
    ONE_LEAD,
    STUCK,  # there is no lead
    FLOOD,  # the chance that a lead frees all its neighbours
    DRY,  # roughly the chance that no lead proves anything
    RISK,  # of the safest guess that can tell something
    SECOND_RISK,
    GUESS_PROMISE,  # the safest guess's chance of proving something
    BEST_GUESS,  # the best blend of safety and promise
    SECOND_GUESS,
    STUCK_RISK,
    STUCK_SECOND_RISK,
    STUCK_BEST_GUESS,
    DRY_RISK,
    # The other areas, by the risk of their safest guesses and by their doubt.
    SIDE_SQUARES,
    LED_RISK,  # those with a lead
    LED_DOUBT,
    FIXED_RISK,  # those with none, and a fixed number of mines
    FIXED_DOUBT,
    LOOSE_RISK,  # those with none, which the total may yet decide
    LOOSE_DOUBT,
    C_DEAD,
    GUESS_COST,  # the next guess's expected cost, beside what is left to win
    HAS_PEEK,
    C_PEEK,
    STUCK_PEEK,
) = range(40)
FEATURES = 40
# After the features: totals that the worth is made of, but that the fit does not see.
SUMMARY = FEATURES + 5
FREE, LEAD_COUNT, UNPROVED, SAFE_IN_ALL, NEXT_SAFETY = range(FEATURES, SUMMARY)

_LOW_RISK = 0.12
_TIE_BREAK, _TIE_BREAK_FOR_NOISE = 1e-5, 10.0


class Sheet(NamedTuple):
    """A position, and room for summarising it and those that follow from it.

    Attributes:
        cells: [S].
        maps: See `survey`.
        members, ends: See `find_areas`.
        summary: [SUMMARY] of the position last summarised.
        signals: [FEATURES] room for a network's hidden units.
    """

    cells: Ints
    cols: int
    maps: Floats
    members: Ints
    ends: Ints
    summary: Floats
    signals: Floats


def new_sheet(position: Position) -> Sheet:
    cells, (rows, cols) = position.cells.ravel(), position.shape
    # Unsigned, so that compiled code does not test each index for counting from the end.
    members, ends = np.empty(len(cells), np.uint32), np.empty(len(cells) + 1, np.int64)
    maps, summary, signals = new_maps(rows, cols), np.empty(SUMMARY), np.empty(FEATURES)
    return Sheet(cells, cols, maps, members, ends, summary, signals)


@inner
def summarise(sheet: Sheet, shown: int, p_choose: Floats, p_score: Floats, opened: int) -> None:
    """Describe the position in which the content of `shown` (-1: none) has become known."""
    maps, summary, ends = sheet.maps, sheet.summary, sheet.ends
    for entry in range(SUMMARY):
        summary[entry] = entry in (CONSTANT, NEXT_SAFETY)
    summary[FREE] = lay_out(sheet.cells, sheet.cols, p_choose, p_score, maps)
    if shown >= 0 and p_score[shown] == 0:
        maps[survey.NO_CLUE, place_of(shown, sheet.cols)] = 0
        summary[FREE] -= 1
    survey.survey(maps, sheet.cols)
    areas, largest = find_areas(maps, sheet.cols, sheet.members, ends), 0
    _describe_board(sheet, sheet.members[: ends[areas]], opened + summary[FREE])
    for area in range(areas):
        if ends[area + 1] - ends[area] > ends[largest + 1] - ends[largest]:
            largest = area
    for area in range(areas):
        if area == largest:
            _describe_main_area(maps, sheet.members[ends[area] : ends[area + 1]], summary)
        else:
            _add_side_area(maps, sheet.members[ends[area] : ends[area + 1]], summary)
    for feature in range(SIDE_SQUARES, LOOSE_DOUBT + 1):
        summary[feature] = math.log1p(summary[feature])


@inner
def add_costs(summary: Floats, c_dead: float, c_peek: float) -> None:
    """Complete a summary with the costs; `c_peek` is infinite where there is no peek."""
    at_stake, has_peek = summary[UNPROVED] + 1, c_peek < math.inf
    summary[C_DEAD] = math.log1p(3 * c_dead / at_stake)
    summary[GUESS_COST] = math.log1p(summary[STUCK_RISK] * c_dead / at_stake)
    summary[HAS_PEEK] = has_peek
    summary[C_PEEK] = math.log1p(20 * c_peek / at_stake) if has_peek else 0.0
    summary[STUCK_PEEK] = summary[STUCK_RISK] * has_peek * math.exp(-summary[C_PEEK])


@inner
def _describe_board(sheet: Sheet, places: Ints, safe: float) -> None:
    maps, summary = sheet.maps, sheet.summary
    uncertain = frontier = mines = mines_squared = nearly_safe = zeros = 0.0
    doubt = enclosed = pairs = sure_pairs = near_pairs = 0.0
    for index in range(len(places)):
        place = places[index]
        p = float(maps[survey.RISK, place])
        if p == 0:
            continue
        uncertain += 1
        mines += p
        mines_squared += p * p
        pairs += maps[survey.PAIRS, place]
        near_pairs += maps[survey.NEAR_PAIRS, place]
        if maps[survey.AWAY, place] == 0:
            frontier += 1
            nearly_safe += max(1 - p / _LOW_RISK, 0.0)
            doubt += 4 * p * (1 - p)
            enclosed += 4 * p * (1 - p) * maps[survey.ENCLOSED, place]
            sure_pairs += maps[survey.PAIRS, place] * maps[survey.PAIRS, place]
        else:
            zeros += maps[survey.ZERO, place]
    summary[UNPROVED], summary[SAFE_IN_ALL] = uncertain - mines, safe + uncertain - mines
    density = mines / max(uncertain, 1)
    summary[SAFE_LEFT] = math.log1p(uncertain - mines) / 2 - 2
    summary[DENSITY] = 10 * density - 2.2
    summary[BOARD_DENSITY] = 15 * (1 - summary[SAFE_IN_ALL] / len(sheet.cells)) - 3
    summary[OPENED], summary[FRONTIER] = math.log1p(safe) / 2 - 2, math.log1p(frontier) - 2.5
    summary[SPREAD] = math.log1p(4 * max(mines_squared - mines * density, 0.0)) - 1
    summary[NEARLY_SAFE] = math.log1p(nearly_safe)
    summary[DOUBT], summary[ENCLOSED_DOUBT] = math.log1p(doubt) - 2, math.log1p(enclosed) - 1
    summary[PAIRS], summary[SURE_PAIRS] = 2 * math.log1p(pairs), 2 * math.log1p(sure_pairs)
    summary[NEAR_PAIRS], summary[ZEROS] = math.log1p(near_pairs), math.log1p(zeros) - 2


@inner
def _describe_main_area(maps: Floats, area: Ints, summary: Floats) -> None:
    leads = leads_of(maps, area)
    summary[LEAD_COUNT] += leads.number
    summary[LEADS], summary[FLOOD], summary[DRY] = math.log1p(leads.number), leads.flood, leads.dry
    summary[STUCK], summary[ONE_LEAD] = leads.number == 0, leads.number == 1
    safest, second = _safest_two(maps, area)
    risk, promise = risk_and_promise(maps, safest)
    summary[NEXT_SAFETY] *= 1 - risk * summary[STUCK]
    summary[RISK], summary[GUESS_PROMISE] = 5 * risk, 2 * promise
    summary[SECOND_RISK] = 5 * risk_and_promise(maps, second)[0]
    best, second = best_two_guesses(maps, area, PROMISE_WEIGHT)
    for feature, place in ((BEST_GUESS, best), (SECOND_GUESS, second)):
        risk, promise = risk_and_promise(maps, place)
        summary[feature] = 5 * ((1 - risk) * (1 + PROMISE_WEIGHT * promise) - 0.9)
    summary[STUCK_RISK] = summary[STUCK] * summary[RISK]
    summary[STUCK_SECOND_RISK] = summary[STUCK] * summary[SECOND_RISK]
    summary[STUCK_BEST_GUESS] = summary[STUCK] * summary[BEST_GUESS]
    summary[DRY_RISK] = summary[DRY] * summary[RISK]


@inner
def _add_side_area(maps: Floats, area: Ints, summary: Floats) -> None:
    leads, (mines, doubt) = leads_of(maps, area), mines_and_doubt(maps, area)
    safest = _safest_two(maps, area)[0]
    risk = risk_and_promise(maps, safest)[0]
    summary[LEAD_COUNT] += leads.number
    summary[SIDE_SQUARES] += len(area) / 4
    if leads.number > 0:
        summary[LED_RISK] += 3 * risk * leads.dry
        summary[LED_DOUBT] += doubt / 3
    elif is_whole(mines):
        summary[FIXED_RISK] += 3 * risk
        summary[FIXED_DOUBT] += doubt / 3
        summary[NEXT_SAFETY] *= 1 - risk
    else:
        summary[LOOSE_RISK] += 3 * risk * (safest >= 0)
        summary[LOOSE_DOUBT] += doubt / 3


@inner
def _safest_two(maps: Floats, area: Ints) -> tuple[int, int]:
    """Of equally safe squares the more promising comes first. Draws blur what counts as equal."""
    noise = 0.0
    for index in range(len(area)):
        noise = max(noise, abs(maps[survey.CHOOSE, area[index]] - maps[survey.SCORE, area[index]]))
    return best_two_guesses(maps, area, _TIE_BREAK + min(_TIE_BREAK_FOR_NOISE * noise, 0.1))
