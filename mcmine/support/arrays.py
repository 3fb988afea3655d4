"""Array aliases, and the alphabet that docstrings use for shapes.

R rows, C columns, S squares (R x C, flat in reading order), L layouts, Q queried squares.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Bools: TypeAlias = NDArray[np.bool_]
Ints: TypeAlias = NDArray[np.integer[Any]]
Floats: TypeAlias = NDArray[np.float64]
Square: TypeAlias = tuple[int, int]
