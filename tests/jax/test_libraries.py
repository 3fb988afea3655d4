"""`mcmine.jax` beside the libraries whose manner it follows, and on more than one device."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import mcmine as mm
import mcmine.jax as mj
from tests.jax.positions import KEYS, POSITION
from tests.processes import run_python

pytestmark = pytest.mark.slow


def test_pgx_resets_each_game_that_ends_and_keeps_its_reward():
    from pgx.experimental import act_randomly, auto_reset

    env = mj.Env(4, 5, 4, mm.Rules(7, 2.5))
    step = jax.vmap(auto_reset(env.step, env.init))

    def turn(states, key):
        actions = act_randomly(key, states.legal_action_mask)
        after = step(states, actions, jax.random.split(key, len(KEYS)))
        plain = jax.vmap(env.step)(states.replace(terminated=states.truncated), actions)
        return after, (after, plain)

    keys = jax.random.split(jax.random.key(1), 40)
    found, plain = jax.device_get(jax.lax.scan(turn, jax.vmap(env.init)(KEYS), keys)[1])
    ends = found.terminated
    assert np.array_equal(ends, plain.terminated) and ends.sum(axis=0).min() > 2
    assert np.array_equal(found.rewards[..., 0], plain.reward) and found.reward.min() == -7
    assert np.array_equal(found.cells[~ends], plain.cells[~ends])
    assert np.all(found.observation[ends] == 10) and not found.score[ends].any()


def test_blackjax_runs_the_kernel_from_a_position():
    from blackjax.util import run_inference_algorithm

    truth, kernel = mm.posterior(POSITION, mm.Count(6)), mj.kernel(POSITION.cells, mines=6)
    start = truth.sample(1)[0]
    state, (_, info) = run_inference_algorithm(KEYS[0], kernel, 4000, initial_position=start)
    estimate = jnp.tensordot(jax.nn.softmax(info.log_weight), info.mines * 1.0, 1)
    assert state.ok and np.abs(estimate - truth.p_mine).max() < 0.04
    assert np.array_equal(kernel.init(start).inner, kernel.init(KEYS[0], start).inner)


def test_gibbs_can_be_exported_for_a_gpu():
    def beliefs(key, cells):
        return mj.p_mine(mj.sample(key, cells, mines=6, method="gibbs"))

    exported = jax.export.export(jax.jit(beliefs), platforms=["cuda"])(KEYS[0], POSITION.cells)
    assert "callback" not in exported.mlir_module()


@pytest.mark.parametrize(
    "prior", [{"mines": 6, "density": np.full(POSITION.shape, 0.3)}, {"mines": 6, "strength": 1.0}]
)
def test_no_product_of_floats_is_left_to_a_gpu_to_round(prior):
    def beliefs(key):
        draws = mj.sample(key, POSITION.cells, **prior)
        return mj.p_mine(draws), draws.log_evidence

    lines = (
        jax.jit(beliefs).trace(KEYS[0]).lower(lowering_platforms=("cuda",)).as_text().split("\n")
    )
    products = [line for line in lines if "dot_general" in line and "f32>" in line]
    assert products and all("HIGHEST" in line for line in products)


TWO_DEVICES = """
import faulthandler, sys
faulthandler.dump_traceback_later(500, exit=True)
for absent in "dask distributed xarray pandas matplotlib platformdirs psutil pydantic rich".split():
    sys.modules[absent] = None

import jax, numpy as np
import mcmine as mm, mcmine.jax as mj

boards = np.full((2, 256, 16, 30), 10, np.int8)
exact = jax.pmap(jax.vmap(lambda cells: mj.exact(cells, mines=96)))
assert all(np.allclose(queued, 0.2) for queued in [exact(boards) for _ in range(4)])

env, mesh = mj.Env(4, 5, 4), jax.make_mesh((2,), ("devices",))

def play(key, density):
    cells = env.restart(key, env.step(env.init(key), 0)).cells
    draws = mj.sample(key, cells, density=density, n=512)
    value = mj.evoi(jax.lax.stop_gradient(draws), cells, mj.next_opening(3.0))
    evidence = mj.log_evidence(cells, density=density) + draws.log_evidence
    return evidence, (mj.p_mine(draws), mj.stderr(draws), value, draws.mines[0])

each = jax.vmap(jax.grad(play, 1, has_aux=True))
given = jax.random.split(jax.random.key(0), 4), np.linspace(0.1, 0.4, 4, dtype="float32")
sharded = jax.shard_map(each, mesh=mesh, in_specs=jax.P("devices"), out_specs=jax.P("devices"))
found = jax.jit(sharded)(*jax.device_put(given, jax.NamedSharding(mesh, jax.P("devices"))))
for ours, plain in zip(jax.tree.leaves(found), jax.tree.leaves(jax.jit(each)(*given))):
    np.testing.assert_allclose(ours, plain, atol=1e-4, equal_nan=False)
"""


def test_it_runs_on_two_devices_with_only_the_numerical_libraries():
    status, _, said = run_python("-c", TWO_DEVICES, JAX_NUM_CPU_DEVICES=2)
    assert status == 0, said
