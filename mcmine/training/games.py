"""The games that the networks learn from."""

import dataclasses

import numpy as np
from scipy import ndimage, special

from mcmine.decision.value.costs import HIGHEST_COST
from mcmine.game.boardsets import BOARD_SETS, Setting, log_uniform, random_field
from mcmine.game.field import Field
from mcmine.game.rules import Rules
from mcmine.inference.priors.priors import Count, Density, Prior, UnknownCount
from mcmine.inference.priors.tilted import Clustered, Tilted
from mcmine.support.arrays import Floats
from mcmine.training.recipe import Stage

_CLASSIC_SETS = ("expert",) * 6 + ("intermediate", "beginner") * 2 + ("hunter-large", "class")
# The share of each network's games that are of any size and costs, and not from a board set.
_SHARE_OF_ANY_SIZE = {"clear": 0.2, "points": 0.6}
_SHARE_WITHOUT_PEEK = 0.25
_SHARE_WITH_READINGS = 0.12  # of the uneven games that are not clustered
_SHARE_FOLDED = 0.35  # of the grids: they rise and fall along their slopes, in ridges
# Counting under a grid is many times slower if the total is told, so such games are few and small.
_SHARE_TOLD = 0.25
_LONGEST_TOLD = 15  # squares a side
_DENSITIES = (0.1, 0.15, 0.2, 0.25, 0.3)
# A sampler is compiled for each shape, so clustered games have few.
_CLUSTERED_SHAPES = ((8, 8), (12, 12), (16, 16))


def training_game(
    network: str, stage: Stage, rng: np.random.Generator, game: int
) -> tuple[Setting, Prior]:
    """A game, and a prior for the agent that is true of it, so that its risks are true too."""
    is_uneven, goal = network.startswith("uneven"), network.removeprefix("uneven_")
    setting, prior = _uneven_game(rng, stage) if is_uneven else _even_game(rng, goal, game)
    rules = setting.rules
    if goal == "clear":
        rules = Rules.classic("safe")
    elif rng.random() < stage.any_cost:
        c_dead = log_uniform(rng, 1, HIGHEST_COST)
        rules = Rules(c_dead, log_uniform(rng, 0.01, 3000) * (rng.random() < 0.9))
    if rng.random() < _SHARE_WITHOUT_PEEK:
        rules = dataclasses.replace(rules, c_peek=None)
    if is_uneven:  # where the first square goes is then a choice to learn from
        rules = dataclasses.replace(rules, start="risky")
    return dataclasses.replace(setting, rules=rules), prior


def _even_game(rng: np.random.Generator, goal: str, game: int) -> tuple[Setting, Prior]:
    if rng.random() < _SHARE_OF_ANY_SIZE[goal]:
        rows, cols = _shape(rng, 30)
        field = random_field(rng, rows, cols, 1 + int(rng.uniform(0.08, 0.35) * rows * cols))
        setting = Setting(field, _costs(rng, rows * cols), count_known=bool(rng.random() < 0.55))
    else:
        name = "tournament" if goal == "points" else rng.choice(_CLASSIC_SETS)
        setting = BOARD_SETS[name](rng, game)
    (rows, cols), mines = setting.field.shape, setting.field.count
    prior: Prior = Count(mines)
    if not setting.count_known and (chance := rng.random()) > 0.25:
        prior = UnknownCount() if chance > 0.35 else Density(float(rng.choice(_DENSITIES)))
        mines = min(prior.deal(rows, cols, int(rng.integers(2**31))).count, rows * cols - 1)
    field = random_field(rng, rows, cols, mines)
    return Setting(field, setting.rules, isinstance(prior, Count)), prior


def _uneven_game(rng: np.random.Generator, stage: Stage) -> tuple[Setting, Prior]:
    if rng.random() < stage.clustered:
        field, prior = _clustered_field(rng)
    elif rng.random() < _SHARE_WITH_READINGS:
        field, prior = _field_with_readings(rng)
    else:
        is_told = rng.random() < _SHARE_TOLD
        grid = _grid(rng, *_shape(rng, _LONGEST_TOLD if is_told else 24))
        field = Field(rng.random(grid.shape) < grid)
        prior = Density(grid, total=field.count if is_told else None)
    if field.mines.all():
        return _uneven_game(rng, stage)
    return Setting(field, _costs(rng, field.mines.size), count_known=False), prior


def _grid(rng: np.random.Generator, rows: int, cols: int) -> Floats:
    """Chances of a mine that follow a ramp, or noise of any grain: smoothly, or in a few steps."""
    relief = rng.normal(size=(rows, cols))
    if rng.random() < 0.35:
        down, across = rng.permutation([rng.normal(), rng.normal() * (rng.random() < 0.5)])
        relief = np.add.outer(down * np.arange(rows), across * np.arange(cols))
    else:
        relief = ndimage.gaussian_filter(relief, log_uniform(rng, 0.3, 6))
    if rng.random() < _SHARE_FOLDED:
        relief = np.sin(relief / relief.std() * log_uniform(rng, 1, 7) + rng.uniform(0, 2 * np.pi))
    relief = (relief - relief.mean()) / relief.std()
    if rng.random() < 0.55:
        log_odds = rng.uniform(-2.8, -0.8) + log_uniform(rng, 0.15, 2.5) * relief
    else:
        levels = np.array([rng.uniform(-5, -1.2), rng.uniform(-2.2, 3.5), rng.uniform(-3, 0)])
        steps = np.quantile(relief, np.sort(rng.uniform(0.15, 0.85, rng.integers(1, 3))))
        log_odds = levels[np.digitize(relief, steps, right=True)]
    grid: Floats = special.expit(log_odds.clip(-7, 7))
    return grid


def _field_with_readings(rng: np.random.Generator) -> tuple[Field, Prior]:
    """An even field, and its prior after a noisy detector has been held over some squares."""
    (rows, cols), density = _shape(rng, _LONGEST_TOLD), rng.uniform(0.08, 0.3)
    prior: Prior = UnknownCount() if rng.random() < 0.15 else Density(density)
    field = prior.deal(rows, cols, int(rng.integers(2**31)))
    prior = Count(field.count) if rng.random() < _SHARE_TOLD else prior
    sensitivity, specificity = rng.uniform(0.6, 0.99, 2).tolist()
    for square in rng.integers(rows * cols, size=round(log_uniform(rng, 1, 40))).tolist():
        alarm = rng.random() < (sensitivity if field.mines.flat[square] else 1 - specificity)
        prior = prior.with_reading(
            divmod(square, cols), alarm, sensitivity=sensitivity, specificity=specificity
        )
    return field, prior


def _clustered_field(rng: np.random.Generator) -> tuple[Field, Prior]:
    rows, cols = _CLUSTERED_SHAPES[rng.integers(len(_CLUSTERED_SHAPES))]
    mines = round(rng.uniform(0.1, 0.35) * rows * cols)
    prior = Tilted(Count(mines), Clustered(rng.uniform(-0.8, 1.7)))
    return prior.deal(rows, cols, int(rng.integers(2**31))), prior


def _shape(rng: np.random.Generator, longest: float) -> tuple[int, int]:
    side = log_uniform(rng, 4.5, longest)
    rows, cols = (round(side * log_uniform(rng, 0.75, 1.33)) for _ in range(2))
    return rows, cols


def _costs(rng: np.random.Generator, squares: int) -> Rules:
    scale = squares * log_uniform(rng, 0.02, 4)
    return Rules(scale * (rng.random() < 0.85), scale * log_uniform(rng, 0.003, 0.7))
