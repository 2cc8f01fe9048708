"""The r directions Q that a block's features add to V, so that Φ = (ΦV)Vᵀ + RQᵀ."""

from typing import NamedTuple

import numpy as np

from sr.arrays import Array, Indices
from sr.kernels.block import Block
from sr.kernels.compiler import in_place, inner
from sr.kernels.factors import VISITED, Factors, warm
from sr.kernels.native import multiply, product
from sr.kernels.operators import Operator, dense_operator, written_out
from sr.kernels.vectors import add_row, dot, paste, project_out, scale_row, transposed

# Squared lengths, as shares of the longest φ's. Inner products resolve a residual above
# _RESOLVED, and one below _ROUNDING may be noise. Explicit vectors reach down to _NOTHING.
_RESOLVED, _ROUNDING, _NOTHING = 1e-10, 1e-12, 1e-20
_CLIFF = 1e-5  # linear dependence shows as a fall this steep; smooth features fade gradually


class Directions(NamedTuple):
    """Q, implicitly: triangle @ Qᵀ = vectors[chosen] − inside @ Vᵀ."""

    vectors: Operator  # (len(rows), b + 1), transposed
    chosen: Indices  # (r,)
    rows: Indices
    inside: Array  # (r, k)
    triangle: Array  # (r, r), lower
    coordinates: Array  # (b, r): R


@in_place
def _largest(values: Array) -> int:
    best = 0
    for i in range(len(values)):
        if values[i] > values[best]:
            best = i
    return best


@in_place
def longest(overlaps: Array) -> float:
    """The largest |φ|², from a block's `overlaps`."""
    scale = 0.0
    for t in range(len(overlaps) - 1):
        scale = max(scale, overlaps[t, t])
    return scale


@inner
def by_cholesky(
    sources: Operator, rows: Indices, overlaps: Array, inside: Array
) -> tuple[Directions, bool]:
    """Pivoted Cholesky of ΦΦᵀ − (ΦV)(ΦV)ᵀ, and whether it resolved every direction.

    `sources` are a block's `columns`, `rows` are those that Φ touches, and `inside` is ΦV.
    """
    b, scale = len(inside), longest(overlaps)
    known = product(inside, inside.T)
    lower, remaining, pivots = np.zeros((b, b)), np.empty(b), np.empty(b, np.int64)
    for t in range(b):
        remaining[t] = overlaps[t, t] - known[t, t]
    r, pivot, length = 0, _largest(remaining), np.sqrt(scale)
    while remaining[pivot] > _RESOLVED * scale:
        length = np.sqrt(remaining[pivot])
        for t in range(b):
            if remaining[t] != 0.0:
                rest = overlaps[pivot, t] - known[pivot, t] - dot(lower[t, :r], lower[pivot, :r])
                lower[t, r] = rest / length
                remaining[t] -= lower[t, r] ** 2
        remaining[pivot], pivots[r] = 0.0, pivot
        r, pivot = r + 1, _largest(remaining)

    overlap = np.zeros((r, inside.shape[1]))
    triangle, coordinates = np.zeros((r, r)), np.empty((b, r))
    paste(coordinates, lower[:, :r])
    for i in range(r):
        add_row(overlap, i, 1.0, inside, pivots[i])
        add_row(triangle, i, 1.0, coordinates, pivots[i])
    found = Directions(sources, pivots[:r], rows, overlap, triangle, coordinates)
    return found, remaining[pivot] <= min(_ROUNDING * scale, _CLIFF * length**2)


@inner
def by_qr(block: Block, rows: Indices, factors: Factors, inside: Array) -> Directions:
    """Pivoted Gram–Schmidt on the residuals themselves, for φs that are nearly parallel."""
    b, k = inside.shape
    visited, scale = factors.marks[VISITED], longest(block.overlaps)
    every = np.empty(visited - k, np.int64)
    warm(factors, factors.feature[k:visited], every)  # already in order, so nothing moves
    basis = np.zeros((k + b + 1, visited - k))
    paste(basis, transposed(factors.right[k:visited]))
    residual, remaining = np.zeros((b, visited - k)), np.empty(b)
    phi = written_out(block.sources, b, block.near)
    for t in range(b):
        for j in range(block.near):
            residual[t, rows[j] - k] = phi[t, j]
    multiply(inside, basis[:k], residual, -1.0, 1.0)
    for t in range(b):
        remaining[t] = dot(residual[t], residual[t])

    lower, r, pivot = np.zeros((b, b)), 0, _largest(remaining)
    while remaining[pivot] > _NOTHING * scale and k + r < visited - k:
        add_row(basis, k + r, 1.0, residual, pivot)
        new = basis[k + r]
        project_out(new, basis[: k + r])  # a second pass removes what rounding left
        length = dot(new, new)
        if length > 0.5 * remaining[pivot]:
            scale_row(basis, k + r, 1.0 / np.sqrt(length))
            for t in range(b):
                if remaining[t] > 0.0:
                    lower[t, r] = dot(residual[t], new)
                    add_row(residual, t, -lower[t, r], basis, k + r)
                    remaining[t] = dot(residual[t], residual[t])
            r += 1
        else:  # it was all rounding
            scale_row(basis, k + r, 0.0)
        remaining[pivot] = 0.0
        pivot = _largest(remaining)

    identity, coordinates = np.zeros((r, r)), np.empty((b, r))
    paste(coordinates, lower[:, :r])
    for i in range(r):
        identity[i, i] = 1.0
    vectors = dense_operator(transposed(basis[k:]))
    return Directions(vectors, np.arange(r), every, np.zeros((r, k)), identity, coordinates)


@in_place
def express(new: Directions, on_old: Array, on_new: Array) -> None:
    """Rewrite V @ on_old + Q @ on_new, in place, as V @ on_old + vectors[chosen]ᵀ @ on_new."""
    for i in range(len(on_new) - 1, -1, -1):
        scale_row(on_new, i, 1.0 / new.triangle[i, i])
        for j in range(i):
            if new.triangle[i, j] != 0.0:
                add_row(on_new, j, -new.triangle[i, j], on_new, i)
    multiply(new.inside.T, on_new, on_old, -1.0, 1.0)
