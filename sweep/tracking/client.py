"""The back end that goes through MLflow's client: for a server, or a schema that is untested."""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import requests
import sqlalchemy

from sweep.support.environment import environment
from sweep.tracking.backend import Experiment, Passing, Point, Refused, Unstorable
from sweep.tracking.location import QUIET_MLFLOW
from sweep.tracking.records import FOR_THE_UI, Record, Run

with environment(QUIET_MLFLOW):
    import mlflow
    from mlflow import MlflowClient
    from mlflow.entities import Metric, Param, RunTag, ViewType
    from mlflow.exceptions import MlflowException
    from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

MIGRATIONS = Path(mlflow.__file__).parent / "store" / "db_migrations"
_PASSING = {"INTERNAL_ERROR", "TEMPORARILY_UNAVAILABLE", "REQUEST_LIMIT_EXCEEDED"}
_RECORDS_FAULT = {"INVALID_PARAMETER_VALUE", "BAD_REQUEST"}
_SETTINGS = {
    **QUIET_MLFLOW,
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",  # a blind retry can duplicate a run
}
_CALLS = 8  # to a server at once


@contextmanager
def quietly() -> Iterator[None]:
    """MLflow as we need it, and then as the caller had it."""
    with ExitStack() as undo:
        undo.enter_context(environment(_SETTINGS))
        for logger in map(logging.getLogger, ("mlflow", "alembic", "urllib3")):
            undo.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)
        yield


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise Refused(f"MLflow needs a package for it that is missing: {error.name}") from None
    except (MlflowException, requests.RequestException, sqlalchemy.exc.SQLAlchemyError) as error:
        code = getattr(error, "error_code", "INTERNAL_ERROR")
        if code in _RECORDS_FAULT or isinstance(error.__context__, UnicodeError):
            raise Unstorable(error) from error
        raise (Passing if code in _PASSING else Refused)(error) from error
    except UnicodeError as error:
        raise Unstorable(error) from error


@_translated()
def artifact_repository[T](uri: str, tracking_uri: str, use: Callable[[Any], T]) -> T:
    """Do something with a run's files, wherever MLflow keeps them."""
    try:
        return use(get_artifact_repository(uri, tracking_uri))
    except MlflowException, requests.RequestException, ImportError:
        raise
    except Exception as error:  # each cloud's library has errors of its own
        raise Refused(f"its artifacts at {uri} cannot be reached ({error})") from None


class ClientBackend:
    @_translated()
    def __init__(self, uri: str) -> None:
        self._is_server = uri.startswith("http")
        if self._is_server:  # MLflow's own first call waits minutes for a silent host
            with suppress(requests.exceptions.SSLError):  # MLflow knows the certificates
                requests.get(f"{uri}/health", timeout=4)
        self._client = MlflowClient(uri)

    @_translated()
    def _map[T](self, work: Callable[[Any], T], items: Iterable[Any]) -> list[T]:
        with ThreadPoolExecutor(_CALLS if self._is_server else 1) as pool:
            return list(pool.map(work, items))

    @_translated()
    def experiments(self, name: str | None = None) -> list[Experiment]:
        client = self._client
        found = (
            [client.get_experiment_by_name(name)]
            if name
            else client.search_experiments(ViewType.ALL)
        )
        return [
            Experiment(e.experiment_id, e.name, e.lifecycle_stage == "active", e.artifact_location)
            for e in found
            if e
        ]

    @_translated()
    def create_experiment(self, name: str, artifacts: str | None) -> None:
        self._client.create_experiment(name, artifacts)

    @_translated()
    def experiment_tags(self, experiment: Experiment) -> list[str]:
        return list(self._client.get_experiment(experiment.id).tags)

    def tag_experiment(self, experiment: Experiment, tags: Mapping[str, str]) -> None:
        self._map(lambda tag: self._client.set_experiment_tag(experiment.id, *tag), tags.items())

    @_translated()
    def runs(self, experiment: Experiment, kind: str, tags: Collection[str] = ()) -> list[Run]:
        condition = f"tags.kind = '{kind}'"
        first = self._client.search_runs([experiment.id], condition, max_results=200)
        found = list(map(_as_run, first))
        if first.token:  # pages follow one another, but parts by a token's last digit need not
            parts = [f"{condition} and tags.token like '%{digit:x}'" for digit in range(16)]
            pages = self._map(lambda part: self._search(experiment, part), parts)
            found = [run for page in pages for run in page]
        return sorted(found, key=lambda run: (run.started, run.id))

    def _search(self, experiment: Experiment, condition: str) -> list[Run]:
        # Pages go by offset. Oldest first, another sweep's new runs cannot push ours off a page.
        order, token, found = ["attributes.start_time ASC"], None, list[Run]()
        while True:
            page = self._client.search_runs(
                [experiment.id], condition, order_by=order, page_token=token
            )
            found += map(_as_run, page)
            if not (token := page.token):
                return found

    def write(
        self,
        experiment: Experiment,
        records: Sequence[Record],
        place_files: Callable[[Run, Record], None],
        again: bool,
    ) -> list[Run]:
        def one(record: Record) -> Run:
            for run in self._search(experiment, f"tags.token = '{record.token}'") if again else ():
                if run.status == record.status != "RUNNING":
                    return run
                self._discard(run.id)
            run = _as_run(self._client.create_run(experiment.id, None, record.tags, record.name))
            place_files(run, record)
            metrics = [
                Metric(name, value, run.started, step)
                for name, curve in record.metrics.items()
                for step, value in curve
            ]
            self._client.log_batch(run.id, metrics, [Param(*p) for p in record.params.items()])
            if record.status != "RUNNING":
                self._client.set_terminated(run.id, record.status)
            return run._replace(status=record.status)

        return self._map(one, records)

    @_translated()
    def amend(self, run_id: str, tags: Mapping[str, str], status: str | None) -> None:
        self._client.log_batch(run_id, tags=[RunTag(*tag) for tag in tags.items()])
        if status:
            self._client.set_terminated(run_id, status)

    def discard(self, run_ids: Sequence[str]) -> None:
        self._map(self._discard, run_ids)

    def _discard(self, run_id: str) -> None:
        current = self._client.get_run(run_id).info
        if current.lifecycle_stage == "active":
            if current.status == "RUNNING":
                self._client.set_terminated(run_id, "KILLED")
            self._client.delete_run(run_id)

    def points(self, wanted: Mapping[str, Collection[str]]) -> list[Point]:
        def history(pair: tuple[str, str]) -> list[Point]:
            return [(*pair, x.step, x.value) for x in self._client.get_metric_history(*pair)]

        pairs = [(run_id, name) for run_id, names in wanted.items() for name in names]
        return [point for points in self._map(history, pairs) for point in points]

    def close(self) -> None:
        """The client keeps its connections for the whole process."""


def _as_run(run: Any) -> Run:
    info = run.info
    metrics = {k: v for k, v in run.data.metrics.items() if not k.startswith(FOR_THE_UI)}
    return Run(info.run_id, info.status, info.start_time, info.artifact_uri, run.data.tags, metrics)
