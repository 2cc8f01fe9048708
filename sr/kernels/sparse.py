"""A sparse matrix times some rows of a dense one, summed in vector registers.

numba vectorises only an innermost loop, which would take each sum through memory once a term.
So the product is written as LLVM vector code, which LLVM fits to the processor.
"""

from typing import Any

import numpy as np
from llvmlite import ir

from sr.arrays import Array, Indices
from sr.kernels.compiler import in_place, kernel
from sr.kernels.internals import for_range, procedure, stack_slot
from sr.kernels.rows import Rows

_SPANS = (32, 16, 8, 4, 2, 1)  # columns summed at a time; more would not fit AVX2's registers
_INT32 = ir.IntType(32)


def add_multiple(code: Any, total: Any, weight: Any, vector: Any) -> Any:
    """LLVM code for total + weight·vector."""
    one = code.insert_element(vector.type(None), weight, _INT32(0))
    spread = code.shuffle_vector(one, one, ir.VectorType(_INT32, vector.type.count)(None))
    return code.fadd(total, code.fmul(spread, vector, flags=["contract"]), flags=["contract"])


def _emit_strips(code: Any, span: int, at: Any, strips: Any, values: list[Any]) -> None:
    """The product on `strips` runs of `span` columns, from column `at`."""
    count, start, column, value, x, x_rows, x_step, out, out_rows, out_step = values
    vector = ir.VectorType(ir.DoubleType(), span)

    def entry(array: Any, index: Any) -> Any:
        return code.load(code.gep(array, [index]))

    def strip(matrix: Any, row: Any, step: Any, number: Any) -> Any:
        first = code.gep(matrix, [code.add(at, code.mul(number, at.type(span)))])
        return code.bitcast(code.gep(first, [code.mul(row, step)]), vector.as_pointer())

    with for_range(code, count) as i:
        first, last = entry(start, i.index), entry(start, code.add(i.index, count.type(1)))
        row = entry(out_rows, i.index)
        with for_range(code, strips) as s:
            target = strip(out, row, out_step, s.index)
            total = stack_slot(code, code.load(target, align=8))
            with for_range(code, last, first) as j:
                source = strip(x, entry(x_rows, entry(column, j.index)), x_step, s.index)
                weight, term = entry(value, j.index), code.load(source, align=8)
                code.store(add_multiple(code, code.load(total), weight, term), total)
            code.store(code.load(total), target, align=8)


@procedure
def _add_product(code: Any, values: list[Any]) -> None:
    """Cover the width, the first argument, with strips, the widest first."""
    width, *rest = values
    at = width.type(0)
    for span in _SPANS:
        strips = code.udiv(code.sub(width, at), width.type(span))
        with code.if_then(code.icmp_signed(">", strips, width.type(0))):
            _emit_strips(code, span, at, strips, rest)
        at = code.add(at, code.mul(strips, width.type(span)))


@in_place
def add_sparse_product(a: Rows, x: Array, x_rows: Indices, out: Array, out_rows: Indices) -> None:
    """out[out_rows] += a[:len(out_rows)] @ x[x_rows]. Rows of `x` and `out` are contiguous."""
    _add_product(
        x.shape[1], len(out_rows), a.start, a.column, a.value,
        x, x_rows, x.strides[0] // 8, out, out_rows, out.strides[0] // 8,
    )  # fmt: skip


@kernel
def add_whole_product(a: Rows, x: Array, out: Array) -> None:
    """out += a @ x."""
    add_sparse_product(a, x, np.arange(len(x)), out, np.arange(len(out)))
