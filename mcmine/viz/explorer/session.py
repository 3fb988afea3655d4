"""What the explorer shows, and everything that a user can do to it."""

import base64
import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import NonNegativeInt

from mcmine.agents.match import as_moves
from mcmine.agents.registry import AGENTS, agent_class, make_agent, options_taken
from mcmine.decision.advice import Advice
from mcmine.decision.advisor import advise
from mcmine.game.boardsets import deal
from mcmine.game.field import RandomField
from mcmine.game.files import decode, parse_position
from mcmine.game.moves import Kind, Move
from mcmine.game.position import Position
from mcmine.game.referee import Game
from mcmine.game.rules import Goal, Rules
from mcmine.game.view import View
from mcmine.inference.methods import METHODS, check_method
from mcmine.inference.priors import Count, CountBetween, Density, Prior, UnknownCount, usual_prior
from mcmine.support.errors import IllegalMove, unknown_choice
from mcmine.viz.explorer.frames import Frame, deal_behind
from mcmine.viz.scene import LAYERS

PriorKind = Literal["told", "count", "density", "between", "unknown"]

NO_HINTS = "none"
_SECONDS_TO_THINK = 5.0


class Session:
    """A line of frames, a place in it, and the model under which they are judged.

    Attributes:
        frames: Every turn so far. A change made at an earlier one replaces those after it.
        turn: The index of the frame that is shown.
        prior: None to believe what the game or the file tells of the count.
        methods, agents: The names on offer. A user's own is among them only if it is given
            here, so that a page can never make Python import a module.
    """

    def __init__(
        self,
        frames: Sequence[Frame],
        rules: Rules,
        prior: Prior | None = None,
        *,
        method: str = "auto",
        agent: str = "mcmine",
        seed: int = 0,
    ) -> None:
        # Unknown names are refused now, and not at the first move.
        agent_class(agent)
        check_method(method, {})
        self.frames, self.turn = list(frames), 0
        self.rules, self.prior, self.seed = rules, prior, seed
        self.method, self.agent, self.layer = method, agent, "risk"
        self.methods = list(dict.fromkeys([*METHODS, method]))
        self.agents = list(dict.fromkeys([*AGENTS, agent]))
        # A change of map, or a step back, costs no new analysis.
        self._advise = functools.lru_cache(maxsize=16)(_advise)

    @property
    def frame(self) -> Frame:
        return self.frames[self.turn]

    @property
    def view(self) -> View:
        return self.frame.view(self.rules)

    @property
    def prior_in_use(self) -> Prior:
        return self.prior or usual_prior(self.view)

    @property
    def advice(self) -> Advice:
        return self._advise(self.view, self.prior_in_use, self.method, self.seed)

    def play(self, kind: Kind, row: int = -1, col: int = -1) -> None:
        """Make a move. On foot, opening an open square walks to it."""
        if kind == "flag" and self.rules.goal != "flag":
            return self._toggle_reminder(row, col)
        if kind == "open":
            position = self.frame.position
            if position.opened.flat[position.flat((row, col))]:
                if self.rules.reach is None:
                    return None
                kind = "move"
            if (row, col) in self.frame.reminders:
                raise IllegalMove(f"({row}, {col}) has a flag: take it off first")
        return self._play([Move(kind, row, col)], "you")

    def follow(self) -> None:
        """Make the advised move."""
        self._play([self.advice.move], "advice")

    def step(self) -> None:
        """Let the agent take a turn, under this prior and method if it has such options."""
        if self.frame.over:
            raise IllegalMove("the game is over")
        # Defaults are left unsaid, since a user's own agent may fix these itself.
        model = {"method": None if self.method == "auto" else self.method, "prior": self.prior}
        options = options_taken(self.agent, {key: value for key, value in model.items() if value})
        agent, view = make_agent(self.agent, **options), self._with_field().view(self.rules)
        agent.start(view, self.seed + self.turn)
        self._play(as_moves(agent.act(view)), self.agent)

    def edit(self, row: int, col: int, symbol: str) -> None:
        """Change one square. Any hidden field is left behind, since it may no longer fit."""
        cell = int(Position.from_text(symbol).cells[0, 0])
        position = self.frame.position.with_cell((row, col), cell)
        self._append(Frame(position, self.frame.mines, caption=f"set {row} {col} to {symbol}"))

    def go_to(self, turn: int) -> None:
        self.turn = min(max(turn, 0), len(self.frames) - 1)

    def skip(self, turns: int) -> None:
        self.go_to(self.turn + turns)

    def load(self, text: str) -> None:
        """Show a position in any format that mcmine reads."""
        if text.split() == self.frame.position.to_text().split():
            return  # nothing is new, and the total of mines would be lost
        position, mines = parse_position(text)
        self._append(Frame(position, mines, caption="position loaded"))
        if mines is not None:
            self.prior = None

    def upload(self, content: str) -> None:
        """As `load`, from a file's bytes in base64."""
        self.load(decode(base64.b64decode(content)))

    def clear(self, rows: int, cols: int) -> None:
        self._append(Frame(Position.untouched(rows, cols), caption="empty position"))

    def new_game(
        self,
        board_set: str = "custom",
        rows: int = 16,
        cols: int = 16,
        mines: int = 40,
        seed: NonNegativeInt | None = None,
    ) -> None:
        """Deal from a board set, with its rules, or a `custom` size, with the present ones."""
        seed = int(np.random.default_rng().integers(10**6)) if seed is None else seed
        if board_set == "custom":
            game = Game(RandomField(rows, cols, mines, seed), self.rules)
        else:
            game = deal(board_set, seed, 0).new_game()
        self.frames, self.turn = [Frame.of_game(game, f"new game, seed {seed}")], 0
        self.rules, self.prior = game.rules, None

    def set_rules(self, goal: Goal, c_dead: float | None, c_peek: float | None) -> None:
        if Rules(goal=goal).scored:
            self.rules = replace(self.rules, goal=goal, c_dead=c_dead or 0.0, c_peek=c_peek)
        else:
            self.rules = replace(self.rules, goal=goal, c_dead=0.0, c_peek=None, c_step=0.0)

    def set_prior(
        self,
        kind: PriorKind,
        mines: int | None = None,
        density: float | None = None,
        low: float | None = None,
        high: float | None = None,
    ) -> None:
        """Numbers that are left out start from what the board suggests."""
        squares = self.frame.position.cells.size
        likely = round(0.2 * squares) if self.frame.mines is None else self.frame.mines
        match kind:
            case "count":
                self.prior = Count(likely if mines is None else mines)
            case "density":
                self.prior = Density(0.2 if density is None else density)
            case "between":
                self.prior = CountBetween(low or 0, 2 * likely if high is None else high)
            case _:
                self.prior = UnknownCount() if kind == "unknown" else None

    def choose(
        self, layer: str | None = None, method: str | None = None, agent: str | None = None
    ) -> None:
        self.layer, self.method, self.agent = (
            _chosen("layer", layer or self.layer, [NO_HINTS, *LAYERS]),
            _chosen("method", method or self.method, self.methods),
            _chosen("agent", agent or self.agent, self.agents),
        )

    def _play(self, moves: Sequence[Move], player: str) -> None:
        if self.frame.game is None:
            player = f"on a field drawn to fit, {player}"
        self._append(self._with_field().after(moves, self.rules, player))

    def _with_field(self) -> Frame:
        if self.frame.game is not None:
            return self.frame
        return deal_behind(self.advice.posterior, self.rules, self.seed + self.turn)

    def _toggle_reminder(self, row: int, col: int) -> None:
        frame = self.frame
        if frame.position.covered.flat[frame.position.flat((row, col))]:
            self.frames[self.turn] = replace(frame, reminders=frame.reminders ^ {(row, col)})

    def _append(self, frame: Frame) -> None:
        self.turn += 1
        self.frames[self.turn :] = [frame]


def _advise(view: View, prior: Prior, method: str, seed: int) -> Advice:
    return advise(
        view.position,
        prior,
        view.rules if view.peek_left else replace(view.rules, c_peek=None),
        method=method,
        seed=seed,
        time_limit=_SECONDS_TO_THINK,
        score=view.score,
        rival=view.rival,
        standing=view.standing,
    )


def _chosen(what: str, name: str, choices: list[str]) -> str:
    if name not in choices:
        raise unknown_choice(what, name, choices)
    return name
