"""Looking further ahead where it matters: at the best few squares, in ever longer rounds."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from mcmine.decision.action_values import (
    INFORMED,
    OPEN,
    PEEK_CORRECTION,
    PROGRESS,
    best_square,
    best_squares,
    near_best,
    price_the_peek,
    rerank,
)
from mcmine.decision.lookahead.lines import (
    KEPT,
    NO_LINES,
    NOW,
    OUTCOME,
    SPENT,
    WAYS,
    describe,
    first_moves,
    move_code,
    new_line,
    value_of_move,
)
from mcmine.decision.lookahead.one_step import MARGIN
from mcmine.decision.payoff import Payoff
from mcmine.decision.problem import Problem
from mcmine.decision.value.costs import HIGHEST_COST
from mcmine.decision.value.features import Encoding
from mcmine.decision.value.maps import PROMISE_WEIGHT
from mcmine.decision.value.network import Weights
from mcmine.game.grid import CONTENTS, COVERED, MINE
from mcmine.inference.posterior.base import Outlook
from mcmine.inference.posterior.drawn import DrawnPosterior
from mcmine.inference.posterior.forecast import Forecast
from mcmine.inference.sweep.memory import most_suppositions
from mcmine.inference.sweep.posterior import ExactPosterior
from mcmine.support.arrays import Bools, Floats, Ints
from mcmine.support.compiled import kernel
from mcmine.support.records import Record

_FEWEST_LINES = 4  # in the first round
_GROWTH = 3  # the factor by which the lines grow from one round to the next
# How far one look ahead may misjudge a square, as a share of its value. More lines narrow it.
_FIRST_MARGIN = 0.075
_REMEMBERED_A_LINE = 16  # positions in the transposition table, for each line
_MOST_REMEMBERED = 2**16  # positions in all
# A frontier whose count has more edges than this is slow to recount, and gets fewer lines.
_USUAL_EDGES = 2000
_MOST_DRAWN_SQUARES = 100  # for a deeper look on a sampler's draws
# An unlikely line keeps too few of the draws, so fewer lines are followed than on a count.
_SHARE_OF_LINES = 1 / 3


def rounds(lines: int) -> list[tuple[float, float]]:
    """Each round's lines, up to `lines`, and the margin within which moves still race."""
    each = [float(lines)]
    while each[0] >= _GROWTH * _FEWEST_LINES:
        each.insert(0, each[0] / _GROWTH)
    margins = [_FIRST_MARGIN / math.sqrt(before) for before in [1.0, *each]]
    return list(zip(each, margins, strict=False))


def rerank_by_deeper_look(problem: Problem, values: Floats) -> None:
    """Rank the near-equal best moves again and again: ever fewer, and ever further ahead."""

    def ranked(deeper: DeeperLook | DeeperLookOnDraws) -> Floats:
        table = values.copy()  # a query may be begun again
        if problem.rules.scored:
            _race_for_points(problem, table, deeper)
        else:
            _race(problem, table[OPEN], deeper.at)
        return table

    posterior = problem.posterior
    # At a higher cost, the rounding of a line's chances would outweigh its points.
    if problem.effort.depth == 1 or problem.payoff.c_dead > HIGHEST_COST:
        return
    if not problem.rules.scored and len(_finalists(problem, values[OPEN])) < 2:
        return  # nothing would race, so the look is not set up
    if isinstance(posterior, ExactPosterior):
        values[:] = posterior.query(lambda *count: ranked(DeeperLook(problem, *count)))
    elif isinstance(posterior, DrawnPosterior) and _suits_a_deeper_look(posterior):
        values[:] = ranked(DeeperLookOnDraws(problem, posterior.forecast, problem.cells))
    elif problem.encoding().traits.is_uneven and best_square(values[OPEN])[1] > 0:
        _rerank_by_merit(problem, values)


def _rerank_by_merit(problem: Problem, values: Floats) -> None:
    """The uneven networks err by as much as close guesses differ, so a rule of thumb counts too."""
    # The best line can still follow any other opening, which thus loses about its risk at most.
    best = best_square(values[OPEN])[1]
    values[OPEN] = np.maximum(values[OPEN], best - problem.p_mine * (best + problem.payoff.c_dead))
    close = best_squares(values[OPEN], problem.effort.width, MARGIN)
    merit = 1 - problem.p_mine[close] + PROMISE_WEIGHT * np.nan_to_num(values[PROGRESS, close])
    rerank(values[OPEN], close, values[OPEN, close] * merit / merit.max())


def _suits_a_deeper_look(posterior: DrawnPosterior) -> bool:
    """The draws must be good, and of few enough squares that a part of them still tells."""
    return posterior.reliable and len(posterior.forecast.squares) <= _MOST_DRAWN_SQUARES


def _race_for_points(
    problem: Problem, values: Floats, deeper: "DeeperLook | DeeperLookOnDraws"
) -> None:
    """The peeks race among themselves, so that EVOI does not depend on the price of one.

    The best then races the openings. The winner takes the level of the best rough value, which
    never rises with a cost. The values of lines can, since the costs choose which are followed.
    """
    rough_peek = best_square(price_the_peek(values, problem.payoff)[1])[1]
    row, peek = np.append(values[OPEN], rough_peek), values.shape[1]
    if not problem.effort.complete and best_square(row)[1] < 0:
        return  # the player stops, whichever wins
    if problem.effort.complete or peek in _finalists(problem, row):
        _race(problem, values[INFORMED], partial(deeper.at, is_peek=True))
    peek_square = best_square(values[INFORMED])[0]

    def value(moves: Ints, lines: float) -> Floats | None:
        return deeper.at(np.where(moves == peek, peek_square, moves), lines, moves == peek)

    _race(problem, row, value)
    values[OPEN] = row[:peek]
    if rough_peek > -math.inf:
        values[PEEK_CORRECTION] = row[peek] - rough_peek


def _race(problem: Problem, row: Floats, value: Callable[[Ints, float], Floats | None]) -> None:
    """Rerank the best entries of a row, by their `value` with ever more lines."""
    entries = _finalists(problem, row)
    for lines, margin in rounds(problem.effort.lines):
        entries = near_best(row, entries, margin, _at_risk(problem))
        if len(entries) < 2 or (finer := value(entries, lines)) is None:
            break
        rerank(row, entries, finer)


def _finalists(problem: Problem, row: Floats) -> Ints:
    return best_squares(row, problem.effort.finalists, _FIRST_MARGIN, _at_risk(problem))


def _at_risk(problem: Problem) -> float:
    """A value near 0 is a gain less this likely loss, and is as uncertain as that gain."""
    if not problem.payoff.c_dead:
        return 0.0
    return problem.payoff.c_dead * problem.p_mine.min(where=problem.p_mine > 0, initial=1.0)


class DeeperLook:
    """Values moves by following the likely lines of play after them.

    It lives within one `ExactPosterior.query`, whose engine and board it is given.
    """

    def __init__(self, problem: Problem, engine: Record, board: Record) -> None:
        self._problem, self._engine, self._board = problem, engine, board
        remembered = min(_REMEMBERED_A_LINE * problem.effort.lines, _MOST_REMEMBERED)
        encoding = problem.encoding()
        self._line = new_line(encoding, problem.payoff, problem.weights, remembered)
        used = engine.top
        self._depth = min(int(problem.effort.depth), most_suppositions(int(used["members"])))
        self._share_of_lines = min(1.0, _USUAL_EDGES / max(int(used["edges"]), 1))

    def at(self, squares: Ints, lines: float, is_peek: Bools | bool = False) -> Floats | None:
        """The values of opening or peeking at flat squares.

        None if time is up, or a position is too large to count.
        """
        engine, board, line = self._engine, self._board, self._line
        lines, values = lines * self._share_of_lines, []
        for move in first_moves(squares, is_peek, line.payoff):
            if not self._problem.has_time_for(1 + int(lines)):
                return None
            values.append(value_of_move(engine, board, line, move, 0, lines, self._depth))
        return None if math.isnan(sum(values)) else np.array(values)


class DeeperLookOnDraws:
    """As `DeeperLook`, on the draws that fit one position. It keeps the positions that follow."""

    def __init__(self, problem: Problem, forecast: Forecast, cells: Ints) -> None:
        self._problem, self._forecast, self._cells = problem, forecast, cells
        # For a square: the chances of its contents, the risks after them, and their `OUTCOME`s.
        self._seen: dict[int, tuple[list[float], Floats, Record]] = {}
        self._after: dict[tuple[int, int], DeeperLookOnDraws | None] = {}

    def at(self, squares: Ints, lines: float, is_peek: Bools | bool = False) -> Floats | None:
        """The values of opening or peeking at flat squares; None if time is up."""
        problem, lines = self._problem, lines * _SHARE_OF_LINES
        moves = first_moves(squares, is_peek, problem.payoff)
        values = [self._value_of_move(move, lines, problem.effort.depth) for move in moves]
        return None if problem.deadline.passed else np.array(values)

    def _value_of_move(self, move: int, lines: float, depth: int, banked: float = 0.0) -> float:
        (square, peek), payoff = divmod(move, WAYS), self._problem.payoff
        later = KEPT if peek == KEPT else SPENT
        total = -payoff.c_peek if peek == NOW and payoff.has_peek else 0.0
        chances, _, outcomes = self._look(square)
        values, priorities = outcomes["values"][:, later].tolist(), outcomes["priority"].tolist()
        for content, (chance, value) in enumerate(zip(chances, values, strict=True)):
            is_likely = depth > 1 and lines * chance * priorities[content] >= 1
            if content == MINE and peek != NOW:
                value = banked - payoff.c_dead
            elif is_likely and (after := self._position_after(square, content)):
                value = after._value_of_following(outcomes[content], later, lines * chance, depth)
            total += chance * (payoff.per_square * (content != MINE) + value)
        return total

    def _value_of_following(self, outcome: Record, peek: int, lines: float, depth: int) -> float:
        """Only the follow-up that is best at first sight is followed further."""
        ways = (KEPT, NOW) if peek == KEPT and outcome["is_stuck"] else (peek,)
        squares = outcome["follow_ups"][: outcome["follow_up_count"]]
        # A peeked square has no outlook, and the line ends rather than pass through it.
        covered = squares[self._cells[squares] == COVERED].tolist()
        if not (moves := [move_code(square, way) for square in covered for way in ways]):
            return outcome["values"][peek]
        stopping = self._problem.payoff.per_square * outcome["free"]
        best = max(moves, key=lambda move: self._value_of_move(move, NO_LINES, 1, stopping))
        return max(self._value_of_move(best, lines, depth - 1, stopping), stopping)

    def _position_after(self, square: int, content: int) -> "DeeperLookOnDraws | None":
        if (square, content) not in self._after and not self._problem.deadline.passed:
            forecast = self._forecast.given(square, content, self._look(square)[1][content])
            cells = self._cells.copy()
            cells[square] = content
            after = DeeperLookOnDraws(self._problem, forecast, cells) if forecast else None
            self._after[square, content] = after
        return self._after.get((square, content))

    def _look(self, square: int) -> tuple[list[float], Floats, Record]:
        if square not in self._seen:
            problem, outcomes = self._problem, np.zeros(CONTENTS, OUTCOME)
            outlook, encoding = self._forecast.outlook(np.array([square])), problem.encoding()
            encoding.cells[:] = self._cells
            _describe_outcomes(encoding, problem.payoff, problem.weights, square, outlook, outcomes)
            p_after = (outlook.p_choose[0] + outlook.p_score[0]) / 2
            self._seen[square] = outlook.chance[0].tolist(), p_after, outcomes
        return self._seen[square]


@kernel
def _describe_outcomes(
    encoding: Encoding, payoff: Payoff, weights: Weights, square: int, seen: Outlook, found: Record
) -> None:
    for content in range(CONTENTS):
        if seen.chance[0, content] > 0:
            encoding.cells[square] = content
            choose, score = seen.p_choose[0, content], seen.p_score[0, content]
            describe(encoding, payoff, weights, choose, score, found[content])
