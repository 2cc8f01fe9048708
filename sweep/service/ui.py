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

from sweep.model.keys import Options
from sweep.service.progress import say
from sweep.service.session import open_results
from sweep.support.errors import ServiceError
from sweep.support.shell import redact
from sweep.support.signals import Signals
from sweep.tracking.location import QUIET_MLFLOW, Location

_HOST = "127.0.0.1"


def show(options: Options, port: int) -> None:
    location = Location.of(options)
    if location.is_server:
        _say_links(options, location.web_address)
        return
    with Signals(), _server(location, _free_port(port)) as (process, address):
        _say_links(options, address, process)
        say("Press Ctrl-C to stop.")
        process.wait()
        raise ServiceError("MLflow's server stopped.")


def _say_links(
    options: Options, address: str, server: "subprocess.Popen[bytes] | None" = None
) -> None:
    store = open_results(options)  # while the server starts

    from sweep.reporting.views import links

    found = links(store, address)
    while server and server.poll() is None and not _answers(address):
        time.sleep(0.2)
    if server and server.poll() is not None:
        raise ServiceError("MLflow's server did not start.")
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
def _server(location: Location, port: int) -> Iterator[tuple["subprocess.Popen[bytes]", str]]:
    settings = {
        **QUIET_MLFLOW,
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "MLFLOW_BACKEND_STORE_URI": location.uri,  # not an argument, which `ps` would show
        "MLFLOW_ARTIFACTS_DESTINATION": location.artifacts.as_uri(),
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
