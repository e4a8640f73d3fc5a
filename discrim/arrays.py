"""Names for the array types that annotations use, and the shape of what users pass."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]

# Values closer than this share of their size differ only by rounding, as 0.1 + 0.2 and 0.3 do.
LAST_BITS = 1e-15


def dimensions(given: Any) -> int:
    """As `numpy.ndim`, which raises on a ragged list: here that is one dimension of odd items."""
    try:
        return np.ndim(given)
    except ValueError:
        return 1
