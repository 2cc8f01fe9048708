"""The learners that keep n × n arrays. Each block touches only the rows of its features."""

import numpy as np

from sr.arrays import Array, Indices
from sr.kernels.block import Block, Blocks, credit, solve_errors
from sr.kernels.compiler import kernel, spliced
from sr.kernels.operators import add_product, read_row, written_out
from sr.kernels.vectors import aligned_zeros, clear, paste


@spliced
def _td_update(theta: Array, alphas: Array, block: Block, x: Array) -> None:
    """Θ += Eᵀ diag(α)(I − N)⁻¹(X + DΘ), for signals X in x[:b]. Overwrites x, (b + 1, c)."""
    add_product(block.diff, theta, block.features, x, block.every[:-1])
    solve_errors(block.coupling, alphas, x, block.every)
    credit(block.decay, x)
    add_product(block.columns, x, block.every, theta, block.features)


@kernel
def learn_dense(theta: Array, alphas: Array, blocks: Blocks) -> None:
    """TD(λ) with Φ as the signals, on Θ, (n, n)."""
    b = len(alphas) // len(blocks)
    work = aligned_zeros(b + 1, len(theta))
    for i, block in enumerate(blocks):
        clear(work)
        for j in range(block.near):
            read_row(block.columns, j, 1.0, work[:, block.features[j]])
        _td_update(theta, alphas[i * b :], block, work)


@kernel
def learn_values(weights: Array, alphas: Array, blocks: Blocks, rewards: Array) -> None:
    """TD(λ) with `rewards`, (steps, r), as the signals, on `weights`, (n, r)."""
    b = len(alphas) // len(blocks)
    work = np.empty((b + 1, rewards.shape[1]))
    for i, block in enumerate(blocks):
        paste(work, rewards[i * b : i * b + b])
        _td_update(weights, alphas[i * b :], block, work)


@kernel
def accumulate_sums(sums: Array, blocks: Blocks) -> None:
    """sums[0] += EᵀΦ and sums[1] += EᵀD for each block."""
    for block in blocks:
        features, b, near = block.features, len(block.decay), block.near
        for side in range(2):
            x, change = np.zeros((b + 1, near)), np.zeros((len(features), near))
            paste(x, written_out(block.diff if side else block.sources, b, near))
            credit(block.decay, x)
            add_product(block.columns, x, block.every, change, np.arange(len(features)))
            for i in range(len(features)):
                row = sums[side, features[i]]
                for j in range(near):
                    row[np.uint64(features[j])] += change[i, j]


@kernel
def write_out(blocks: Blocks, alphas: Array, n: int) -> tuple[Array, Indices, Array, Array]:
    """For a lone block: Eᵀ diag(α)(I − N)⁻¹, (n, b), the steps' features, and Φ and D on them."""
    block, b = blocks[0], len(alphas)
    x, reach, near = np.zeros((b + 1, b)), np.zeros((n, b)), block.near
    for t in range(b):
        x[t, t] = 1.0
    solve_errors(block.coupling, alphas, x, block.every)
    credit(block.decay, x)
    add_product(block.columns, x, block.every, reach, block.features)
    phi, diff = written_out(block.sources, b, near), written_out(block.diff, b, near)
    return reach, block.features[:near], phi, diff
