"""The learners that keep n × n arrays. Each block touches only the rows of its features."""

import numpy as np

from sr.arrays import Array, Indices
from sr.kernels.block import (
    Block,
    Stream,
    Trace,
    against_sources,
    carry_trace,
    credit,
    cut_block,
    gather,
    scatter,
    solve_errors,
)
from sr.kernels.compiler import kernel
from sr.kernels.native import multiply
from sr.kernels.vectors import add_row


@kernel
def error_weights(block: Block, alpha: float) -> Array:
    """α(I − N)⁻¹, (b, b), which turns Φ + DΘ₀ into αΔ."""
    weights = np.zeros((len(block.decay), len(block.decay)))
    for t in range(len(weights)):
        weights[t, t] = 1.0
    solve_errors(against_sources(block)[1], alpha, weights)
    return weights


@kernel
def learn_dense(
    theta: Array, alpha: float, stream: Stream, size: int, trace: Trace, local: Indices
) -> Trace:
    """Θ += αEᵀΔ for each whole block of `size` steps."""
    owed = np.empty((size + 1, theta.shape[1]))
    for first in range(0, len(stream.decay) - size + 1, size):
        block = cut_block(stream, first, first + size, trace, local)
        errors = gather(block.diff, theta, block.features, block.sparse)
        for t in range(size):
            for j, feature in enumerate(block.features):
                errors[t, feature] += block.sources[t, j]
        multiply(credit(block.decay, error_weights(block, alpha)), errors, owed, 1.0, 0.0)
        scatter(block.sources, owed, theta, block.features, block.sparse)
        trace = carry_trace(block)
    return trace


@kernel
def learn_values(
    weights: Array, alpha: float, stream: Stream, rewards: Array, trace: Trace, local: Indices
) -> Trace:
    """The same rule on every step, with `rewards`, (steps, r), in the place of Φ."""
    for first in range(0, len(rewards), 16):
        block = cut_block(stream, first, min(first + 16, len(rewards)), trace, local)
        errors = gather(block.diff, weights, block.features, block.sparse)
        for t in range(len(errors)):
            add_row(errors, t, 1.0, rewards, first + t)
        solve_errors(against_sources(block)[1], alpha, errors)
        scatter(block.sources, credit(block.decay, errors), weights, block.features, block.sparse)
        trace = carry_trace(block)
    return trace


@kernel
def accumulate_sums(sums: Array, stream: Stream, size: int, trace: Trace, local: Indices) -> Trace:
    """sums[0] += EᵀΦ and sums[1] += EᵀD for each whole block of `size` steps."""
    for first in range(0, len(stream.decay) - size + 1, size):
        block = cut_block(stream, first, first + size, trace, local)
        features, m = block.features, len(block.features)
        for side, x in enumerate((block.sources[:size], block.diff)):
            change = np.zeros((m, m))
            scatter(block.sources, credit(block.decay, x), change, np.arange(m), block.sparse)
            for i in range(m):
                for j in range(m):
                    sums[side, features[i], features[j]] += change[i, j]
        trace = carry_trace(block)
    return trace
