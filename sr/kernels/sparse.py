"""A sparse matrix times some rows of a dense one, summed in vector registers.

numba vectorises only an innermost loop, which would take each sum through memory once a term.
So the sum itself is written as LLVM vector code, which LLVM fits to the processor.
"""

from typing import Any

import numpy as np
from llvmlite import ir

from sr.arrays import Array, Indices
from sr.kernels.compiler import kernel
from sr.kernels.internals import for_range, procedure, stack_slot
from sr.kernels.rows import Rows

_SPANS = (1, 2, 4, 8, 16, 32, 64)  # entries summed at a time
_WIDEST = _SPANS[-1]
_INT32 = ir.IntType(32)


def _spread(code: Any, value: Any, span: int) -> Any:
    one = code.insert_element(ir.VectorType(value.type, span)(None), value, _INT32(0))
    return code.shuffle_vector(one, one, ir.VectorType(_INT32, span)(None))


def _emit_sum(code: Any, span: int, values: list[Any]) -> None:
    out, to, x, at, done, starts, weights, first, last = values
    vector, lanes = ir.VectorType(ir.DoubleType(), span), ir.VectorType(done.type, span)

    def run_of(memory: Any, start: Any) -> Any:
        return code.bitcast(code.gep(memory, [code.add(start, at)]), vector.as_pointer())

    total = stack_slot(code, vector(None))
    with for_range(code, last, first) as j:
        start, weight = (code.load(code.gep(array, [j.index])) for array in (starts, weights))
        term = code.load(run_of(x, start), align=8)
        term = code.fmul(_spread(code, weight, span), term, flags=["contract"])
        code.store(code.fadd(code.load(total), term, flags=["contract"]), total)
    fresh = code.icmp_signed(">=", lanes(list(range(span))), _spread(code, done, span))
    change = code.select(fresh, code.load(total), vector(None))
    code.store(code.fadd(code.load(run_of(out, to), align=8), change), run_of(out, to), align=8)


@procedure
def _add_sum(code: Any, values: list[Any]) -> None:
    """`_add_sum(span, out, to, x, at, done, starts, weights, first, last)`. On flat memory,

        out[to + at + c] += weights[j] · x[starts[j] + at + c]

    for first ≤ j < last and done ≤ c < span.
    """
    span, *rest = values
    for choice in _SPANS:
        with code.if_then(code.icmp_signed("==", span, span.type(choice))):
            _emit_sum(code, choice, rest)


@kernel
def add_sparse_product(a: Rows, x: Array, x_rows: Indices, out: Array, out_rows: Indices) -> None:
    """out[out_rows] += a @ x[x_rows]. Each row of `x` and `out` must be contiguous."""
    start, column, value = a
    starts, width, span = np.empty(len(column), np.int64), x.shape[1], 1
    for j in range(len(column)):
        starts[j] = x_rows[np.uint64(column[j])] * (x.strides[0] // 8)
    while span < width % _WIDEST and 2 * span <= width:
        span *= 2
    for i in range(len(out_rows)):
        to, first, last, c = out_rows[i] * (out.strides[0] // 8), start[i], start[i + 1], 0
        if first == last:
            continue
        while c + _WIDEST <= width:
            _add_sum(_WIDEST, out, to, x, c, 0, starts, value, first, last)
            c += _WIDEST
        while c < width:
            at = min(c, width - span)  # the last span overlaps the one before it
            _add_sum(span, out, to, x, at, c - at, starts, value, first, last)
            c += span
