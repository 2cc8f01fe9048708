"""The surroundings in which a local Ray stays on this machine and leaves nothing behind."""

import os
import secrets
import site
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from sr.kernels.location import CACHE_VARIABLE, cache_root
from sweep.execution.tasks import REAL_HOME

PROJECT = Path(__file__).resolve().parents[2]
_LONGEST_TEMP = 20  # Ray adds about 80 bytes, and a socket's path may have 103
_THREADS = ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA")


def scratch_folder() -> tempfile.TemporaryDirectory[str]:
    usual = tempfile.gettempdir()
    fits = len(usual) <= _LONGEST_TEMP and usual.isascii() and " " not in usual
    return tempfile.TemporaryDirectory("", "sr-", usual if fits else "/tmp", True)


def private_environment(home: Path) -> dict[str, str]:
    """Without this file in HOME, a Ray head asks cloud metadata servers where it is running."""
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    token = home / ".ray" / "auth_token"  # Ray would make one itself, but announces that
    token.parent.mkdir(0o700)
    token.touch(0o600)
    token.write_text(secrets.token_hex(32))
    search_path = [] if str(PROJECT) in site.getsitepackages() else [str(PROJECT)]
    return {
        "HOME": str(home),
        REAL_HOME: str(Path.home()),
        CACHE_VARIABLE: str(cache_root()),
        "PYTHONUSERBASE": site.getuserbase(),
        "PYTHONPATH": os.pathsep.join(filter(None, [*search_path, os.environ.get("PYTHONPATH")])),
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # listen on loopback only
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
        **{f"{library}_NUM_THREADS": "1" for library in _THREADS},
    }


@contextmanager
def environment(changes: Mapping[str, str]) -> Iterator[None]:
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


def has_ray_node() -> bool:
    return any(process.info["name"] == "raylet" for process in psutil.process_iter(["name"]))


def kill_started_in(scratch: str) -> None:
    """End this process's children that were given `scratch`, and all that they started."""
    doomed = []
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if any(scratch in word for word in child.cmdline()):
                doomed += [child, *child.children(recursive=True)]
    for process in doomed:
        with suppress(psutil.Error):
            process.kill()
