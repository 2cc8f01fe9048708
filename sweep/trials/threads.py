"""One BLAS thread, whatever the environment says."""

from contextlib import AbstractContextManager

from threadpoolctl import threadpool_limits


def one_thread() -> AbstractContextManager[object]:
    import scipy.linalg  # noqa: F401  (SciPy brings a BLAS of its own, which must be seen too)

    limited: AbstractContextManager[object] = threadpool_limits(1)
    return limited
