"""The kernels' building blocks against NumPy, and their cache."""

import os
import subprocess
import sys
import time

import numba
import numpy as np
import pytest

from sr.kernels import native
from sr.kernels.rotation import rotate
from sr.kernels.rows import compress
from sr.kernels.sparse import add_sparse_product


def from_python(function):
    """A way in to a function that only kernels can call."""
    return numba.njit(lambda *arguments: function(*arguments))


add_product = from_python(add_sparse_product)


@pytest.mark.parametrize("width", [*range(10), 15, 16, 17, 33, 63, 64, 65, 100, 128, 191])
def test_the_sparse_product_matches_numpy_and_touches_nothing_else(width):
    rng = np.random.default_rng(width)
    a = rng.normal(size=(6, 9)) * (rng.random((6, 9)) < 0.5)
    a[2] = 0.0
    x, out = np.full((12, width + 3), np.nan), rng.normal(size=(8, width + 5))
    x_rows, out_rows = rng.permutation(12)[:9], rng.permutation(8)[:6]
    x[x_rows, 1:-2] = rng.normal(size=(9, width))
    expected = out.copy()
    expected[out_rows, 2:-3] += a @ x[x_rows, 1:-2]
    add_product(compress(a), x[:, 1:-2], x_rows, out[:, 2:-3], out_rows)
    np.testing.assert_allclose(out, expected, rtol=0, atol=1e-13)


def test_eigenvectors_match_numpy_and_a_failure_is_nan():
    top, lowest = from_python(native.top_eigenvectors), from_python(native.lowest_eigenvector)
    x = np.random.default_rng(0).normal(size=(9, 6))
    gram = x.T @ x
    values, vectors = np.linalg.eigh(gram)
    ours = top(gram.copy(), 2)
    np.testing.assert_allclose(ours[0], values)
    np.testing.assert_allclose(np.abs(ours[1] @ vectors[:, -2:]), np.eye(2), atol=1e-10)
    assert abs(lowest(gram.copy())[1] @ vectors[:, 0]) == pytest.approx(1)

    gram[4, 5] = gram[5, 4] = np.nan
    assert np.isnan(top(gram.copy(), 2)[0]).all()
    assert np.isnan(lowest(gram.copy())[1]).all()


def test_the_clock_counts_nanoseconds():
    assert from_python(native.nanoseconds)() == pytest.approx(time.time_ns(), rel=1e-5)


COMPRESS = """
import sys, time
vars(time).pop("CLOCK_MONOTONIC", None)  # as on Windows
if sys.argv[1] == "read-only":  # file modes would not stop root
    import os
    def refuse(event, arguments):
        writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if writes and str(arguments[0]).startswith(os.environ["SR_CACHE_DIR"]):
            raise OSError(30, "Read-only file system")
    sys.addaudithook(refuse)
import numpy as np
import sr.kernels.native
from sr.kernels.rows import compress
print(compress(np.eye(2)).column.tolist(), "loaded" if compress.stats.cache_hits else "compiled")
"""


def test_a_read_only_cache_is_used_when_warm_and_does_no_harm_when_cold(tmp_path):
    def run(mode):
        environment = os.environ | {"SR_CACHE_DIR": str(tmp_path)}
        command = [sys.executable, "-c", COMPRESS, mode]
        return subprocess.check_output(command, env=environment, text=True).strip()

    assert run("read-only") == "[0, 1] compiled"
    assert run("writable") == "[0, 1] compiled"
    assert run("read-only") == "[0, 1] loaded"


def test_rotation_matches_numpy_at_every_width_and_touches_nothing_else():
    rng, turn = np.random.default_rng(0), from_python(rotate)
    for k in range(1, 19):
        rows, rotation = rng.normal(size=(202, k)), rng.normal(size=(k, k))
        expected = np.vstack([rows[:1], rows[1:-1] @ rotation, rows[-1:]])
        turn(rows[1:-1], rotation)
        np.testing.assert_allclose(rows, expected, rtol=0, atol=1e-13)
