"""`python -m benchmarks.environment [BOARDS]`: `mcmine.jax.Env` beside Jumanji's Minesweeper.

Both play expert boards under `jit`, `vmap` and `scan`. Each step makes its observation and its
mask of legal actions. Times are CPU time over all threads: the best of several turns, taken in
rotation. Jumanji comes with the extra `benchmarks`.
"""

import argparse
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

import mcmine as mm
import mcmine.jax as mj
from benchmarks.speed import timed
from mcmine.game.grid import COVERED

ROWS, COLS, MINES = 16, 30, 99
SQUARES = ROWS * COLS
_TURNS, RANDOM_STEPS = 4, 10


class Contender(NamedTuple):
    """One environment, as functions of one board's state. An action is a flat square."""

    init: Callable[[jax.Array], Any]
    step: Callable[[Any, jax.Array], Any]
    is_over: Callable[[Any], jax.Array]
    covered: Callable[[Any], jax.Array]
    mines: Callable[[Any], jax.Array]


def ours(flood: bool) -> Contender:
    env = mj.Env(ROWS, COLS, MINES, mm.Rules(goal="clear", start="safe", flood=flood))
    return Contender(
        env.init,
        env.step,
        lambda state: state.terminated,
        lambda state: state.cells.ravel() == COVERED,
        lambda state: state.field.ravel(),
    )


def jumanji() -> Contender:
    from jumanji.environments import Minesweeper
    from jumanji.environments.logic.minesweeper.generator import UniformSamplingGenerator

    env = Minesweeper(UniformSamplingGenerator(ROWS, COLS, MINES))
    return Contender(
        env.reset,
        lambda both, square: env.step(both[0], jnp.stack(jnp.divmod(square, COLS))),
        lambda both: both[1].last(),
        lambda both: both[0].board.ravel() < 0,
        lambda both: jnp.zeros(SQUARES, bool).at[both[0].flat_mine_locations].set(True),
    )


def safe_moves(game: Contender, states: Any, key: jax.Array) -> np.ndarray:
    """[T, B] random safe squares, until the last board is cleared. The others then stand idle."""
    ranks = jax.random.uniform(key, (len(jax.vmap(game.is_over)(states)), SQUARES))

    @jax.jit
    @jax.vmap
    def play(state: Any, rank: jax.Array) -> tuple[Any, jax.Array]:
        square = jnp.where(game.covered(state) & ~game.mines(state), rank, -1).argmax()
        return game.step(state, square), square

    moves = []
    while not jax.vmap(game.is_over)(states).all():
        states, squares = play(states, ranks)
        moves.append(squares)
    return np.array(moves)


def whole_games(game: Contender, keys: jax.Array) -> tuple[Callable[[], Any], int, int]:
    """A run that clears every board; its steps; and the squares that it opens."""
    states = jax.vmap(game.init)(keys)
    moves = safe_moves(game, states, keys[0])

    @jax.jit
    def run(states: Any, moves: jax.Array) -> Any:
        return jax.lax.scan(lambda s, move: (jax.vmap(game.step)(s, move), None), states, moves)[0]

    opened = int((~jax.vmap(game.covered)(run(states, moves))).sum())
    assert opened == len(keys) * (SQUARES - MINES)
    return lambda: run(states, moves), moves.size, opened


def new_games(game: Contender, keys: jax.Array) -> Callable[[], Any]:
    init = jax.jit(jax.vmap(game.init))
    return lambda: init(keys)


def random_play(game: Contender, keys: jax.Array) -> Callable[[], Any]:
    """Blind clicks, with a new game for each that ends, as at the start of a learner's training."""

    def turn(state: Any, key: jax.Array) -> tuple[Any, None]:
        click_key, deal_key = jax.random.split(key)
        state = game.step(state, jax.random.randint(click_key, (), 0, SQUARES))
        is_over = game.is_over(state)
        return jax.lax.cond(is_over, lambda: game.init(deal_key), lambda: state), None

    @jax.jit
    @jax.vmap
    def run(key: jax.Array) -> Any:
        return jax.lax.scan(turn, game.init(key), jax.random.split(key, RANDOM_STEPS))[0]

    return lambda: run(keys)


def best_seconds(runs: dict[str, Callable[[], Any]]) -> dict[str, float]:
    """The first turn compiles, so it is never the best."""
    turns = [
        {
            name: timed(lambda run: jax.block_until_ready(run()), run)[0]
            for name, run in runs.items()
        }
        for _ in range(1 + _TURNS)
    ]
    return {name: min(turn[name] for turn in turns) for name in runs}


def report(title: str, rates: dict[str, float]) -> None:
    print(title)
    for name, rate in rates.items():
        print(f"  {name:16} {rate:12,.0f} {rate / rates['Jumanji']:7.1f} times", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.environment", description=__doc__)
    parser.add_argument("boards", type=int, nargs="?", default=1024)
    keys = jax.random.split(jax.random.key(0), parser.parse_args().boards)
    games = {"Jumanji": jumanji(), "Env, no flood": ours(False), "Env, flood": ours(True)}

    played = {name: whole_games(game, keys) for name, game in games.items()}
    seconds = best_seconds({name: run for name, (run, _, _) in played.items()})
    report("steps a second", {name: played[name][1] / seconds[name] for name in games})
    report("squares opened a second", {name: played[name][2] / seconds[name] for name in games})
    for title, make, count in (
        ("new games a second", new_games, len(keys)),
        ("steps a second, with restarts", random_play, len(keys) * RANDOM_STEPS),
    ):
        seconds = best_seconds({name: make(game, keys) for name, game in games.items()})
        report(title, {name: count / seconds[name] for name in games})


if __name__ == "__main__":
    main()
