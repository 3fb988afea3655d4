import io

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_hex
from PIL import Image

import mcmine as mm
from mcmine.viz import palette
from mcmine.viz.draw import plot_posteriors, to_html
from tests.viz.subjects import advice_on, every_kind, posterior_with


@pytest.fixture(autouse=True)
def no_windows():
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


def colour_of(ax, row, col):
    """The pixel drawn near a square's corner, clear of its label."""
    ax.figure.canvas.draw()
    pixels = np.asarray(ax.figure.canvas.buffer_rgba())
    x, y = ax.transData.transform((col - 0.38, row - 0.38))
    return to_hex(pixels[int(len(pixels) - y), int(x), :3] / 255)


def test_squares_are_drawn_at_their_row_and_column():
    _, ax = pyplot.subplots()
    assert every_kind().plot(ax=ax) is ax
    top = [colour_of(ax, 0, col) for col in range(4)]
    assert top == [palette.SAFE, palette.RISK[0], palette.RISK[-1], palette.MINE]
    assert colour_of(ax, 1, 1) == palette.OPENED


def test_a_title_is_text_and_never_mathematics():
    ax = every_kind().plot(title=r"$\nothing$")
    ax.figure.canvas.draw()
    assert ax.get_title("left") == r"$\nothing$"


def test_errors_are_signed_and_share_one_scale():
    truth = posterior_with("##", [[0.5, 0.5]])
    near, far = posterior_with("##", [[0.5, 0.52]]), posterior_with("##", [[0.3, 0.7]])
    far.reliable = False
    figure = plot_posteriors({"near": near, "far": far}, truth)
    assert [ax.get_title("left") for ax in figure.axes] == [
        *("given", "near", "far (not reliable)"),
        *("largest error 2.0%", "largest error 20.0%"),
    ]
    assert colour_of(figure.axes[3], 0, 1) == palette.colour_at(palette.SIGNED, 0.55)
    assert colour_of(figure.axes[4], 0, 0) == palette.SIGNED[0]
    with pytest.raises(mm.McmineError, match="same position"):
        plot_posteriors([near, every_kind()])


def test_notebook_pictures_are_small_and_leave_matplotlib_alone():
    settings = dict(matplotlib.rcParams)
    advice = advice_on(every_kind(), mm.Move("open", 1, 0))
    for subject in (advice, advice.posterior, advice.position):
        png, size = subject._repr_png_()
        assert Image.open(io.BytesIO(png)).width // 2 == size["width"]
        assert len(png) < 20_000
    assert dict(matplotlib.rcParams) == settings
    assert not pyplot.get_fignums()


def test_html_holds_its_picture_and_escapes_its_words():
    html = to_html(every_kind())
    assert html.startswith('<img src="data:image/png;base64,')
    assert html.count("<") == 1
