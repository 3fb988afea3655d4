"""The deeper look, against a plain recursion that counts every position afresh."""

import itertools

import numpy as np
import pytest

import mcmine as mm
from mcmine.decision import lines as lines_module
from mcmine.decision import survey, traits
from mcmine.decision.candidates import shortlist
from mcmine.decision.deeper import DeeperLook, rounds
from mcmine.decision.effort import NO_DEADLINE, Deadline, Effort
from mcmine.decision.features import LEAD_COUNT
from mcmine.decision.lookahead import first_look, standing_worth
from mcmine.decision.prospects import MOST_LEADS, NO_PLACE
from mcmine.decision.stakes import Stakes
from mcmine.decision.worth import load_weights
from mcmine.game.grid import MINE
from mcmine.inference.exact.posterior import ExactPosterior
from tests.decision.sheets import stuck_on_expert, summarised

CLASSIC = mm.Rules.classic()


def follow_ups(post):
    """The squares to try next, and the doubt that decides whether they are tried."""
    sheet = summarised(post)
    leads, places = int(sheet.summary[LEAD_COUNT]), sheet.places[sheet.places != NO_PLACE]
    if leads:
        places = places[[sheet.traits[:MOST_LEADS, traits.PROGRESS].argmax()]]
    doubt = dict(enumerate(lines_module._DOUBT)).get(leads, 0)
    return survey.squares_at(places, sheet.cols).tolist(), doubt


def plain_value(post, square, stakes, lines, depth):
    chances = post.outlook(np.array([square])).chance[0]
    total = -chances[MINE] * stakes.c_dead
    for number in np.flatnonzero(chances[:MINE]):
        place, chance = divmod(square, post.position.cols), chances[number]
        after = mm.posterior(post.position.with_cell(place, int(number)), post.prior)
        value, (squares, doubt) = (
            standing_worth(after, stakes, load_weights())[0],
            follow_ups(after),
        )
        if depth > 1 and squares and lines * chance * doubt >= 1:
            best = max(squares, key=lambda other: plain_value(after, other, stakes, 0, 1))
            value = max(plain_value(after, best, stakes, lines * chance, depth - 1), 0)
        total += chance * (stakes.per_square + value)
    return total


def look(post, stakes, lines, depth=12):
    return DeeperLook(post, stakes, load_weights(), Effort.of("quick", lines=lines, depth=depth))


@pytest.mark.parametrize(
    ("rules", "prior", "depth"),
    [(CLASSIC, mm.Count(99), 12), (CLASSIC, mm.Count(99), 2), (mm.Rules(80), mm.Density(0.2), 12)],
)
def test_equals_the_plain_recursion_whatever_was_remembered(rules, prior, depth):
    stakes, errors = Stakes.of(rules), []
    for stuck in stuck_on_expert(8):
        post = mm.posterior(stuck.position, prior)
        squares = shortlist(post, 2, 1.0, post.p_mine > 0)
        truth = np.array([plain_value(post, int(s), stakes, 23.3, depth) for s in squares])
        roomy = look(post, stakes, 100, depth)
        roomy.at(squares, 7.0, NO_DEADLINE)
        found = roomy.at(squares, 23.3, NO_DEADLINE)
        cramped = look(post, stakes, 1, depth).at(squares, 23.3, NO_DEADLINE)
        errors += [*(abs(np.array([found, cramped]) - truth) / (1 + abs(truth))).ravel()]
    # Rounding can break a tie between two follow-ups either way.
    assert len(errors) > 40 and np.quantile(errors, 0.9) < 1e-5 and max(errors) < 0.01


def test_with_no_lines_it_is_the_first_look():
    stakes = Stakes.of(mm.Rules(30))
    for post in stuck_on_expert(5):
        squares = shortlist(post, 3, 1.0, None)
        first = [first_look(post, square, stakes, load_weights()) for square in squares]
        assert look(post, stakes, 1).at(squares, 0.0, NO_DEADLINE) == pytest.approx(first)


def test_looking_deeper_comes_nearer_to_perfect_play():
    stakes, errors = Stakes.of(CLASSIC), []
    for post in stuck_on_expert(300):
        if post.layouts(20) is None and post.layouts(300) is not None:
            squares = shortlist(post, 2, 1.0, None)
            truth = mm.advise(post.position, post.prior, CLASSIC).open_value.flat[squares]
            found = [look(post, stakes, 300).at(squares, n, NO_DEADLINE) for n in (0.0, 300.0)]
            errors.append(abs(found - truth).mean(axis=1))
    shallow, deep = np.mean(errors, axis=0)
    assert len(errors) > 15 and deep < 0.7 * shallow


def test_it_gives_up_when_time_or_the_engine_s_budget_runs_out():
    position = mm.Position.untouched(9, 9).with_cell((4, 4), 3)
    squares, stakes = np.array([30]), Stakes.of(CLASSIC)
    ample, tight = (ExactPosterior(position, mm.Count(15), budget=n) for n in (10_000, 20))
    assert look(ample, stakes, 50).at(squares, 50.0, NO_DEADLINE) is not None
    assert look(ample, stakes, 50).at(squares, 50.0, Deadline(1e-9)) is None
    assert look(tight, stakes, 50).at(squares, 50.0, NO_DEADLINE) is None


@pytest.mark.parametrize("lines", [1, 11, 12, 108, 1000])
def test_rounds_grow_to_the_lines_asked_for_as_their_margins_shrink(lines):
    each = rounds(lines)
    assert each[-1].lines == lines
    assert all(a.lines < b.lines and a.margin > b.margin for a, b in itertools.pairwise(each))
