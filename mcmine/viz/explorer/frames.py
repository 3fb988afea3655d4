"""The moments of an exploration. A frame never changes, so going back is only an index."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mcmine.game.field import Field, RandomField
from mcmine.game.moves import Move
from mcmine.game.position import Position
from mcmine.game.referee import Game
from mcmine.game.rules import Rules
from mcmine.game.view import View
from mcmine.inference.base import Posterior
from mcmine.inference.priors import Count
from mcmine.support.arrays import Bools, Square


@dataclass(frozen=True)
class Frame:
    """A position, with or without a hidden field behind it.

    Attributes:
        position: What the player to move sees.
        mines: The number of mines, where the player is told it.
        game: The game in this state; None for a bare position.
        caption: What led here.
        move: The move that led here, or the first of several.
        reminders: The player's own flags, which are no evidence.
    """

    position: Position
    mines: int | None = None
    game: Game | None = None
    caption: str = ""
    move: Move | None = None
    reminders: frozenset[Square] = frozenset()

    @classmethod
    def of_game(cls, game: Game, caption: str) -> "Frame":
        view = game.view()
        return cls(view.position, view.mines, game, caption)

    @property
    def over(self) -> bool:
        return self.game is not None and self.game.over

    def view(self, rules: Rules) -> View:
        if self.game is not None:
            return self._game_under(rules).view()
        peek_left = rules.c_peek is not None and not self.position.peeked.any()
        return View(self.position, rules, self.mines, peek_left=peek_left)

    def after(self, moves: Sequence[Move], rules: Rules, player: str) -> "Frame":
        """The frame that follows these moves. Costs that were paid earlier stay as they were."""
        game = copy.deepcopy(self._game_under(rules))
        game.play_all(moves)
        more = f" and {len(moves) - 1} more" if len(moves) > 1 else ""
        frame = Frame.of_game(game, f"{player}: {moves[0]}{more}")
        reminders = self.reminders & set(_squares(frame.position.covered))
        return replace(frame, move=moves[0], reminders=reminders)

    def after_forfeit(self, rules: Rules) -> "Frame":
        game = copy.deepcopy(self._game_under(rules))
        game.forfeit(game.turn)
        return Frame.of_game(game, f"{self.caption}; then a forfeit")

    def _game_under(self, rules: Rules) -> Game:
        assert self.game is not None
        game = copy.copy(self.game)
        game.rules = replace(rules, start=game.rules.start, players=game.rules.players)
        return game


def deal_behind(posterior: Posterior, rules: Rules, seed: int) -> Frame:
    """A game at the posterior's position, on a field drawn from it."""
    position = posterior.position
    field = Field(posterior.sample(1, seed)[0])
    count_known = isinstance(posterior.prior, Count)
    if position.covered.all() and rules.start in ("safe", "zero"):
        undealt = RandomField(*field.shape, field.count, seed)
        return Frame.of_game(Game(undealt, rules, count_known=count_known), "")
    # Bare rules open exactly the squares that the position shows, wherever they lie.
    game = Game(field, Rules(goal=rules.goal, flood=False), count_known=count_known)
    flags = _squares(position.known_mines)
    moves = [Move("open", *square) for square in _squares(position.opened | position.peeked)]
    if rules.goal == "flag":
        moves, flags = moves + [Move("flag", *square) for square in flags], []
    if moves:
        game.play_all(moves)
    return replace(Frame.of_game(game, ""), reminders=frozenset(flags))


def _squares(chosen: Bools) -> list[Square]:
    return [(row, col) for row, col in np.argwhere(chosen).tolist()]
