"""The deferred rule as a JAX user would write it: jit, scan, sparse gathers, and vmap over α.

It follows `plain_learners.deferred`, in float64. A step reads only the active rows of W and A.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from sr.arrays import Array, Flags, Matrix

jax.config.update("jax_enable_x64", True)  # type: ignore[no-untyped-call]


def _by_block(phi: Matrix, size: int) -> tuple[Any, Any]:
    """Columns and values, (blocks, size, active). Every row has equally many active features."""
    shape = (phi.shape[0] // size, size, -1)
    return jnp.asarray(phi.indices.reshape(shape)), jnp.asarray(phi.data.reshape(shape))


@cache
def _program(n: int, rank: int) -> Any:
    """Compiled at its first call, once a process."""

    def learn(alpha: Any, blocks: Any) -> Any:
        def absorb(state: Any, block: Any) -> Any:
            w, v, e = state

            def step(buffer: Any, transition: Any) -> Any:
                a, b, e = buffer
                t, now, x, after, y, discount, decay = transition
                rows, d = jnp.concatenate([after, now]), jnp.concatenate([discount * y, -x])
                delta = (v @ (d @ w[rows]) + (a[:, rows] @ d) @ b).at[now].add(x)
                e = e.at[now].add(x)
                return (a.at[t].set(alpha * e), b.at[t].set(delta), decay * e), None

            empty = jnp.zeros((rank, n))
            (a, b, e), _ = jax.lax.scan(step, (empty, empty, e), (jnp.arange(rank), *block))
            qa, ra = jnp.linalg.qr(jnp.hstack([w, a.T]))
            qb, rb = jnp.linalg.qr(jnp.hstack([v, b.T]))
            p, s, qt = jnp.linalg.svd(ra @ rb.T)
            return (qa @ (p[:, :rank] * s[:rank]), qb @ qt[:rank].T, e), None

        zero = jnp.zeros((n, rank))
        return jax.lax.scan(absorb, (zero, zero, jnp.zeros(n)), blocks)[0][:2]

    return jax.jit(jax.vmap(learn, (0, None)))


def deferred(
    phi: Matrix, phi_next: Matrix, terminated: Flags, truncated: Flags,
    *, rank: int, gamma: float, lambda_: float, alphas: list[float],
) -> Callable[[], tuple[Array, Array]]:  # fmt: skip
    """A run over whole buffers of CSR input. It returns W and V, (alphas, n, rank)."""
    discount = (gamma * ~terminated).reshape(-1, rank)
    decay = lambda_ * discount * ~truncated.reshape(-1, rank)
    blocks = (*_by_block(phi, rank), *_by_block(phi_next, rank), discount, decay)
    arguments = jax.device_put((np.array(alphas), blocks))
    compiled = _program(phi.shape[1], rank)

    def run() -> tuple[Array, Array]:
        left, right = compiled(*arguments)
        return np.asarray(left), np.asarray(right)

    return run
