"""No value rises with a cost, and each lies between stopping and winning all that is left."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mcmine as mm
from mcmine.decision.value.costs import DIRECTIONS, add_costs
from mcmine.decision.value.function import POINTS, UNEVEN_POINTS, load_weights
from mcmine.decision.value.network import FEATURES
from mcmine.support.checks import LARGEST
from tests.decision.positions import encoded, posteriors, stuck_on_expert

COSTS = st.one_of(st.floats(0, LARGEST), st.floats(-3, 8).map(lambda power: 10**power))
RISING_COSTS = st.lists(COSTS, min_size=2, max_size=2).map(sorted)
LADDER = [0, 0.1, 3, 30, 100, 300, 1000, 10**4, 10**6, 10**9, LARGEST]


def assert_never_rises(values):
    """Along the first axis. The networks compute in float32."""
    values = np.array(values)
    assert not (np.diff(values, axis=0) > 1e-5 * (1 + abs(values[:-1]))).any()


def safe_left(post):
    return float((1 - post.p_mine)[~post.position.opened].sum())


@given(posteriors(), RISING_COSTS, RISING_COSTS, st.booleans())
def test_each_feature_moves_with_the_costs_as_the_fit_assumes(post, c_deads, c_peeks, has_peek):
    summary, features = encoded(post).summary, []
    for c_dead, c_peek in zip(c_deads, c_peeks, strict=True):
        add_costs.py_func(summary, c_dead, c_peek if has_peek else math.inf)
        features.append(summary[:FEATURES].copy())
    for feature, change in enumerate(features[1] - features[0]):
        assert DIRECTIONS[feature] * change >= 0 if feature in DIRECTIONS else change == 0


def assert_monotone(network):
    costs, directions = list(DIRECTIONS), np.array(list(DIRECTIONS.values()))
    through_units = network["hidden"][costs].T * network["output"][:, None]
    effects = np.vstack([through_units, network["straight"][costs]])
    assert (effects * directions <= 0).all() and not effects[:, directions == 0].any()


@pytest.mark.parametrize("network", [POINTS, UNEVEN_POINTS])
def test_no_path_through_a_shipped_network_lets_a_cost_raise_its_output(network):
    assert_monotone(load_weights()[network])


@settings(max_examples=60)
@given(
    posteriors(),
    RISING_COSTS,
    RISING_COSTS,
    st.sampled_from(["points", "doubled"]),
    st.sampled_from(["free", "risky"]),
    st.sampled_from([{}, {"layouts": 0}, {"work": 3000}, {"effort": "strong"}]),
    st.booleans(),
)
def test_advice_at_any_costs(post, c_deads, c_peeks, goal, start, options, is_uneven):
    position, prior = post.position, post.prior
    if is_uneven:
        prior = mm.Density(np.random.default_rng(0).uniform(0.01, 0.7, position.shape))
    costs = [*zip(c_deads, c_peeks, strict=True), (c_deads[1], None)]
    options = {"effort": "quick"} | options
    advice = [mm.advise(position, prior, mm.Rules(*both, goal, start), **options) for both in costs]
    assert_never_rises([each.value for each in advice])
    assert advice[-1].value >= advice[-1].posterior.safe.sum() - 1e-9
    if goal == "points" and advice[0].basis != "exact" and position.opened.any():
        assert advice[0].value <= safe_left(advice[0].posterior) * (1 + 1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("effort", ["quick", "thorough"])
def test_advice_on_the_guesses_of_real_games(effort):
    for post in itertools.islice(stuck_on_expert(20), 0, 30, 3 if effort == "quick" else 10):
        given = post.position, post.prior
        for ladder in (
            [mm.Rules(cost, 5) for cost in LADDER],
            [mm.Rules(400, cost) for cost in [*LADDER, None]],
        ):
            values = [mm.advise(*given, rules, effort=effort).value for rules in ladder]
            assert_never_rises(values)
            assert 0 <= values[-1] < values[0] <= safe_left(post)


def test_without_the_deeper_look_no_square_gains_from_a_cost():
    position = mm.Position.untouched(7, 8).with_cell((0, 0), 1).with_cell((3, 3), 2)
    ladder = [mm.advise(position, mm.Count(12), mm.Rules(c, c / 20), depth=1) for c in LADDER]
    assert_never_rises([[advice.open_value, advice.peek_value] for advice in ladder])


def test_whether_a_position_is_searched_does_not_depend_on_the_costs():
    position, bases = mm.Position.from_text("1####\n#####\n##2##"), set()
    for work in 10 ** np.arange(2, 7):
        found = {
            mm.advise(position, mm.Count(3), mm.Rules(*costs), effort="quick", work=int(work)).basis
            for costs in [(0, None), (0, 0), (1000, None), (1000, 100)]
        }
        assert len(found) == 1
        bases |= found
    assert bases == {"exact", "estimated"}
