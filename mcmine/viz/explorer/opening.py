"""Starting a session from whatever a user has in hand."""

import copy
import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeAlias

from mcmine.game.field import RandomField
from mcmine.game.files import ParsedPosition, parse_position
from mcmine.game.position import Position
from mcmine.game.referee import Game
from mcmine.game.rules import Rules
from mcmine.inference.priors import Prior
from mcmine.support.errors import McmineError
from mcmine.support.wording import percent
from mcmine.viz.explorer.frames import Frame
from mcmine.viz.explorer.session import Session

if TYPE_CHECKING:
    from mcmine.study.replay import Replay, Step

Explorable: TypeAlias = "Position | ParsedPosition | str | Game | Replay | None"

DEFAULT_RULES = Rules(c_dead=50, c_peek=5, start="safe")


def open_session(
    subject: Explorable = None,
    prior: Prior | None = None,
    rules: Rules | None = None,
    *,
    seed: int = 0,
    **choices: Any,
) -> Session:
    """See `mcmine.explore`."""
    if subject is None:
        subject = Game(RandomField(16, 16, 40, seed), rules or DEFAULT_RULES)
    frames = _frames_of(subject)
    own_rules = frames[0].game.rules if frames[0].game else DEFAULT_RULES
    return Session(frames, rules or own_rules, prior, seed=seed, **choices)


def _frames_of(subject: Explorable) -> list[Frame]:
    match subject:
        case str():
            return _frames_of(parse_position(subject))
        case Position():
            return [Frame(subject, caption="start")]
        case ParsedPosition():
            return [Frame(subject.position, subject.mines, caption="start")]
        case Game():
            return [Frame.of_game(copy.deepcopy(subject), "start")]
    from mcmine.study.replay import Replay  # slow to load, unless a replay is in hand

    if isinstance(subject, Replay):
        return _replayed(subject)
    raise McmineError(
        f"cannot explore a {type(subject).__name__}: give a position, its text, a game or a replay"
    )


def _replayed(replay: "Replay") -> list[Frame]:
    """Every turn, on the field as it was dealt, so that a user can branch off at any of them."""
    played, rules = replay.game, replay.game.rules
    if rules.start in ("safe", "zero"):  # these would deal anew; `free` protects a fixed field
        rules = replace(rules, start="free")
    frames = [Frame.of_game(Game(played.field, rules, count_known=played.count_known), "start")]
    for step in replay:
        game = frames[-1].game
        if game and replay.agents[game.turn] != step.agent:  # the rival's agent failed
            frames[-1] = frames[-1].after_forfeit(rules)
        frame = frames[-1].after(step.moves, rules, step.agent)
        frames.append(replace(frame, caption=frame.caption + _as_recorded(step)))
    while not frames[-1].over:
        frames[-1] = frames[-1].after_forfeit(rules)
    return frames


def _as_recorded(step: "Step") -> str:
    risk = f", a guess at {percent(step.risk)} risk" if step.guess and step.risk >= 0 else ""
    return risk + ("" if math.isnan(step.value) else f", value {step.value:.4g}")
