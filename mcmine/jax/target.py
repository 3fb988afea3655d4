"""From cells and a prior to a tuned sampler, under a trace: what `sample` and `kernel` share."""

import dataclasses
import operator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mcmine.game.grid import COVERED, MINE
from mcmine.inference.priors.weights import LONGEST_ODDS
from mcmine.inference.samplers.cells import Split, split_cells
from mcmine.inference.samplers.driver.pilot import tune
from mcmine.inference.samplers.driver.run import default_warmup
from mcmine.inference.samplers.gibbs.kernel import Planner
from mcmine.inference.samplers.growth import ends_component
from mcmine.inference.samplers.ising.lattice import SPARE_ROWS
from mcmine.inference.samplers.model import Array, Clues, Model
from mcmine.inference.samplers.skeleton import Sampler
from mcmine.inference.samplers.xla import matmul
from mcmine.jax.outside import Outside, weigh_outside
from mcmine.jax.prior import Prior
from mcmine.jax.tracing import on_host


class Board(NamedTuple):
    """Where the sampled squares lie, and what the rest of the board holds.

    Attributes:
        squares: [Z] the flat square of each that is sampled; R x C in the padding.
        exchangeable: [Z, K] those that are interchangeable with each, itself included; then Z - 1.
        mined: [R, C] mines, known or proved.
    """

    squares: Array
    exchangeable: Array
    mined: Array
    outside: Outside

    @classmethod
    def all_sampled(cls, squares: Array, mined: Array) -> "Board":
        """For a prior under which no two squares are alike."""
        nothing = Outside(jnp.zeros_like(mined), jnp.zeros(len(squares), "float32"), jnp.float32(0))
        return cls(squares, jnp.arange(len(squares))[:, None], mined, nothing)

    @property
    def sampled(self) -> Array:
        """[] how many squares are."""
        return (self.squares < self.mined.size).sum(dtype=jnp.int32)

    def layouts(self, key: Array, rows: Array) -> Array:
        """[D, R, C] whole layouts, from [Z, D] ones of the sampled squares."""
        mines = self.outside.lay(key, rows.sum(axis=0)) | self.mined.reshape(-1, 1)
        return mines.at[self.squares].set(rows, mode="drop").T.reshape(-1, *self.mined.shape)


class Settled(NamedTuple):
    """A position after logic, with the squares that the prior is sure of.

    Attributes:
        split: It is not `ok` if the prior is invalid, or gives a settled square no chance.
        log_odds: [] or [R, C] of a mine on an unknown square, before any tilt.
        log_base: [] the log of the factors of a layout with no mine on the unknown squares.
        left: [] the mines on those, if their number is fixed.
    """

    split: Split
    log_odds: Array
    log_base: Array
    left: Array | None

    @classmethod
    def of(cls, cells: Array, prior: Prior, max_frontier: int) -> "Settled":
        safe, mined = jnp.unstack(prior.log_factors(cells.shape), axis=-1)
        cells = jnp.where((cells == COVERED) & (safe == -jnp.inf), MINE, cells)
        size = prior.is_tilted * (-(-cells.size // 8) * 8 + SPARE_ROWS)
        split = split_cells(cells, max_frontier, mined == -jnp.inf, size)
        log_base = jnp.where(split.mined, mined, safe).sum()
        log_odds = mined[0, 0] - safe[0, 0] if prior.is_even else (mined - safe)
        log_odds = jnp.nan_to_num(log_odds).clip(-LONGEST_ODDS, LONGEST_ODDS)
        left = None if prior.mines is None else prior.mines - split.mined.sum(dtype=jnp.float32)
        ok = split.ok & prior.is_valid & (log_base > -jnp.inf)
        return cls(split._replace(ok=ok), log_odds, log_base, left)


class Target(NamedTuple):
    """A position, ready for a sampler.

    Attributes:
        clues: With the tuned odds.
        log_correction: [Z] the log weight that turns a draw with each total into the posterior's,
        log_scale: [] less this.
        plan: What the sampler prepared.
        starts: [Z, L] layouts that meet the clues, island by island.
        warmup: [] the steps that a chain takes by default, before its first draw.
        ok: [] whether the frontier fits, and such layouts were found where they are needed.
    """

    board: Board
    clues: Clues
    log_correction: Array
    log_scale: Array
    plan: Any
    starts: Array
    warmup: Array
    ok: Array

    def starts_of(self, chains: int) -> Array:
        return self.starts[:, np.arange(chains) * self.starts.shape[1] // chains]


def target_of(sampler: Sampler, is_own: bool, key: Array, settled: Settled) -> Target:
    """The frontier, under the prior less any tilt."""
    split, log_odds, log_base, left = settled
    clues, size = split.clues, len(split.squares)
    totals = jnp.arange(size, dtype=jnp.float32)
    outside, log_rest, log_scale = weigh_outside(
        split.outside, log_odds, left, size, clues.likely_total
    )
    if log_odds.ndim:
        clues = clues._replace(
            log_odds=log_odds.ravel().at[split.squares].get(mode="fill", fill_value=0)
        )
    else:
        log_rest += log_odds * totals
    log_rest = jnp.where(totals <= clues.squares, log_rest, -jnp.inf)

    tuned, packed, fits = tune(key, clues, log_rest)
    # The last of the pilot's layouts that fits stands in for each that does not.
    fitting = jax.lax.cummax(jnp.where(fits, jnp.arange(len(fits)), fits.argmax()))
    starts = jnp.unpackbits(packed[:, fitting], axis=0).astype(bool)
    clues = clues._replace(log_odds=clues.log_odds + tuned)
    if is_own and log_odds.ndim:  # which is told one log odds, as under an even prior
        mean = clues.log_odds.mean(where=totals < jnp.maximum(clues.squares, 1))
        left_out = jax.tree_util.Partial(matmul, clues.log_odds - mean)
        clues = clues._replace(log_odds=mean, remainder=left_out)
    return Target(
        Board(split.squares, _exchangeable(clues), split.mined, outside),
        clues,
        log_rest - tuned * totals,
        log_base + log_scale,
        plan_of(sampler, clues, split.squares, log_rest, starts),
        starts,
        default_warmup(sampler, _largest_component(clues)),
        split.ok & (fits.any() | (not sampler.markov)) & (log_rest.max() > -jnp.inf),
    )


def plan_of(sampler: Sampler, clues: Clues, squares: Array, log_rest: Array, starts: Array) -> Any:
    """The sampler's `prepare` under a trace. Only a user's own needs a callback to the host."""
    if sampler.prepare is Model.clues:
        return clues
    if isinstance(sampler.prepare, Planner):
        return sampler.prepare.in_jax(clues, starts)

    # One mine on two squares: its plan gives the shapes, and stands in for an empty frontier's.
    clue = np.array([[0, 1, *[-1] * 6]]), np.ones(1, int)
    tiny = Model(np.arange(2), np.array([0, 2]), *clue, np.zeros(3), examples=np.eye(2, dtype=bool))
    remainder = jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), clues.remainder)
    blank = sampler.prepare(dataclasses.replace(tiny, fixed_size=len(squares), remainder=remainder))
    shapes = jax.eval_shape(lambda: jax.tree.map(jnp.asarray, blank))

    def prepare_each(*batch: Any) -> Any:
        rows = (jax.tree.map(operator.itemgetter(row), batch) for row in range(len(batch[1])))
        plans = (sampler.prepare(_model_of(*row)) if row[0].squares else blank for row in rows)
        return jax.tree.map(lambda like, *leaves: np.array(leaves, like.dtype), shapes, *plans)

    return on_host(prepare_each, shapes, clues, ends_component(clues), squares, log_rest, starts)


def _model_of(clues: Clues, ends: Array, squares: Array, log_rest: Array, starts: Array) -> Model:
    """The inverse of `Model.clues`. Under a tilt, the squares with no clue make one more part."""
    count, is_real = int(clues.squares), clues.rooms > 0
    members = np.sort(clues.members[is_real], axis=1).astype(np.int64)
    return Model(
        squares[:count].astype(np.int64),
        np.union1d(np.flatnonzero(ends) + 1, [0, count]),
        np.where(members == clues.spare, -1, members),
        clues.needs[is_real].astype(np.int64),
        log_rest[: count + 1].astype(float),
        float(clues.log_odds),
        starts[:count].T,
        len(squares),
        remainder=clues.remainder,
    )


def log_total_weight(prior: Prior, shape: tuple[int, int]) -> Array:
    """[] of all layouts, by the prior's total and density alone. It is differentiable."""
    if prior.mines is None:
        return jnp.float32(0)
    prior = prior._replace(readings=None)
    safe, mined = jnp.unstack(prior.log_factors(shape), axis=-1)
    is_mined, is_open = safe == -jnp.inf, (safe > -jnp.inf) & (mined > -jnp.inf)
    log_odds = jnp.float32(0) if prior.is_even else mined - safe
    left = prior.mines - is_mined.sum(dtype=jnp.float32)
    _, log_ways, log_scale = weigh_outside(is_open, log_odds, left, 1, jnp.float32(0))
    return jnp.where(is_mined, mined, safe).sum() + log_scale + log_ways[0]


def _exchangeable(clues: Clues) -> Array:
    others = clues.members[clues.clues_of[:, 0]]
    is_alike = (clues.clues_of[others] == clues.clues_of[:, None]).all(axis=2)
    return jnp.where(is_alike, others, clues.spare)


def _largest_component(clues: Clues) -> Array:
    places = jnp.arange(1, len(clues.needs) + 1)
    ends = jax.lax.cummax(jnp.where(ends_component(clues), places, 0))
    return jnp.diff(ends, prepend=0).max()
