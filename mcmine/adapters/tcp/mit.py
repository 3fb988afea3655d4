"""The client of MIT 6.005 multiplayer Minesweeper servers."""

import re
from collections.abc import Iterator

import numpy as np

from mcmine.adapters.tcp.connection import Connection, Disconnected
from mcmine.adapters.tcp.pilot import Pilot, Result
from mcmine.adapters.tcp.wire import excerpt
from mcmine.game.field import Field
from mcmine.game.grid import check_shape
from mcmine.game.moves import Move
from mcmine.game.position import Position
from mcmine.game.rules import Rules
from mcmine.game.view import View
from mcmine.support.errors import McmineError

_RULES = Rules.classic(start="risky")
_SIZE = re.compile(r"(\d{1,9})\s+columns?\s+by\s+(\d{1,9})\s+rows?", re.IGNORECASE)
_ROW = re.compile(r"(?:[-F0-8 ] )*[-F0-8 ]?")
# Anyone may place a flag, right or wrong, so a flagged square is just a covered one.
_AS_POSITION = str.maketrans("-F ", "##.")
_MAX_STRAY_LINES = 50
_MAX_IDLE_DIGS = 10
_PAUSE_SECONDS = 0.5


class _Boom(McmineError):
    """We dug a mine."""


def play(connection: Connection, pilot: Pilot) -> Iterator[Result]:
    """Play the server's one board until only mines are covered, or one goes off."""
    shape = _read_greeting(connection)
    rows = _command(connection, "look", shape)
    view, outcome = View(_position(rows), _RULES), "cleared"
    pilot.start(view)
    try:
        while not _only_mines_covered(view.position):
            move = pilot.next_covered_move(view, "open", "stop")
            if move.kind == "stop":
                outcome = "stopped"
                break
            rows = _dig(connection, move, rows)
            position = _position(rows)
            gained = int(position.opened.sum() - view.position.opened.sum())
            view = view._replace(position=position, score=view.score + gained)
    except _Boom:
        outcome = "dead"
    connection.send_line("bye")
    yield Result(view, outcome, view.score)


def _read_greeting(connection: Connection) -> tuple[int, int]:
    greeting = connection.read_line()
    for _ in range(_MAX_STRAY_LINES):
        if size := _SIZE.search(greeting):
            check_shape(int(size[2]), int(size[1]))
            return int(size[2]), int(size[1])
        if not connection.has_more(10 * _PAUSE_SECONDS):
            break
        try:
            greeting += " " + connection.read_line()
        except Disconnected:
            break
    raise McmineError(
        f"{connection.address} said '{excerpt(greeting)}', with no 'X columns by Y rows'; "
        "check --port and --dialect"
    )


def _dig(connection: Connection, move: Move, rows: list[str]) -> list[str]:
    """Open a square. Digging does nothing under a flag, which another player may keep placing."""
    shape, where = (len(rows), len(rows[0])), f"{move.col} {move.row}"
    for _ in range(_MAX_IDLE_DIGS):
        if rows[move.row][move.col] == "F":
            _command(connection, f"deflag {where}", shape)
        rows = _command(connection, f"dig {where}", shape)
        if rows[move.row][move.col] not in "-F":
            return rows
    raise McmineError(f"the server at {connection.address} ignores 'dig {where}'")


def _command(connection: Connection, command: str, shape: tuple[int, int]) -> list[str]:
    """Send a command and read the board that answers it, one character a square."""
    connection.send_line(command)
    height, width = shape
    rows: list[str] = []
    blanks = 0
    for _ in range(height + _MAX_STRAY_LINES):
        line = connection.read_line()
        if line.strip().upper().startswith("BOOM"):
            raise _Boom(f"the server answered '{command}' with BOOM")
        if not line and not rows:
            blanks += 1
        elif _ROW.fullmatch(line) and len(line.rstrip()) < 2 * width:
            rows.append(line[::2][:width].ljust(width))
        # Blank lines before a board are padding, unless it then ends short: a server that trims
        # its lines sends a row of zeros as nothing.
        is_short = len(rows) < height <= len(rows) + blanks
        if len(rows) == height or (is_short and not connection.has_more(_PAUSE_SECONDS)):
            return [" " * width] * (height - len(rows)) + rows
    raise McmineError(f"the server at {connection.address} answered '{command}' with no board")


def _position(rows: list[str]) -> Position:
    return Position.from_text("\n".join(rows).translate(_AS_POSITION))


def _only_mines_covered(position: Position) -> bool:
    """The server never says so. It holds when the clues need a mine on every covered square."""
    opened = position.opened
    touches_clue = opened.ravel()[position.neighbours].any(axis=1).reshape(opened.shape)
    numbers_if_all_mined = Field(~opened).contents()
    return bool(np.where(opened, numbers_if_all_mined == position.cells, touches_clue).all())
