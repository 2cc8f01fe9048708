"""Names for the array types that the package passes around."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.int64]
Flags: TypeAlias = NDArray[np.bool_]
States: TypeAlias = NDArray[Any]
"""A batch of states or observations, one along each index of the first axis."""
Matrix: TypeAlias = Any
"""A 2-D NumPy array or any SciPy sparse matrix; SciPy has no common type for them."""


def keep_freed_memory() -> None:
    """Call before a loop that makes and frees arrays of a few megabytes.

    glibc hands such arrays back to the system, and paging them in again can cost as much as the
    work. It stops doing so for sizes up to that of the largest block that it has seen freed.
    """
    np.empty(30_000_000, np.uint8)
