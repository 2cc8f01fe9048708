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
