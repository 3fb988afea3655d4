"""How much a better guess would win on expert, judged by play-outs and not by the value function.

python -m benchmarks.true_regret 100 1000 --out regret.csv

At 100 guesses from each phase of the games of `strong`, its best few openings are played out on the
same 1,000 drawn fields. The regret is what a player would gain who knew their true values. It lies
between two figures:

- At least. One half of the fields chooses a square, and the other scores it against the agent's
  own. That is an unbiased estimate of what choosing by these play-outs would win.
- At most. All the fields choose the square, and score it too. Noise can only raise that mean,
  since the mean of a maximum is at least the maximum of the means.

A position that comes up again, as openings do, is judged on the fields of all its turns.
A run that is stopped goes on from its file.
"""

import argparse
import itertools
import zlib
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


def bounds(turns: pd.DataFrame) -> pd.Series:
    """On the regret at one position, from the rows of all its turns."""
    means = turns.groupby("square")[["early", "late"]].mean()
    crossed = means.late[means.early.idxmax()] + means.early[means.late.idxmax()]
    best = (means.early + means.late).max()
    return pd.Series({"turns": turns.guess.nunique(), "at least": crossed / 2, "at most": best / 2})


def by_phase(rows: pd.DataFrame) -> pd.DataFrame:
    """In points of win rate for a whole game, with 95% intervals."""
    table = {}
    for phase, some in rows.groupby("phase"):
        games, positions = some.game.max() + 1, some.groupby("position").apply(bounds)
        turns = positions.pop("turns")
        table[phase] = {"guesses": turns.sum(), "in a game": turns.sum() / games}
        for name, regrets in positions.items():
            departures = turns * (regrets - np.average(regrets, weights=turns))
            table[phase][name] = 100 * (turns @ regrets) / games
            table[phase][f"{name} ±"] = 196 * np.linalg.norm(departures) / games
    phases = pd.DataFrame(table).T
    phases.loc["all"] = [
        np.linalg.norm(column) if name.endswith("±") else column.sum()
        for name, column in phases.items()
    ]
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
            position = zlib.crc32(view.position.cells.data)
            rows = judged(view, advice, given.fields, number)
            rows = rows.assign(game=game, guess=number, phase=phase, position=position)
            rows.to_csv(given.out, mode="a", header=not given.out.exists(), index=False)
    print(by_phase(pd.read_csv(given.out)).round(3).to_string())
