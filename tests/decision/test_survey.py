"""The maps and areas against plain NumPy and SciPy."""

import numpy as np
import pytest
from hypothesis import given
from scipy.sparse.csgraph import connected_components

import mcmine as mm
from mcmine.decision import features, survey
from mcmine.decision.areas import find_areas
from mcmine.decision.lookahead import standing_worth
from mcmine.decision.stakes import Stakes
from mcmine.decision.worth import load_weights
from tests.decision.sheets import posteriors, summarised


def surveyed(post):
    sheet, p_mine = features.sheet_for(post.position), post.p_mine.ravel()
    assert survey.lay_out(sheet.cells, sheet.cols, p_mine, p_mine, sheet.maps) == post.safe.sum()
    survey.survey(sheet.maps, sheet.cols)
    return sheet


def as_grid(sheet, row):
    start = survey.place_of.py_func(0, sheet.cols)
    rows = len(sheet.cells) // sheet.cols
    return sheet.maps[row, start : start + rows * (sheet.cols + 1)].reshape(rows, -1)[:, :-1]


def summary_of(text, prior):
    post = mm.posterior(mm.Position.from_text(text), prior)
    return summarised(post).summary


@given(posteriors())
def test_zero_is_the_product_of_the_safeties_around(post):
    safety = np.pad(np.where(post.mined, 1, 1 - post.p_mine), 1, constant_values=1)
    blocks = np.lib.stride_tricks.sliding_window_view(safety, (3, 3))
    zero = as_grid(surveyed(post), survey.ZERO)
    np.testing.assert_allclose(zero, blocks.prod(axis=(2, 3)), atol=1e-5)


@given(posteriors())
def test_areas_are_the_connected_parts(post):
    p_mine, squares = post.p_mine.ravel(), np.arange(post.p_mine.size)
    joined = np.zeros((len(squares), len(squares)), bool)
    joined[squares[:, None], post.position.neighbours] = True
    uncertain = (p_mine > 0) & (p_mine < 1)
    _, labels = connected_components(joined & uncertain[:, None] & (p_mine < 1), directed=False)
    covered = post.position.covered.ravel()
    expected = {frozenset(squares[(labels == label) & covered]) for label in labels[uncertain]}
    sheet = surveyed(post)
    count = find_areas(sheet.maps, sheet.cols, sheet.runs, sheet.members, sheet.ends)
    parts = np.split(sheet.members, sheet.ends[1 : count + 1])[:count]
    assert {frozenset(survey.squares_at(part, sheet.cols)) for part in parts} == expected


@given(posteriors())
def test_every_feature_is_finite(post):
    value, _ = standing_worth(post, Stakes.of(mm.Rules(5, 1)), load_weights())
    sheet = summarised(post)
    assert np.isfinite(sheet.summary).all() and np.isfinite(sheet.traits).all()
    assert post.safe.sum() <= value <= (1 - post.p_mine)[post.position.covered].sum() + 1e-4


@pytest.mark.parametrize(
    ("text", "mines", "pairs"),
    [
        ("##\n11", 1, 1),
        ("#1\n#1", 1, 1),
        ("##1\n##2\n12F", 3, 1),  # a box
        ("#1#", 1, 0),  # no 50/50 of neighbours
    ],
)
def test_a_walled_50_50_counts_as_one(text, mines, pairs):
    post = mm.posterior(mm.Position.from_text(text), mm.Count(mines))
    assert as_grid(surveyed(post), survey.PAIRS).sum() == pytest.approx(pairs)


def test_each_closed_area_needs_a_guess_of_its_own():
    summary = summary_of("#3F4F3#\n#3F4F3#", mm.Count(6))
    assert summary[features.NEXT_SAFETY] == pytest.approx(0.25)
