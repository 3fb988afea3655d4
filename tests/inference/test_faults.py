import pytest

import mcmine as mm
from mcmine.support.errors import TooLarge
from tests.reference import case_name, position_cases

CAUSES = {
    "clue-too-big": "the clue 4 at .0, 1. has only 3",
    "clues-disagree": "the clue 2 at .1, 1. cannot be met together with the clue at .1, 0.",
    "too-few-mines": "mine count",
    "too-many-mines": "mine count",
    "wrong-flag": "the flag at .0, 0.",
    "far-conflict": "mine count",
}


@pytest.mark.parametrize("method", ["auto", "exact", "enumerate"])
@pytest.mark.parametrize("case", position_cases("impossible"), ids=case_name)
def test_an_impossible_position_names_its_cause(case, method):
    with pytest.raises(mm.InconsistentPosition, match=CAUSES[case.name]):
        mm.posterior(case.position, case.prior, method)


def test_a_wrong_flag_is_pointed_at():
    with pytest.raises(mm.InconsistentPosition) as raised:
        mm.posterior(mm.Position.from_text("#F#\n121"), mm.Count(2))
    assert raised.value.squares == ((0, 1),)


def test_more_mines_than_squares():
    with pytest.raises(mm.InconsistentPosition, match="0 to 4"):
        mm.posterior(mm.Position.untouched(2, 2), mm.Count(5))


@pytest.mark.parametrize("side", [9, 30])
def test_enumerate_refuses_what_is_too_large(side):
    with pytest.raises(TooLarge, match="auto"):
        mm.posterior(mm.Position.untouched(side, side), mm.Count(10), "enumerate")


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda p: mm.posterior(p, mm.Count(1), "gibs"), "did you mean 'gibbs'"),
        (lambda p: mm.posterior(p, mm.Count(1), "exact", samples=5), "option of exact"),
        (lambda p: mm.posterior(p, mm.Count(1), smaples=5), "did you mean 'samples'"),
        (lambda p: mm.posterior(p, mm.Count(1), "exact", budget=0), "budget"),
        (lambda p: mm.posterior(p, mm.Count(1), budget="large"), "budget"),
        (lambda p: mm.posterior(p, 1), "no prior"),
        (lambda p: mm.posterior("#1", mm.Count(1)), "no Position"),
        (lambda p: mm.posterior(p, mm.Count(1)).sample(-1), "number of draws"),
        (lambda p: mm.Count(-1), "whole number"),
        (lambda p: mm.Density(1.5), "between 0 and 1"),
        (lambda p: mm.CountBetween(3, 2), "low <= high"),
    ],
)
def test_bad_arguments_name_their_cause(call, cause):
    with pytest.raises(mm.McmineError, match=cause):
        call(mm.Position.from_text("#1"))
