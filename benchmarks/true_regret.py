"""How much a better guess would win on expert, judged by play-outs and not by the value function.

python -m benchmarks.true_regret 100 1000 --out regret.csv

At 100 guesses from each phase of the games of `strong`, its best few openings are played out on the
same 1,000 drawn fields. Two figures come from the two halves of those fields:

- The gain. One half chooses a square, and the other scores it against the agent's own. That is an
  unbiased estimate of what choosing by play-outs would win, and a lower bound on the regret.
- The regret. The halves' noise is independent, so the mean product of their departures from the
  agent's estimates is the variance of its true error. If such errors are normal, that variance
  gives the regret: what a player would gain who knew the true values of these openings.

A run that is stopped goes on from its file.
"""

import argparse
import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import mcmine as mm
from benchmarks.play_outs import PlayOuts
from benchmarks.regret import kind_of
from mcmine.agents.match import turns
from mcmine.decision.advice import Advice
from mcmine.game.boardsets import deal

CANDIDATES = 3
PHASES = ("late", "middle", "opening")


def guesses(phase: str, seed: int) -> Iterator[tuple[int, mm.View, Advice]]:
    """Each guess of a phase that no search or proof settles, with the number of its game."""
    agent = mm.make_agent("strong")
    for game in itertools.count():
        for turn in turns(deal("expert", seed, game).new_game(), agent):
            advice = agent.advice
            if advice is not None and turn.view.position.opened.any() and kind_of(advice) == phase:
                yield game, turn.view, advice


def candidates(view: mm.View, advice: Advice) -> dict[mm.Move, float]:
    """The agent's move and the next best, with their values. A move from the book has no rivals."""
    others = mm.advise(
        view.position, advice.posterior.prior, view.rules, effort="strong", book=False
    )
    values = {option.move: option.value for option in others.best_options(CANDIDATES)}
    values.pop(advice.move, None)
    return dict([(advice.move, others.value), *values.items()][:CANDIDATES])


def judged(view: mm.View, advice: Advice, fields: int, seed: int) -> pd.DataFrame:
    """For each candidate, its gap to the agent's move: as estimated, and in each half."""
    values = candidates(view, advice)
    halves = np.array_split(PlayOuts(view, seed).wins(list(values), fields), 2)
    early, late = (half.mean(axis=0) for half in halves)
    means = pd.DataFrame({"estimate": list(values.values()), "early": early, "late": late})
    return (means - means.iloc[0]).assign(square=[view.position.flat(move[1:]) for move in values])


def gain(guess: pd.DataFrame) -> float:
    """Over the agent's move, of the move that the other half of the fields chooses."""
    return float(guess.late[guess.early.idxmax()] + guess.early[guess.late.idxmax()]) / 2


def error_variance(guess: pd.DataFrame) -> float:
    """Of one move's estimate. The gap between two moves has twice that."""
    return float(((guess.early - guess.estimate) * (guess.late - guess.estimate))[1:].mean()) / 2


def regret(guesses: list[pd.DataFrame], variance: float) -> float:
    """The sum over the guesses, if each move's estimate has a normal error of this variance."""
    errors = np.random.default_rng(0).normal(0, np.sqrt(max(variance, 0)), (4000, CANDIDATES))
    truths = (guess.estimate.to_numpy() + errors[:, : len(guess)] for guess in guesses)
    return sum(float(np.mean(truth.max(axis=1) - truth[:, 0])) for truth in truths)


def by_phase(rows: pd.DataFrame) -> pd.DataFrame:
    """In points of win rate for a game, with 95% limits. The error is that of one estimate."""
    table = {}
    for phase, some in rows.groupby("phase"):
        games = some.game.max() + 1
        each = [guess for _, guess in some.groupby("guess") if len(guess) > 1]
        gains, variances = (pd.Series(map(measure, each)) for measure in (gain, error_variance))
        variance, highest = variances.mean(), variances.mean() + 1.96 * variances.sem()
        table[phase] = {
            "guesses": len(each),
            "in a game": len(each) / games,
            "gain": 100 * gains.sum() / games,
            "±": 196 * gains.sem() * len(each) / games,
            "error": 100 * np.sqrt(max(variance, 0)),
            "regret": 100 * regret(each, variance) / games,
            "at most": 100 * regret(each, highest) / games,
        }
    phases = pd.DataFrame(table).T
    phases.loc["all"] = phases.sum()
    phases.loc["all", ["±", "error"]] = np.linalg.norm(phases["±"].iloc[:-1]), np.nan
    return phases


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("guesses", type=int)
    parser.add_argument("fields", type=int)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    stored = (
        pd.read_csv(given.out) if given.out.exists() else pd.DataFrame(columns=["phase", "guess"])
    )
    for phase in PHASES:
        done = stored.guess[stored.phase == phase].nunique()
        waiting = itertools.islice(enumerate(guesses(phase, given.seed)), done, given.guesses)
        for number, (game, view, advice) in waiting:
            rows = judged(view, advice, given.fields, number)
            rows = rows.assign(game=game, guess=number, phase=phase)
            rows.to_csv(given.out, mode="a", header=not given.out.exists(), index=False)
    print(by_phase(pd.read_csv(given.out)).round(3).to_string())
