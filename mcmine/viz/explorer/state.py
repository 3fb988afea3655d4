"""A session as the JSON that the component draws. All wording and colour is decided here."""

import dataclasses
import math
from typing import Any, get_args

import numpy as np

from mcmine.decision.advice import Advice, Option
from mcmine.game.boardsets import BOARD_SETS
from mcmine.game.files.text import MAX_FILE_BYTES
from mcmine.game.rules import Goal
from mcmine.inference.priors import Count, CountBetween, Density, Prior, UnknownCount
from mcmine.support.arrays import Square
from mcmine.support.errors import InconsistentPosition, McmineError
from mcmine.support.notices import log
from mcmine.support.wording import percent
from mcmine.viz.explorer.frames import Frame
from mcmine.viz.explorer.session import NO_HINTS, Session
from mcmine.viz.scene import FLAG_TILE, MINE_TILE, SAFE_TILE, Scene, Tile, scene_of

Json = dict[str, Any]

_OPTIONS_SHOWN = 5
_PRIOR_KINDS = {
    Count: "count",
    Density: "density",
    CountBetween: "between",
    UnknownCount: "unknown",
}
_MEANINGS = {"safe": "proved safe", "mine": "mine", "flag": "flag", "covered": "covered"}
_OUTCOMES = {"cleared": "Cleared", "dead": "Hit a mine", "stopped": "Stopped", "forfeit": "Forfeit"}


def describe(session: Session, problem: str = "") -> Json:
    """The state. `problem` is what went wrong with the action that led to it."""
    advice, complaint, faults = _analyse(session)
    frame, view, rules = session.frame, session.view, session.rules
    scene = scene_of(advice, session.layer) if advice else scene_of(frame.position)
    marks = {
        "advised": scene.marked,
        "faults": faults,
        "played": _next_square(session),
        "standing": [view.standing] if view.standing else [],
    }
    return {
        "board": _board(frame, scene, advice) | marks,
        "legend": _legend(scene),
        "advice": advice and {"options": [_option(advice, o) for o in _best_options(advice)]},
        "status": _status(frame),
        "model": _model(session, advice),
        "problem": problem or complaint,
        "text": frame.position.to_text(),
        "timeline": {
            "at": session.turn,
            "last": len(session.frames) - 1,
            "caption": _caption(session),
        },
        "layer": session.layer,
        "rules": {"goal": rules.goal, "c_dead": _cost(rules.c_dead), "c_peek": _cost(rules.c_peek)},
        "prior": _prior(session.prior),
        "choices": {"method": session.method, "agent": session.agent},
        "menus": {
            "goal": list(get_args(Goal)),
            "method": session.methods,
            "agent": session.agents,
            "board_set": ["custom", *BOARD_SETS],
        },
        "has_field": frame.game is not None,
        "over": frame.over,
        "peek_left": view.peek_left,
        "scored": rules.scored,
        "largest_file": MAX_FILE_BYTES,
    }


def _analyse(session: Session) -> tuple[Advice | None, str, list[Square]]:
    """The advice; or else why there is none, and the squares at fault."""
    if session.frame.over or session.layer == NO_HINTS:
        return None, "", []
    try:
        return session.advice, "", []
    except InconsistentPosition as error:
        return None, f"Impossible position: {error}", [(int(r), int(c)) for r, c in error.squares]
    except McmineError as error:
        return None, str(error), []
    except Exception as error:  # a user's own sampler may raise anything
        log.exception("the explorer's analysis failed")
        return None, f"{type(error).__name__}: {error}", []


def _board(frame: Frame, scene: Scene, advice: Advice | None) -> Json:
    """Squares are indices into `looks`, since most of a large board looks alike."""
    rows, cols = scene.shape
    uncovered = frame.game.field.mines if frame.game and frame.over else np.zeros(scene.shape)
    looks: dict[tuple[Tile, str], int] = {}
    squares = []
    for row, col in np.ndindex(rows, cols):
        tile = MINE_TILE if uncovered[row, col] else scene.tiles[row][col]
        if (row, col) in frame.reminders and tile.kind != "mine":
            tile = FLAG_TILE
        squares.append(looks.setdefault((tile, _words(tile, (row, col), advice)), len(looks)))
    return {"rows": rows, "cols": cols, "squares": squares, "looks": [_look(*key) for key in looks]}


def _look(tile: Tile, text: str) -> Json:
    return tile._asdict() | {"text": text}


def _words(tile: Tile, square: Square, advice: Advice | None) -> str:
    """All that is known of a square, for the line under the board and for screen readers."""
    if tile.kind in ("opened", "peeked"):
        return f"{tile.kind}, shows {tile.label.strip('()') or 0}"
    if advice is None or tile.kind not in ("value", "covered"):
        return _MEANINGS[tile.kind]
    stderr = advice.posterior.stderr[square] if not advice.posterior.exact else 0
    error = f" ± {percent(stderr)}" if stderr > 0 else ""
    facts = [f"{percent(advice.posterior.p_mine[square])}{error} risk"]
    for name, grid in (("opening is worth", advice.open_value), ("EVOI", advice.evoi)):
        if math.isfinite(grid[square]):
            facts.append(f"{name} {_worth(advice, grid[square])}")
    return " · ".join(facts)


def _legend(scene: Scene) -> Json:
    scale = scene.scale
    if scale is None:
        return {"scale": None, "keys": [], "note": ""}
    keys = [_look(SAFE_TILE, "proved safe"), _look(MINE_TILE, "proved mine")]
    kinds = {tile.kind for row in scene.tiles for tile in row}
    ends = {"low": scale.label(scale.low), "high": scale.label(scale.high)}
    ramp = {"title": scale.title, "ramp": ", ".join(scale.ramp)} | ends
    note = "grey: not weighed" if "covered" in kinds else ""
    return {"scale": ramp if "value" in kinds else None, "keys": keys, "note": note}


def _best_options(advice: Advice) -> list[Option]:
    """The leaders, and the best of each other kind, so that peeking and stopping always show."""
    best_of_kind = {option.move.kind: option.move for option in reversed(advice.options)}
    wanted = set(best_of_kind.values())
    for option in advice.options:
        if len(wanted) < _OPTIONS_SHOWN:
            wanted.add(option.move)
    return [option for option in advice.options if option.move in wanted]


def _option(advice: Advice, option: Option) -> Json:
    kind, row, col = option.move
    return {
        "move": "Stop" if kind == "stop" else f"{kind.title()} ({row}, {col})",
        "risk": percent(option.risk) if kind == "open" else "",
        "value": _worth(advice, option.value),
        "reason": option.reason,
    }


def _worth(advice: Advice, value: float) -> str:
    if not math.isfinite(value):
        return ""
    return f"{value:.2f}" if advice.rules.in_points else percent(value)


def _status(frame: Frame) -> str:
    rows, cols = frame.position.shape
    count = "count not told" if frame.mines is None else f"{frame.mines} mines"
    facts, game = [f"{rows} × {cols}", count], frame.game
    if game is None:
        return " · ".join([*facts, "position only"])
    for seat, player in enumerate(game.players):
        to_move = " to move" if seat == game.turn and not game.over else ""
        name = f"player {seat + 1}{to_move}: " if len(game.players) > 1 else ""
        outcome = f" · {_OUTCOMES[player.outcome]}" if player.outcome else ""
        facts.append(f"{name}score {round(game.score(seat), 2):g}{outcome}")
    return " · ".join(facts)


def _model(session: Session, advice: Advice | None) -> str:
    if advice is None:
        return ""
    posterior = advice.posterior
    doubt = "" if posterior.reliable else ". These estimates are not reliable"
    expected = f"{posterior.expected_mines:.1f} mines expected"
    return f"{session.prior_in_use} by {posterior.method}: {expected}{doubt}."


def _next_frame(session: Session) -> Frame | None:
    return session.frames[session.turn + 1] if session.turn + 1 < len(session.frames) else None


def _next_square(session: Session) -> list[Square]:
    """Where the next turn was played, to set beside the advice when looking back."""
    following = _next_frame(session)
    move = following and following.move
    return [(int(move.row), int(move.col))] if move and move.kind != "stop" else []


def _caption(session: Session) -> str:
    following = _next_frame(session)
    return f"next, {following.caption}" if following else session.frame.caption


def _cost(cost: float | None) -> float | None:
    return None if cost is None else float(f"{cost:.6g}")


def _prior(prior: Prior | None) -> Json:
    kind = "told" if prior is None else _PRIOR_KINDS.get(type(prior), "own")
    numbers = dataclasses.asdict(prior) if isinstance(prior, Count | Density | CountBetween) else {}
    blank = dict.fromkeys(("mines", "density", "low", "high"))
    return {"kind": kind} | blank | {name: float(value) for name, value in numbers.items()}
