"""One MLflow experiment, behind the few operations that a sweep needs.

Concurrency contract. Only its final status makes a run count, so a reader never sees half a
result. One sweep at a time writes to a SQLite file, under `service.workspace`'s lock. Any number
may write to a server or to PostgreSQL: they can duplicate a trial, which the ledger settles, and
none ever removes a complete one. A store that is not `writable` is left exactly as it was.
"""

import itertools
import shlex
import tempfile
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from sweep.model.options import Options
from sweep.model.settings import digest
from sweep.support.console import say
from sweep.support.errors import ServiceError
from sweep.support.files import copy_into
from sweep.support.redaction import redact
from sweep.tracking import schema, sql
from sweep.tracking.backend import Backend, Experiment, Passing, Point, Refused, Unstorable
from sweep.tracking.location import PROXIED, Location
from sweep.tracking.records import FORMAT, Record, Run, join_long, split_long


class BadRecord(ServiceError):
    """The store works, but will not take one of these records."""


class Store:
    """Use it in a `with` block."""

    def __init__(self, options: Options, writable: bool = False) -> None:
        self.location, self._stack = Location.of(options), ExitStack()
        self.experiment: Experiment | None = None
        self._backend: Backend
        self._is_there = False
        self._patience = min(options.store_wait, 2.0)  # a wrong address should not take long
        with self._stack as opening:
            if backend := self._patiently(lambda: self._connect(writable)):
                self._backend, self._is_there = backend, True
                opening.callback(self._backend.close)
                self.experiment = self._patiently(lambda: self._find(options.experiment, writable))
            self._stack = opening.pop_all()
        self._patience = options.store_wait

    @property
    def _found(self) -> Experiment:
        assert self.experiment
        return self.experiment

    def __enter__(self) -> Store:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def _connect(self, writable: bool) -> Backend | None:
        location, uri = self.location, self.location.uri
        if not location.is_server:
            if location.is_new or (revision := schema.revision_of(uri)) is None:
                if not writable:
                    return None
                schema.create(location)
                revision = schema.revision_of(uri)
            if revision == sql.TESTED_REVISION and uri.startswith(sql.DIALECTS):
                return sql.SqlBackend(sql.engine_for(uri))
            uri = schema.for_mlflow(location, str(revision), writable, self._stack)
        from sweep.tracking import client  # MLflow takes over a second to import

        self._stack.enter_context(client.quietly())
        return client.ClientBackend(uri)

    def uri_for_mlflow(self) -> str:
        """For MLflow's own server, which opens only its own revision of the schema."""
        revision = str(self._patiently(lambda: schema.revision_of(self.location.uri)))
        return self._patiently(
            lambda: schema.for_mlflow(self.location, revision, False, self._stack)
        )

    def _find(self, name: str, create: bool) -> Experiment | None:
        if create and not self._backend.experiments(name):
            place = None if self.location.is_server else PROXIED + digest(name)
            self._backend.create_experiment(name, place)
        experiment = next(iter(self._backend.experiments(name)), None)
        if experiment and not experiment.active:
            raise ServiceError(
                f"experiment '{name}' was deleted in MLflow. Choose another with experiment=NAME, "
                f"or restore it: MLFLOW_TRACKING_URI={shlex.quote(redact(self.location.uri))} "
                f"MLFLOW_DISABLE_TELEMETRY=true mlflow experiments restore -x {experiment.id}"
            )
        return experiment

    def _patiently[T](self, operation: Callable[[], T]) -> T:
        """Try until patience runs out. A refusal gets one more try: it may come from a race."""
        started = time.monotonic()
        for attempt in itertools.count():
            try:
                return operation()
            except (Passing, Refused) as error:
                late = time.monotonic() - started > self._patience
                if late or (attempt and isinstance(error, Refused)):
                    kind = BadRecord if isinstance(error, Unstorable) else ServiceError
                    raise kind(self._complaint(error)) from None
                if attempt == 1 and self.experiment:
                    say(f"{self._complaint(error)} Trying again; results wait on disk.")
                time.sleep(min(0.1 * 2**attempt, 2.0))
        raise AssertionError

    def _complaint(self, error: BaseException) -> str:
        while cause := error.__cause__ or (not error.__suppress_context__ and error.__context__):
            error = cause
        reason = redact(" ".join(str(error).split()))[:600]
        stop = "" if "python -m" in reason else "."  # which would be copied with the command
        return f"cannot use the MLflow store at {self.location}: {reason}{stop}"

    def experiments(self) -> list[str]:
        found = self._patiently(self._backend.experiments) if self._is_there else []
        return [experiment.name for experiment in found if experiment.active]

    def runs(self, kind: str, tags: Collection[str] = ()) -> list[Run]:
        """Ours, oldest first, with at least these `tags`. Other people's runs are left out."""
        if not self.experiment:
            return []
        tags = [*tags, "format", "token"] if tags else ()
        found = self._patiently(lambda: self._backend.runs(self._found, kind, tags))
        ours = [r for r in found if r.tags.get("format", "").isdecimal() and "token" in r.tags]
        for run in ours:
            if int(join_long(run.tags)["format"]) > FORMAT:
                raise ServiceError(
                    f"these results have format {run.tags['format']}: upgrade sr-sweep."
                )
        return ours

    def write(self, records: Sequence[Record], again: bool = False) -> list[Run]:
        """Store each record once, however many tries that takes, and `again` if it was tried."""
        tries, ready = itertools.count(again), [record.storable() for record in records]
        try:
            return self._patiently(
                lambda: self._backend.write(self._found, ready, self._place, next(tries) > 0)
            )
        except BadRecord:
            self._find(self._found.name, False)  # a deleted experiment reads like a bad record
            raise

    def amend(self, run: Run, tags: Mapping[str, str], status: str | None = None) -> None:
        self._patiently(lambda: self._backend.amend(run.id, split_long(tags), status))

    def discard(self, run_ids: Sequence[str]) -> None:
        if run_ids:
            self._patiently(lambda: self._backend.discard(run_ids))

    def points(self, wanted: Mapping[str, Collection[str]]) -> list[Point]:
        """The curves of these metrics of these runs."""
        return self._patiently(lambda: self._backend.points(wanted))

    def experiment_tags(self) -> list[str]:
        return self._patiently(lambda: self._backend.experiment_tags(self._found))

    def tag_experiment(self, tags: Mapping[str, str]) -> None:
        self._patiently(lambda: self._backend.tag_experiment(self._found, tags))

    def _folder(self, uri: str) -> Path | None:
        """Where a run's files are, if we can reach them without MLflow."""
        if self.location.is_server:
            return None
        if uri.startswith(PROXIED):
            return self.location.artifacts / uri.removeprefix(PROXIED)
        scheme, _, path, *_ = urlsplit(uri)
        return Path(url2pathname(path)) if scheme == "file" else None if scheme else Path(uri)

    def _remote[T](self, uri: str, use: Callable[[Any], T]) -> T:
        from sweep.tracking import client

        return client.artifact_repository(uri, self.location.uri, use)

    def _place(self, run: Run, record: Record) -> None:
        if record.files:
            with ExitStack() as stack:
                place = self._folder(run.artifacts)
                folder = place or Path(stack.enter_context(tempfile.TemporaryDirectory()))
                folder.mkdir(parents=True, exist_ok=True)
                for name, text in record.files.items():
                    (folder / name).write_text(text, encoding="utf-8")
                if not place:
                    self._remote(run.artifacts, lambda files: files.log_artifacts(str(folder)))

    def attach(self, run: Run, folder: Path) -> None:
        """Add the files in `folder` to a run's artifacts."""
        if place := self._folder(run.artifacts):
            copy_into(folder, place)
        else:
            self._patiently(
                lambda: self._remote(run.artifacts, lambda to: to.log_artifacts(folder))
            )

    def read_file(self, artifacts: str, name: str) -> str | None:
        with tempfile.TemporaryDirectory() as scratch:

            def download(files: Any) -> None:
                if any(file.path == name for file in files.list_artifacts("")):
                    files.download_artifacts(name, scratch)

            if (folder := self._folder(artifacts)) is None:
                folder = Path(scratch)
                self._patiently(lambda: self._remote(artifacts, download))
            return (folder / name).read_text("utf-8") if (folder / name).exists() else None

    def artifacts_of(self, run_id: str) -> str:
        return f"{self._found.artifacts.rstrip('/')}/{run_id}/artifacts"
