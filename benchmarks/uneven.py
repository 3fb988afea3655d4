"""Forecasts and play under priors that are not even, on settings that the fit did not draw.

python -m benchmarks.uneven 400
python -m benchmarks.uneven 100 --only "clustered, clear"

Fields are dealt from the prior that every agent is given, and each guess is charged its risk. The
first square may kill, so the first forecast is that of the whole game.
"""

import argparse

import numpy as np

import mcmine as mm
from benchmarks.ideas import agent_with, with_interval
from mcmine.agents.charged import LEAST_SURVIVAL, ChargedGame
from mcmine.game.boardsets import Setting
from mcmine.inference.methods.dealing import with_total
from mcmine.inference.sweep.posterior import ExactPosterior
from mcmine.support.arrays import Floats

ROW, COL = np.indices((12, 12))
HALVES = np.where(COL < 6, 0.01, 0.95)
BOWL = 0.04 + 0.3 * np.hypot(ROW - 5.5, COL - 5.5) ** 2 / 60
BLOCKS = np.where((ROW // 3 + COL // 3) % 2, 0.08, 0.3)
STRIPES = np.where(ROW % 4 == 3, 0.6, 0.06)
CROSS = np.where((ROW == 5) | (COL == 7), 0.55, 0.1)
CORNER = 0.03 + 0.5 * ROW * COL / 121
CHECKS = np.where((ROW // 2 + COL // 2) % 2, 0.05, 0.35)
THIRDS = np.choose(COL // 4, [0.12, 0.25, 0.04])
SPOT = 0.06 + 0.7 * np.exp(-(np.hypot(ROW - 4, COL - 7) ** 2) / 10)
CLEAR = mm.Rules.classic("risky")


def points(c_dead: float, c_peek: float | None = None) -> mm.Rules:
    return mm.Rules(c_dead, c_peek, start="risky")


SETTINGS: dict[str, tuple[mm.Prior, mm.Rules]] = {
    "halves, c_dead 5000": (mm.Density(HALVES), points(5000)),
    "halves, c_dead 20": (mm.Density(HALVES), points(20)),
    "bowl, points": (mm.Density(BOWL), points(60, 4)),
    "bowl, clear": (mm.Density(BOWL), CLEAR),
    "blocks, points": (mm.Density(BLOCKS, total=27), points(30)),
    "blocks, clear": (mm.Density(BLOCKS), CLEAR),
    "stripes, points": (mm.Density(STRIPES), points(100, 10)),
    "stripes, clear": (mm.Density(STRIPES), CLEAR),
    "cross, points": (mm.Density(CROSS), points(70)),
    "cross, clear": (mm.Density(CROSS), CLEAR),
    "corner, points": (mm.Density(CORNER), points(150, 6)),
    "corner, clear": (mm.Density(CORNER), CLEAR),
    "checks, points": (mm.Density(CHECKS), points(35, 2)),
    "checks, clear": (mm.Density(CHECKS), CLEAR),
    "thirds, points": (mm.Density(THIRDS), points(400)),
    "thirds, clear": (mm.Density(THIRDS), CLEAR),
    "spot, points": (mm.Density(SPOT), points(60)),
    "spot, clear": (mm.Density(SPOT), CLEAR),
    "clustered, points": (mm.Tilted(mm.Count(32), mm.Clustered(1.2)), points(40)),
    "clustered, clear": (mm.Tilted(mm.Count(28), mm.Clustered(0.7)), CLEAR),
}


class ChargedByPrior(ChargedGame):
    """Charges guesses under a clustered prior too, by sampled risks.

    Risks are taken given the field's total. Without it they would count the layout in which every
    covered square is a mine, though the game would then be over.
    """

    def __init__(self, prior: mm.Prior, rules: mm.Rules, seed: int) -> None:
        field = prior.deal(*ROW.shape, seed)
        super().__init__(Setting(field, rules, count_known=False), seed)
        self._prior = with_total(prior, field.count, *ROW.shape)

    def _truth(self, move: mm.Move) -> mm.Posterior | None:
        position = self.view().position
        if move.kind == "stop" or self.survival < LEAST_SURVIVAL:
            return None
        if ExactPosterior(position, self._prior).safe[move[1:]]:
            return None
        return mm.posterior(position, self._prior, seed=self._seed)


def results(agent: mm.Agent, prior: mm.Prior, rules: mm.Rules, games: int) -> Floats:
    played = [mm.play_game(ChargedByPrior(prior, rules, seed), agent) for seed in range(games)]
    return np.array(
        [game.estimate().score if rules.scored else game.estimate().won for game in played]
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", type=int)
    parser.add_argument("--only", action="append", choices=SETTINGS)
    parser.add_argument("--rivals", nargs="*", default=["threshold", "safest"])
    parser.add_argument("--options", default="", metavar="OPTION=VALUE[,...]")
    given = parser.parse_args()
    for name in given.only or SETTINGS:
        (prior, rules), agent = SETTINGS[name], agent_with(given.options)
        agent.prior = prior
        agent.act(mm.View(mm.Position.untouched(*ROW.shape), rules, peek_left=bool(rules.c_peek)))
        forecast, own = agent.advice.value, results(agent, prior, rules, given.games)
        line = f"{name:20} forecast {forecast:.4f}, earned {with_interval(own)}"
        # With no costs, `threshold` plays as `safest` does.
        for rival in given.rivals if rules.scored else given.rivals[-1:]:
            theirs = results(mm.make_agent(rival, prior=prior), prior, rules, given.games)
            line += f", over {rival} {with_interval(own - theirs)}"
        print(line, flush=True)
