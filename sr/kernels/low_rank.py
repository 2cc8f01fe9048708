"""The block loop of the low-rank learners, which keep Θ = WVᵀ with W = UΣ."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sr.arrays import Array, Indices
from sr.kernels.block import Block, Blocks, credit, traces
from sr.kernels.compiler import in_place, kernel, spliced
from sr.kernels.directions import Directions, by_cholesky, by_qr, express, longest
from sr.kernels.factors import Factors, cool, rotate_hot, warm
from sr.kernels.native import nanoseconds
from sr.kernels.operators import add_product
from sr.kernels.truncation import Coordinates, Truncation, truncate_each_step, truncate_once
from sr.kernels.vectors import add_row, clear, dot, paste

DROPPED, RISK = range(2)
RISK_LIMIT = 1e3  # how far rounding errors in V may have grown before they are measured
_RISK_PER_BLOCK = 1.03  # so that they are measured every 230 blocks in any case
BINS_PER_OCTAVE = 32

type Rule = Callable[[Array, Coordinates, Array], Truncation]


class State(NamedTuple):
    factors: Factors
    energy: Array  # (k,): σ², rising
    totals: Array  # DROPPED energy and RISK
    latencies: Indices  # a histogram of log₂ nanoseconds a block


@in_place
def _growth(right: Array, scale: float) -> float:
    """How much V ← VA + Φᵀy can magnify errors: drift ε in VᵀV becomes AᵀεA, plus y's rounding."""
    k, growth = right.shape[1], _RISK_PER_BLOCK
    for i in range(len(right)):
        growth = max(growth, dot(right[i], right[i]) * (1.0 if i < k else 1e-2 * scale))
    return growth


@in_place
def _project(factors: Factors, block: Block, rows: Indices, out: Array) -> None:
    """out, (3, b + 1, k), += ΦV, DW and [Φ; e_in]W."""
    steps = block.every[:-1]
    add_product(block.sources, factors.right, rows, out[0], steps)
    add_product(block.diff, factors.left, rows, out[1], steps)
    add_product(block.sources, factors.left, rows, out[2], block.every)


@spliced
def _best_rank_k(
    state: State, truncate: Rule, block: Block, rows: Indices, alphas: Array
) -> tuple[Directions, Truncation, float]:
    """The block's new directions, the new factors' coefficients, and their `_growth`.

    Cholesky is far cheaper than QR, and good enough unless a faint new direction is kept.
    """
    b, k = len(block.decay), len(state.energy)
    seen = np.zeros((3, b + 1, k))
    _project(state.factors, block, rows, seen)
    inside, diff_left, trace_left = seen[0][:b], seen[1][:b], traces(block.decay, seen[2])
    new, resolved = by_cholesky(block.columns, rows[: block.near], block.overlaps, inside)
    while True:
        if not resolved:
            new = by_qr(block, rows, state.factors, inside)
        phi = np.empty((b, k + len(new.chosen)))
        paste(phi, inside)
        paste(phi[:, k:], new.coordinates)
        small = Coordinates(
            phi, diff_left, trace_left, block.coupling, block.trace_trace, block.every
        )
        best = truncate(state.energy, small, alphas)
        express(new, best.right[:k], best.right[k:])
        growth = _growth(best.right, longest(block.overlaps))
        if growth <= RISK_LIMIT or not resolved:
            break
        resolved = False
    return new, best, growth


@in_place
def _move_factors(
    factors: Factors, block: Block, rows: Indices, new: Directions, best: Truncation
) -> None:
    """W ← [W, Eᵀ] @ left and V ← [V, the chosen vectors] @ right. Overwrites `best.left`."""
    k = len(best.energy)
    rotate_hot(factors, best.left[:k], best.right[:k], len(rows))
    owed = best.left[k:]
    credit(block.decay, owed)
    add_product(block.columns, owed, block.every, factors.left, rows)
    clear(owed)
    for i in range(len(new.chosen)):
        add_row(owed, new.chosen[i], 1.0, best.right, k + i)
    add_product(new.vectors, owed, block.every, factors.right, new.rows)
    cool(factors)


@spliced
def _absorb(state: State, truncate: Rule, block: Block, alphas: Array) -> None:
    """Θ ← the best rank k of Θ + Eᵀ diag(α) Δ."""
    rows = np.empty(len(block.features), np.int64)
    warm(state.factors, block.features, rows)
    new, best, growth = _best_rank_k(state, truncate, block, rows, alphas)
    _move_factors(state.factors, block, rows, new, best)
    for i in range(len(best.energy)):
        state.energy[i] = best.energy[i]
    state.totals[RISK] *= growth
    state.totals[DROPPED] += best.dropped


@spliced
def _learn(state: State, truncate: Rule, alphas: Array, blocks: Blocks, done: int) -> int:
    """Absorb the blocks after `done` steps, until a check is due or the numbers overflow.

    Returns the steps now done.
    """
    b = len(alphas) // len(blocks)
    while done < len(alphas):
        started = nanoseconds()
        _absorb(state, truncate, blocks[done // b], alphas[done:])
        done += b
        octaves = np.log2(max(nanoseconds() - started, 1))
        state.latencies[min(int(BINS_PER_OCTAVE * octaves), len(state.latencies) - 1)] += 1
        if state.totals[RISK] > RISK_LIMIT or np.isnan(state.energy[0]):
            break
    return done


@kernel
def learn_deferred(state: State, alphas: Array, blocks: Blocks, done: int) -> int:
    """`_learn`, cutting back to rank k once a block."""
    return _learn(state, truncate_once, alphas, blocks, done)


@kernel
def learn_incremental(state: State, alphas: Array, blocks: Blocks, done: int) -> int:
    """`_learn`, cutting back to rank k after every step."""
    return _learn(state, truncate_each_step, alphas, blocks, done)
