"""Starting Ray or joining it, and leaving again."""

import logging
import re
import socket
from concurrent.futures import wait
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import ray

from sweep.execution import internals, local
from sweep.support import machine
from sweep.support.background import in_background
from sweep.support.console import say
from sweep.support.environment import environment, in_ray_job
from sweep.support.errors import ServiceError, Stopped

_HEAD_PORT, _CLIENT_PORT = 6379, 10001
_QUIET: dict[str, Any] = {"logging_level": logging.CRITICAL, "log_to_driver": False}


class Cluster:
    """A local Ray of our own, the cluster at `address`, or the caller's Ray session."""

    def __init__(self, address: str | None = None, cores: int | None = None) -> None:
        self._address, self._cores = address, cores
        self._cleanup = ExitStack()
        self.connected = False  # by us

    def start(self) -> None:
        """Call this on the main thread: Ray's processes die with the thread that started them."""
        if ray.is_initialized():
            return
        self.connected = True
        try:
            if self._address:
                self._join(self._address)
            else:
                self._start_local()
        except SystemExit as error:  # Ray's own SIGTERM handler
            raise Stopped(15) from error
        except Exception as error:
            where = self._address or "this machine"
            raise ServiceError(f"cannot use Ray at {where}: {error}") from error

    def _start_local(self) -> None:
        scratch, most = self._cleanup.enter_context(local.scratch_folder()), machine.cores()
        settings = {"num_cpus": min(self._cores or most, most), "include_dashboard": False}
        with environment(local.private_environment(Path(scratch))):
            internals.init_privately(scratch, self._cleanup, **settings, **_QUIET)

    def _join(self, address: str) -> None:
        if address != "auto":
            head = urlsplit(address if "//" in address else f"//{address}")
            host = re.sub(r":\d+$", "", head.netloc)
            port = head.port or (_CLIENT_PORT if head.scheme else _HEAD_PORT)
            if head.scheme or local.is_node_of(host, port):
                address = f"{'ray://' if head.scheme else ''}{host}:{port}"
            else:  # only a node can host a driver
                port, address = _CLIENT_PORT, f"ray://{host}:{_CLIENT_PORT}"
                say(f"This machine is not a node of the cluster, so using {address}.")
            # Ray itself would keep trying for minutes.
            socket.create_connection((head.hostname, port), timeout=5).close()
        modules = [str(local.PROJECT / package) for package in ("sr", "sweep")]
        ray.init(address, runtime_env=None if in_ray_job() else {"py_modules": modules}, **_QUIET)

    def close(self, seconds: float = 5) -> None:
        """After a signal to the whole group Ray's calls can hang, so it gets only `seconds`."""
        if self.connected:
            self.connected = False
            wait([in_background(ray.shutdown)], timeout=seconds)
        self._cleanup.close()
