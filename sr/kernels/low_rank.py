"""The block loop of the low-rank learners, which keep Θ = WVᵀ with W = UΣ."""

from typing import NamedTuple

import numpy as np

from sr.arrays import Array, Indices
from sr.kernels.block import (
    Block,
    Stream,
    Trace,
    carry_trace,
    credit,
    cut_block,
    operators,
    traces,
)
from sr.kernels.compiler import inner, kernel, spliced
from sr.kernels.directions import by_cholesky, by_qr, express
from sr.kernels.factors import Factors, cool, rotate_hot, warm
from sr.kernels.native import nanoseconds
from sr.kernels.operators import gather, operator, scatter
from sr.kernels.truncation import Coordinates, truncate_each_step, truncate_once
from sr.kernels.vectors import dot, paste, transposed

DROPPED, RISK = range(2)
RISK_LIMIT = 1e3  # how far rounding errors in V may have grown before they are measured
_RISK_PER_BLOCK = 1.03  # so that they are measured every 230 blocks in any case
BINS_PER_OCTAVE = 32


class State(NamedTuple):
    factors: Factors
    energy: Array  # (k,): σ², rising
    totals: Array  # DROPPED energy and RISK
    latencies: Indices  # a histogram of log₂ nanoseconds a block


@inner
def _growth(right: Array, scale: float) -> float:
    """How much V ← VA + Φᵀy can magnify errors: drift ε in VᵀV becomes AᵀεA, plus y's rounding."""
    k, growth = right.shape[1], _RISK_PER_BLOCK
    for i in range(len(right)):
        growth = max(growth, dot(right[i], right[i]) * (1.0 if i < k else 1e-2 * scale))
    return growth


@spliced
def _absorb(state: State, block: Block, alphas: Array, each_step: bool | None) -> None:
    """Fold one block into the factors."""
    factors, decay = state.factors, block.decay
    b, k = len(decay), len(state.energy)
    rows = warm(factors, block.features)

    diff, columns, trace_diff = operators(block)
    sources = operator(block.sources, block.sparse)
    overlaps = gather(sources, columns.matrix, np.arange(len(rows)))
    trace_trace = traces(decay, transposed(traces(decay, overlaps)))
    trace_left = traces(decay, gather(sources, factors.left, rows))
    diff_left = gather(diff, factors.left, rows)
    inside = gather(sources, factors.right, rows)[:b]
    scale = 0.0
    for t in range(b):
        scale = max(scale, overlaps[t, t])

    # Cholesky is far cheaper than QR, and good enough unless a faint new direction is kept.
    new, resolved = by_cholesky(block, rows, overlaps, inside, scale)
    while True:
        if not resolved:
            new = by_qr(block, rows, factors, inside, scale)
        phi = np.empty((b, k + len(new.vectors)))
        paste(phi, inside)
        paste(phi[:, k:], new.coordinates)
        coordinates = Coordinates(phi, diff_left, trace_left, trace_diff, trace_trace)
        if each_step is not None:  # numba compiles only the branch that the type selects
            left, right, energy, dropped = truncate_each_step(state.energy, coordinates, alphas)
        else:
            left, right, energy, dropped = truncate_once(state.energy, coordinates, alphas)
        express(new, right[:k], right[k:])
        growth = _growth(right, scale)
        if growth <= RISK_LIMIT or not resolved:
            break
        resolved = False

    rotate_hot(factors, left[:k], right[:k])
    scatter(columns, credit(decay, left[k:]), factors.left, rows)
    scatter(operator(transposed(new.vectors), new.sparse), right[k:], factors.right, new.rows)
    cool(factors)
    for i in range(k):
        state.energy[i] = energy[i]
    state.totals[RISK] *= growth
    state.totals[DROPPED] += dropped


@kernel
def learn_low_rank(
    state: State,
    alphas: Array,
    each_step: bool | None,
    stream: Stream,
    first: int,
    size: int,
    trace: Trace,
    local: Indices,
) -> tuple[int, Trace]:
    """Absorb whole blocks from step `first`, until a check is due or the numbers overflow."""
    while first + size <= len(stream.decay):
        started = nanoseconds()
        block = cut_block(stream, first, first + size, trace, local)
        _absorb(state, block, alphas[first:], each_step)
        first, trace = first + size, carry_trace(block)
        octaves = np.log2(max(nanoseconds() - started, 1))
        state.latencies[min(int(BINS_PER_OCTAVE * octaves), len(state.latencies) - 1)] += 1
        if state.totals[RISK] > RISK_LIMIT or np.isnan(state.energy[0]):
            break
    return first, trace
