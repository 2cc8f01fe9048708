"""The surroundings in which a local Ray stays on this machine and leaves nothing behind."""

import os
import secrets
import shutil
import site
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from filelock import FileLock, Timeout

from sr.kernels.location import CACHE_VARIABLE, cache_root

PROJECT = Path(__file__).resolve().parents[2]
REAL_HOME = "SR_SWEEP_HOME"
_LONGEST_TEMP = 20  # Ray adds about 80 bytes, and a socket's path may have 103
_THREADS = [f"{name}_NUM_THREADS" for name in ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA")]
_MARK, _LOCK = "sr-sweep-scratch", "owner.lock"


@contextmanager
def scratch_folder() -> Iterator[str]:
    """Locked while in use, so that the next sweep can tell what a killed one left behind."""
    usual = tempfile.gettempdir()
    fits = len(usual) <= _LONGEST_TEMP and usual.isascii() and " " not in usual
    parent = Path(usual if fits or os.name != "posix" else "/tmp")
    for folder in parent.glob("sr-*"):
        with suppress(OSError, Timeout):  # another user's, or a live sweep's
            if (folder / _MARK).exists():
                with FileLock(folder / _LOCK, timeout=0):
                    _clear(folder)
    folder = Path(tempfile.mkdtemp(prefix="sr-", dir=parent))
    try:
        with FileLock(folder / _LOCK, thread_local=False):
            (folder / _MARK).touch()
            yield str(folder)
    finally:
        _clear(folder)


def _clear(folder: Path) -> None:
    """End the Ray that was started in `folder`, and remove it."""
    session, doomed = f"{folder}{os.sep}session_", []
    for process in psutil.process_iter(["cmdline"]):
        words = process.info["cmdline"] or [""]
        with suppress(psutil.Error):
            # Agents and workers replace their arguments with a title, but keep their logs open.
            logs = [file.path for file in process.open_files()] if words[0][:5] == "ray::" else []
            if any(session in text for text in (*logs, *(w for w in words if w[:2] == "--"))):
                doomed += [process, *process.children(recursive=True)]
    for process in doomed:
        with suppress(psutil.Error):
            process.kill()
    shutil.rmtree(folder, ignore_errors=True)


def private_environment(home: Path) -> dict[str, str]:
    """Without this file in HOME, a Ray head asks cloud metadata servers where it is running."""
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    token = home / ".ray" / "auth_token"  # Ray would make one itself, but announces that
    token.parent.mkdir(0o700)
    token.touch(0o600)
    token.write_text(secrets.token_hex(32))
    search_path = [] if str(PROJECT) in site.getsitepackages() else [str(PROJECT)]
    return {
        **dict.fromkeys(["HOME", "USERPROFILE"], str(home)),  # the second is Windows' own
        REAL_HOME: str(Path.home()),
        CACHE_VARIABLE: str(cache_root()),
        "PYTHONUSERBASE": site.getuserbase(),
        "PYTHONPATH": os.pathsep.join(filter(None, [*search_path, os.environ.get("PYTHONPATH")])),
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # listen on loopback only
        # Only a dashboard would read these, and each worker would keep sending them.
        "RAY_enable_metrics_collection": "0",
        "RAY_task_events_report_interval_ms": "0",
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
        **dict.fromkeys([*_THREADS, "VECLIB_MAXIMUM_THREADS"], "1"),  # the last is Accelerate's
    }


def is_node_of(host: str, port: int) -> bool:
    """Whether a raylet on this machine belongs to the cluster whose head is there."""

    def addresses(name: str) -> set[str | int]:
        return {found[4][0] for found in socket.getaddrinfo(name.strip("[]"), port)}

    head = addresses(host)
    if head & {"127.0.0.1", "::1"}:  # the head is here, under any of this machine's addresses
        head |= {x.address for card in psutil.net_if_addrs().values() for x in card}
    for process in psutil.process_iter(["name", "cmdline"]):
        for word in process.info["cmdline"] or () if "raylet" in str(process.info["name"]) else ():
            if word.startswith("--gcs-address=") and word.endswith(f":{port}"):
                with suppress(OSError):
                    if addresses(word.partition("=")[2].rpartition(":")[0]) & head:
                        return True
    return False
