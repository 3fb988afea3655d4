import io
import re

import pytest
from rich.console import Console

import mcmine as mm
from mcmine.viz.terminal import render
from tests.viz.subjects import advice_on, every_kind, large


def printed(board, width=120, colour=False):
    system = "truecolor" if colour else None
    console = Console(file=io.StringIO(), width=width, color_system=system, no_color=False)
    console.print(board)
    return re.sub("\x1b\\[[0-9;]*m", "", console.file.getvalue()).splitlines()


def test_certain_squares_differ_from_nearly_certain_ones_without_colour():
    lines = printed(render(advice_on(every_kind(), mm.Move("open", 1, 0))))
    assert lines[:3] == ["    0  1  2  3", "0  ok <1 99 **", "1 >05  1  F p2"]


@pytest.mark.parametrize(
    ("highlight", "marks"),
    [((0, 1), 1), (mm.Move("peek", 0, 1), 1), ([(0, 0), mm.Move("open", 0, 1)], 2), ([], 0)],
)
def test_highlight_takes_squares_and_moves(highlight, marks):
    assert printed(render(mm.Position.from_text("##1"), highlight))[1].count(">") == marks


def test_stopping_marks_nothing():
    assert ">" not in "".join(printed(render(advice_on(every_kind(), mm.Move("stop")))))


@pytest.mark.parametrize(("width", "colour"), [(103, True), (153, False)])
def test_fifty_columns_fit_a_wide_terminal(width, colour):
    rows = [line for line in printed(render(large()), width, colour) if re.match(r" ?\d+ ", line)]
    assert [len(row) for row in rows] == [width] * 50


def test_a_narrow_terminal_gets_every_square_in_bands():
    lines = printed(render(large()), width=80)
    rows = [line for line in lines if re.match(r" ?\d+ ", line)]
    assert len(rows) == 100
    assert sum(len(row.split()) - 1 for row in rows) == 2500
