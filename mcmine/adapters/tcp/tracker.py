"""A client's picture of a game, kept up to date from the server's lines."""

from mcmine.game.grid import COVERED, MINE
from mcmine.game.mechanics import points
from mcmine.game.moves import Move
from mcmine.game.position import Position
from mcmine.game.referee import Player, Shown
from mcmine.game.view import Rival, View


class Tracker:
    """Rebuilds the view that the referee holds for this player.

    Attributes:
        cells: [R, C] the squares that are open to all.
    """

    def __init__(self, first: View) -> None:
        self.cells = first.position.cells.copy()
        self._first = first
        self._me, self._rival = Player(), Player()
        self._mover = self._me
        self._rival_peeked = False
        self._sent: Move | None = None

    def sent(self, move: Move) -> None:
        self._sent, self._mover = move, self._me

    def refused(self) -> None:
        self._sent = None

    def settle(self) -> None:
        """A step has no answer of its own: it stands once anything but an error follows."""
        if self._sent and self._sent.kind == "move":
            self._me.standing = self._sent[1:]
            self._me.costs += self._first.rules.c_step
        self._sent = None

    def shown(self, shown: Shown) -> None:
        row, col, content = shown
        if content != MINE and self.cells[row, col] == COVERED:
            self._mover.opened += 1
            if self._first.rules.reach and self._sent == ("open", row, col):
                self._me.standing = row, col
        self.cells[row, col] = content

    def peeked(self, shown: Shown) -> None:
        self._me.peek = shown
        self._me.costs += self._first.rules.c_peek or 0.0

    def rival_did(self, deed: str) -> None:
        self.settle()
        self._mover = self._rival
        rules = self._first.rules
        costs = {"peeked": rules.c_peek or 0.0, "moved": rules.c_step, "dead": rules.c_dead}
        self._rival.costs += costs.get(deed, 0.0)
        self._rival_peeked |= deed == "peeked"
        if deed in ("stopped", "dead"):
            self._rival.outcome = "dead" if deed == "dead" else "stopped"

    def view(self) -> View:
        position, peek = Position.adopt(self.cells.copy()), self._me.peek
        if peek and self.cells[peek[:2]] == COVERED:
            position = position.with_peek(peek[:2], peek.content)
        rival = Rival(_score(self._rival), self._rival.outcome is None, self._rival_peeked)
        return self._first._replace(
            position=position,
            score=_score(self._me),
            peek_left=self._first.peek_left and peek is None,
            standing=self._me.standing,
            rival=rival if self._first.rival else None,
        )


def _score(player: Player) -> float:
    return points(float(player.opened), player.costs, False)
