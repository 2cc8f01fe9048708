"""A database's schema: making it, and never migrating one that is somebody else's.

MLflow's client migrates an older database the moment that it opens it, after which an older
MLflow cannot. So the revision is read first.
"""

import os
import shlex
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import ExitStack, closing, suppress
from importlib.metadata import version
from pathlib import Path

import sqlalchemy

from sr.kernels.location import cache_root
from sweep.support.console import say
from sweep.support.files import replacing
from sweep.support.redaction import redact
from sweep.tracking.backend import Passing, Refused
from sweep.tracking.location import PROXIED, QUIET_MLFLOW, Location, sqlite_uri
from sweep.tracking.sql import engine_for

_CREATE = "import os, mlflow; mlflow.MlflowClient(os.environ['URI'])"
_UPGRADE = "import os, mlflow.db; mlflow.db.commands(['upgrade', os.environ['URI']])"
_OF_OURS = f"select 1 from experiments where artifact_location like '{PROXIED}{'_' * 16}'"


def revision_of(uri: str) -> str | None:
    """None for a database without MLflow's tables."""
    engine = engine_for(uri)
    try:
        with engine.connect() as connection:
            tables = sqlalchemy.inspect(connection).get_table_names()
            if "alembic_version" in tables:
                return str(connection.exec_driver_sql("select * from alembic_version").scalar())
            return "unknown" if "experiments" in tables else None
    except sqlalchemy.exc.DBAPIError as error:
        passing = isinstance(error, sqlalchemy.exc.OperationalError)
        raise (Passing if passing else Refused)(error.orig) from None
    finally:
        engine.dispose()


def _with_mlflow(program: str, uri: str) -> None:
    """In another process, because Alembic sets up logging for the whole of it."""
    settings = os.environ | QUIET_MLFLOW | {"URI": uri}  # not an argument, which `ps` would show
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(
            [sys.executable, "-c", program],
            env=settings,
            cwd=folder,
            capture_output=True,
            text=True,
        )
    if done.returncode:
        raise Refused(done.stderr.strip().splitlines()[-1:])


def create(location: Location) -> None:
    """MLflow takes seconds to make its tables, so an empty SQLite file is kept for each version."""
    if not location.database or not location.is_new:
        return _with_mlflow(_CREATE, location.uri)
    empty = cache_root() / f"empty-mlflow-{version('mlflow')}.db"
    with replacing(location.database) as draft:
        if empty.exists():
            shutil.copyfile(empty, draft)
            return None
        _with_mlflow(_CREATE, sqlite_uri(draft))
        with closing(sqlite3.connect(draft)) as database:
            # Without statistics, SQLite finds one run's curve by scanning that metric in every run.
            # These are the rows in all, then the rows that share each prefix of the index.
            database.executescript(
                f"update experiments set artifact_location = '{PROXIED}0';"
                "analyze sqlite_master; insert into sqlite_stat1 values"
                "('metrics', 'sqlite_autoindex_metrics_1', '1000000 100000 20 1 1 1 1')"
            )
        with suppress(OSError), replacing(empty) as copy:  # the cache may be read-only
            shutil.copyfile(draft, copy)
    return None


def for_mlflow(location: Location, revision: str, writable: bool, stack: ExitStack) -> str:
    """A URI that the installed MLflow can open as it is.

    An older results folder of ours is migrated by a sweep, and read through a migrated copy.
    """
    known = _known_revisions()
    if revision == known[0]:
        return location.uri
    if revision not in known:
        raise Refused(f"MLflow {version('mlflow')} does not know its schema; upgrade MLflow")
    upgrade = f"python -m mlflow db upgrade {shlex.quote(redact(location.uri))}"
    if location.named or not location.database or not _is_ours(location.database):
        raise Refused(
            f"it was made by an older MLflow than {version('mlflow')}, which could not open it "
            "once it is migrated. Use the address of its server, or back it up and run: "
            f"MLFLOW_DISABLE_TELEMETRY=true {upgrade}"
        )
    if writable:
        backup = location.database.with_name(f"mlflow-{revision}.db")
        _copy(location.database, backup)
        with replacing(location.database) as draft:
            _migrated_copy(backup, draft)
        say(f"Migrated the store for MLflow {version('mlflow')}; {backup} is the old one.")
        return location.uri
    copy = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)), "db")
    _migrated_copy(location.database, copy)
    say(f"An older MLflow made this store, so this reads a copy. To migrate it: {upgrade}")
    return sqlite_uri(copy)


def _known_revisions() -> list[str]:
    """The installed MLflow's, newest first."""
    from alembic.script import ScriptDirectory

    from sweep.tracking.client import MIGRATIONS

    scripts = ScriptDirectory(str(MIGRATIONS))
    return [script.revision for script in scripts.walk_revisions()]


def _is_ours(database: Path) -> bool:
    with closing(sqlite3.connect(database)) as connection:
        return bool(connection.execute(_OF_OURS).fetchone())


def _copy(database: Path, copy: Path) -> None:
    with closing(sqlite3.connect(database)) as source, closing(sqlite3.connect(copy)) as target:
        source.backup(target)


def _migrated_copy(database: Path, copy: Path) -> None:
    _copy(database, copy)
    _with_mlflow(_UPGRADE, sqlite_uri(copy))
