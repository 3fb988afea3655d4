"""Self-play that yields positions, each with an estimate of what it went on to be worth.

Plain results are too noisy to learn from, so two kinds of luck are taken out, neither with bias.
A guess never kills: the field is redrawn to survive it, and its risk is charged instead. And each
guess counts at its advised value, corrected only by how far the position that it led to turned
out better or worse than its fitted worth.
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
from mcmine.game.grid import COVERED, MINE
from mcmine.game.mechanics import reveal_all
from mcmine.game.moves import Move
from mcmine.game.position import Position
from mcmine.game.rules import Rules
from mcmine.inference.base import Posterior
from mcmine.support.arrays import Floats

# A game is cut short, and valued by its last advice, once it is this unlikely to have lasted.
_LEAST_SURVIVAL = 0.05
_SHARE_WITHOUT_PEEK = 0.3
_CLASSIC_SETS = ("expert",) * 5 + ("intermediate", "beginner", "hunter-large", "class")


class Lesson(NamedTuple):
    """What a game teaches.

    Attributes:
        features: [n, FEATURES] of the position after each guess or peek.
        shares: [n] the share of what was at stake there that the player went on to gain.
        value: An unbiased estimate of the game's payoff from its first move on.
    """

    features: Floats
    shares: Floats
    value: float


class _Decision(NamedTuple):
    advised: float  # the advice's value
    survival: float
    fitted: float  # the fitted worth of the position that followed
    summary: Floats
    opened_before: int
    opened_after: int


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
        self.stakes = Stakes.of(self.rules)
        game = setting.new_game()
        agent.start(game.view(), seed)
        while not game.view().position.opened.any():
            first = as_moves(agent.act(game.view()))[0]
            game.play(first)
        self.view, self.contents = game.view(), game.field.contents().ravel()
        self.decisions: list[_Decision] = []

    def play(self) -> Lesson:
        survival, last_value = 1.0, 0.0
        while (self.view.position.cells.ravel()[self.contents != MINE] >= COVERED).any():
            moves = as_moves(self.agent.act(self.view))
            advice = self.agent.advice
            if advice is None:
                self._open(list(moves))
                continue
            if advice.basis == "exact" or advice.move.kind == "stop" or survival < _LEAST_SURVIVAL:
                last_value = advice.value
                break
            self._decide(advice.posterior, advice.move, advice.value, 1 - advice.risk)
            survival *= 1 - advice.risk
        else:
            last_value = self.stakes.prize
        return self._look_back(last_value)

    def _decide(self, posterior: Posterior, move: Move, advised: float, survival: float) -> None:
        place, position = (move.row, move.col), self.view.position
        square = position.flat(place)
        while move.kind == "open" and self.contents[square] == MINE:
            layout = posterior.sample(1, int(self.rng.integers(2**63)))[0]
            self.contents = Field(layout).contents().ravel()
        content = int(self.contents[square])
        if move.kind == "peek":
            after = position.with_peek(place, content)
            self.view = self.view._replace(position=after, peek_left=False)
        else:
            after = position.with_cell(place, content)
            self._open([move])
        stakes = self.stakes if self.view.peek_left else self.stakes._replace(c_peek=math.inf)
        belief = self.agent.posterior(self.view._replace(position=after))
        _, fitted, summary = standing_worth(belief, stakes, self.agent.weights)
        opened = int(position.opened.sum()), int(after.opened.sum())
        self.decisions.append(_Decision(advised, survival, fitted, summary, *opened))

    def _open(self, moves: list[Move]) -> None:
        position = self.view.position
        cells, opened = position.cells.ravel().copy(), np.empty(position.cells.size, np.int64)
        squares = np.array([move.row * position.cols + move.col for move in moves])
        reveal_all(squares, self.contents, cells, position.neighbours, True, opened, 0)
        self.view = self.view._replace(position=Position.adopt(cells.reshape(position.shape)))

    def _look_back(self, last_value: float) -> Lesson:
        per_square = self.stakes.per_square
        total = last_value + per_square * int(self.view.position.opened.sum())
        features, shares = [], []
        for decision in reversed(self.decisions):
            gained, summary = total - per_square * decision.opened_after, decision.summary
            if summary[UNPROVED] > 1e-9:
                features.append(summary[:FEATURES])
                shares.append(
                    (gained - summary[FREE]) / summary[UNPROVED]
                    if per_square
                    else gained / summary[NEXT_SAFETY]
                )
            surprise = decision.survival * (gained - decision.fitted)
            total = per_square * decision.opened_before + decision.advised + surprise
        return Lesson(np.array(features).reshape(-1, FEATURES), np.array(shares), total)
