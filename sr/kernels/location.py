"""Where compiled kernels are kept. Apart from the compiler, so that asking does not load numba."""

import hashlib
import os
import sys
from functools import cache
from importlib.metadata import version
from pathlib import Path

from platformdirs import user_cache_dir

CACHE_VARIABLE = "SR_CACHE_DIR"


def cache_root() -> Path:
    return Path(os.environ.get(CACHE_VARIABLE) or user_cache_dir("sr-sweep"))


@cache
def cache_folder() -> Path:
    """A folder named for the text of all the kernels, and for what compiles them."""
    source = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    compiler = f"{sys.implementation.cache_tag} {version('numba')}".encode()
    return cache_root() / hashlib.sha256(source + compiler).hexdigest()[:16]
