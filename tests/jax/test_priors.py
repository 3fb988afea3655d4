"""Draws under grids, readings and tilts, with their evidence and slopes, against brute force."""

import functools
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import mcmine as mm
import mcmine.jax as mj
from tests.jax.brute_force import (
    CELLS,
    GRID,
    LAYOUTS,
    fitting,
    in_top_row,
    readings,
    truth,
    weights_of,
)
from tests.jax.positions import KEYS, planted

pytestmark = pytest.mark.slow

EXAMPLE = f"{Path(__file__).parents[2] / 'examples' / 'soft_clues.py'}:soft_clues"
IS_OPEN = np.arange(16).reshape(4, 4) % 7 != 5
POINT = jnp.array([0.6, 0.9, 0.8])
PRIORS = {
    "density": lambda x: {"density": x[0] / 2},
    "grid": lambda x: {"density": jnp.where(IS_OPEN, x[0] * GRID, 0), "readings": readings(x[1])},
    "total": lambda x: {"density": GRID ** x[0], "readings": readings(x[1]), "mines": 6},
    "clusters": lambda x: {"density": x[0] * GRID, "readings": readings(x[1]), "strength": x[2]},
    "function": lambda x: {"mines": 6, "log_weight": jax.tree_util.Partial(in_top_row, x[2] / 3)},
}


def long(*values):
    """Each case compiles a sampler of its own."""
    return pytest.param(*values, marks=pytest.mark.exhaustive)


def assert_unbiased(runs, expected):
    runs = np.array(runs)
    error = runs.std(axis=0, ddof=1) / len(runs) ** 0.5
    assert np.all(np.abs(runs.mean(axis=0) - expected) <= 5 * error + 1e-3) and error.max() < 0.03


@pytest.mark.parametrize("name", ["density", long("grid"), "total", "clusters", long("function")])
def test_smc_gives_chances_evidence_and_their_slopes(name):
    def summary(p_mine, log_evidence, both):
        values = jnp.array([p_mine[0, 0], p_mine[3, 3], p_mine.sum(), log_evidence, both])
        return values, (p_mine, values)

    def estimated(x, key):
        draws = mj.sample(key, CELLS, **PRIORS[name](x))
        both = draws.weights.sum(where=draws.mines[:, 3, 2] & draws.mines[:, 1, 0])
        return summary(mj.p_mine(draws), draws.log_evidence, both)

    def true(x):
        weights = weights_of(**PRIORS[name](x)) * fitting(CELLS)
        both = weights.sum(where=LAYOUTS[:, 3, 2] & LAYOUTS[:, 1, 0]) / weights.sum()
        return summary(*truth(**PRIORS[name](x)), both)

    runs = jax.jit(jax.vmap(jax.jacrev(estimated, has_aux=True), (None, 0)))(POINT, KEYS)
    jax.tree.map(assert_unbiased, runs, jax.jit(jax.jacfwd(true, has_aux=True))(POINT))


@pytest.mark.parametrize(
    ("name", "method"),
    [("total", "gibbs"), long("function", "gibbs"), ("grid", EXAMPLE), long("clusters", EXAMPLE)],
    ids=lambda value: value.rpartition(":")[2],
)
def test_other_methods_serve_any_prior_and_have_no_evidence(name, method):
    prior = PRIORS[name](POINT)
    draws = jax.jit(jax.vmap(functools.partial(mj.sample, cells=CELLS, method=method, **prior)))(
        KEYS
    )
    assert_unbiased(mj.p_mine(draws), truth(**prior)[0])
    assert np.isnan(draws.log_evidence).all()
    index = np.array(draws.mines).reshape(len(KEYS), -1, 16) @ 2 ** np.arange(16)
    assert np.all((weights_of(**prior) * fitting(CELLS))[index[draws.weights > 0]] > 0)


@pytest.mark.parametrize(
    ("name", "method"), [long("total", "gibbs"), ("function", "gibbs"), long("clusters", "smc")]
)
def test_a_kernel_serves_any_prior(name, method):
    prior = PRIORS[name](POINT)
    init, step = mj.kernel(CELLS, method=method, **prior)

    def estimate(key):
        first, *_ = keys = jax.random.split(key, 20 if method == "smc" else 1000)
        _, info = jax.lax.scan(lambda state, key: step(key, state), init(first), keys[1:])
        weights = jax.nn.softmax(info.log_weight, axis=None)
        return jnp.tensordot(weights, info.mines * 1.0, weights.ndim)

    assert_unbiased(jax.jit(jax.vmap(estimate))(KEYS), truth(**prior)[0])


@pytest.mark.parametrize("kind", ["count", "grid"])
def test_the_evidence_of_expert_positions_is_that_of_counting(kind):
    """The outside is so large that the table of an uneven one keeps its counts modulo a period."""
    position, total = planted(3, (16, 30))
    cells = np.where(np.arange(30) < 6, position.cells, 10).astype(np.int8)
    grid = np.random.default_rng(0).uniform(0.01, 0.9, cells.shape) if kind == "grid" else None

    def both(key, mines):
        draws = mj.sample(key, cells, mines=mines, density=grid)
        gap = abs(mj.p_mine(draws) - mj.exact(cells, mines=mines, density=grid)).max()
        off = jnp.where(draws.weights > 0, draws.mines.sum(axis=(1, 2)) - mines, 0)
        return gap, draws.log_evidence - mj.log_evidence(cells, mines=mines, density=grid), off

    gaps, errors, off = jax.jit(jax.vmap(both))(KEYS[:3], np.array([total, 60, 300]))
    assert gaps.max() < 0.06 and abs(errors).max() < 0.15 and not off.any()


@pytest.mark.parametrize("name", ["count", "density", long("clusters")])
def test_a_noisy_reading_is_worth_what_brute_force_says(name):
    counts = {"count": {"mines": 6}, "clusters": {"mines": 6, "strength": 0.8}}
    prior = counts.get(name) or PRIORS[name](POINT)
    weights = np.array(weights_of(**prior) * fitting(CELLS), float)
    layouts, weights = LAYOUTS[weights > 0], weights[weights > 0] / weights.sum()

    def best(weights):
        gains = np.tensordot(weights, np.where(layouts, -3, 1), 1)
        return gains[CELLS == 10].max(initial=0)

    expected = np.zeros(CELLS.shape)
    for row, col in np.argwhere(CELLS == 10):
        alarm = np.where(layouts[:, row, col], 0.9, 0.3)
        expected[row, col] = best(weights * alarm) + best(weights * (1 - alarm)) - best(weights)

    def priced(key):
        draws = mj.sample(key, CELLS, n=16384, **prior)
        return mj.evoi(draws, CELLS, mj.next_opening(3.0), sensitivity=0.9, specificity=0.7)

    found = jax.jit(jax.vmap(priced))(KEYS[:8]).mean(axis=0)
    assert expected.max() > 0.1 and np.abs(found - expected).max() < 0.015


@pytest.mark.parametrize(
    ("prior", "cause"),
    [
        ({"density": np.ones((4, 5)) / 2}, r"grid of \(4, 4\)"),
        ({"density": 2 * np.ones((4, 4))}, "from 0 to 1"),
        ({"mines": 5, "readings": GRID}, r"\(4, 4, 2\)"),
        ({"mines": 5, "readings": -np.ones((4, 4, 2))}, "not logarithms"),
        ({"mines": 5, "strength": 11}, "strength is from"),
        ({"mines": 5, "strength": 1, "method": "gibbs", "regrow": False}, "takes no regrow"),
        ({"mines": 5, "strength": 1, "method": "rejection"}, "use smc"),
        ({"mines": 5, "log_weight": 1.0}, "function of one layout"),
        ({"mines": 5, "log_weight": lambda layout: layout.sum(axis=0)}, "one number"),
    ],
)
def test_a_bad_prior_is_named(prior, cause):
    with pytest.raises(mm.McmineError, match=cause):
        mj.sample(KEYS[0], CELLS, **prior)
