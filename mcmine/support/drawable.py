"""The hook through which positions, posteriors and advice draw themselves."""

from importlib import import_module
from typing import Any


class Drawable:
    """Gives `.plot()` and a picture in notebooks. The drawing code loads only when it is used."""

    __slots__ = ()

    def plot(self, **options: Any) -> Any:
        """Draw with Matplotlib and return the axes. `mcmine.viz.draw.plot` has the options."""
        return import_module("mcmine.viz.draw").plot(self, **options)

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        # A picture and not HTML, because code hosts strip the styles from saved notebooks.
        return import_module("mcmine.viz.draw").to_png(self)
