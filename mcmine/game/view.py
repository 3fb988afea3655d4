"""All that one player may know of a game."""

import dataclasses
from typing import NamedTuple

from mcmine.game.position import Position
from mcmine.game.rules import Rules
from mcmine.support.arrays import Square


class Rival(NamedTuple):
    """What is public about the other player of a duel."""

    score: float = 0.0
    active: bool = True
    peeked: bool = False


class View(NamedTuple):
    """The game as it stands for the player to move.

    Attributes:
        position: The board, with this player's own peek on it.
        rules: The rules of the game.
        mines: The number of mines, known ones included; None where it is withheld.
        score: This player's points so far, less costs.
        peek_left: Whether this player can still peek.
        standing: Where this player stands on foot; None before the first square, and when flying.
        rival: The other player of a duel.
    """

    position: Position
    rules: Rules
    mines: int | None = None
    score: float = 0.0
    peek_left: bool = False
    standing: Square | None = None
    rival: Rival | None = None

    def flying_alone(self) -> "View":
        """The same board for a lone, flying player, whose rules have a peek only if one is left."""
        rules, c_peek = self.rules, self.rules.c_peek if self.peek_left else None
        if (rules.players, rules.reach, rules.c_peek) != (1, None, c_peek):
            rules = dataclasses.replace(rules, players=1, reach=None, c_step=0.0, c_peek=c_peek)
        return self._replace(rules=rules, standing=None, rival=None)
