"""Tune the constants of `threshold` on `tournament`, with seeds 9000 to 9999 only.

    python benchmarks/tune_threshold.py [GAMES_PER_SEED]

Whatever its constants, `threshold` tries the same squares in the same order. So each game is played
once, to its second mine, and every setting is then scored on that record.
"""

import itertools
import math
import sys

import numba
import numpy as np

from mcmine.agents.baselines import FUTURE, PEEK_FUTURE, PEEK_MARGIN, Safest
from mcmine.agents.match import play_game
from mcmine.decision.quick import PEEK, QUIT, SAFEST, GuessCosts, Policy, guess_costs, weigh
from mcmine.game.boardsets import deal

SEEDS = range(9000, 10000)
FUTURES = (0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.7)
PEEK_FUTURES = (0.05, 0.1, 0.2, 0.3, 0.5, 0.75, 1.0)
PEEK_MARGINS = (0.5, 0.75, 1.0, 1.25, 1.5, 2.0, 3.0)


class Recorder(Safest):
    """Never stops, and looks at the field so as to spend its peek on the first mine."""

    def __init__(self, game):
        super().__init__(peek_margin=None)
        self.game, self.guesses = game, []

    def guess(self, view, posterior):
        move = super().guess(view, posterior)
        if guess_costs(view).is_free:
            return move
        is_mine = self.game.field.mines[move.row, move.col]
        safe_left = (1 - posterior.p_mine[view.position.covered]).sum()
        opened = self.game.players[0].opened
        self.guesses.append((posterior.p_mine[move.row, move.col], safe_left, opened, is_mine))
        return move._replace(kind="peek") if is_mine and view.peek_left else move


def record(games_per_seed):
    """[N, 4] all guesses, and [G, 5] each game's first and end guess, squares and costs."""
    guesses, games = [], []
    for seed, number in itertools.product(SEEDS, range(games_per_seed)):
        game = deal("tournament", seed, number).new_game()
        recorder = Recorder(game)
        play_game(game, recorder)
        span = len(guesses), len(guesses) + len(recorder.guesses)
        games.append((*span, game.players[0].opened, game.rules.c_dead, game.rules.c_peek))
        guesses += recorder.guesses
    return np.array(guesses, float), np.array(games, float)


@numba.njit
def scores(policy, guesses, games):
    result = np.empty(len(games))
    for index, (first, end, opened, c_dead, c_peek) in enumerate(games):
        costs = 0.0
        for risk, safe_left, so_far, is_mine in guesses[int(first) : int(end)]:
            action = weigh(policy, GuessCosts(c_dead, c_peek, False), risk, safe_left)
            if action == PEEK:
                costs, c_peek = costs + c_peek, math.inf
            elif action == QUIT or is_mine:
                opened, costs = so_far, costs + (0.0 if action == QUIT else c_dead)
                break
        result[index] = opened - costs
    return result


def main(games_per_seed=14):
    guesses, games = record(games_per_seed)
    shipped = scores(Policy(SAFEST, FUTURE, PEEK_FUTURE, PEEK_MARGIN), guesses, games)

    def report(*constants):
        gap = scores(Policy(SAFEST, *constants), guesses, games) - shipped
        interval = 1.96 * gap.std() / math.sqrt(len(gap))
        print(*constants, f"{gap.mean():+.1f} ± {interval:.1f}", sep="\t")

    def mean(constants):
        return scores(Policy(SAFEST, *constants), guesses, games).mean()

    print(f"The shipped constants score {shipped.mean():.1f} on {len(games):,} games.")
    print("future\tpeek_future\tpeek_margin\tgain")
    grid = itertools.product(FUTURES, PEEK_FUTURES, PEEK_MARGINS)
    for constants in sorted(grid, key=mean, reverse=True)[:10]:
        report(*constants)
    print("Without a peek; safest; myopic:")
    report(FUTURE, PEEK_FUTURE, math.inf)
    report(math.inf, PEEK_FUTURE, PEEK_MARGIN)
    report(0.0, PEEK_FUTURE, PEEK_MARGIN)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
