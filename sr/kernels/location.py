"""Where compiled kernels are kept. Apart from the compiler, so that asking does not load numba."""

import os
from pathlib import Path

from platformdirs import user_cache_dir

CACHE_VARIABLE = "SR_CACHE_DIR"


def cache_root() -> Path:
    return Path(os.environ.get(CACHE_VARIABLE) or user_cache_dir("sr-sweep"))
