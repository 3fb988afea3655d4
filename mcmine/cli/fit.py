"""`mcmine fit`: learn the value function from self-play."""

import shutil
from pathlib import Path
from typing import Annotated

import typer


def fit(
    out: Annotated[Path, typer.Option(help="Where to write the weights.")],
    config: Annotated[
        Path | None,
        typer.Option(help="A TOML file of stages; `shipped` rebuilds the shipped weights."),
    ] = None,
    network: Annotated[
        str | None,
        typer.Option(
            help="clear, points, both, uneven_clear or uneven_points. "
            "[default: all in the config, or else both]"
        ),
    ] = None,
    rounds: Annotated[int | None, typer.Option(min=1, help="With no config: 3.")] = None,
    games: Annotated[
        int | None, typer.Option(min=100, help="Games in each round. With no config: 5000.")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(min=0, help="Keep it apart from your studies'. [default: 1000000]")
    ] = None,
    start: Annotated[
        Path | None, typer.Option("--weights", help="Those to improve; by default the shipped.")
    ] = None,
    workers: Annotated[
        int | None, typer.Option(min=1, max=256, help="Processes that play. [default: all cores]")
    ] = None,
) -> None:
    """Fit the value function by self-play, for the agent's `weights` option.

    The same command goes on with a fit that was stopped.
    """
    from mcmine.decision.value.function import NETWORKS, load_weights, save_weights
    from mcmine.support.errors import McmineError, unknown_choice
    from mcmine.training.recipe import parse_recipe, read_recipe
    from mcmine.training.rounds import Checkpoints, fit_rounds

    if network not in (*NETWORKS, "both", None):
        raise unknown_choice("network", network, [*NETWORKS, "both"])
    stage = {key: value for key, value in {"rounds": rounds, "games": games}.items() if value}
    if config and stage:
        raise McmineError("a config sets its own rounds and games: leave out --rounds and --games")
    recipe = read_recipe(config) if config else parse_recipe({name: [stage] for name in NETWORKS})
    if seed is not None:
        recipe = recipe.model_copy(update={"seed": seed})
    if start is not None:
        recipe = recipe.model_copy(update={"weights": start})
    chosen = network or (None if config else "both")
    wanted = {None: NETWORKS, "both": ("clear", "points")}.get(chosen, (chosen,))
    if not (names := [name for name in NETWORKS if name in wanted and recipe.rounds(name)]):
        raise McmineError(f"{config} has no stage to fit: add a [[clear]] or [[points]] table")
    if out.is_dir():
        raise McmineError(f"{out} is a folder: --out names the file to write")

    weights = load_weights(recipe.weights)
    saved = Checkpoints(out, recipe.model_dump_json(exclude={"weights"}) + recipe.weights.name)
    for name in names:
        results = fit_rounds(weights, name, recipe, saved, workers)
        for number, result in enumerate(results, 1):
            weights = result.weights
            if not recipe.from_nothing:  # half a fit from nothing is no use to play with
                save_weights(weights, out)
            print(
                f"{name}, round {number}: {result.positions:,.0f} new positions, on which the last "
                f"fit erred by {result.error:.4f} (bias {result.bias:+.4f})",
                flush=True,
            )
    save_weights(weights, out)
    shutil.rmtree(saved.folder)
