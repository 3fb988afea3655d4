import functools
import itertools
import re

import numpy as np
import pytest

import mcmine as mm
from mcmine.game.view import Rival
from tests.reference import case_name, decision_cases

SMALL_CASES = [c for c in decision_cases() if c.position.covered.sum() <= 7 and c.layouts <= 40]
STUCK = mm.Position.from_text("1#####" + "\n######" * 5)


def advise(view, seed=0, **options):
    agent = mm.make_agent("rollout", **options)
    agent.start(view, seed)
    agent.guess(view, agent.posterior(view))
    return agent.advice


def spent(advice):
    """The play-outs, moves and fields that the advice names."""
    return [int(number) for number in re.findall(r"\d+", advice.note.replace(",", ""))]


def stuck(rules):
    return mm.View(STUCK, rules, 8, 1.0, rules.c_peek is not None)


@pytest.mark.parametrize("case", SMALL_CASES[:10], ids=case_name)
def test_with_enough_ply_it_finds_the_reference_values(case):
    rules = mm.Rules.classic() if case.goal == "clear" else mm.Rules(case.c_dead, case.c_peek)
    view = mm.View(case.position, rules, peek_left=rules.c_peek is not None)
    advice = advise(view, ply=12, sims=10**6, maxbranch=10**9, prior=case.prior)
    grids = [(advice.open_value, case.open)]
    if view.peek_left:
        grids.append((advice.peek_value, case.peek))
    for found, truth in grids:
        tried = ~np.isnan(found)
        assert found[tried] == pytest.approx(np.array(truth, float)[tried])
    assert advice.value == pytest.approx(max(0, *(np.nanmax(np.array(t, float)) for _, t in grids)))


def minimax(fields, c_dead, lead):
    """The mover's match points with perfect play, where nothing floods and the start is risky."""

    @functools.cache
    def value(fields, covered, lead, rival_plays):
        if all(fields[0][square] == 9 for square in covered):
            return (1 + np.sign(lead)) / 2

        def passed(fields, covered, lead, plays_on):
            if rival_plays:
                return 1 - value(fields, covered, -lead, plays_on)
            return value(fields, covered, lead, False) if plays_on else (1 + np.sign(lead)) / 2

        best = passed(fields, covered, lead, False)
        for square in covered:
            total = 0
            for content in {field[square] for field in fields}:
                left = tuple(field for field in fields if field[square] == content)
                gain = -c_dead if content == 9 else 1
                total += len(left) * passed(left, covered - {square}, lead + gain, content != 9)
            best = max(best, total / len(fields))
        return best

    return value(fields, frozenset(range(len(fields[0]))), lead, True)


@pytest.mark.parametrize("shape, mines, lead", [((1, 5), 2, 0), ((2, 3), 1, -1), ((1, 4), 1, 1)])
def test_with_enough_ply_a_duel_has_its_minimax_value(shape, mines, lead):
    squares = np.arange(np.prod(shape)).reshape(shape)
    fields = tuple(
        tuple(mm.Field(np.isin(squares, mined)).contents().ravel().tolist())
        for mined in itertools.combinations(squares.flat, mines)
    )
    rules = mm.Rules(c_dead=1, players=2, flood=False, start="risky")
    view = mm.View(mm.Position.untouched(*shape), rules, mines, lead, rival=Rival())
    advice = advise(view, ply=12)
    assert advice.value == advice.win_chance == pytest.approx(minimax(fields, 1, lead))


def test_drawn_fields_agree_with_listing_them_all():
    view = mm.View(mm.Position.from_text("1###\n####\n####\n####"), mm.Rules(6, 1), 4, 1, True)
    listed = advise(view, sims=1000, maxbranch=10**6)
    assert spent(listed)[2] == 660
    drawn = [advise(view, seed, sims=32, maxbranch=10**6).open_value for seed in range(40)]
    means = np.array(drawn)[:, ~np.isnan(listed.open_value)]
    errors = (means.mean(axis=0) - listed.open_value[~np.isnan(listed.open_value)]) / means.std(0)
    assert np.abs(errors * np.sqrt(len(means))).max() < 4


@pytest.mark.parametrize("rules", [mm.Rules(10, 1), mm.Rules.classic(), mm.Rules.hunter()])
def test_the_advice_is_simulated_and_has_a_chance_of_winning(rules):
    advice = advise(stuck(rules))
    assert advice.basis == "simulated" and 0 < advice.win_chance < 1
    assert advice.value == max(option.value for option in advice.options)
    assert rules.scored or advice.value == advice.win_chance


def test_it_stops_or_peeks_where_a_mine_costs_too_much():
    coin = mm.Position.from_text("#1#")
    assert advise(mm.View(coin, mm.Rules(100), 1)).move.kind == "stop"
    advice = advise(mm.View(coin, mm.Rules(100, 0.25), 1, peek_left=True))
    assert (advice.move.kind, advice.value, advice.win_chance) == ("peek", 0.75, 1)


def test_in_a_duel_it_stops_when_ahead_and_gambles_when_behind():
    rules, coin = mm.Rules(100, players=2), mm.Position.from_text("#1#")
    ahead = advise(mm.View(coin, rules, 1, 1.0, rival=Rival(0.5, active=False)))
    behind = advise(mm.View(coin, rules, 1, 1.0, rival=Rival(1.5, active=False)))
    assert (ahead.move.kind, ahead.win_chance) == ("stop", 1)
    assert (behind.move.kind, behind.win_chance) == ("open", 0.5)


@pytest.mark.parametrize("start, wins", [("safe", 6 / 7), ("zero", 1)])
def test_a_protected_start_is_played_as_the_referee_deals_it(start, wins):
    view = mm.View(mm.Position.untouched(3, 3), mm.Rules.classic(start), 2 if wins < 1 else 1)
    assert advise(view, ply=3).value == pytest.approx(wins)


@pytest.mark.parametrize("sims, maxbranch", [(1, 1), (5, 1000), (1000, 45), (200, 1500)])
def test_the_budget_holds(sims, maxbranch):
    play_outs, _, fields = spent(advise(stuck(mm.Rules(10, 1)), sims=sims, maxbranch=maxbranch))
    assert 1 <= play_outs <= maxbranch and fields <= sims


def test_hopeless_moves_are_dropped_early():
    play_outs, moves, fields = spent(advise(stuck(mm.Rules(10, 1)), sims=900, maxbranch=10**6))
    assert play_outs < moves * fields  # they would be equal if none were dropped


@pytest.mark.parametrize("ply", [1, 3])
def test_with_no_time_left_it_plays_the_quick_agents_move(ply):
    view = stuck(mm.Rules(10, 1))
    agent = mm.make_agent("rollout", ply=ply, time_limit=1e-9)
    assert agent.act(view) == mm.make_agent("threshold").act(view)
    assert spent(agent.advice)[2] == 1


def test_a_seed_fixes_the_values():
    first, again, other = (advise(stuck(mm.Rules(10)), seed, sims=40) for seed in (1, 1, 2))
    assert first.value == again.value != other.value


@pytest.mark.parametrize(
    "option, value",
    [("ply", 0), ("sims", 2.5), ("maxbranch", "x"), ("quick", "mcmine"), ("time_limit", 0)],
)
def test_bad_options_are_refused(option, value):
    with pytest.raises(mm.McmineError, match=option):
        mm.make_agent("rollout", **{option: value})
