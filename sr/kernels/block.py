"""TD(λ) on b transitions at once: the algebra that every learner shares.

With rows φₜ in Φ, γₜφ′ₜ − φₜ in D, eₜ in E and δₜ in Δ:

    E = L [Φ; e_in]        Δ = (I − N)⁻¹ (Φ + DΘ₀)        Θ = Θ₀ + Eᵀ diag(α) Δ

L holds powers of γλ, cut at episode ends, and N[t, s] = αₛ dₜ·eₛ for s < t.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sr.arrays import Array, Indices
from sr.kernels.compiler import in_place, inner
from sr.kernels.operators import Operator
from sr.kernels.rows import Rows
from sr.kernels.sparse import add_sparse_product
from sr.kernels.vectors import ZERO, add_row, paste, scale_row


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
    """All that α and Θ do not affect in b transitions, on the m features that they touch."""

    features: Indices  # (m,)
    near: int  # the features after this many are in the trace alone
    sources: Operator  # (b + 1, m): Φ, then e_in
    columns: Operator  # (m, b + 1): the sources' transpose
    diff: Operator  # (b, m): D
    decay: Array  # (b,)
    coupling: Rows  # (b, b): dₜ·eₛ for s < t, which is N without α
    overlaps: Array  # (b + 1, b + 1): the sources' inner products, if asked for
    trace_trace: Array  # (b, b): EEᵀ, likewise
    every: Indices  # 0 to b, the rows of an array that is used whole


type Blocks = Sequence[Block]
"""Consecutive blocks of one size, in a numba list that Python only passes on."""


@inner
def traces(decay: Array, x: Array) -> Array:
    """Lx: the trace recurrence on any linear image x of the sources. (b + 1, c) → (b, c)."""
    b = len(decay)
    out = np.empty((b, x.shape[1]))
    paste(out, x[:b])
    add_row(out, ZERO, 1.0, x, b)
    for t in range(1, b):
        add_row(out, t, decay[t - 1], out, t - 1)
    return out


@in_place
def credit(decay: Array, x: Array) -> None:
    """x ← Lᵀx[:b], (b + 1, c): what each source is owed, so that Eᵀx = sourcesᵀ Lᵀx."""
    b = len(decay)
    for t in range(b - 2, -1, -1):
        add_row(x, t, decay[t], x, t + 1)
    paste(x[b:], x[:1])


@in_place
def solve_errors(coupling: Rows, alphas: Array, x: Array, every: Indices) -> None:
    """x ← diag(α)(I − N)⁻¹x: a step's error sees the updates of the steps before it."""
    start, column, value = coupling
    for t in range(len(start) - 1):
        add_sparse_product(Rows(start[t:], column, value), x, every, x, every[t : t + 1])
        scale_row(x, t, alphas[t])
