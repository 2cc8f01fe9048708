"""One BLAS thread, whatever the environment says."""

import sys
from contextlib import AbstractContextManager
from functools import lru_cache

from threadpoolctl import ThreadpoolController


@lru_cache(maxsize=1)
def _pools(_modules: int) -> ThreadpoolController:
    """Finding them takes longer than a short trial, and only an import brings a new one."""
    return ThreadpoolController()


def one_thread() -> AbstractContextManager[object]:
    import scipy.linalg  # noqa: F401  (SciPy brings a BLAS of its own, which must be seen too)

    limited: AbstractContextManager[object] = _pools(len(sys.modules)).limit(limits=1)
    return limited
