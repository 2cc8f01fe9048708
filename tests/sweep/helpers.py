"""Running the real command, and looking into what it stored."""

import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import time
import uuid
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psutil
import pytest
import requests

from sweep.config.plan import make_plan
from sweep.config.request import parse
from sweep.service.sweeping import run_sweep
from sweep.tracking.location import QUIET_MLFLOW
from sweep.trials.running import run_trials
from sweep.trials.sources import Snapshot
from sweep.trials.worlds import world_of

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "tests" / "fixtures"
SMALL = [
    "steps=300",
    "evaluations=3",
    "truth.states=50",
    "features.tilings=3",
    "rank=4",
    "confirm=0",
]
UNTESTED_SCHEMA = (
    "import sweep.cli, sweep.tracking.sql as s; s.TESTED_REVISION = 0; sweep.cli.main()"
)
SLOW = [*SMALL, "learner=tests.sweep.parts.Slow"]


def plan_of(*words):
    return make_plan(parse([str(word) for word in words]))


def swept(*words):
    """A sweep in this process, on a Ray that stays up for the next test, and with no report."""
    return run_sweep(plan_of(*words), as_step=True)


def until(condition, seconds=120, pause=0.02):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(pause)
    return result


class Command:
    """A process in its own group, with a mark by which all that it starts can be found."""

    def __init__(self, folder, argv, env=()):
        self.mark = uuid.uuid4().hex
        self._log = Path(folder) / f"{self.mark}.log"
        env = os.environ | {"PYTHONPATH": str(ROOT), "SWEEP_TEST": self.mark} | dict(env)
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [*map(str, argv)],
                cwd=folder,
                env=env,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    @property
    def output(self):
        return self._log.read_text()

    def end(self, status=0, seconds=240):
        assert self.process.wait(seconds) == status, self.output
        return self.output

    def family(self):
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                # Ray's workers overwrite their environment with a title, but keep the session.
                marked = process.environ().get("SWEEP_TEST") == self.mark
                with suppress(ProcessLookupError):
                    if marked or os.getsid(process.pid) == self.process.pid:
                        found += [process] * (process.status() != psutil.STATUS_ZOMBIE)
        return found

    def kill(self):
        for process in self.family():
            with suppress(psutil.Error):
                process.kill()
        self.process.wait()


class Shell:
    """Runs commands in one folder, and ends whatever is left of them."""

    def __init__(self, folder):
        self.folder, self.started = folder, []
        self.through_client = False  # as on a schema that the SQL back end was not tested on

    def spawn(self, *argv, env=()):
        self.started.append(Command(self.folder, argv, env))
        return self.started[-1]

    def start(self, *words, env=(), prefix=()):
        program = ("-c", UNTESTED_SCHEMA) if self.through_client else ("-m", "sweep")
        return self.spawn(*prefix, sys.executable, *program, *words, env=env)

    def run(self, *words, status=0, **how):
        return self.start(*words, **how).end(status)

    def mlflow_server(self, port):
        options = "--backend-store-uri=sqlite:///server.db", "--workers=1", f"--port={port}"
        quiet = QUIET_MLFLOW | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
        server = self.spawn(sys.executable, "-m", "mlflow", "server", *options, env=quiet)
        until(lambda: answers(f"http://127.0.0.1:{port}/health"))
        return server

    def close(self):
        for command in self.started:
            command.kill()


def answers(url):
    with suppress(requests.RequestException):
        return requests.get(url, timeout=2).ok


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as spare:
        return spare.getsockname()[1]


LIVE_RUNS = """
    select r.status, t.value, m.value from runs r
    join tags k on k.run_uuid = r.run_uuid and k.key = 'kind' and k.value = '{kind}'
    left join tags t on t.run_uuid = r.run_uuid and t.key = 'trial_id'
    left join latest_metrics m on m.run_uuid = r.run_uuid and m.key = 'value_error'
    where r.lifecycle_stage = 'active'
"""


def query(database, sql, patience=30):
    with closing(sqlite3.connect(database, timeout=patience)) as connection, connection:
        return connection.execute(sql).fetchall()


def stored(database, kind="trial", patience=30):
    """Each live run's status, trial id and value error, read without the product's help."""
    return query(database, LIVE_RUNS.format(kind=kind), patience) if database.exists() else []


def results_of(plan):
    """Each trial's result, computed alone in this process."""
    with Snapshot(sources=plan.kit.sources):
        examples = {trial.truth_id: trial for trial in plan.trials}
        truths = {key: world_of(trial, plan.kit).truth() for key, trial in examples.items()}
        return [run_trials([t], truths[t.truth_id], plan.kit)[0] for t in plan.trials]


def undisturbed(*words):
    """Each trial's value error."""
    plan = plan_of(*words)
    pairs = zip(plan.trials, results_of(plan), strict=True)
    return {trial.id: result.metrics["value_error"][-1][1] for trial, result in pairs}


def assert_complete(runs, *words):
    """Exactly one complete run for each trial, with the error of an undisturbed sweep."""
    expected = undisturbed(*words)
    assert sorted((status, key) for status, key, _ in runs) == [
        ("FINISHED", k) for k in sorted(expected)
    ]
    assert {key: error for _, key, error in runs} == pytest.approx(expected, rel=1e-9)


def assert_whole(database, *words):
    assert_complete(stored(database), *words)
    assert query(database, "select name from runs where status = 'RUNNING'") == []


@contextmanager
def browser_page():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("google-chrome")
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    loopback_only = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=[loopback_only])
        yield browser.new_page(viewport={"width": 1700, "height": 850})
        browser.close()
