"""Values under priors that give squares different chances."""

import numpy as np
import pytest

import mcmine as mm
from benchmarks.uneven import ChargedByPrior
from mcmine.agents.match import turns
from mcmine.decision.exact.closed_regions import closed_regions, solve_region
from mcmine.decision.problem import Problem
from mcmine.decision.value.features import BOARD_DENSITY, DENSITY, SPREAD, UNEVEN, traits_of
from mcmine.decision.value.network import FEATURES
from tests.decision.positions import encoded

HALVES = mm.Density(np.tile(np.repeat([0.01, 0.95], 6), (12, 1)))
UNTOUCHED = mm.Position.untouched(12, 12)


@pytest.mark.parametrize(
    ("prior", "is_uneven", "clustering"),
    [
        (mm.Count(20), False, 0),
        (mm.Density(np.full((12, 12), 0.2)), False, 0),
        (mm.Count(20).with_reading((0, 0), True, sensitivity=1, specificity=1), False, 0),
        (mm.Count(20).with_reading((0, 0), True, sensitivity=0.9, specificity=0.9), True, 0),
        (HALVES, True, 0),
        (mm.Tilted(mm.Tilted(mm.Count(20), mm.Clustered(1)), mm.Clustered(0.5)), True, 1.5),
    ],
)
def test_which_priors_are_uneven(prior, is_uneven, clustering):
    assert traits_of(prior, 12, 12)[2:] == (is_uneven, clustering)


def test_a_crowd_of_mines_counts_by_the_safe_squares_in_it():
    """Of the 74.88 safe squares, 71.28 lie at a density of 0.01 and 3.6 at one of 0.95."""
    uneven = encoded(mm.posterior(UNTOUCHED, HALVES)).summary
    even = encoded(mm.posterior(UNTOUCHED, mm.Density((0.7128 + 3.42) / 74.88))).summary
    shared = [DENSITY, BOARD_DENSITY, SPREAD]
    assert uneven[shared] == pytest.approx(even[shared], abs=1e-3)
    assert uneven[UNEVEN:FEATURES].any() and not even[UNEVEN:FEATURES].any()


def test_a_nearly_empty_half_is_worth_a_dear_risk():
    """One opening, and then only proved squares, earns 16 points here."""
    advice = mm.advise(UNTOUCHED, HALVES, mm.Rules(5000, start="risky"))
    assert advice.move.kind == "open" and advice.risk == pytest.approx(0.01)


@pytest.mark.slow
def test_the_forecast_on_a_sharp_grid_is_what_play_earns():
    rules, agent = mm.Rules(20, start="risky"), mm.make_agent(prior=HALVES)
    games = [mm.Game(HALVES.deal(12, 12, seed), rules) for seed in range(60)]
    earned = np.mean([mm.play_game(game, agent).score() for game in games])
    assert mm.advise(UNTOUCHED, HALVES, rules).value == pytest.approx(earned, rel=0.08)


def test_a_closed_region_beside_an_all_but_sure_mine_is_searched():
    position, grid = mm.Position.from_text("#4#*#\n**#*#"), np.full((2, 5), 0.3)
    grid[0, 0] = 1 - 1e-10
    problem = Problem(mm.posterior(position, mm.Density(grid)), mm.Rules.classic())
    (region,) = closed_regions(problem)
    assert solve_region(problem, region, problem.payoff) == pytest.approx([0.5, 0.5])


def test_an_agent_does_not_recall_an_opening_under_another_prior():
    agent, view = mm.make_agent(), mm.View(UNTOUCHED, mm.Rules.classic("risky"))
    for agent.prior in mm.Density(0.1), mm.Density(0.2):
        agent.act(view)
        assert agent.advice.posterior.prior == agent.prior


def test_safety_and_progress_reorder_close_guesses_but_keep_the_best_value():
    prior = mm.Density(np.tile(np.linspace(0.1, 0.3, 12), (12, 1)))
    rules = mm.Rules.classic("risky")
    for seed in range(50):
        for turn in turns(mm.Game(prior.deal(12, 12, seed), rules), mm.make_agent("safest")):
            position = turn.view.position
            if not position.opened.any() or mm.posterior(position, prior).safe.any():
                continue
            rough, advice = (mm.advise(position, prior, rules, depth=depth) for depth in (1, 2))
            if advice.basis == "estimated":
                merit = 1 - rough.posterior.p_mine + 0.25 * rough.progress
                weighed = rough.open_value * merit
                assert weighed[advice.move[1:]] == pytest.approx(np.nanmax(weighed))
                assert advice.value == pytest.approx(rough.value)
                if advice.move != rough.move:
                    return
    pytest.fail("no guess was reordered")


@pytest.mark.parametrize("rules", [mm.Rules.classic(), mm.Rules(c_dead=5)])
@pytest.mark.parametrize("square", [(6, 5), (8, 8), (3, 7)])
@pytest.mark.parametrize("density", [0.25, 0.35])
def test_a_nearly_safe_square_is_opened_before_a_real_guess(density, square, rules):
    position, grid = mm.Position.untouched(9, 9).with_cell((0, 0), 1), np.full((9, 9), density)
    grid[square] = 0.01
    assert mm.advise(position, mm.Density(grid), rules).move == mm.Move("open", *square)


def test_the_benchmark_charges_no_risk_that_the_game_going_on_rules_out():
    grid = np.tile(np.repeat([0.0, 1.0], 6), (12, 1))
    grid[5, 9] = 0.1  # no clue touches this square, and the game goes on only if it is safe
    game = ChargedByPrior(mm.Density(grid), mm.Rules.classic("risky"), seed=0)
    for square in (0, 0), (5, 9):
        game.play_all([mm.Move("open", *square)])
    assert game.estimate().won == 1
