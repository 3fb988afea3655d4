"""Wins and losses, in constant memory."""

from collections import deque

from pydantic import BaseModel

from mcmine.support.wording import percent

WINDOW = 20  # boards in the moving average, as in the real client's graph
_REMEMBERED_BOARDS = 1024


class Totals(BaseModel):
    """The results so far. The rates are null until a game has ended."""

    games: int
    won: int
    lost: int
    win_rate: float | None
    moving_average: float | None
    window: int = WINDOW


class Tally:
    def __init__(self) -> None:
        self.games = 0
        self.won = 0
        self._recent: deque[bool] = deque(maxlen=WINDOW)
        self._counted: deque[int] = deque(maxlen=_REMEMBERED_BOARDS)

    def record(self, won: bool, board_id: str | None = None) -> bool:
        """Count a result, unless a resent request has reported it already. Say if it counted."""
        if board_id:
            if hash(board_id) in self._counted:
                return False
            self._counted.append(hash(board_id))
        self.games += 1
        self.won += won
        self._recent.append(won)
        return True

    def totals(self) -> Totals:
        return Totals(
            games=self.games,
            won=self.won,
            lost=self.games - self.won,
            win_rate=self.won / self.games if self.games else None,
            moving_average=sum(self._recent) / len(self._recent) if self.games else None,
        )

    def __str__(self) -> str:
        totals = self.totals()
        if totals.win_rate is None or totals.moving_average is None:
            return "no game has ended"
        return (
            f"won {self.won} of {self.games} ({percent(totals.win_rate)}); "
            f"moving average of the last {len(self._recent)}: {percent(totals.moving_average)}"
        )
