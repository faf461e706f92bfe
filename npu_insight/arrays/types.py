"""Names for the kinds of numpy array."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
"""A column whose width, or type, depends on where it was stored."""
Ints = NDArray[np.int64]
Codes = NDArray[np.int32]
Keys = NDArray[np.integer[Any]]
Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]
Floats = NDArray[np.float64]
Bytes = NDArray[np.uint8]
