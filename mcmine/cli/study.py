"""`mcmine study` and `mcmine replay`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from mcmine.support.errors import McmineError

_INTERRUPTED = 130


def study(
    config: Annotated[
        str | None,
        typer.Argument(
            metavar="CONFIG",
            help="A TOML file, or a bundled config such as smoke. Leave it out to list those.",
            show_default=False,
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="The NetCDF file to write. [default: CONFIG's name + .nc]")
    ] = None,
    games: Annotated[
        int | None, typer.Option(help="Replaces the config's number of games or positions.")
    ] = None,
    workers: Annotated[
        int | None,
        typer.Option(help="Local worker processes; 0 plays in this one. [default: one a core]"),
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Use this Dask scheduler's workers.")
    ] = None,
    allow_changed_code: Annotated[
        bool, typer.Option("--allow-changed-code", help="Add to results that other code gave.")
    ] = False,
    quiet: Annotated[bool, typer.Option("--quiet", help="Show no progress.")] = False,
) -> None:
    """Play the games of a config. Run it again to go on, or to extend it."""
    from mcmine.study.config import bundled_configs
    from mcmine.study.runner import run_study

    if config is None:
        raise McmineError(f"name a TOML file or a bundled config: {', '.join(bundled_configs())}")
    out = out or Path(f"{Path(config).stem}.nc")
    try:
        run_study(
            config,
            out,
            games=games,
            workers=workers,
            scheduler=scheduler,
            allow_changed_code=allow_changed_code,
            progress=not quiet,
        )
    except KeyboardInterrupt:
        print("Interrupted. Finished games are saved: the same command goes on.", file=sys.stderr)
        raise typer.Exit(_INTERRUPTED) from None
    print(f"The results are in {out}. Rank them with `mcmine compare`.")


def replay(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A study's NetCDF file.")],
    game: Annotated[int, typer.Option(help="The number of the game.", show_default=False)],
    agent: Annotated[str | None, typer.Option(help="The agent's label.")] = None,
    at: Annotated[
        list[str] | None,
        typer.Option(
            metavar="DIMENSION=VALUE", help="One for each sweep, and a duel's rival and seat."
        ),
    ] = None,
    boards: Annotated[bool, typer.Option("--boards", help="Show the board at each guess.")] = False,
) -> None:
    """Play one of a study's games again, with the risk and value of each guess."""
    from mcmine.study.replay import replay

    coordinates = {} if agent is None else {"agent": agent}
    for given in at or []:
        name, is_pair, value = given.partition("=")
        if not is_pair or name.strip() in ("game", "source"):
            raise McmineError(f"--at takes DIMENSION=VALUE, such as c_dead=10, not {given!r}")
        coordinates[name.strip()] = value.strip()
    played = replay(file, game, **coordinates)
    for step in played:
        if boards and step.guess:
            print(f"\n{step.position}")
        print(step)
    print(played.ending())
