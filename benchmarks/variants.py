"""The CPU time of the agent's turns on 50x50, on foot and in a duel, beside one posterior's."""

import time

import numpy as np

import mcmine as mm
from mcmine.agents.match import turns

GAMES = 3
VARIANTS = {
    "on foot, reach 1": mm.Rules(50, 5, start="zero", reach=1, c_step=0.1),
    "on foot, reach 10": mm.Rules(50, 5, start="zero", reach=10, c_step=0.1),
    "duel": mm.Rules(50, 5, start="zero", players=2),
    "duel, no flood": mm.Rules(50, 5, start="zero", players=2, flood=False),
}


def time_game(rules: mm.Rules, field: mm.RandomField) -> list[tuple[float, float]]:
    """The seconds of each turn, the referee's included, and of a posterior of its position."""
    agents = [mm.make_agent("mcmine") for _ in range(rules.players)]
    times, began = [], time.process_time()
    for turn in turns(mm.Game(field, rules), *agents):
        played = time.process_time()
        mm.posterior(turn.view.position, mm.Count(field.count))
        times.append((played - began, time.process_time() - played))
        began = time.process_time()
    return times


def main() -> None:
    for name, rules in VARIANTS.items():
        for seed in range(5):  # loads the kernels
            time_game(rules, mm.RandomField(9, 9, 20, seed))
        fields = [mm.RandomField(50, 50, 450, seed) for seed in range(GAMES)]
        turn, posterior = 1e3 * np.concatenate([time_game(rules, field) for field in fields]).T
        print(
            f"{name:18} mean {turn.mean():.2f} ms, {turn.mean() / posterior.mean():.1f} posteriors;"
            f" slowest of {len(turn)} turns {turn.max():.1f} ms"
        )


if __name__ == "__main__":
    main()
