"""The options of a game."""

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Literal, get_args

from mcmine.support.errors import McmineError, unknown_choice

Goal = Literal["points", "clear", "flag", "doubled"]
Start = Literal["free", "safe", "zero", "risky"]


@dataclass(frozen=True, slots=True)
class Rules:
    """What a game costs and how it is won. Each opened square scores a point.

    Attributes:
        c_dead: The cost of opening a mine, which ends the player's game.
        c_peek: The cost of the one peek; None where there is no peek.
        goal: `points`: the most points. `clear`: open every safe square. `flag`: flag every
            mine, where a wrong flag loses. `doubled`: points, doubled by clearing the board.
        start: `free`: mines opened before the first safe square cost nothing. `safe`: the first
            square is no mine. `zero`: it shows 0. `risky`: it may kill.
        flood: Whether a zero opens its neighbours.
        players: 1, or 2 for a duel.
        reach: How far a player on foot can act from where they stand; None to fly.
        c_step: The cost of each step on foot.
    """

    c_dead: float = 0.0
    c_peek: float | None = None
    goal: Goal = "points"
    start: Start = "free"
    flood: bool = True
    players: int = 1
    reach: int | None = None
    c_step: float = 0.0

    def __post_init__(self) -> None:
        _check_cost("c_dead", self.c_dead)
        _check_cost("c_step", self.c_step)
        if self.c_peek is not None:
            _check_cost("c_peek", self.c_peek)
        if self.goal not in get_args(Goal):
            raise unknown_choice("goal", self.goal, get_args(Goal))
        if self.start not in get_args(Start):
            raise unknown_choice("start", self.start, get_args(Start))
        if self.players not in (1, 2):
            raise McmineError(f"players must be 1 or 2, not {self.players!r}")
        if self.reach is not None and not (isinstance(self.reach, Integral) and self.reach >= 1):
            raise McmineError(f"reach must be a whole number from 1, not {self.reach!r}")
        self._check_combination()

    def _check_combination(self) -> None:
        if self.c_step and self.reach is None:
            raise McmineError("c_step is the cost of walking, so it needs a reach")
        if not self.scored and (self.c_dead or self.c_step or self.c_peek is not None):
            raise McmineError(f"goal={self.goal} has no costs: drop c_dead, c_peek and c_step")
        if self.players == 2 and self.goal != "points":
            raise McmineError(f"a duel is played for points, not goal={self.goal}")
        if self.goal == "flag" and self.reach is not None:
            raise McmineError("goal=flag cannot be played on foot: drop reach")

    @property
    def scored(self) -> bool:
        """Whether points and costs count, as they do in a duel too."""
        return self.goal in ("points", "doubled")

    @property
    def in_points(self) -> bool:
        """Whether a move's value is expected points. Otherwise it is a chance of winning."""
        return self.scored and self.players == 1

    @classmethod
    def classic(cls, start: Start = "safe") -> "Rules":
        """Win by opening every safe square."""
        return cls(goal="clear", start=start)

    @classmethod
    def hunter(cls) -> "Rules":
        """Mine Hunter: win by flagging every mine, and the first click may kill."""
        return cls(goal="flag", start="risky")


def _check_cost(name: str, cost: float) -> None:
    if not isinstance(cost, Real) or not math.isfinite(cost) or cost < 0:
        raise McmineError(f"{name} must be a finite number, 0 or more, not {cost!r}")
