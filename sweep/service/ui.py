"""`python -m sweep ui`: MLflow's server on the results, on loopback only."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil
import requests

from sweep.model.options import Options
from sweep.reporting.views import links
from sweep.service.results import opened
from sweep.support.console import say
from sweep.support.errors import ServiceError
from sweep.support.redaction import redact
from sweep.support.signals import Signals
from sweep.tracking.location import QUIET_MLFLOW
from sweep.tracking.store import Store

_HOST = "127.0.0.1"


def show(options: Options, port: int) -> None:
    with Signals(), opened(options) as stored:
        store = stored.store
        stored.note_older_numerics()
        if store.location.is_server:
            return _say_links(links(store, store.location.web_address))
        with _server(store, _free_port(port)) as (process, address):
            found = links(store, address)
            while process.poll() is None and not _answers(address):
                time.sleep(0.2)
            if process.poll() is not None:
                raise ServiceError("MLflow's server did not start.")
            _say_links(found)
            say("Press Ctrl-C to stop.")
            process.wait()
            raise ServiceError("MLflow's server stopped.")


def _say_links(found: list[tuple[str, str]]) -> None:
    say("\n".join(f"{label}\n  {link}" for label, link in found))


def _answers(address: str) -> bool:
    with requests.Session() as session, suppress(requests.RequestException):
        session.trust_env = False  # a proxy cannot reach our loopback
        return session.get(f"{address}/health", timeout=2).ok
    return False


def _free_port(wanted: int) -> int:
    try:
        socket.create_server((_HOST, wanted)).close()
    except OSError:
        with socket.create_server((_HOST, 0)) as spare:
            port = int(spare.getsockname()[1])
        say(f"Port {wanted} is busy; using {port}.")
        return port
    return wanted


@contextmanager
def _server(store: Store, port: int) -> Iterator[tuple[subprocess.Popen[bytes], str]]:
    settings = {
        **QUIET_MLFLOW,
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "MLFLOW_BACKEND_STORE_URI": store.uri_for_mlflow(),  # `ps` would show an argument
        "MLFLOW_ARTIFACTS_DESTINATION": store.location.artifacts.as_uri(),
    }
    server = [sys.executable, "-m", "mlflow", "server", "--workers=1", f"--host={_HOST}"]
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(
            [*server, f"--port={port}"], env=os.environ | settings, stdout=log, stderr=log
        )
        try:
            yield process, f"http://{_HOST}:{port}"
        except ServiceError as error:
            log.seek(0)
            ending = redact(log.read().decode(errors="replace"))[-500:]
            raise ServiceError(f"{error}\n{ending}".strip()) from None
        finally:
            with suppress(psutil.Error):
                parent = psutil.Process(process.pid)
                for member in [*parent.children(recursive=True), parent]:
                    with suppress(psutil.Error):
                        member.kill()
