"""Nested dicts of arrays, sparse matrices and numbers, as one flat dict of plain arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

_CSR = ("data", "indices", "indptr")


def pack(parts: Mapping[str, Any]) -> dict[str, NDArray[Any]]:
    """Keys are paths joined by dots. None and empty dicts are left out."""
    flat: dict[str, NDArray[Any]] = {}
    for name, part in parts.items():
        if sparse.issparse(part):
            rows = sparse.csr_array(part)
            if not rows.has_canonical_format:  # or SciPy would sort it in place when it is read
                rows = rows.copy()
                rows.sum_duplicates()
            part = {"csr_shape": rows.shape} | {field: getattr(rows, field) for field in _CSR}
        if isinstance(part, Mapping):
            flat |= {f"{name}.{key}": array for key, array in pack(part).items()}
        elif part is not None:
            flat[name] = np.asarray(part)
    return flat


def unpack(flat: Mapping[str, NDArray[Any]]) -> dict[str, Any]:
    """The inverse of `pack`."""
    parts: dict[str, Any] = {}
    groups: dict[str, dict[str, NDArray[Any]]] = {}
    for path, array in flat.items():
        name, _, rest = path.partition(".")
        if rest:
            groups.setdefault(name, {})[rest] = array
        else:
            parts[name] = array.item() if array.ndim == 0 else array
    for name, group in groups.items():
        if "csr_shape" in group:
            layout = tuple(group[field] for field in _CSR)
            parts[name] = sparse.csr_array(layout, shape=tuple(group["csr_shape"]))
        else:
            parts[name] = unpack(group)
    return parts
