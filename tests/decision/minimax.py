"""A duel by plain expectiminimax over every layout, sharing no code with the search."""

import functools
import itertools

import numpy as np

import mcmine as mm
from mcmine.game.view import Rival


class Minimax:
    """`seen` is a frozenset of (square, content). Only a player left alone may peek."""

    def __init__(self, shape, totals, c_dead, flood):
        self.squares = list(itertools.product(*map(range, shape)))
        self.c_dead, self.flood = c_dead, flood
        self.layouts = {}
        for total in totals:
            layouts = list(itertools.combinations(self.squares, total))
            self.layouts |= {frozenset(layout): 1 / len(layouts) for layout in layouts}
        for name in ("around", "shows", "fitting", "options"):
            setattr(self, name, functools.cache(getattr(self, name)))

    def around(self, square):
        return [s for s in self.squares if max(abs(s[0] - square[0]), abs(s[1] - square[1])) == 1]

    def shows(self, mines, square):
        return 9 if square in mines else len(mines.intersection(self.around(square)))

    def opening(self, mines, square):
        todo, shown = [square], {}
        while todo:
            if (square := todo.pop()) not in shown:
                shown[square] = self.shows(mines, square)
                todo += self.around(square) if self.flood and shown[square] == 0 else []
        return frozenset(shown.items())

    def is_cleared(self, mines, seen):
        return sum(content < 9 for _, content in seen) + len(mines) == len(self.squares)

    def fitting(self, seen, peeked):
        fit = [m for m in self.layouts if all(self.shows(m, s) == n for s, n in seen | peeked)]
        return [mines for mines in fit if not self.is_cleared(mines, seen)]

    def value(self, *state):
        return max(self.options(*state).values())

    def options(self, seen, lead, rival_in, c_peek=None, peeked=frozenset()):
        layouts = self.fitting(seen, peeked)
        weights = [self.layouts[mines] for mines in layouts]

        def leave(seen, lead):
            return 1 - self.value(seen, -lead, False) if rival_in else result(lead)

        def after_opening(mines, square):
            now = seen | self.opening(mines, square)
            if square in mines:
                return leave(now, lead - self.c_dead)
            ahead = lead + len(now) - len(seen)
            if self.is_cleared(mines, now):
                return result(ahead)
            if rival_in:
                return 1 - self.value(now, -ahead, True)
            return self.value(now, ahead, False, c_peek, peeked)

        def after_peeking(mines, square):
            known = frozenset([(square, self.shows(mines, square))])
            return self.value(seen, lead - c_peek, False, None, known)

        def mean(after, square):
            pairs = zip(layouts, weights, strict=True)
            return sum(weight * after(mines, square) for mines, weight in pairs) / sum(weights)

        values = {("stop", -1, -1): leave(seen, lead)}
        for square in set(self.squares) - dict(seen).keys():
            values["open", *square] = mean(after_opening, square)
            if c_peek is not None:
                values["peek", *square] = mean(after_peeking, square)
        return values


def result(lead):
    return (1 + (lead > 0) - (lead < 0)) / 2


def tiny_duel(seed, *, alone_with_peek=False):
    """A posterior and a view with 4 to 7 covered squares, and the true value of each move."""
    rng = np.random.default_rng(seed)
    shape = [(2, 4), (3, 3), (2, 5), (3, 4)][rng.integers(4)]
    count, is_known = int(rng.integers(2, 4)), rng.random() < 0.7
    c_dead, flood = float(rng.choice([0, 0.5, 2, 10])), bool(rng.integers(2))
    prior = mm.Count(count) if is_known else mm.CountBetween(1, count)
    truth = Minimax(shape, [count] if is_known else range(1, count + 1), c_dead, flood)
    mines = seen = frozenset()
    while not seen or len(truth.squares) - len(seen) < 4:
        order = [truth.squares[index] for index in rng.permutation(len(truth.squares))]
        mines, seen = frozenset(order[:count]), frozenset()
        for square in order[count:]:
            if not seen or len(truth.squares) - len(seen) > 7:
                seen |= truth.opening(mines, square)
    cells = np.full(shape, 10)
    for square, content in seen:
        cells[square] = content
    lead, c_peek = float(rng.integers(-2, 2)), 0.5 if alone_with_peek else None
    rules = mm.Rules(c_dead, c_peek, flood=flood, players=2)
    rival = Rival(-lead, active=not alone_with_peek)
    view = mm.View(mm.Position(cells), rules, peek_left=alone_with_peek, rival=rival)
    return mm.posterior(view.position, prior), view, truth.options(seen, lead, rival.active, c_peek)
