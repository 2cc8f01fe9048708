"""After any fault and a rerun, the store holds one complete, undisturbed run for each trial."""

import json
import os
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import pandas as pd
import psutil
import pytest

import sweep
from sweep.support.errors import Stopped
from sweep.support.signals import Signals
from tests.sweep.helpers import (
    ROOT,
    SLOW,
    SMALL,
    assert_whole,
    free_port,
    query,
    stored,
    undisturbed,
    until,
)

pytestmark = pytest.mark.slow
GRID = [*SLOW, "seeds=16"]


def finished(database):
    return sum(status == "FINISHED" for status, _, _ in stored(database))


def waiting(shell):
    return list(shell.folder.glob("results/outbox/*/*.json"))


def freeze_in_mid_write(driver, database):
    """Inside a transaction; or on the client's path, between a run's first call and its last.

    Returns how many results had arrived. The progress tags are written in transactions too, so
    one counts only while a new result waits in the outbox.
    """

    def caught():
        driver.process.send_signal(signal.SIGSTOP)
        until(lambda: psutil.Process(driver.process.pid).status() == "stopped", pause=0.001)
        paths = database.parent.glob("outbox/*/*.json")
        lines = (line for path in paths for line in path.read_bytes().splitlines())
        new = {json.loads(line)["tags"]["trial_id"] for line in lines} - kept
        with suppress(sqlite3.OperationalError):
            if new and (
                database.with_name("mlflow.db-journal").exists()
                or any(status == "RUNNING" for status, _, _ in stored(database, patience=0))
            ):
                return new
        driver.process.send_signal(signal.SIGCONT)
        return None

    kept = until(lambda: {key for status, key, _ in stored(database) if status == "FINISHED"})
    return len(kept | until(caught, pause=0.001))


@pytest.mark.parametrize(
    ("number", "send", "through_client"),
    [
        (signal.SIGINT, os.killpg, False),
        (signal.SIGTERM, os.kill, True),
        (signal.SIGTERM, os.killpg, False),
        (signal.SIGKILL, os.kill, False),
        (signal.SIGKILL, os.kill, True),
    ],
    ids=["ctrl-c", "sigterm-client", "sigterm-to-group", "sigkill", "sigkill-client"],
)
def test_a_signal_in_the_middle_of_a_write(number, send, through_client, shell):
    shell.through_client = through_client
    grid, database = [*SLOW, "seeds=32", "evaluations=100"], shell.folder / "results/mlflow.db"
    driver = shell.start(*grid)
    kept = freeze_in_mid_write(driver, database)
    (scratch,) = {
        Path(w).parent
        for p in driver.family()
        for w in re.findall(r"--session.dir=(\S+)", " ".join(p.cmdline()))
    }
    send(driver.process.pid, number)
    driver.process.send_signal(signal.SIGCONT)
    if number == signal.SIGKILL:
        driver.end(-number)
    else:
        output = driver.end(128 + number, seconds=20)
        assert "run the same command" in output and "Traceback" not in output
        assert "Failed" not in output
        until(lambda: not driver.family(), seconds=30)

    assert kept <= int(re.search(r"(\d+) reused", shell.run(*grid))[1]) < 32
    assert_whole(database, *grid)
    until(lambda: not (scratch.exists() or driver.family()), seconds=10)


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_a_signal_where_python_ignores_exceptions_is_quiet_and_not_lost():
    class Doomed:
        def __del__(self):
            signal.raise_signal(signal.SIGINT)

    with Signals() as signals:
        Doomed()
        with pytest.raises(Stopped):
            signals.check()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_while_ray_starts(number, shell):
    driver = shell.start(*GRID)
    until(lambda: len(driver.family()) > 3)
    os.killpg(driver.process.pid, number)
    assert "Traceback" not in driver.end(128 + number, seconds=30)
    until(lambda: not driver.family(), seconds=30)


def test_a_search_that_is_killed_ends_with_the_trials_of_an_undisturbed_one(shell):
    grid = [
        *SLOW,
        "search=tpe",
        "budget=16",
        "seeds=3",
        "alpha=tag(log,interval(0.001,3))",
        "confirm=1",
    ]
    driver = shell.start(*grid)
    until(lambda: finished(shell.folder / "results/mlflow.db") > 12)
    driver.kill()
    shell.run(*grid, "workers=1")
    shell.run(*grid, "output=undisturbed")
    again, whole = (
        sweep.load(shell.folder / x, confirmations=True) for x in ("results", "undisturbed")
    )
    pd.testing.assert_frame_equal(*(t[["trial_id", "value_error"]] for t in (again, whole)))


def test_a_killed_workers_trial_is_retried(shell):
    driver, database = shell.start(*GRID), shell.folder / "results/mlflow.db"
    until(lambda: finished(database))

    def busy_workers():
        with suppress(psutil.Error):
            return [p for p in driver.family() if "ray::trial_task" in " ".join(p.cmdline())]

    until(busy_workers)[0].kill()
    assert "0 failed" in driver.end()
    assert_whole(database, *GRID)


def test_failed_trials_are_stored_and_tried_again(shell):
    grid = [*SMALL, "learner=tests.sweep.parts.Faulty", "learner.fault=none,raises,dies", "seeds=1"]
    database = shell.folder / "results/mlflow.db"
    output = shell.run(*grid, status=1)
    assert (
        "fault=raises seed=0: RuntimeError: the sky fell" in output
        and "worker or node died" in output
    )
    assert sorted(sweep.load(shell.folder / "results").outcome) == ["failed", "failed", "ok"]
    tracebacks = query(database, "select value from tags where key = 'traceback'")
    assert any("parts.py" in text and "the sky fell" in text for (text,) in tracebacks)

    (shell.folder / "cured").touch()
    assert "1 reused, 2 to run" in shell.run(*grid)
    assert_whole(database, *grid)


@pytest.mark.parametrize(("through_client", "seconds"), [(False, 7), (True, 23)])
def test_sqlite_locked_for_longer_than_one_try_waits(through_client, seconds, shell):
    shell.through_client = through_client
    driver, database = shell.start(*GRID), shell.folder / "results/mlflow.db"
    until(lambda: finished(database))
    with closing(sqlite3.connect(database, timeout=30)) as intruder:
        intruder.execute("begin exclusive")
        time.sleep(seconds)
        assert waiting(shell)
    driver.end()
    assert_whole(database, *GRID)


def test_a_server_outage_loses_nothing_even_if_the_driver_is_killed(shell):
    port, database = free_port(), shell.folder / "server.db"
    grid = [*GRID, f"tracking_uri=http://me:hunter2@127.0.0.1:{port}"]
    server, driver = shell.mlflow_server(port), shell.start(*grid)
    until(lambda: finished(database))
    server.kill()
    until(lambda: "16/16 done" in driver.output and "Trying again" in driver.output)
    driver.kill()
    assert "cannot use the MLflow store" in shell.run(*grid, status=1)

    server = shell.mlflow_server(port)
    assert "16 reused, 0 to run" in shell.run(*grid)
    assert_whole(database, *grid)
    assert not waiting(shell)

    driver = shell.start(*grid, "seeds=28")  # this time it waits for the server to return
    until(lambda: finished(database) > 16)
    server.kill()
    shell.mlflow_server(port)
    driver.end()
    assert_whole(database, *grid, "seeds=28")
    assert f"http://127.0.0.1:{port}/#/experiments/1/runs" in shell.run("ui", grid[-1])
    files = [path for path in shell.folder.rglob("*") if path.is_file()]
    assert not [path for path in files if b"hunter2" in path.read_bytes()]


def test_an_unreachable_database_or_cluster_is_a_clear_error(shell):
    output = shell.run(*SMALL, "tracking_uri=postgresql://me:hunter2@127.0.0.1:1/x", status=1)
    assert "cannot use the MLflow store" in output and "hunter2" not in output
    assert "cannot use Ray at 127.0.0.1:1" in shell.run(*SMALL, "ray.address=127.0.0.1:1", status=1)


@pytest.mark.skipif(sys.platform != "linux", reason="needs a folder that even root cannot write to")
def test_an_unwritable_folder_is_a_clear_error(shell):
    assert "cannot write to /proc/results" in shell.run(*SMALL, "output=/proc/results", status=1)


def test_two_sweeps_on_one_new_folder_take_turns(shell):
    first, second = (shell.start(*SMALL, f"rank={ranks}", "seeds=2") for ranks in ("2,3", "3,4"))
    assert "Another sweep is using" in first.end() + second.end()
    assert_whole(shell.folder / "results/mlflow.db", *SMALL, "rank=2,3,4", "seeds=2")


def test_two_sweeps_on_one_new_server_never_count_a_trial_twice(shell):
    port = free_port()
    shell.mlflow_server(port)
    uri = f"http://127.0.0.1:{port}"
    grid = [*SLOW, "seeds=6", f"tracking_uri={uri}"]
    for driver in [shell.start(*grid, f"rank=4,{rank}", f"output={rank}") for rank in (2, 3)]:
        driver.end()
    runs = stored(shell.folder / "server.db")
    assert len(runs) > 18 and {status for status, _, _ in runs} == {"FINISHED"}

    shell.run(*grid, "rank=2,3,4")
    trials = sweep.load(shell.folder, tracking_uri=uri)
    assert len(trials) == 18 and len(stored(shell.folder / "server.db", "config")) == 3
    errors = dict(zip(trials.trial_id, trials.value_error, strict=True))
    assert errors == pytest.approx(undisturbed(*grid, "rank=2,3,4"))
    assert list(sweep.answer(shell.folder, tracking_uri=uri).configs.seeds) == [6, 6, 6]


@pytest.mark.skipif(not shutil.which("taskset"), reason="needs taskset")
def test_awkward_paths_a_read_only_install_and_one_usable_core(shell):
    install, temp = shell.folder / "mon code é", shell.folder / ("très long " * 15).strip()
    for package in ("sr", "sweep", "conf"):
        shutil.copytree(ROOT / package, install / package, ignore=lambda *_: ["__pycache__"])
    subprocess.run(["chmod", "-R", "a-w", install], check=True)
    temp.mkdir()
    before = set(install.rglob("*"))
    env = {"PYTHONPATH": str(install), "TMPDIR": str(temp), "PYTHONDONTWRITEBYTECODE": "1"}
    core = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    driver = shell.start(*SMALL, "seeds=2", "output=mes résultats", env=env, prefix=core)

    def raylet():
        with suppress(psutil.Error):
            return " ".join(w for p in driver.family() if p.name() == "raylet" for w in p.cmdline())

    assert "CPU,1," in until(raylet)
    driver.end()
    assert_whole(shell.folder / "mes résultats/mlflow.db", *SMALL, "seeds=2")
    assert set(install.rglob("*")) == before
