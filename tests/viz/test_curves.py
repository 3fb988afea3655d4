import pandas as pd
from matplotlib import pyplot

from mcmine.viz.curves import plot_curves, plot_decisions


def test_curves_pass_through_the_table():
    won = pd.Series([0.9, 0.5, 0.8, 0.2])
    table = pd.DataFrame({"density": [0.1, 0.2] * 2, "size": list("aabb"), "won": won})
    table = table.assign(won_low=won - 0.1, won_high=won + 0.1)
    figure = plot_curves(table, "density", "size", won="wins")
    (ax,) = figure.axes
    assert [line.get_ydata().tolist() for line in ax.lines] == [[0.9, 0.5], [0.8, 0.2]]
    assert [text.get_text() for text in figure.legends[0].texts] == ["a", "b"]
    pyplot.close(figure)


def test_decisions_have_the_dearest_peek_on_top():
    kinds = ["peek", "open", "peek", "stop"]
    table = pd.DataFrame({"c_dead": [1, 1, 9, 9], "c_peek": [1, 5, 1, 5], "kind": kinds})
    figure = plot_decisions(toss=table)
    assert [text.get_text() for text in figure.axes[0].texts] == ["o", "s", "p", "p"]
    pyplot.close(figure)
