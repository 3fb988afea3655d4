"""One game at the server: the referee's rulings, told to each seat."""

from collections.abc import Callable, Sequence

from mcmine.adapters.tcp import wire
from mcmine.adapters.tcp.seats import Forfeit, Seat
from mcmine.game.moves import STOP, Move
from mcmine.game.referee import Game, Shown
from mcmine.support.errors import IllegalMove

MAX_ERRORS = 10


class Table:
    """A game and its players, in seat order. `report` gets one line for each who finishes."""

    def __init__(self, game: Game, seats: Sequence[Seat], report: Callable[[str], None]) -> None:
        self._game = game
        self._seats = seats
        self._report = report
        self._causes: dict[int, str] = {}

    async def play(self) -> None:
        game = self._game
        for index, seat in enumerate(self._seats):
            seat.begin(game.view(index))
        while not game.over:
            mover = game.turn
            try:
                self._announce(mover, *await self._legal_move(self._seats[mover]))
            except Forfeit as cause:
                self._forfeit(mover, str(cause))
        for index in range(len(self._seats)):
            self._end(index)

    async def _legal_move(self, seat: Seat) -> tuple[Move, list[Shown]]:
        errors = 0
        while True:
            try:
                move = await seat.ask(self._game.view())
                return move, self._game.play(move)
            except IllegalMove as error:
                errors += 1
                if errors == MAX_ERRORS:
                    raise Forfeit(f"{errors} errors in a row, the last: {error}") from None
                seat.tell(f"ERROR {error}")

    def _announce(self, mover: int, move: Move, shown: list[Shown]) -> None:
        if move.kind == "peek":
            self._seats[mover].tell(wire.square_line("PEEKED", shown[0]))
            self._tell_rival(mover, wire.rival_line(move))
            return
        cells = [wire.square_line("CELL", square) for square in shown]
        self._seats[mover].tell(*cells)
        self._tell_rival(mover, wire.rival_line(move), *cells)
        if self._game.players[mover].outcome == "dead":
            self._tell_rival(mover, "RIVAL dead")

    def _forfeit(self, mover: int, cause: str) -> None:
        self._game.forfeit(mover)
        self._causes[mover] = cause
        self._seats[mover].tell(f"ERROR {cause}")
        self._tell_rival(mover, wire.rival_line(STOP))

    def _tell_rival(self, mover: int, *lines: str) -> None:
        if len(self._seats) == 2:
            self._seats[1 - mover].tell(*lines)

    def _end(self, index: int) -> None:
        game, seat = self._game, self._seats[index]
        outcome, score = str(game.players[index].outcome), game.score(index)
        rival_score = game.score(1 - index) if len(self._seats) == 2 else None
        seat.tell(wire.end_line(outcome, score, rival_score))
        cause = f": {self._causes[index]}" if index in self._causes else ""
        self._report(f"{seat.name}: {game.rows}x{game.cols}, {outcome}, score {score:.1f}{cause}")
