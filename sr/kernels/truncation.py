"""The best rank k of a block's update, found without touching anything of size n.

The new W lies in the span of [W, Eᵀ] and the new V in the span of [V, Q]. Both rules return
their coefficients there, (k + b, k) and (k + r, k), with the squared singular values.
"""

from typing import NamedTuple

import numpy as np

from sr.arrays import Array, Indices
from sr.kernels.block import solve_errors
from sr.kernels.compiler import in_place, inner
from sr.kernels.native import lowest_eigenvector, multiply, product, top_eigenvectors
from sr.kernels.rows import Rows
from sr.kernels.vectors import ZERO, add_row, dot, paste, project_out, scale_row, transposed


class Coordinates(NamedTuple):
    """A block's inner products with the factors and with itself."""

    phi: Array  # (b, k + r): Φ[V, Q]
    diff_left: Array  # (b, k): DW
    trace_left: Array  # (b, k): EW
    coupling: Rows  # (b, b): DEᵀ below its diagonal
    trace_trace: Array  # (b, b): EEᵀ
    every: Indices  # 0 to b


class Truncation(NamedTuple):
    left: Array  # its last row is spare, for `credit`
    right: Array
    energy: Array  # (k,): σ², rising; NaN after an overflow, or a failure in LAPACK
    dropped: float


@in_place
def _overflowed(gram: Array) -> bool:
    total = 0.0
    for i in range(len(gram)):
        total += gram[i, i]
    return not total < 1e280


@inner
def _principal_axes(gram: Array, k: int) -> tuple[Array, Array, float]:
    """The top k eigenvectors as columns, their eigenvalues, and the sum of the others."""
    energy = np.empty(k)
    if _overflowed(gram):
        energy.fill(np.nan)
        return np.zeros((len(gram), k)), energy, 0.0
    values, vectors = top_eigenvectors(gram, k)
    dropped = 0.0
    for i in range(len(gram) - k):
        dropped += values[i]
    for i in range(k):
        value = values[len(gram) - k + i]
        energy[i] = 0.0 if value < 0.0 else value  # NaN stays
    return transposed(vectors), energy, max(dropped, 0.0)


@inner
def truncate_once(energy: Array, block: Coordinates, alphas: Array) -> Truncation:
    """The deferred rule. Θ = M[V, Q]ᵀ with M = [W, 0] + EᵀC, so MᵀM gives the top k."""
    (b, width), k = block.phi.shape, len(energy)
    errors = np.empty((b, width))  # C
    paste(errors, block.phi)
    for t in range(b):
        add_row(errors, t, 1.0, block.diff_left, t)
    solve_errors(block.coupling, alphas, errors, block.every)

    half = np.zeros((b, width))  # MᵀM = Σ² + HᵀC + CᵀH with H = [EW, 0] + EEᵀC/2
    paste(half, block.trace_left)
    multiply(block.trace_trace, errors, half, 0.5, 1.0)
    gram = product(half.T, errors)
    for i in range(width):
        for j in range(i, width):
            gram[i, j] += gram[j, i]  # LAPACK reads this triangle only
    for i in range(k):
        gram[i, i] += energy[i]

    right, energy, dropped = _principal_axes(gram, k)
    left = np.empty((k + b + 1, k))
    paste(left, right[:k])
    multiply(errors, right, left[k : k + b], 1.0, 0.0)
    return Truncation(left, right, energy, dropped)


@inner
def _reflect(mirror: Array, rows: Array) -> None:
    """rows ← (I − mmᵀ) rows."""
    along = np.zeros((1, rows.shape[1]))
    for i in range(len(rows)):
        add_row(along, ZERO, mirror[i], rows, i)
    for i in range(len(rows)):
        add_row(rows, i, -mirror[i], along, ZERO)


@inner
def _drop_weakest(gram: Array, left: Array, right: Array) -> float:
    """Reflect the weakest of k + 1 directions into the last place, and return its energy."""
    k = len(gram) - 1
    weakest, mirror = lowest_eigenvector(transposed(gram))
    mirror[k] += 1.0 if mirror[k] >= 0.0 else -1.0
    length = np.sqrt(abs(mirror[k]))
    for i in range(k + 1):
        mirror[i] /= length
    _reflect(mirror, left)
    _reflect(mirror, right)
    _reflect(mirror, gram)
    paste(gram, transposed(gram))
    _reflect(mirror, gram)
    return max(weakest, 0.0)


@inner
def truncate_each_step(energy: Array, block: Coordinates, alphas: Array) -> Truncation:
    """The incremental rule. A step adds at most one direction, so only the weakest is sought.

    With Θ = WVᵀ and G = WᵀW, step t does:

        q = (φ − VVᵀφ) / ρ, of unit length                    the newcomer
        c = αₜ [Vᵀφ + Wᵀd; ρ]                                 `error`, (k + 1,): αₜδ in [V, q]
        W ← [W, 0] + ecᵀ        V ← [V, q]
        G ← G + pcᵀ + cpᵀ + |e|² ccᵀ, with p = [Wᵀe; 0]       `reach`, (k + 1,)

    and then drops G's lowest eigenvector. G is made diagonal once, after the last step.
    Rows of `left`, (k + 1, k + b + 1), and `right`, (k + 1, k + r), are the columns of W and V in
    the block's coordinates, with a spare for the newcomer.
    """
    (b, width), k = block.phi.shape, len(energy)
    left, right = np.zeros((k + 1, k + b + 1)), np.zeros((k + 1, width))
    gram, error, reach = np.zeros((k + 1, k + 1)), np.empty(k + 1), np.zeros(k + 1)
    for i in range(k):
        left[i, i], right[i, i], gram[i, i] = 1.0, 1.0, energy[i]
    (start, _, coupling), dropped = block.coupling, 0.0

    for t in range(b):
        phi, spare = block.phi[t], right[k]
        spare.fill(0.0)
        add_row(right, k, 1.0, block.phi, t)
        project_out(spare, right[:k])
        project_out(spare, right[:k])  # a second pass removes what rounding left
        length = np.sqrt(dot(spare, spare))
        grows = length > 1e-12 * np.sqrt(dot(phi, phi))

        scale_row(left, k, 0.0)
        error[k] = alphas[t] * length if grows else 0.0
        for i in range(k):
            old, new = left[i, :k], left[i, k : k + b]
            drift = dot(old, block.diff_left[t]) + dot(new[:t], coupling[start[t] :])
            error[i] = alphas[t] * (dot(right[i], phi) + drift)
            reach[i] = dot(old, block.trace_left[t]) + dot(new, block.trace_trace[t])
            gram[i, k] = gram[k, i] = 0.0
        gram[k, k] = 0.0
        for i in range(k + 1):
            left[i, k + t] = error[i]
            along = reach[i] + block.trace_trace[t, t] * error[i]
            for j in range(k + 1):
                gram[i, j] += along * error[j] + error[i] * reach[j]

        if grows and not _overflowed(gram):
            scale_row(right, k, 1.0 / length)
            dropped += _drop_weakest(gram, left, right)

    kept = np.empty((k, k))
    paste(kept, gram[:k, :k])
    axes, energy, _ = _principal_axes(kept, k)
    return Truncation(product(left[:k].T, axes), product(right[:k].T, axes), energy, dropped)
