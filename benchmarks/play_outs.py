"""Playing openings out on the same drawn fields, where only clearing the board counts.

A guess is charged its risk, as in self-play. The value function serves as a control variate, which
lowers the variance and leaves the mean as it is.
"""

from typing import NamedTuple

import numpy as np

import mcmine as mm
from mcmine.agents.charged import redraw
from mcmine.agents.reasoner import Mcmine
from mcmine.decision.action_values import OPEN, new_values
from mcmine.decision.advice import Advice
from mcmine.decision.lookahead.one_step import look_ahead
from mcmine.decision.problem import Problem
from mcmine.game.grid import MINE
from mcmine.support.arrays import Floats, Ints
from mcmine.training.self_play import SelfPlay, view_after
from mcmine.training.trajectories import EXPECTED, FITTED, SURVIVAL, new_trajectory, td_returns


class Guess(NamedTuple):
    """An opening, and its value by the fitted values of its outcomes."""

    belief: mm.Posterior
    move: mm.Move
    first_look: float


class PlayOuts(SelfPlay):
    """Those from one view. Play-outs that reach the same position of a field share the rest."""

    def __init__(self, view: mm.View, seed: int) -> None:
        super().__init__(Mcmine(width=6, depth=1, narrow=0), view, seed)
        self._view, self._start = view, self.belief
        self._advice: dict[mm.Position, Advice] = {}
        self._values: dict[tuple[mm.Position, bytes], float] = {}

    def wins(self, moves: list[mm.Move], fields: int) -> Floats:
        """[fields, moves] an unbiased estimate, from each field, of each move's chance to win."""
        guesses, wins = [self._as_guess(self._start, move) for move in moves], []
        for mines in self._start.sample(fields, self.seed):
            self.seed, self._values = int(self.rng.integers(2**31)), {}
            contents = mm.Field(mines).contents().ravel()
            wins.append([self._value_of_guess(guess, contents) for guess in guesses])
        return np.array(wins)

    def _as_guess(self, belief: mm.Posterior, move: mm.Move) -> Guess:
        problem = Problem(
            belief, self._view.rules, self.agent.effort, workspace=self.agent.workspace
        )
        values, square = new_values(len(problem.cells)), belief.position.flat(move[1:])
        look_ahead(problem, np.array([square]), values)
        return Guess(belief, move, values[OPEN, square])

    def _value_of_guess(self, guess: Guess, contents: Ints) -> float:
        position = guess.belief.position
        square = position.flat(guess.move[1:])
        if contents[square] == MINE:
            contents = redraw(guess.belief, contents == MINE, square, self.seed).contents().ravel()
        view = view_after(self._view._replace(position=position), guess.move, contents)
        safety = 1 - guess.belief.p_mine.flat[square]
        return guess.first_look + safety * self._error_of_fit(view, contents)

    def _error_of_fit(self, view: mm.View, contents: Ints) -> float:
        """By how much the return from a view exceeds its fitted value."""
        trajectory = new_trajectory(len(contents))
        if position := self._open_until_stuck(view, contents, trajectory):
            key = position, contents.tobytes()
            if key not in self._values:
                self._values[key] = self._value_when_stuck(position, contents)
            trajectory.steps[trajectory.length[0] - 1, [EXPECTED, SURVIVAL]] = self._values[key], 0
        returns = td_returns(trajectory, 1.0, 1.0)
        return returns[0] - trajectory.steps[0, FITTED] if len(returns) else 0.0

    def _value_when_stuck(self, position: mm.Position, contents: Ints) -> float:
        if position not in self._advice:
            view = self._view._replace(position=position)
            self.agent.guess(view, self.agent.posterior(view))
            self._advice[position] = self.agent.advice
        advice = self._advice[position]
        if advice.basis == "exact":
            return advice.value
        # At a depth of 1 the value is a first look, unless a rule chose the square.
        if advice.note:
            return self._value_of_guess(self._as_guess(advice.posterior, advice.move), contents)
        return self._value_of_guess(Guess(advice.posterior, advice.move, advice.value), contents)
