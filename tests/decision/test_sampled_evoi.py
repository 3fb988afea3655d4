import numpy as np
import pytest

import mcmine as mm
from mcmine.inference.exact import posterior as exact
from tests.reference import position_cases

CASE = next(case for case in position_cases("play") if case.name == "expert-16")
RULES = mm.Rules(50, 2.5)


def test_evoi_from_draws_converges_to_the_exact_look_ahead():
    truth = mm.advise(CASE.position, CASE.prior, RULES, "exact", depth=1, layouts=0).evoi

    def error(samples):
        found = mm.advise(CASE.position, CASE.prior, RULES, "gibbs", samples=samples).evoi
        return np.nanmean(np.abs(found - truth))

    assert error(32_000) < min(error(500) / 2, 0.05 * np.nanmax(truth))


@pytest.mark.parametrize("method", ["gibbs", "rejection"])
def test_an_agent_on_a_sampler_counts_nothing(method, monkeypatch):
    def refuse(*_args):
        raise AssertionError("the exact engine was used")

    monkeypatch.setattr(exact, "count", refuse)
    game = mm.Game(mm.RandomField(9, 9, 18, seed=2), mm.Rules(5, 1), count_known=False)
    assert mm.play_game(game, mm.make_agent(method=method)).players[0].opened > 0
