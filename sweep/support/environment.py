"""The process's environment variables."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager


def in_ray_job() -> bool:
    return "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ


@contextmanager
def environment(changes: Mapping[str, str]) -> Iterator[None]:
    """Set variables for a while: the caller may be a notebook with settings of its own."""
    before = {name: os.environ.get(name) for name in changes}
    os.environ.update(changes)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
