"""Under every start rule, the layouts that remain possible are equally likely."""

import itertools
from collections import Counter, defaultdict

import numpy as np
import pytest
from scipy.stats import chisquare

from mcmine import Field, Game, McmineError, Move, RandomField, Rules
from mcmine.support.errors import IllegalMove
from tests.game.plain_referee import PlainGame


def possible_layouts(shape, count, seen):
    squares = itertools.product(*map(range, shape))
    return [
        mines
        for mines in itertools.combinations(squares, count)
        if all(PlainGame(*shape, mines, Rules()).content((r, c)) == n for r, c, n in seen)
    ]


@pytest.mark.parametrize(
    ("start", "shape", "peeks", "square"),
    [
        ("free", (2, 3), [], (0, 0)),
        ("risky", (2, 3), [(1, 2)], (0, 0)),
        ("safe", (2, 3), [], (0, 1)),
        ("zero", (2, 5), [], (0, 0)),
        ("safe", (2, 4), [(0, 0)], (0, 1)),
        ("safe", (2, 4), [(0, 0)], (1, 3)),
        ("zero", (2, 7), [(0, 0)], (1, 6)),
        ("safe", (2, 5), [(0, 1), (0, 3)], (1, 1)),
    ],
)
def test_layouts_are_uniform_given_what_was_shown(start, shape, peeks, square):
    rules = Rules(1, 1, start=start, flood=False, players=max(1, len(peeks)))
    moves = [*(Move("peek", *peek) for peek in peeks), Move("open", *square)]
    layouts_by_sight = defaultdict(Counter)
    for seed in range(3000):
        game = Game(RandomField(*shape, 2, seed), rules)
        seen = tuple(game.play(move)[0] for move in moves)
        layouts_by_sight[seen][tuple(map(tuple, np.argwhere(game.field.mines).tolist()))] += 1
    allowed = {"safe": range(9), "zero": [0]}.get(start, range(10))
    for seen, layouts in layouts_by_sight.items():
        possible = possible_layouts(shape, 2, seen)
        assert all(shown.content in allowed for shown in seen)
        assert set(layouts) == set(possible)
        assert len(possible) == 1 or chisquare(list(layouts.values())).pvalue > 1e-4


def test_fields_of_one_seed_differ_only_by_the_protected_square():
    dealt = RandomField(9, 9, 30, seed=4).deal().mines
    for square in itertools.product(range(9), repeat=2):
        game = Game(RandomField(9, 9, 30, seed=4), Rules.classic())
        game.play(Move("open", *square))
        assert (game.field.mines != dealt).sum() == 2 * dealt[square]


def test_a_lone_player_cannot_start_on_what_their_peek_proved_a_mine():
    game = Game(RandomField(2, 2, 3), Rules(5, 1, start="safe"))
    game.play(Move("peek", 0, 0))
    with pytest.raises(IllegalMove, match="after that peek"):
        game.play(Move("open", 1, 1))


def test_a_rival_who_does_so_is_neither_refused_nor_killed():
    game = Game(RandomField(2, 2, 3), Rules(5, 1, start="safe", players=2))
    game.play(Move("peek", 0, 0))
    assert game.play(Move("open", 1, 1)) == [(1, 1, 9)]
    assert (game.turn, game.score(1), game.over) == (1, 0, False)


@pytest.mark.parametrize("start", ["safe", "zero"])
def test_a_fixed_field_is_never_altered(start):
    with pytest.raises(McmineError, match="never altered"):
        Game(Field([[0, 1]]), Rules(start=start))


def test_a_zero_start_needs_room():
    with pytest.raises(McmineError, match="room for 7 mines"):
        Game(RandomField(4, 4, 8), Rules(start="zero"))
