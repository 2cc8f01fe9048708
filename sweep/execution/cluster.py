"""Ray: starting or joining it, and keeping it fed. No other module imports Ray."""

import logging
import os
import re
import socket
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import wait
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

os.environ.setdefault("RAY_ENABLE_UV_RUN_RUNTIME_ENV", "0")  # or `uv run` uploads the folder

import joblib
import ray
from ray._private import ray_constants
from ray._private import worker as ray_worker
from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]

from sweep.config.request import in_ray_job
from sweep.execution import local, tasks
from sweep.model.keys import Options
from sweep.model.result import Result
from sweep.model.trial import Config, Trial
from sweep.support.background import in_background
from sweep.support.errors import ServiceError, Stopped
from sweep.trials import cost
from sweep.trials.sources import Source

_RETRIES = 3  # after a worker or node dies; an exception in a trial is not retried
_LARGE = 200e6  # bytes from which a trial reserves its memory
_HEAD_PORT, _CLIENT_PORT = 6379, 10001
_QUIET: dict[str, Any] = {"logging_level": logging.CRITICAL, "log_to_driver": False}
_COLOUR = re.compile(r"\x1b\[[\d;]*m")

_truth_task: Any = ray.remote(max_retries=_RETRIES)(tasks.truth_task)
_trial_task: Any = ray.remote(max_retries=_RETRIES)(tasks.trial_task)


class Cluster:
    """A local Ray of our own, the cluster at `ray.address`, or the caller's Ray session."""

    def __init__(self, options: Options, say: Callable[[str], None]) -> None:
        self._options, self._say = options, say
        self._cleanup = ExitStack()
        self._scratch: str | None = None
        self._connected = self._warned = False
        self._running: dict[Any, Trial] = {}

    def start(self) -> None:
        """Call this on the main thread: Ray's processes die with the thread that started them."""
        if ray.is_initialized():
            return
        self._connected = True
        # Whatever `log_to_driver` says, Ray prints a page about each worker that dies.
        self._override(ray_worker, "_worker_logs_enabled", False)
        try:
            if self._options.ray_address:
                self._join(self._options.ray_address)
            else:
                self._start_local()
        except SystemExit as error:  # Ray's own SIGTERM handler
            raise Stopped(15) from error
        except Exception as error:
            where = self._options.ray_address or "this machine"
            raise ServiceError(f"cannot use Ray at {where}: {error}") from error

    def _override(self, module: object, name: str, value: object) -> None:
        self._cleanup.callback(setattr, module, name, getattr(module, name))
        setattr(module, name, value)

    def _start_local(self) -> None:
        self._scratch = self._cleanup.enter_context(local.scratch_folder())
        # Ray read this when it was imported, which a notebook may have done long ago.
        self._override(ray_constants, "ENABLE_RAY_CLUSTER", False)
        # Ray remembers its token, and this one lasts only as long as the private HOME.
        AuthenticationTokenLoader.instance().reset_cache()
        self._cleanup.callback(AuthenticationTokenLoader.instance().reset_cache)
        cores = joblib.cpu_count()  # unlike Ray's count, this heeds taskset as well as cgroups
        with local.environment(local.private_environment(Path(self._scratch))):
            ray.init(
                address="local",
                num_cpus=min(self._options.workers or cores, cores),
                include_dashboard=False,
                _temp_dir=self._scratch,
                **_QUIET,
            )

    def _join(self, address: str) -> None:
        if address != "auto":
            head = urlsplit(address if "//" in address else f"//{address}")
            host = re.sub(r":\d+$", "", head.netloc)
            if head.scheme or local.has_ray_node():
                port = head.port or (_CLIENT_PORT if head.scheme else _HEAD_PORT)
                address = f"{'ray://' if head.scheme else ''}{host}:{port}"
            else:  # only a node can host a driver
                port, address = _CLIENT_PORT, f"ray://{host}:{_CLIENT_PORT}"
                self._say(f"This machine is not a node of the cluster, so using {address}.")
            # Ray itself would keep trying for minutes.
            socket.create_connection((head.hostname, port), timeout=5).close()
        modules = [str(local.PROJECT / package) for package in ("sr", "sweep")]
        ray.init(address, runtime_env=None if in_ray_job() else {"py_modules": modules}, **_QUIET)

    def close(self) -> None:
        running, self._running = self._running, {}

        def leave() -> None:
            if self._connected:
                ray.shutdown()
            else:
                for task in running:
                    ray.cancel(task, force=True)

        # After a signal to the whole group, Ray's calls can hang.
        wait([in_background(leave)], timeout=1 if running else 5)
        if self._scratch:
            local.kill_started_in(self._scratch)
        self._cleanup.close()
        self._connected, self._scratch = False, None

    def run(
        self, trials: Sequence[Trial], code: Mapping[str, Source]
    ) -> Iterator[list[tuple[Trial, Result]]]:
        """Yields what has finished, several times a second, even if that is nothing."""
        waiting = deque(sorted(trials, key=_order))
        shared_code: Any = ray.put(code) if code else {}
        truths: dict[str, Any] = {}
        limit, measured = 0, 0.0
        while waiting or self._running:
            if time.monotonic() - measured > 2:  # nodes come and go
                limit, measured = self._in_flight(), time.monotonic()
            while waiting and len(self._running) < limit:
                trial = waiting.popleft()
                if trial.config.truth not in truths:  # the earlier one lives on in its tasks
                    truths = {trial.config.truth: _truth_task.remote(trial.config, shared_code)}
                task = self._with_memory(trial.config)
                self._running[task.remote(trial, truths[trial.config.truth], shared_code)] = trial
            ray.wait(list(self._running), timeout=0.2)
            ready, _ = ray.wait(list(self._running), num_returns=len(self._running), timeout=0)
            yield [(self._running.pop(task), _result(task)) for task in ready]

    def _in_flight(self) -> int:
        """Twice the cores keeps them busy and shows an autoscaler that there is demand."""
        if self._options.workers and not self._scratch:
            return self._options.workers
        return 2 * max(int(ray.cluster_resources().get("CPU", 0)), 1)

    def _with_memory(self, config: Config) -> Any:
        needed = cost.memory(config.settings, config.n_features)
        if needed < _LARGE:
            return _trial_task
        most = max(node["Resources"].get("memory", 0) for node in ray.nodes())
        if self._scratch:  # it fits the machine, so let it run alone
            needed = min(needed, most)
        elif needed > most and not self._warned:
            self._warned = True
            self._say(f"Some trials wait for a node with {needed / 1e9:.1f} GB of memory to join.")
        return _trial_task.options(memory=int(needed))


def _order(trial: Trial) -> tuple[str, int, float]:
    """By truth and seed, so that workers can reuse both; then long trials first."""
    config = trial.config
    return config.truth, trial.seed, -cost.seconds(config.settings, config.n_features)


def _result(task: Any) -> Result:
    try:
        result: Result = ray.get(task)
    except ray.exceptions.RayTaskError as error:
        return Result("failed", error=_COLOUR.sub("", str(error)))
    except ray.exceptions.RayError as error:
        reason = f"{type(error).__name__}: its worker or node died on all {_RETRIES + 1} tries"
        return Result("failed", error=f"{error}\n{reason}")
    return result
