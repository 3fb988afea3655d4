"""Telling a guess from a certain move. It is the study's own work, outside the agent's time."""

from mcmine.agents.deducer import Deducer
from mcmine.agents.match import Turn
from mcmine.agents.protocol import Agent
from mcmine.decision.advice import Advice
from mcmine.game.field import Field
from mcmine.game.grid import COVERED, MINE
from mcmine.game.moves import Move
from mcmine.game.view import View
from mcmine.inference.logic import deduce
from mcmine.inference.methods import posterior
from mcmine.inference.priors import Count, Prior, UnknownCount
from mcmine.support.errors import McmineError


def usual_prior(view: View) -> Prior:
    return UnknownCount() if view.mines is None else Count(view.mines)


def has_started(view: View) -> bool:
    return bool(view.score > 0 or view.position.cells.min() < MINE)


def risk_of(move: Move, p_mine: float) -> float:
    """The chance that a move loses the game, given the chance of a mine on its square."""
    return {"open": p_mine, "flag": 1 - p_mine}.get(move.kind, 0.0)


def advice_for(move: Move, advice: Advice | None) -> Advice | None:
    """The agent's advice, unless it is left over from another move."""
    return advice if advice is not None and advice.move == move else None


def is_guess(turn: Turn, agent: Agent, field: Field) -> bool:
    """Whether a turn's one move, which the player survived, might have lost the game."""
    move, view = turn.moves[0], turn.view
    if move.kind not in ("open", "flag") or not has_started(view):
        return False
    square = move.row, move.col
    if view.position.cells[square] != COVERED:
        return False
    if advice := advice_for(move, agent.advice):
        return bool(risk_of(move, advice.posterior.p_mine[square]) > 0)
    if isinstance(agent, Deducer) and view.rules.reach is None and view.rival is None:
        return True  # it has just found that no move is certain
    return _is_uncertain(view, move, field)


def _is_uncertain(view: View, move: Move, field: Field) -> bool:
    square = move.row, move.col
    if _could_trade_places(view, field, move):
        return True
    safe, mined = deduce(view.position)
    if safe[square] or mined[square]:
        return False
    try:
        exact = posterior(view.position, usual_prior(view), "exact")
    except McmineError:  # too large to count, so nobody proved it
        return True
    return bool(risk_of(move, exact.p_mine[square]) > 0)


def _could_trade_places(view: View, field: Field, move: Move) -> bool:
    """Whether the square and one that holds the opposite are both away from every clue.

    Swapping their contents gives another field that fits, which is far cheaper than inference.
    """
    cells = view.position.cells
    if _beside_clue(view, move.row, move.col):
        return False
    others = (field.mines != field.mines[move.row, move.col]) & (cells == COVERED)
    candidates = others.ravel().nonzero()[0][::-1].tolist()
    return any(not _beside_clue(view, *divmod(square, cells.shape[1])) for square in candidates)


def _beside_clue(view: View, row: int, col: int) -> bool:
    around = view.position.cells[max(row - 1, 0) : row + 2, max(col - 1, 0) : col + 2]
    return not {MINE, COVERED}.issuperset(around.ravel().tolist())
