"""The value function's features of a whole position, read from its probabilities."""

import functools
import math
from typing import NamedTuple

import numpy as np

from mcmine.decision.value import maps as layer
from mcmine.decision.value.maps import (
    PROMISE_WEIGHT,
    blend,
    fill_maps,
    lay_out,
    new_maps,
    place_of,
    span,
)
from mcmine.decision.value.network import FEATURES, HIDDEN, INPUTS
from mcmine.decision.value.next_squares import NEXT_SQUARES, describe_next_squares
from mcmine.decision.value.regions import (
    best_two_guesses,
    find_regions,
    is_whole,
    leads_of,
    mines_and_doubt,
    risk_and_promise,
)
from mcmine.decision.value.square_features import SQUARE_FEATURES
from mcmine.decision.value.uneven import UNEVEN_FEATURES, describe_unevenness
from mcmine.game.grid import MINE
from mcmine.game.position import Position
from mcmine.inference.priors.priors import Prior, layout_log_weights, log_binomials
from mcmine.inference.priors.tilted import Clustered
from mcmine.inference.priors.weights import square_weights
from mcmine.support.arrays import Floats, Ints
from mcmine.support.compiled import inner, kernel
from mcmine.support.workspace import Workspace

# The index of each feature. All are scaled to about 1. docs/glossary.md has the terms.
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
    ENCLOSED_DOUBT,  # the same, over squares with few untouched neighbours to tell more
    PAIRS,  # the expected 50/50s, now and later
    SURE_PAIRS,
    NEAR_PAIRS,
    ZEROS,  # the expected squares that would flood
    # The largest region.
    LEADS,  # safe squares that can tell something
    ONE_LEAD,
    STUCK,  # there is no lead
    FLOOD,  # the chance that a lead frees all its neighbours
    STALL,  # roughly the chance that no lead proves anything
    RISK,  # of the safest guess that can tell something
    SECOND_RISK,
    GUESS_PROMISE,  # the safest guess's chance of proving something
    BEST_GUESS,  # the best blend of safety and promise
    SECOND_GUESS,
    STUCK_RISK,  # these four are products of the features that they name
    STUCK_SECOND_RISK,
    STUCK_BEST_GUESS,
    STALL_RISK,
    # The other regions, by the risk of their safest guesses and by their doubt.
    SIDE_SQUARES,
    LED_RISK,  # those that have a lead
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
    # Weights of format 2 end here.
    LOG_C_DEAD,  # these three are in points, and not shares of what is left to win
    LOG_C_PEEK,
    LOG_GUESS_COST,
    PEEK_SAVING,  # roughly what the peek would save at the next guess, over its price
    FREE_SQUARES,
    OUTSIDE,  # the uncertain squares that no clue touches
    TOTAL_UNKNOWN,
    DENSITY_DOUBT,  # how little is known of the density yet
    # Weights of format 3 end here.
    STALL_COST,  # as GUESS_COST, times the chance that the leads prove nothing
    CHEAPER_COST,  # the cheaper of the next guess and the peek
    STUCK_CHEAPER_COST,
    UNEVEN,  # the first of the UNEVEN_FEATURES
) = range(FEATURES - UNEVEN_FEATURES + 1)
# A summary is the features, and then these totals, which turn a network's output into a value.
SUMMARY = FEATURES + 5
(
    FREE,  # unopened squares that are proved safe
    LEAD_COUNT,
    UNPROVED,  # expected safe squares that are not proved so
    SAFE_IN_ALL,  # expected safe squares on the board
    NEXT_SAFETY,  # the chance of surviving the guesses that are already forced
) = range(FEATURES, SUMMARY)

_LOW_RISK = 0.12  # squares below this chance of a mine count towards NEARLY_SAFE
# These make up the weight of promise beside safety in choosing the safest guess.
_TIE_BREAK = 1e-5  # on exact probabilities, where it only breaks ties
_TIE_BREAK_PER_NOISE = 10.0  # times the largest difference between the halves of a sampler's draws
_MAX_TIE_BREAK = 0.1  # the most that noise adds


class PriorTraits(NamedTuple):
    """What the probabilities do not show of a prior.

    Attributes:
        is_density_unknown: Whether the total varies well beyond what any one density gives.
        is_uneven: Whether it gives squares different chances, or has a tilt.
        clustering: The sum of the strengths of its `Clustered` tilts.
    """

    is_total_unknown: bool
    is_density_unknown: bool
    is_uneven: bool
    clustering: float


class Encoding(NamedTuple):
    """A position's cells, and the buffers in which it and its successors are encoded.

    Attributes:
        cells: [S].
        traits: Those of the prior.
        maps: See `maps.py`.
        runs, members, ends: See `find_regions`.
        summary: [SUMMARY] of the position last encoded.
        places, square_features: Of that position's next squares; see `describe_next_squares`.
        inputs: Scratch space for a network's inputs and units.
    """

    cells: Ints
    cols: int
    traits: PriorTraits
    maps: Floats
    runs: Ints
    members: Ints
    ends: Ints
    summary: Floats
    places: Ints
    square_features: Floats
    inputs: Floats


def encoding_of(position: Position, prior: Prior, workspace: Workspace) -> Encoding:
    """The workspace's encoding, holding a copy of the position's cells."""
    encoding = workspace.reuse(_new_encoding, *position.cells.shape)
    encoding.cells[:] = position.cells.ravel()
    return encoding._replace(traits=traits_of(prior, *position.cells.shape))


@functools.lru_cache(maxsize=64)
def traits_of(prior: Prior, rows: int, cols: int) -> PriorTraits:
    squares = rows * cols
    logs = layout_log_weights(prior, squares) + log_binomials(squares)
    totals, chances = np.arange(squares + 1), np.exp(logs - logs.max())
    mean = np.average(totals, weights=chances)
    variance = np.average((totals - mean) ** 2, weights=chances)
    log_odds = np.diff(square_weights(prior, (rows, cols)))
    return PriorTraits(
        is_total_unknown=bool(variance > 1e-9),
        is_density_unknown=bool(variance > 2 * mean * (1 - mean / squares) + 1e-9),
        is_uneven=bool(prior.tilts) or len(np.unique(log_odds[np.isfinite(log_odds)])) > 1,
        clustering=math.fsum(tilt.strength for tilt in prior.tilts if isinstance(tilt, Clustered)),
    )


def _new_encoding(rows: int, cols: int) -> Encoding:
    squares = rows * cols
    return Encoding(
        cells=np.empty(squares, np.int8),
        cols=cols,
        traits=PriorTraits(False, False, False, 0.0),
        maps=new_maps(rows, cols),
        runs=np.empty((squares, 2), np.int64),
        # Unsigned, so that compiled code does not test each index for counting from the end.
        members=np.empty(squares, np.uint32),
        ends=np.empty(squares + 1, np.int64),
        summary=np.empty(SUMMARY),
        places=np.empty(NEXT_SQUARES, np.int64),
        square_features=np.empty((NEXT_SQUARES, SQUARE_FEATURES), np.float32),
        inputs=np.empty(INPUTS + HIDDEN, np.float32),
    )


@kernel
def encode(encoding: Encoding, shown: int, p_choose: Floats, p_score: Floats, opened: int) -> None:
    """Describe the position in which the content of `shown` (-1: none) has become known."""
    maps, summary = encoding.maps, encoding.summary
    for entry in range(SUMMARY):
        summary[entry] = entry in (CONSTANT, NEXT_SAFETY)
    summary[FREE] = lay_out(encoding.cells, encoding.cols, p_choose, p_score, maps)
    if shown >= 0 and p_score[shown] == 0:
        maps[layer.NO_CLUE, place_of(shown, encoding.cols)] = 0
        summary[FREE] -= 1
    fill_maps(maps, encoding.cols)
    _describe_board(encoding, opened + summary[FREE])
    _describe_regions(encoding)
    describe_next_squares(
        maps, encoding.cols, int(summary[LEAD_COUNT]), encoding.places, encoding.square_features
    )


@kernel
def opened_in(cells: Ints) -> int:
    opened = 0
    for square in range(len(cells)):
        opened += cells[square] < MINE
    return opened


@inner
def _describe_board(encoding: Encoding, safe: float) -> None:
    maps, cols, summary = encoding.maps, encoding.cols, encoding.summary
    risks, is_away = span(maps[layer.RISK], cols, 0), span(maps[layer.AWAY], cols, 0)
    p_pair, p_near_pair = span(maps[layer.PAIRS], cols, 0), span(maps[layer.NEAR_PAIRS], cols, 0)
    p_zero, is_enclosed = span(maps[layer.P_ZERO], cols, 0), span(maps[layer.ENCLOSED], cols, 0)
    uncertain = frontier = mines = mines_squared = nearly_safe = zeros = 0.0
    doubt = enclosed = pairs = sure_pairs = near_pairs = 0.0
    for place in range(len(risks)):
        p = np.float64(risks[place])
        if not 0 < p < 1:
            continue
        uncertain += 1
        mines += p
        mines_squared += p * p
        pairs += p_pair[place]
        near_pairs += p_near_pair[place]
        if is_away[place]:
            zeros += p_zero[place]
        else:
            own_doubt = 4 * p * (1 - p)
            frontier += 1
            nearly_safe += max(1 - p / _LOW_RISK, 0.0)
            doubt += own_doubt
            enclosed += own_doubt * is_enclosed[place]
            sure_pairs += p_pair[place] * p_pair[place]
    summary[UNPROVED], summary[SAFE_IN_ALL] = uncertain - mines, safe + uncertain - mines
    # These are the changes that turn an uneven field into the equivalent even one.
    traits, more_mines, more_squared = encoding.traits, 0.0, 0.0
    if traits.is_uneven:
        more_mines, more_squared = describe_unevenness(
            maps, cols, summary[UNPROVED], traits.clustering, summary[UNEVEN:FEATURES]
        )
    even_mines, squares = mines + more_mines, len(encoding.cells) + more_mines
    density = even_mines / max(uncertain + more_mines, 1.0)
    spread = mines_squared + more_squared - even_mines * density
    summary[SAFE_LEFT] = math.log1p(uncertain - mines) / 2 - 2
    summary[DENSITY] = 10 * density - 2.2
    summary[BOARD_DENSITY] = 15 * (1 - summary[SAFE_IN_ALL] / max(squares, 1.0)) - 3
    summary[OPENED], summary[FRONTIER] = math.log1p(safe) / 2 - 2, math.log1p(frontier) - 2.5
    summary[SPREAD] = math.log1p(4 * max(spread, 0.0)) - 1
    summary[NEARLY_SAFE] = math.log1p(nearly_safe)
    summary[DOUBT], summary[ENCLOSED_DOUBT] = math.log1p(doubt) - 2, math.log1p(enclosed) - 1
    summary[PAIRS], summary[SURE_PAIRS] = 2 * math.log1p(pairs), 2 * math.log1p(sure_pairs)
    summary[NEAR_PAIRS], summary[ZEROS] = math.log1p(near_pairs), math.log1p(zeros) - 2
    summary[FREE_SQUARES] = math.log1p(summary[FREE]) / 2
    summary[OUTSIDE] = math.log1p(max(uncertain - frontier + more_mines, 0.0)) / 2 - 2
    summary[TOTAL_UNKNOWN] = traits.is_total_unknown
    summary[DENSITY_DOUBT] = traits.is_density_unknown * 5 / math.sqrt(10 + safe + frontier)


@inner
def _describe_regions(encoding: Encoding) -> None:
    maps, summary, ends = encoding.maps, encoding.summary, encoding.ends
    regions, largest = find_regions(maps, encoding.cols, encoding.runs, encoding.members, ends), 0
    for region in range(regions):
        if ends[region + 1] - ends[region] > ends[largest + 1] - ends[largest]:
            largest = region
    for place in range(maps.shape[1]):
        maps[layer.SIDE, place] = 0
    tie_break = _tie_break(maps)
    for region in range(regions):
        places = encoding.members[ends[region] : ends[region + 1]]
        if region == largest:
            _describe_main_region(maps, places, tie_break, summary)
        else:
            _add_side_region(maps, places, tie_break, summary)
    if regions > 1:
        for feature in range(SIDE_SQUARES, LOOSE_DOUBT + 1):
            summary[feature] = math.log1p(summary[feature])


@inner
def _describe_main_region(maps: Floats, region: Ints, tie_break: float, summary: Floats) -> None:
    leads = leads_of(maps, region if summary[FREE] > 0 else region[:0])
    summary[LEAD_COUNT] += leads.number
    summary[LEADS] = math.log1p(leads.number)
    summary[FLOOD], summary[STALL] = leads.flood, leads.stall
    summary[STUCK], summary[ONE_LEAD] = leads.number == 0, leads.number == 1
    safest, second = best_two_guesses(maps, region, tie_break)
    risk, promise = risk_and_promise(maps, safest)
    summary[NEXT_SAFETY] *= 1 - risk * summary[STUCK]
    summary[RISK], summary[GUESS_PROMISE] = 5 * risk, 2 * promise
    summary[SECOND_RISK] = 5 * risk_and_promise(maps, second)[0]
    best, second = best_two_guesses(maps, region, PROMISE_WEIGHT)
    for feature, place in ((BEST_GUESS, best), (SECOND_GUESS, second)):
        risk, promise = risk_and_promise(maps, place)
        summary[feature] = 5 * (blend(1 - risk, promise, PROMISE_WEIGHT) - 0.9)
    summary[STUCK_RISK] = summary[STUCK] * summary[RISK]
    summary[STUCK_SECOND_RISK] = summary[STUCK] * summary[SECOND_RISK]
    summary[STUCK_BEST_GUESS] = summary[STUCK] * summary[BEST_GUESS]
    summary[STALL_RISK] = summary[STALL] * summary[RISK]


@inner
def _add_side_region(maps: Floats, region: Ints, tie_break: float, summary: Floats) -> None:
    leads, (mines, doubt) = leads_of(maps, region), mines_and_doubt(maps, region)
    safest = best_two_guesses(maps, region, tie_break)[0]
    risk = risk_and_promise(maps, safest)[0]
    summary[LEAD_COUNT] += leads.number
    summary[SIDE_SQUARES] += len(region) / 4
    for index in range(len(region)):
        maps[layer.SIDE, region[index]] = 1
    if leads.number > 0:
        summary[LED_RISK] += 3 * risk * leads.stall
        summary[LED_DOUBT] += doubt / 3
    elif is_whole(mines):
        summary[FIXED_RISK] += 3 * risk
        summary[FIXED_DOUBT] += doubt / 3
        summary[NEXT_SAFETY] *= 1 - risk
    else:
        summary[LOOSE_RISK] += 3 * risk * (safest >= 0)
        summary[LOOSE_DOUBT] += doubt / 3


@inner
def _tie_break(maps: Floats) -> float:
    """The weight of promise among equally safe squares. It grows with a sampler's noise."""
    choose, score, differing = maps[layer.CHOOSE], maps[layer.SCORE], 0
    for place in range(len(choose)):
        differing += choose[place] != score[place]
    noise = 0.0
    for place in range(len(choose) if differing else 0):  # a search for the largest is slow
        noise = max(noise, abs(choose[place] - score[place]))
    return _TIE_BREAK + min(_TIE_BREAK_PER_NOISE * noise, _MAX_TIE_BREAK)
