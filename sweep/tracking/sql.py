"""The back end that works on MLflow's own SQL tables, many runs to a transaction.

The tables are no public API, so it is used only on the schema revision that
tests/sweep/test_backends.py compares, row by row, with what MLflow's client writes.
"""

import sys
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import Any

import sqlalchemy

from sweep.tracking.backend import Experiment, Passing, Point, Refused, Unstorable
from sweep.tracking.records import FOR_THE_UI, Record, Run

TESTED_REVISION = "a8f7c2d654e9"
DIALECTS = ("sqlite", "postgresql")
_AT_ONCE = 500  # ids in one statement
_COLUMNS = {
    "runs": "run_uuid, name, source_type, source_name, entry_point_name, user_id, status, "
    "start_time, end_time, source_version, lifecycle_stage, artifact_uri, experiment_id",
    "tags": "key, value, run_uuid",
    "params": "key, value, run_uuid",
    "metrics": "key, value, timestamp, step, is_nan, run_uuid",
    "latest_metrics": "key, value, timestamp, step, is_nan, run_uuid",
}
_OF_KIND = """
    from runs r cross join tags k {joined}
    where k.run_uuid = r.run_uuid and k.key = 'kind' and k.value = ?
    and r.experiment_id = ? and r.lifecycle_stage = 'active'
"""


def engine_for(uri: str) -> sqlalchemy.Engine:
    waits = {"timeout": 5} if uri.startswith("sqlite") else {"connect_timeout": 4}
    try:
        return sqlalchemy.create_engine(uri, connect_args=waits, pool_pre_ping=True)
    except (ImportError, sqlalchemy.exc.ArgumentError) as error:
        fix = "sr-sweep[postgres]" if uri.startswith("postgres") else "one that MLflow supports"
        raise Refused(f"its database driver is missing ({error}); install {fix}") from None


class SqlBackend:
    def __init__(self, engine: sqlalchemy.Engine) -> None:
        self._engine, self._sqlite = engine, engine.dialect.name == "sqlite"

    @contextmanager
    def _transaction(self) -> Iterator[Any]:
        """The driver's own cursor, because SQLAlchemy's work on each row would double the cost."""
        driver: Any = self._engine.dialect.loaded_dbapi
        try:
            with closing(self._engine.raw_connection()) as connection:
                cursor = connection.cursor()
                if self._sqlite:
                    cursor.execute("pragma cache_size = -64000")
                yield cursor
                connection.commit()
        except (driver.DataError, driver.IntegrityError, UnicodeError, OverflowError) as error:
            raise Unstorable(error) from None
        except (driver.OperationalError, driver.InterfaceError, sqlalchemy.exc.DBAPIError) as error:
            raise Passing(error) from None
        except driver.Error as error:
            raise Refused(error) from None

    def _marked(self, statement: str) -> str:
        return statement if self._sqlite else statement.replace("?", "%s")

    def _ask(self, cursor: Any, statement: str, *values: Any) -> Any:
        cursor.execute(self._marked(statement), values)
        return cursor

    def experiments(self, name: str | None = None) -> list[Experiment]:
        query = (
            "select experiment_id, name, lifecycle_stage, artifact_location from experiments "
            "where workspace = 'default'"
        )
        with self._transaction() as cursor:
            rows = self._ask(cursor, query).fetchall()
        found = [Experiment(str(key), n, stage == "active", at) for key, n, stage, at in rows]
        return [experiment for experiment in found if name in (None, experiment.name)]

    def create_experiment(self, name: str, artifacts: str | None) -> None:
        statement = (
            "insert into experiments (name, artifact_location, lifecycle_stage, creation_time, "
            "last_update_time, workspace) values (?, ?, 'active', ?, ?, 'default') "
            "on conflict do nothing"
        )
        with self._transaction() as cursor:
            self._ask(cursor, statement, name, artifacts, now := _now(), now)

    def experiment_tags(self, experiment: Experiment) -> list[str]:
        query = "select key from experiment_tags where experiment_id = ?"
        with self._transaction() as cursor:
            return [key for (key,) in self._ask(cursor, query, int(experiment.id))]

    def tag_experiment(self, experiment: Experiment, tags: Mapping[str, str]) -> None:
        with self._transaction() as cursor:
            self._set_tags(cursor, "experiment_tags", "experiment_id", int(experiment.id), tags)

    def _set_tags(
        self, cursor: Any, table: str, by: str, key: Any, tags: Mapping[str, str]
    ) -> None:
        statement = (
            f"insert into {table} (key, value, {by}) values (?, ?, ?) "
            f"on conflict (key, {by}) do update set value = excluded.value"
        )
        for name, value in tags.items():
            self._ask(cursor, statement, name, value, key)

    def runs(self, experiment: Experiment, kind: str, tags: Collection[str] = ()) -> list[Run]:
        which = kind, int(experiment.id)
        heads = f"select r.run_uuid, status, start_time, artifact_uri {_OF_KIND.format(joined='')}"

        def rows(table: str, condition: str, *values: str) -> Any:
            source = _OF_KIND.format(joined=f"cross join {table} x")
            query = f"select x.run_uuid, x.key, x.value {source} and x.run_uuid = r.run_uuid"
            return self._ask(cursor, f"{query} {condition}", *which, *values)

        with self._transaction() as cursor:  # the status first: then a finished run is whole
            found = {row[0]: Run(*row, {}, {}) for row in self._ask(cursor, heads, *which)}  # type: ignore[call-arg]
            chosen = f"and (x.key in ({_marks(tags)}) or x.key like ?)" if tags else ""
            texts: dict[str, str] = {}  # a configuration's seeds share its long description
            for run_id, key, text in rows("tags", chosen, *tags, *["description.%"] * bool(tags)):
                if run := found.get(run_id):
                    run.tags[sys.intern(key)] = texts.setdefault(text, text or "")
            measured = " ".join(["and x.key not like ?"] * len(FOR_THE_UI))
            for run_id, key, value in rows(
                "latest_metrics", measured, *(f"{x}%" for x in FOR_THE_UI)
            ):
                if run := found.get(run_id):
                    run.metrics[sys.intern(key)] = value
        return sorted(found.values(), key=lambda run: (run.started or 0, run.id))

    def write(
        self,
        experiment: Experiment,
        records: Sequence[Record],
        place_files: Callable[[Run, Record], None],
        again: bool,
    ) -> list[Run]:
        now, base = _now(), experiment.artifacts.rstrip("/")
        runs = [
            Run(r.token, r.status, now, f"{base}/{r.token}/artifacts", r.tags, {}) for r in records
        ]
        for run, record in zip(runs, records, strict=True):
            place_files(run, record)
        with self._transaction() as cursor:
            query = "select run_uuid from runs where run_uuid in ({})"
            there = {row[0] for row in self._each(cursor, query, [r.id for r in runs] * again)}
            rows: dict[str, list[tuple[Any, ...]]] = {table: [] for table in _COLUMNS}
            for run, record in zip(runs, records, strict=True):
                if run.id not in there:
                    _add_rows(rows, run, record, int(experiment.id))
            for table, new in rows.items():
                self._insert(cursor, table, new)
        return runs

    def _insert(self, cursor: Any, table: str, rows: list[tuple[Any, ...]]) -> None:
        columns = _COLUMNS[table]
        if hasattr(cursor, "copy"):  # psycopg's, which is several times cheaper
            with cursor.copy(f"copy {table} ({columns}) from stdin") as copy:
                for row in rows:
                    copy.write_row(row)
        else:
            statement = f"insert into {table} ({columns}) values ({_marks(columns.split())})"
            cursor.executemany(self._marked(statement), rows)

    def _each(self, cursor: Any, statement: str, ids: Sequence[str], *first: Any) -> list[Any]:
        """Run a statement whose last values, at its {}, are `ids`, a few hundred at a time."""
        found: list[Any] = []
        for at in range(0, len(ids), _AT_ONCE):
            some = ids[at : at + _AT_ONCE]
            self._ask(cursor, statement.format(_marks(some)), *first, *some)
            found += cursor.fetchall() if cursor.description else []
        return found

    def amend(self, run_id: str, tags: Mapping[str, str], status: str | None) -> None:
        with self._transaction() as cursor:
            self._set_tags(cursor, "tags", "run_uuid", run_id, tags)
            if status:
                statement = "update runs set status = ?, end_time = ? where run_uuid = ?"
                self._ask(cursor, statement, status, _now(), run_id)

    def discard(self, run_ids: Sequence[str]) -> None:
        with self._transaction() as cursor:
            for change in (
                "status = 'KILLED', end_time = ? where status = 'RUNNING'",
                "lifecycle_stage = 'deleted', deleted_time = ? where lifecycle_stage = 'active'",
            ):
                self._each(
                    cursor, f"update runs set {change} and run_uuid in ({{}})", run_ids, _now()
                )

    def points(self, wanted: Mapping[str, Collection[str]]) -> list[Point]:
        keys = sorted({key for names in wanted.values() for key in names})
        # Without statistics, SQLite would scan each metric of every run.
        index = "indexed by index_metrics_run_uuid_key_step" * self._sqlite
        query = f"select run_uuid, key, step, value from metrics {index} where key in "
        with self._transaction() as cursor:
            query += f"({_marks(keys)}) and run_uuid in ({{}})"
            return self._each(cursor, query, list(wanted) if keys else [], *keys)

    def close(self) -> None:
        self._engine.dispose()


def _add_rows(rows: dict[str, list[Any]], run: Run, record: Record, experiment: int) -> None:
    key, now, ended = run.id, run.started, None if run.status == "RUNNING" else run.started
    origin = "UNKNOWN", "", "", "unknown"
    rows["runs"].append(
        (key, record.name, *origin, run.status, now, ended, "", "active", run.artifacts, experiment)
    )
    rows["tags"] += [(*tag, key) for tag in (*record.tags.items(), ("mlflow.runName", record.name))]
    rows["params"] += [(name, value, key) for name, value in record.params.items()]
    for name, curve in record.metrics.items():
        rows["metrics"] += [(name, value, now, step, False, key) for step, value in curve]
        rows["latest_metrics"] += rows["metrics"][-1:] if curve else []


def _marks(values: Collection[Any]) -> str:
    return ", ".join("?" * len(values))


def _now() -> int:
    return int(time.time() * 1000)
