"""A sparse matrix times some rows of a dense one, summed in vector registers."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from sr.arrays import Array, Indices
from sr.kernels.compiler import kernel
from sr.kernels.rows import Rows


def _adder(width: int) -> Callable[..., None]:
    """The step `add(job, c)`. With job = (out, to, x, starts, weights, first, last), and `out`
    and `x` as flat memory, it sums over first ≤ j < last:

        out[to + c :][:width] += weights[j] · x[starts[j] + c :][:width]

    numba vectorises only an innermost loop, which would take `out` through memory for each j.
    """
    vector = ir.VectorType(ir.DoubleType(), width)
    first_lane = ir.Constant(ir.VectorType(cgutils.int32_t, width), None)

    def emit(context: Any, code: Any, signature: Any, arguments: Any) -> None:
        job, c = arguments
        out, to, x, starts, weights, first, last = (
            context.make_array(kind)(context, code, item).data
            if isinstance(kind, types.Array)
            else item
            for kind, item in zip(signature.args[0], cgutils.unpack_tuple(code, job), strict=True)
        )

        def run_at(memory: Any, start: Any) -> Any:
            return code.bitcast(code.gep(memory, [code.add(start, c)]), vector.as_pointer())

        total = cgutils.alloca_once_value(code, code.load(run_at(out, to), align=8))
        with cgutils.for_range(code, last, first) as j:
            start, weight = (code.load(code.gep(array, [j.index])) for array in (starts, weights))
            weight = code.insert_element(vector(None), weight, cgutils.int32_t(0))
            weight = code.shuffle_vector(weight, weight, first_lane)
            term = code.fmul(weight, code.load(run_at(x, start), align=8), flags=["contract"])
            code.store(code.fadd(code.load(total), term, flags=["contract"]), total)
        code.store(code.load(total), run_at(out, to), align=8)

    def add(_context: Any, job: Any, c: Any) -> Any:
        return types.void(job, types.int64), emit

    compiled: Callable[..., None] = intrinsic(add)
    return compiled


_add_64, _add_16, _add_4, _add_1 = map(_adder, (64, 16, 4, 1))


@kernel
def add_sparse_product(a: Rows, x: Array, x_rows: Indices, out: Array, out_rows: Indices) -> None:
    """out[out_rows] += a @ x[x_rows]. Each row of `x` and `out` must be contiguous."""
    start, column, value = a
    starts, width = np.empty(len(column), np.int64), x.shape[1]
    for j in range(len(column)):
        starts[j] = x_rows[np.uint64(column[j])] * (x.strides[0] // 8)
    for i in range(len(out_rows)):
        job = out, out_rows[i] * (out.strides[0] // 8), x, starts, value, start[i], start[i + 1]
        c = 0 if start[i] < start[i + 1] else width
        while c + 64 <= width:
            _add_64(job, c)
            c += 64
        while c + 16 <= width:
            _add_16(job, c)
            c += 16
        while c + 4 <= width:
            _add_4(job, c)
            c += 4
        while c < width:
            _add_1(job, c)
            c += 1
