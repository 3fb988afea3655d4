"""What a square is judged to promise, against exact recounts."""

import numpy as np
import pytest
from hypothesis import given

import mcmine as mm
from mcmine.decision import survey, traits
from mcmine.decision.prospects import MOST_LEADS, NO_PLACE
from mcmine.game.grid import MINE
from tests.decision.sheets import posteriors, stuck_on_expert, summarised


def prospects(post):
    """The traits of each lead and guess, by flat square."""
    sheet = summarised(post)
    rows = np.flatnonzero(sheet.places != NO_PLACE)
    squares = survey.squares_at(sheet.places[rows], sheet.cols).tolist()
    return dict(zip(squares, sheet.traits[rows].copy(), strict=True))


def exact_progress(post, square):
    """The chance that the square, if safe, proves another one safe."""
    chance, p_after, _ = post.outlook(np.array([square]))
    unproved = post.p_mine.ravel() > 0
    unproved[square] = False
    shown = np.flatnonzero(chance[0, :MINE])
    proves = [(p_after[0, number, unproved] == 0).any() for number in shown]
    return chance[0, shown] @ proves / chance[0, :MINE].sum()


@given(posteriors())
def test_leads_are_safe_and_guesses_uncertain(post):
    sheet = summarised(post)
    for row, place in enumerate(sheet.places):
        assert sheet.traits[row].any() == (place != NO_PLACE)
        if place != NO_PLACE:
            square = survey.squares_at(np.array(place), sheet.cols)
            assert post.position.covered.flat[square]
            assert (post.p_mine.flat[square] == 0) == (row < MOST_LEADS)
            assert post.p_mine.flat[square] < 1


@given(posteriors())
def test_traits_turn_with_the_board(post):
    rows, cols = post.position.shape
    turned = prospects(mm.posterior(mm.Position(post.position.cells.T.copy()), post.prior))
    # These depend on the order in which clues are read, or on which of two equal areas is first.
    steady = np.setdiff1d(np.arange(traits.TRAITS), [traits.IN_SIDE_AREA])
    for square, own in prospects(post).items():
        if (other := turned.get(square % cols * rows + square // cols)) is not None:
            np.testing.assert_allclose(own[steady], other[steady], atol=2e-3)


def test_where_a_square_sees_all_of_a_lone_clue_its_chance_of_progress_is_exact():
    post = mm.posterior(mm.Position.from_text("1###\n####"), mm.Density(0.4))
    own = prospects(post)[1]
    assert own[traits.PROGRESS] == pytest.approx(exact_progress(post, 1), abs=1e-6)
    assert own[traits.PROGRESS] != pytest.approx(own[traits.PROMISE], abs=0.01)


def test_in_play_progress_is_judged_better_with_the_clues_than_without():
    rows = [
        (exact_progress(post, square), own[traits.PROGRESS], own[traits.PROMISE])
        for post in stuck_on_expert(40)
        for square, own in prospects(post).items()
    ]
    truth, with_clues, without = np.array(rows).T
    assert np.abs(with_clues - truth).mean() < 0.7 * np.abs(without - truth).mean()
