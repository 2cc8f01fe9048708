"""Cutting a stream into blocks. Nothing here depends on α or Θ, so learners can share it."""

import numpy as np
from numba.typed import List

from sr.arrays import Array, Indices
from sr.kernels.block import Block, Blocks, Stream, Trace, traces
from sr.kernels.compiler import in_place, inner, kernel, spliced
from sr.kernels.operators import Operator, dense_operator, inner_products, read_row, sparse_operator
from sr.kernels.rows import Rows, transpose, unpack
from sr.kernels.vectors import ZERO, add_row, transposed

NEGLIGIBLE = 1e-18  # trace entries this far below the largest are dropped, well before denormals
SPARSE_SHARE = 0.3  # above this share of non-zeros, BLAS beats skipping the zeros
_BATCH = 200_000  # numbers that a batch of blocks may hold, to stay in cache

type Steps = tuple[Indices, int, Operator, Operator, Operator]
"""The first five fields of a `Block`."""


@in_place
def _enrol(new: Indices, features: Indices, count: int, local: Indices) -> int:
    """Append those of `new` that are not yet among `features[:count]`, and number them."""
    for i in range(len(new)):
        feature = np.uint64(new[i])  # unsigned indices spare numba its test for negative ones
        if local[feature] < 0:
            local[feature], features[count] = count, new[i]
            count += 1
    return count


@inner
def _sparse_sources(phi: Rows, first: int, last: int, trace: Trace, local: Indices) -> Rows:
    """[Φ; e_in], with columns numbered by `local`."""
    offset, size = phi.start[first], phi.start[last] - phi.start[first]
    start, total = np.empty(last - first + 2, np.int64), size + len(trace.weights)
    column, value = np.empty(total, np.int64), np.empty(total)
    for t in range(last - first + 1):
        start[t] = phi.start[first + t] - offset
    start[-1] = total
    for i in range(size):
        column[i], value[i] = local[phi.column[offset + i]], phi.value[offset + i]
    for i in range(len(trace.weights)):
        column[size + i], value[size + i] = local[trace.features[i]], trace.weights[i]
    return Rows(start, column, value)


@inner
def _sparse_diff(stream: Stream, first: int, last: int, local: Indices, near: int) -> Rows:
    """D, with one entry for a feature that φ and φ′ share."""
    phi, after = stream.phi, stream.phi_next
    most = phi.start[last] - phi.start[first] + after.start[last] - after.start[first]
    start, column = np.zeros(last - first + 1, np.int64), np.empty(most, np.int64)
    value, place, count = np.zeros(most), np.full(near, -1), 0
    for t in range(first, last):
        for side in range(2):
            rows, scale = (after, stream.discount[t]) if side else (phi, -1.0)
            for i in range(rows.start[t], rows.start[t + 1]):
                j = local[rows.column[i]]
                if place[j] < start[t - first]:
                    place[j], column[count] = count, j
                    count += 1
                value[place[j]] += scale * rows.value[i]
        start[t - first + 1] = count
    return Rows(start, column, value)


@inner
def _sparse_steps(stream: Stream, first: int, last: int, trace: Trace, local: Indices) -> Steps:
    phi, after = stream.phi, stream.phi_next
    now = phi.column[phi.start[first] : phi.start[last]]
    then = after.column[after.start[first] : after.start[last]]
    features = np.empty(len(now) + len(then) + len(trace.features), np.int64)
    near = _enrol(then, features, _enrol(now, features, ZERO, local), local)
    m = _enrol(trace.features, features, near, local)
    sources = _sparse_sources(phi, first, last, trace, local)
    diff = sparse_operator(_sparse_diff(stream, first, last, local, near))
    for j in range(m):
        local[features[j]] = -1
    columns = sparse_operator(transpose(sources, m))
    return features[:m], near, sparse_operator(sources), columns, diff


@inner
def _dense_steps(stream: Stream, first: int, last: int, trace: Trace, n: int) -> Steps:
    b = last - first
    sources, diff = np.zeros((b + 1, n)), np.zeros((b, n))
    for t in range(b):
        unpack(stream.phi, first + t, 1.0, sources[t])
        unpack(stream.phi_next, first + t, stream.discount[first + t], diff[t])
        add_row(diff, t, -1.0, sources, t)
    for i in range(len(trace.weights)):
        sources[b, trace.features[i]] = trace.weights[i]
    columns = dense_operator(transposed(sources))
    return np.arange(n), n, dense_operator(sources), columns, dense_operator(diff)


@inner
def _coupling(decay: Array, diff_sources: Array) -> Rows:
    """dₜ·eₛ for s < t, from D @ sourcesᵀ, (b, b + 1)."""
    b = len(decay)
    start, column = np.zeros(b + 1, np.int64), np.empty(b * (b - 1) // 2, np.int64)
    value = np.empty(len(column))
    for t in range(b):
        start[t + 1], carried = start[t] + t, diff_sources[t, b]
        for s in range(t):
            carried += diff_sources[t, s]
            column[start[t] + s], value[start[t] + s] = s, carried
            carried *= decay[s]
    return Rows(start, column, value)


@spliced
def _cut(
    stream: Stream, first: int, last: int, trace: Trace, local: Indices, with_overlaps: bool
) -> Block:
    """Steps `first` to `last`."""
    b, n, decay = last - first, len(local), stream.decay[first:last]
    if stream.phi.start[last] - stream.phi.start[first] < SPARSE_SHARE * b * n:
        features, near, sources, columns, diff = _sparse_steps(stream, first, last, trace, local)
    else:
        features, near, sources, columns, diff = _dense_steps(stream, first, last, trace, n)
    diff_sources = np.zeros((b, b + 1))
    inner_products(diff, columns, diff_sources)
    overlaps = trace_trace = diff_sources[:0]
    if with_overlaps:
        overlaps = np.zeros((b + 1, b + 1))
        inner_products(sources, columns, overlaps)
        trace_trace = traces(decay, transposed(traces(decay, overlaps)))
    coupling, every = _coupling(decay, diff_sources), np.arange(b + 1)
    return Block(
        features, near, sources, columns, diff, decay, coupling, overlaps, trace_trace, every
    )


@inner
def _carry_trace(touched: Indices, sources: Operator, decay: Array) -> Trace:
    """The trace that enters the step after a block."""
    b, m = len(decay), len(touched)
    trace, share = np.zeros(m), 1.0
    for t in range(b - 1, -1, -1):
        share *= decay[t]
        read_row(sources, t, share, trace)
    read_row(sources, b, share, trace)

    largest = 0.0
    for j in range(m):
        largest = max(largest, abs(trace[j]))
    features, weights, count = np.empty(m, np.int64), np.empty(m), 0
    for j in range(m):
        if abs(trace[j]) > NEGLIGIBLE * largest:
            features[count], weights[count] = touched[j], trace[j]
            count += 1
    return Trace(features[:count], weights[:count])


@kernel
def cut_blocks(
    stream: Stream, first: int, size: int, trace: Trace, local: Indices, with_overlaps: bool
) -> tuple[Blocks, int, Trace]:
    """A batch of whole blocks from step `first`, then the step and the trace that follow it.

    `local` is scratch space: n entries of −1, and left so.
    """
    blocks, held = List(), 0
    while first + size <= len(stream.decay) and held < _BATCH:
        block = _cut(stream, first, first + size, trace, local, with_overlaps)
        blocks.append(block)
        first, trace = first + size, _carry_trace(block.features, block.sources, block.decay)
        held += 3 * size**2 + block.sources.matrix.size + 8 * len(block.sources.nonzeros.value)
    return blocks, first, trace
