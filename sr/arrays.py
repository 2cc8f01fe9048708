"""Names for the array types that the package passes around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[np.float64]
type Indices = NDArray[np.int64]
type Flags = NDArray[np.bool_]
type States = NDArray[Any]
"""A batch of states or observations, one along each index of the first axis."""
type Matrix = Any
"""A 2-D NumPy array or any SciPy sparse matrix; SciPy has no common type for them."""


def keep_freed_memory() -> None:
    """Call before a loop that makes and frees arrays of a few megabytes.

    glibc hands such arrays back to the system, and paging them in again can cost as much as the
    work. It stops doing so for sizes up to that of the largest block that it has seen freed.
    """
    np.empty(30_000_000, np.uint8)
