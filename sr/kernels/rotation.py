"""Multiplying many rows by one k × k matrix, in place."""

from typing import Any

import numpy as np
from llvmlite import ir

from sr.arrays import Array
from sr.kernels.compiler import in_place, inner
from sr.kernels.internals import for_range, procedure
from sr.kernels.native import multiply
from sr.kernels.sparse import add_multiple
from sr.kernels.vectors import paste

_NARROW = (*range(1, 9), 16)  # these k have code of their own: BLAS would spend its time packing
_CHUNK = 192  # rows given to BLAS at a time, to stay in cache


def _emit_rotation(code: Any, k: int, count: Any, rows: Any, rotation: Any) -> None:
    vector = ir.VectorType(ir.DoubleType(), k)

    def whole(row: Any) -> Any:
        return code.bitcast(row, vector.as_pointer())

    turn = [code.load(whole(code.gep(rotation, [count.type(j * k)])), align=8) for j in range(k)]
    with for_range(code, count) as i:
        row, total = code.gep(rows, [code.mul(i.index, count.type(k))]), vector(None)
        for j in range(k):
            total = add_multiple(code, total, code.load(code.gep(row, [count.type(j)])), turn[j])
        code.store(total, whole(row), align=8)


@procedure
def _rotate_narrow(code: Any, values: list[Any]) -> None:
    """`_rotate_narrow(k, count, rows, rotation)`, for a k in `_NARROW`."""
    width, *rest = values
    for k in _NARROW:
        with code.if_then(code.icmp_signed("==", width, width.type(k))):
            _emit_rotation(code, k, *rest)


@inner
def _rotate_wide(rows: Array, rotation: Array) -> None:
    scratch = np.empty((min(_CHUNK, len(rows)), rows.shape[1]))
    for first in range(0, len(rows), _CHUNK):
        chunk = rows[first : first + _CHUNK]
        paste(scratch, chunk)
        multiply(scratch[: len(chunk)], rotation, chunk, 1.0, 0.0)


@in_place
def rotate(rows: Array, rotation: Array) -> None:
    """rows ← rows @ rotation. Both are contiguous."""
    if len(rotation) in _NARROW:
        _rotate_narrow(len(rotation), len(rows), rows, rotation)
    else:
        _rotate_wide(rows, rotation)
