"""MLflow, behind the few operations that a sweep needs. No other module imports it.

Concurrency contract. A run takes several calls to write and only its final status makes it
count, so a reader never sees half a result. One sweep at a time writes to a SQLite file, under
`sweep.workspace`'s lock. Any number may write to a server: they can duplicate a trial, which
`records.resolve` settles, and none ever removes a complete one.
"""

import itertools
import logging
import os
import sqlite3
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, TypeVar

from sweep.tracking.location import QUIET_MLFLOW

os.environ.update(QUIET_MLFLOW)
os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")  # a blind retry can duplicate a run

import requests
import sqlalchemy
from mlflow import MlflowClient
from mlflow.entities import Metric, Param
from mlflow.exceptions import MlflowException

from sweep.model.keys import Options
from sweep.model.result import Curve
from sweep.model.trial import digest
from sweep.support.errors import ServiceError
from sweep.support.folders import copy_into
from sweep.support.shell import redact
from sweep.tracking.location import Location, sqlite_uri
from sweep.tracking.records import FORMAT, Record, Run, join_long, split_long

T = TypeVar("T")
_PROXIED = "mlflow-artifacts:/"  # unlike a path, this stays right when the folder moves
_PASSING = {"INTERNAL_ERROR", "TEMPORARILY_UNAVAILABLE", "REQUEST_LIMIT_EXCEEDED"}
_FAULTS = (MlflowException, requests.RequestException, sqlalchemy.exc.SQLAlchemyError)

for _noisy in ("mlflow", "alembic", "urllib3"):
    logging.getLogger(_noisy).setLevel(logging.CRITICAL)


class Store:
    """One experiment. Nothing is created unless `create` is set."""

    def __init__(self, options: Options, say: Callable[[str], None], create: bool = False) -> None:
        self.location, self._say = Location.of(options), say
        self.experiment = ""  # its id, if it exists
        self.patience = min(options.store_wait, 2.0)  # a wrong address should not take long
        if self.location.is_new and not create:
            return
        self._client = self._patiently(self._connect)
        self.experiment = self._patiently(lambda: self._find(options.experiment, create))
        self.patience = options.store_wait

    def _connect(self) -> MlflowClient:
        uri, database = self.location.uri, self.location.database
        if self.location.is_server:  # MLflow's own first call waits minutes for a silent host
            _probe(uri)
        elif database is None:
            sqlalchemy.create_engine(uri, connect_args={"connect_timeout": 4}).connect().close()
        elif not database.exists():  # built aside, so that a kill cannot leave half a schema
            draft = database.with_name(f"{database.name}.{os.getpid()}.new")
            _create_database(draft)
            draft.replace(database)
        return MlflowClient(uri)

    def _find(self, name: str, create: bool) -> str:
        experiment = self._client.get_experiment_by_name(name)
        if experiment is None:
            place = None if self.location.is_server else _PROXIED + digest(name)
            return str(self._client.create_experiment(name, place)) if create else ""
        if experiment.lifecycle_stage != "active":
            raise ServiceError(
                f"experiment '{name}' was deleted in MLflow. Restore it with `mlflow experiments "
                f"restore -x {experiment.experiment_id}`, or choose another with experiment=NAME."
            )
        return str(experiment.experiment_id)

    def _patiently(self, operation: Callable[[], T]) -> T:
        """Try until `patience` runs out. A refusal gets one more try: it may come from a race."""
        started = time.monotonic()
        for attempt in itertools.count():
            try:
                return operation()
            except _FAULTS as error:
                passing = getattr(error, "error_code", "INTERNAL_ERROR") in _PASSING
                if time.monotonic() - started > self.patience or (attempt and not passing):
                    raise ServiceError(self._complaint(error)) from None
                if attempt == 1 and self.experiment:
                    self._say(f"{self._complaint(error)} Trying again; results wait on disk.")
                time.sleep(min(0.1 * 2**attempt, 2.0))
        raise AssertionError

    def _complaint(self, error: BaseException) -> str:
        while cause := error.__cause__ or error.__context__:
            error = cause
        reason = redact(" ".join(str(error).split()))[:300]
        return f"cannot use the MLflow store at {self.location}: {reason}."

    def experiments(self) -> list[str]:
        return [found.name for found in self._patiently(self._client.search_experiments)]

    def runs(self, kind: str) -> list[Run]:
        return list(self._search(f"tags.kind = '{kind}'")) if self.experiment else []

    def _search(self, condition: str) -> Iterator[Run]:
        # Pages go by offset. Oldest first, another sweep's new runs cannot push ours off a page.
        order, token = ["attributes.start_time ASC"], None
        while True:
            page = self._patiently(
                lambda token=token: self._client.search_runs(  # type: ignore[misc]
                    [self.experiment], condition, order_by=order, page_token=token
                )
            )
            yield from (_as_run(run) for run in page if "format" in run.data.tags)
            if not (token := page.token):
                return

    def write(self, record: Record) -> Run:
        """Store the record once, however many tries that takes."""
        tries = itertools.count()

        def attempt() -> Run:
            for earlier in list(
                self._search(f"tags.token = '{record.token}'") if next(tries) else ()
            ):
                if earlier.status == record.status != "RUNNING":
                    return earlier
                self.discard(earlier)
            return self._create(record)

        return self._patiently(attempt)

    def _create(self, record: Record) -> Run:
        tags = split_long({**record.tags, "format": str(FORMAT), "token": record.token})
        run = _as_run(self._client.create_run(self.experiment, None, tags, record.name[:200]))
        if record.files:
            with tempfile.TemporaryDirectory() as folder:
                for name, text in record.files.items():
                    Path(folder, name).write_text(text, encoding="utf-8")
                self._upload(run, Path(folder))
        metrics = [
            Metric(name, value, run.started, step)
            for name, curve in record.metrics.items()
            for step, value in curve
        ]
        self._client.log_batch(run.id, metrics, [Param(*item) for item in record.params.items()])
        if record.status != "RUNNING":
            self._client.set_terminated(run.id, record.status)
        return run

    def finish(self, run: Run, status: str) -> None:
        self._patiently(lambda: self._client.set_terminated(run.id, status))

    def discard(self, run: Run) -> None:
        """Move a run to MLflow's bin."""

        def attempt() -> None:
            current = self._client.get_run(run.id).info
            if current.lifecycle_stage == "active":
                if current.status == "RUNNING":
                    self._client.set_terminated(run.id, "KILLED")
                self._client.delete_run(run.id)

        self._patiently(attempt)

    def curve(self, run_id: str, metric: str) -> Curve:
        points = self._patiently(lambda: self._client.get_metric_history(run_id, metric))
        return sorted({point.step: point.value for point in points}.items())

    def tag_experiment(self, name: str, value: str) -> None:
        self._patiently(lambda: self._client.set_experiment_tag(self.experiment, name, value))

    def _folder(self, run: Run) -> Path | None:
        """Where to put a run's files ourselves, when there is no server to do it."""
        if self.location.is_server or not run.artifacts.startswith(_PROXIED):
            return None
        return self.location.artifacts / run.artifacts.removeprefix(_PROXIED)

    def _upload(self, run: Run, folder: Path) -> None:
        if place := self._folder(run):
            copy_into(folder, place)
        else:
            self._client.log_artifacts(run.id, str(folder))

    def attach(self, run: Run, folder: Path) -> None:
        """Add the files in `folder` to a run's artifacts."""
        self._patiently(lambda: self._upload(run, folder))

    def read_file(self, run: Run, name: str) -> str | None:
        with tempfile.TemporaryDirectory() as scratch:
            if (folder := self._folder(run)) is None:
                folder, listed = Path(scratch), lambda: self._client.list_artifacts(run.id)
                if any(file.path == name for file in self._patiently(listed)):
                    self._patiently(lambda: self._client.download_artifacts(run.id, name, scratch))
            return (folder / name).read_text("utf-8") if (folder / name).exists() else None


def _create_database(path: Path) -> None:
    """Without statistics, SQLite finds one run's curve by scanning that metric in every run.

    So they are fixed here: the rows in all, then the rows that share each prefix of the index.
    """
    MlflowClient(sqlite_uri(path))
    with closing(sqlite3.connect(path)) as database:
        database.executescript(
            "ANALYZE sqlite_master; INSERT INTO sqlite_stat1 VALUES"
            "('metrics', 'sqlite_autoindex_metrics_1', '1000000 100000 20 1 1 1 1')"
        )


def _probe(uri: str) -> None:
    """Any answer will do, even a refusal: MLflow knows the credentials and certificates."""
    with suppress(requests.exceptions.SSLError):
        requests.get(f"{uri}/health", timeout=4)


def _as_run(run: Any) -> Run:
    info, tags = run.info, join_long(run.data.tags)
    if int(tags["format"]) > FORMAT:
        raise ServiceError(f"these results have format {tags['format']}: upgrade sr-sweep.")
    return Run(info.run_id, info.status, info.start_time, info.artifact_uri, tags, run.data.metrics)
