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


@kernel
def scaled_errors(block: Block, drift: Array, alpha: float) -> Array:
    """αΔ, (b, n), from `drift` = DΘ₀, which it overwrites."""
    for t in range(len(drift)):
        for j in range(len(block.features)):
            drift[t, block.features[j]] += block.sources[t, j]
    solve_errors(against_sources(block)[1], alpha, drift)
    return drift


@kernel
def learn_dense(
    theta: Array, alpha: float, stream: Stream, size: int, trace: Trace, local: Indices
) -> Trace:
    """Θ += αEᵀΔ for each whole block of `size` steps."""
    for first in range(0, len(stream.decay) - size + 1, size):
        block = cut_block(stream, first, first + size, trace, local)
        drift = gather(block.diff, theta, block.features, block.sparse)
        owed = credit(block.decay, scaled_errors(block, drift, alpha))
        scatter(block.sources, owed, theta, block.features, block.sparse)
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
