"""Self-play that yields positions, each with an estimate of what it went on to be worth.

Plain results are too noisy to learn from, so two kinds of luck are taken out, neither with bias.
A guess never kills: the field is redrawn to survive it, and its risk is charged instead. And each
guess counts at its advised value, corrected only by how far the position that it led to turned
out better or worse than its fitted worth. For learning, such surprises fade with distance, as in
Sutton's TD(lambda).
"""

import dataclasses
import math
from typing import NamedTuple

import numpy as np

from mcmine.agents.match import as_moves
from mcmine.agents.reasoner import Mcmine
from mcmine.decision.features import FEATURES, FREE, NEXT_SAFETY, UNPROVED
from mcmine.decision.lookahead import standing_worth
from mcmine.decision.stakes import Stakes
from mcmine.game.boardsets import BOARD_SETS, Setting, game_generator, random_field
from mcmine.game.field import Field
from mcmine.game.grid import MINE
from mcmine.game.mechanics import reveal_all
from mcmine.game.moves import Move
from mcmine.game.position import Position
from mcmine.game.rules import Rules
from mcmine.inference.base import Posterior
from mcmine.inference.logic import board_for, list_safe, prove
from mcmine.support.arrays import Floats, Ints
from mcmine.support.compiled import Record, kernel

# A game is cut short, and valued by its last advice, once it is this unlikely to have lasted.
_LEAST_SURVIVAL = 0.05
_FADING = 0.8
_SHARE_WITHOUT_PEEK = 0.3
_CLASSIC_SETS = ("expert", "intermediate", "beginner") * 3 + ("hunter-large", "class")


class Lesson(NamedTuple):
    """What a game teaches.

    Attributes:
        features: [n, FEATURES] of each position that had to be counted.
        shares: [n] the share of what was at stake there that the player went on to gain.
        value: An unbiased estimate of the game's payoff from its first move on.
    """

    features: Floats
    shares: Floats
    value: float


class _Step(NamedTuple):
    """A position that had to be counted. Worths include the points scored so far."""

    summary: Floats
    scored: float
    fitted: float
    advised: float | None = None  # where no square is safe
    survival: float = 1.0


def practice_setting(network: str, seed: int, game: int) -> Setting:
    """A game to learn from: mostly of the board sets, and one in five of any size and density."""
    rng = game_generator(seed, game)
    setting = BOARD_SETS["tournament" if network == "points" else rng.choice(_CLASSIC_SETS)](
        rng, game
    )
    rules = setting.rules if network == "points" else Rules.classic()
    if rng.random() < _SHARE_WITHOUT_PEEK:
        rules = dataclasses.replace(rules, c_peek=None)
    if rng.random() > 0.2:
        return dataclasses.replace(setting, rules=rules)
    rows, cols = rng.integers(5, 35, size=2).tolist()
    field = random_field(rng, rows, cols, math.ceil(rng.uniform(0.04, 0.35) * rows * cols))
    rules = dataclasses.replace(rules, c_dead=rules.c_dead * (rng.random() < 0.6))
    return Setting(field, rules, count_known=bool(rng.random() < 0.7))


def practise(agent: Mcmine, setting: Setting, seed: int) -> Lesson:
    """Play one game under a free or safe start, with the luck taken out."""
    return _Practice(agent, setting, seed).play()


class _Practice:
    def __init__(self, agent: Mcmine, setting: Setting, seed: int) -> None:
        self.agent, self.rules, self.rng = agent, setting.rules, np.random.default_rng(seed)
        game = setting.new_game()
        agent.start(game.view(), seed)
        while not game.view().position.opened.any():
            game.play(as_moves(agent.act(game.view()))[0])
        self.view, self.contents = game.view(), game.field.contents().ravel()
        self.stakes = Stakes.of(self.rules)
        self.safe_squares = game.safe_squares
        self.steps: list[_Step] = []

    def play(self) -> Lesson:
        survival = 1.0
        self._open(np.empty(0, np.int64))
        while (opened := np.count_nonzero(self.view.position.opened)) < self.safe_squares:
            belief = self.agent.posterior(self.view)
            _, fitted, summary = standing_worth(belief, self.stakes, self.agent.weights)
            scored = self.stakes.per_square * opened
            self.steps.append(_Step(summary, scored, scored + fitted))
            if summary[FREE]:
                self._open(np.flatnonzero(belief.safe))
                continue
            move, advice = self.agent.guess(self.view, belief), self.agent.advice
            assert advice is not None
            step = self.steps[-1]._replace(advised=scored + advice.value, survival=1 - advice.risk)
            self.steps[-1] = step
            if advice.basis == "exact" or move.kind == "stop" or survival < _LEAST_SURVIVAL:
                return self._look_back(None)
            self._survive(belief, move)
            survival *= step.survival
        stakes = self.stakes
        return self._look_back(
            stakes.prize + (stakes.per_square + stakes.prize_per_square) * self.safe_squares
        )

    def _survive(self, belief: Posterior, move: Move) -> None:
        """Make a guess or a peek, with no flood: look-ahead values the position before one."""
        place, position = (move.row, move.col), self.view.position
        square = position.flat(place)
        while move.kind == "open" and self.contents[square] == MINE:
            field = Field(belief.sample(1, int(self.rng.integers(2**63)))[0])
            self.contents, self.safe_squares = field.contents().ravel(), (~field.mines).sum()
        content = int(self.contents[square])
        if move.kind == "peek":
            self.view = self.view._replace(
                position=position.with_peek(place, content), peek_left=False
            )
            self.stakes = self.stakes._replace(c_peek=math.inf)
        else:
            self.view = self.view._replace(position=position.with_cell(place, content))

    def _open(self, safe: Ints) -> None:
        position = self.view.position
        cells, scratch = position.cells.ravel().copy(), np.empty((2, position.cells.size), np.int64)
        scratch[0, : len(safe)] = safe
        board = board_for(position)
        _open_all_proved(board, self.contents, cells, position.neighbours, len(safe), *scratch)
        self.view = self.view._replace(position=Position.adopt(cells.reshape(position.shape)))

    def _look_back(self, cleared: float | None) -> Lesson:
        """`cleared` is the payoff, if the game was played to its end."""
        features, shares = [], []
        following, value = cleared or 0.0, cleared or 0.0
        surprise = fading_surprise = 0.0
        for step in reversed(self.steps):
            expected = following if step.advised is None else step.advised
            value = expected + step.survival * surprise
            target = expected + step.survival * _FADING * fading_surprise
            if step.summary[UNPROVED] > 1e-9:
                features.append(step.summary[:FEATURES])
                shares.append(self._share(step.summary, target - step.scored))
            following = step.fitted
            surprise, fading_surprise = value - following, target - following
        return Lesson(np.array(features).reshape(-1, FEATURES), np.array(shares), value)

    def _share(self, summary: Floats, gained: float) -> float:
        """What the network should have said: the inverse of `worth`."""
        if self.stakes.per_square:
            return (gained - summary[FREE]) / summary[UNPROVED]
        return gained / summary[NEXT_SAFETY]


@kernel
def _open_all_proved(
    board: Record,
    contents: Ints,
    cells: Ints,
    neighbours: Ints,
    found: int,
    safe: Ints,
    opened: Ints,
) -> None:
    """Open `safe[:found]`, and then all that single clues prove, until they prove no more."""
    while True:
        reveal_all(safe[:found], contents, cells, neighbours, True, opened, 0)
        prove(board, cells, False)
        found = list_safe(board, cells, safe)
        if found == 0:
            return
