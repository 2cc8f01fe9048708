"""TD(λ) on b transitions at once: the algebra that every learner shares.

With rows φₜ in Φ, γₜφ′ₜ − φₜ in D, eₜ in E and δₜ in Δ:

    E = L [Φ; e_in]        Δ = (I − N)⁻¹ (Φ + DΘ₀)        Θ = Θ₀ + Eᵀ diag(α) Δ

L holds powers of γλ, cut at episode ends, and N[t, s] = αₛ dₜ·eₛ for s < t.
"""

from typing import NamedTuple

import numpy as np

from sr.arrays import Array, Indices
from sr.kernels.compiler import inner, kernel
from sr.kernels.native import multiply
from sr.kernels.operators import Operator, gather, operator
from sr.kernels.rows import Rows
from sr.kernels.vectors import ZERO, add_row, paste, scale_row, transposed

NEGLIGIBLE = 1e-18  # trace entries this far below the largest are dropped, well before denormals
SPARSE_SHARE = 0.3  # above this share of non-zeros, BLAS beats skipping the zeros


class Stream(NamedTuple):
    """Transitions in order."""

    phi: Rows
    phi_next: Rows
    discount: Array  # γ, or 0 on termination
    decay: Array  # γλ, or 0 on termination and truncation


class Trace(NamedTuple):
    """The eligibility trace as it enters the next step."""

    features: Indices
    weights: Array


class Block(NamedTuple):
    """b transitions, written out on just the m features that they or the trace touch."""

    features: Indices  # (m,)
    sources: Array  # (b + 1, m): Φ, then e_in
    diff: Array  # (b, m): D
    decay: Array  # (b,)
    sparse: bool


@inner
def _enrol(new: Indices, features: Indices, count: int, local: Indices) -> int:
    for feature in new:
        if count == len(local):
            break
        if local[feature] < 0:
            local[feature], features[count] = count, feature
            count += 1
    return count


@inner
def _unpack(rows: Rows, t: int, scale: float, local: Indices, out: Array) -> None:
    first, last = rows.start[t], rows.start[t + 1]
    column, value = rows.column[first:last], rows.value[first:last]
    for i in range(len(value)):  # unsigned indices spare numba its test for negative ones
        out[np.uint64(local[np.uint64(column[i])])] += scale * value[i]


@kernel
def cut_block(stream: Stream, first: int, last: int, trace: Trace, local: Indices) -> Block:
    """Steps `first` to `last`. `local` is scratch space: n entries of −1, and left so."""
    phi, after = stream.phi, stream.phi_next
    now = phi.column[phi.start[first] : phi.start[last]]
    then = after.column[after.start[first] : after.start[last]]
    features = np.empty(len(trace.features) + len(now) + len(then), np.int64)
    m = _enrol(now, features, ZERO, local)
    m = _enrol(then, features, m, local)
    m = _enrol(trace.features, features, m, local)

    b = last - first
    sources, diff = np.zeros((b + 1, m)), np.zeros((b, m))
    for j in range(len(trace.weights)):
        sources[b, local[trace.features[j]]] = trace.weights[j]
    for t in range(b):
        step = first + t
        _unpack(phi, step, 1.0, local, sources[t])
        _unpack(after, step, stream.discount[step], local, diff[t])
        add_row(diff, t, -1.0, sources, t)
    for j in range(m):
        local[features[j]] = -1
    sparse = len(now) < SPARSE_SHARE * b * m
    return Block(features[:m], sources, diff, stream.decay[first:last], sparse)


@inner
def operators(block: Block) -> tuple[Operator, Operator, Array]:
    """D, the sources' transpose, and EDᵀ, (b, b)."""
    diff = operator(block.diff, block.sparse)
    columns = operator(transposed(block.sources), block.sparse)
    diff_sources = gather(diff, columns.matrix, np.arange(len(block.features)))
    return diff, columns, traces(block.decay, transposed(diff_sources))


@kernel
def traces(decay: Array, x: Array) -> Array:
    """Lx: the trace recurrence on any linear image x of the sources. (b + 1, c) → (b, c)."""
    b = len(decay)
    out = np.empty((b, x.shape[1]))
    paste(out, x[:b])
    add_row(out, ZERO, 1.0, x, b)
    for t in range(1, b):
        add_row(out, t, decay[t - 1], out, t - 1)
    return out


@inner
def credit(decay: Array, x: Array) -> Array:
    """Lᵀx: what each source is owed, so that Eᵀx = sourcesᵀ Lᵀx. (b, c) → (b + 1, c)."""
    b = len(decay)
    out = np.zeros((b + 1, x.shape[1]))
    paste(out, x)
    for t in range(b - 2, -1, -1):
        add_row(out, t, decay[t], out, t + 1)
    add_row(out, b, 1.0, out, ZERO)
    return out


@inner
def solve_errors(trace_diff: Array, alphas: Array, x: Array) -> None:
    """x ← diag(α)(I − N)⁻¹x, given EDᵀ: a step's error sees the updates of the steps before it."""
    for first in range(0, len(x), 8):
        last = min(first + 8, len(x))
        multiply(trace_diff[:first, first:last].T, x[:first], x[first:last], 1.0, 1.0)
        for t in range(first, last):
            for s in range(first, t):
                add_row(x, t, trace_diff[s, t], x, s)
            scale_row(x, t, alphas[t])


@inner
def carry_trace(block: Block) -> Trace:
    """The trace that enters the step after this block."""
    b, m = block.diff.shape
    trace, weight = np.zeros((1, m)), 1.0
    for t in range(b - 1, -1, -1):
        weight *= block.decay[t]
        add_row(trace, ZERO, weight, block.sources, t)
    add_row(trace, ZERO, weight, block.sources, b)

    largest = 0.0
    for j in range(m):
        largest = max(largest, abs(trace[0, j]))
    features, weights, count = np.empty(m, np.int64), np.empty(m), 0
    for j in range(m):
        if abs(trace[0, j]) > NEGLIGIBLE * largest:
            features[count], weights[count] = block.features[j], trace[0, j]
            count += 1
    return Trace(features[:count], weights[:count])
