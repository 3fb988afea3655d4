import pytest

import mcmine as mm
from mcmine.agents.match import turns
from mcmine.agents.rollout import QUICK_AGENTS

VARIANTS = {
    "scored": mm.Rules(c_dead=8, c_peek=0.5),
    "zero start": mm.Rules.classic("zero"),
    "flags": mm.Rules.hunter(),
    "flags, safe start": mm.Rules(goal="flag", start="safe"),
    "flags, free start": mm.Rules(goal="flag"),
    "doubled": mm.Rules(goal="doubled", start="safe", flood=False),
    "duel": mm.Rules(c_dead=3, c_peek=0.5, players=2),
    "on foot": mm.Rules(c_dead=3, c_peek=0.5, reach=1, c_step=0.1),
    "duel on foot": mm.Rules(c_dead=3, players=2, reach=2, start="risky"),
}
# A 50/50 that nothing else touches, so one safe square is left.
COIN = "#1#"


def move(name, text, rules, mines=1, **options):
    view = mm.View(mm.Position.from_text(text), rules, mines, peek_left=rules.c_peek is not None)
    return mm.make_agent(name, **options).act(view)


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("name", [*QUICK_AGENTS, "rollout"])
def test_every_agent_finishes_every_variant_and_lists_only_certain_moves(name, variant):
    rules, options = VARIANTS[variant], {"sims": 8} if name == "rollout" else {}
    for seed, (rows, cols, mines) in enumerate([(6, 7, 7), (6, 7, 7), (1, 9, 2), (4, 4, 0)]):
        game = mm.Game(mm.RandomField(rows, cols, mines, seed), rules, count_known=seed % 2 == 0)
        agents = [mm.make_agent(name, **options) for _ in range(rules.players)]
        for turn in turns(game, *agents, seed=seed):
            acts = [move for move in turn.moves if move.kind != "move"]
            if len(acts) > 1 or acts[0].kind == "flag":
                assert all(game.field.mines[r, c] == (kind == "flag") for kind, r, c in acts)
        assert game.over


def test_safest_takes_the_lowest_risk_and_of_equals_a_corner():
    assert move("safest", "1####\n#####", mm.Rules(), 2) == ("open", 0, 4)
    assert move("safest", "1####\n#####", mm.Rules(), 5) == ("open", 1, 0)


@pytest.mark.parametrize(
    "name, options, c_dead, kind",
    [
        ("myopic", {}, 0.9, "open"),
        ("myopic", {}, 1.1, "stop"),
        ("threshold", {"future": 2}, 2.9, "open"),
        ("threshold", {"future": 2}, 3.1, "stop"),
        ("safest", {}, 1e9, "open"),
        ("random", {}, 1e9, "open"),
    ],
)
def test_when_each_goes_on(name, options, c_dead, kind):
    assert move(name, COIN, mm.Rules(c_dead), **options).kind == kind


@pytest.mark.parametrize(
    "name, c_peek, margin, kind",
    [
        ("safest", 2.9, 2, "peek"),  # it saves (10 + 1 + 1) / 2
        ("safest", 3.1, 2, "open"),
        ("safest", 0, None, "open"),
        ("myopic", 0.9, 100, "peek"),  # in place of stopping, it gains (1 + 1) / 2
        ("myopic", 1.1, 1, "stop"),
    ],
)
def test_when_each_peeks(name, c_peek, margin, kind):
    assert move(name, COIN, mm.Rules(10, c_peek), peek_future=1, peek_margin=margin).kind == kind


@pytest.mark.parametrize("start, kind", [("free", "open"), ("safe", "open"), ("risky", "stop")])
def test_a_harmless_first_square_is_always_opened(start, kind):
    assert move("myopic", "###", mm.Rules(100, 50, start=start)).kind == kind


def test_random_tries_all_but_the_proved_mines():
    agent, view = mm.make_agent("random"), mm.View(mm.Position.from_text("1####"), mm.Rules(), 2)
    tried = set()
    for seed in range(40):
        agent.start(view, seed)
        tried.add(agent.act(view).col)
    assert tried == {2, 3, 4}


def test_on_foot_a_walled_off_square_ends_the_game():
    view = mm.View(mm.Position.from_text("1##"), mm.Rules(reach=1), 1, standing=(0, 0))
    assert mm.make_agent("safest").act(view) == [mm.Move("stop")]


@pytest.mark.parametrize("value", [-1, "much", float("nan")])
@pytest.mark.parametrize("option", ["future", "peek_future", "peek_margin"])
def test_bad_constants_are_refused(option, value):
    with pytest.raises(mm.McmineError, match=option):
        mm.make_agent("threshold", **{option: value})
