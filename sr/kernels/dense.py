"""The learners that keep n × n arrays. Each block touches only the rows of its features."""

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
    solve_errors,
)
from sr.kernels.compiler import inner, kernel
from sr.kernels.operators import add_product, gather, operator, scatter
from sr.kernels.vectors import add_row, aligned_zeros, clear

_PANEL = 256  # columns of Θ updated at a time, so that their errors stay in the fastest cache


@inner
def _error_weights(trace_diff: Array, alphas: Array) -> Array:
    weights = np.zeros(trace_diff.shape)
    for t in range(len(weights)):
        weights[t, t] = 1.0
    solve_errors(trace_diff, alphas, weights)
    return weights


@kernel
def error_weights(block: Block, alphas: Array) -> Array:
    """α(I − N)⁻¹, (b, b), which turns Φ + DΘ₀ into αΔ."""
    return _error_weights(operators(block)[2], alphas)


@kernel
def learn_dense(
    theta: Array, alphas: Array, stream: Stream, size: int, trace: Trace, local: Indices
) -> Trace:
    """Θ += αEᵀΔ for each whole block of `size` steps."""
    work, every = aligned_zeros(2 * size + 1, _PANEL), np.arange(size + 1)
    for first in range(0, len(stream.decay) - size + 1, size):
        block = cut_block(stream, first, first + size, trace, local)
        diff, columns, trace_diff = operators(block)
        weights = _error_weights(trace_diff, alphas[first:])
        settle = operator(credit(block.decay, weights), block.sparse)
        for edge in range(0, len(theta), _PANEL):
            panel = theta[:, edge : edge + _PANEL]
            errors, owed = work[:size, : panel.shape[1]], work[size:, : panel.shape[1]]
            clear(work)
            for j, feature in enumerate(block.features):
                if edge <= feature < edge + _PANEL:
                    for t in range(size):
                        work[t, np.uint64(feature - edge)] = columns.matrix[j, t]
            add_product(diff, panel, block.features, errors, every[:size])
            add_product(settle, errors, every[:size], owed, every)
            add_product(columns, owed, every, panel, block.features)
        trace = carry_trace(block)
    return trace


@kernel
def learn_values(
    weights: Array, alphas: Array, stream: Stream, rewards: Array, trace: Trace, local: Indices
) -> Trace:
    """The same rule on every step, with `rewards`, (steps, r), in the place of Φ."""
    for first in range(0, len(rewards), 16):
        block = cut_block(stream, first, min(first + 16, len(rewards)), trace, local)
        diff, columns, trace_diff = operators(block)
        errors = gather(diff, weights, block.features)
        for t in range(len(errors)):
            add_row(errors, t, 1.0, rewards, first + t)
        solve_errors(trace_diff, alphas[first:], errors)
        scatter(columns, credit(block.decay, errors), weights, block.features)
        trace = carry_trace(block)
    return trace


@kernel
def accumulate_sums(sums: Array, stream: Stream, size: int, trace: Trace, local: Indices) -> Trace:
    """sums[0] += EᵀΦ and sums[1] += EᵀD for each whole block of `size` steps."""
    for first in range(0, len(stream.decay) - size + 1, size):
        block = cut_block(stream, first, first + size, trace, local)
        features, m = block.features, len(block.features)
        columns = operators(block)[1]
        for side, x in enumerate((block.sources[:size], block.diff)):
            change = np.zeros((m, m))
            scatter(columns, credit(block.decay, x), change, np.arange(m))
            for i in range(m):
                for j in range(m):
                    sums[side, features[i], features[j]] += change[i, j]
        trace = carry_trace(block)
    return trace
