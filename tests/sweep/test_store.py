"""Earlier releases' stores, other people's, and ours after someone has been at them."""

import logging
import os
import re
import shutil
import subprocess
import sys

import pandas as pd
import pytest

import sr
import sweep
from sweep.model.options import Options
from sweep.reporting.tables import write_table
from sweep.service.dry_run import preview
from sweep.tracking import sql
from sweep.tracking.location import QUIET_MLFLOW
from sweep.tracking.records import FORMAT, Record, join_long, split_long
from sweep.tracking.store import Store
from tests.sweep.helpers import FIXTURES, SMALL, plan_of, query, stored, swept

DOWNGRADE = """
import sys, mlflow, alembic.command, alembic.config
config = alembic.config.Config()
config.set_main_option("script_location", mlflow.__path__[0] + "/store/db_migrations")
config.set_main_option("sqlalchemy.url", "sqlite:///" + sys.argv[1])
alembic.command.downgrade(config, "-1")
"""


def unpacked(folder, version=1):
    shutil.unpack_archive(FIXTURES / f"format-{version}.tar.xz", folder)
    return folder / "results"


def contents(folder):
    kept = [folder / "mlflow.db", *folder.glob("artifacts/**/*.*")]
    return {path: path.read_bytes() for path in kept}


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_every_format_opens_whole(version, here):
    results = unpacked(here, version)
    for name, curves in (("trials.csv", False), ("curves.csv", True)):
        then = pd.read_csv(results / name).drop(columns=["stale", "description"], errors="ignore")
        write_table(sweep.load(results, curves=curves, confirmations=True), here / "now.csv")
        pd.testing.assert_frame_equal(pd.read_csv(here / "now.csv")[then.columns], then)
    assert "on 2 fresh seeds" in str(sweep.answer(results))
    assert sr.singular_values(sr.load(results / "learner.npz"))[0] > 0


def test_older_numerics_are_reported_with_a_note(here, capsys):
    results = unpacked(here)
    assert sweep.load(results).stale.all() and "older numerics" in capsys.readouterr().out
    answer = sweep.answer(results, everything=True)
    assert len(answer.trials) == 18 and "older numerics" in str(answer)


def test_a_newer_format_is_refused(here):
    query(unpacked(here) / "mlflow.db", "update tags set value = '99' where key = 'format'")
    with pytest.raises(sweep.ServiceError, match="upgrade"):
        sweep.load()


def test_long_tags_survive():
    tags = {"description": "x" * 12_001, "version.1": "a", "kind": "trial"}
    assert max(map(len, split_long(tags).values())) == 5000
    assert join_long(split_long(tags)) == tags


def test_commands_that_read_change_nothing(shell):
    results = unpacked(shell.folder)
    before = contents(results)
    for words in ("report", "export x.csv --curves", "+grid=smoke --dry-run"):
        shell.run(*words.split())
    assert contents(results) == before


def test_an_empty_database_is_not_given_tables_by_a_reader(here):
    (here / "theirs.db").touch()
    preview(plan_of("tracking_uri=sqlite:///theirs.db"))
    assert (here / "theirs.db").stat().st_size == 0


@pytest.mark.slow
def test_only_our_own_folder_is_migrated_and_only_by_a_sweep(here):
    database = unpacked(here) / "mlflow.db"
    subprocess.run(
        [sys.executable, "-c", DOWNGRADE, database], env=os.environ | QUIET_MLFLOW, check=True
    )
    before, named = database.read_bytes(), f"tracking_uri=sqlite:///{database}"
    for attempt in (lambda: preview(plan_of(named)), lambda: swept(*SMALL, named)):
        with pytest.raises(sweep.ServiceError, match=r"older MLflow.*mlflow db upgrade sqlite:///"):
            attempt()
    assert len(sweep.load()) == 18 and database.read_bytes() == before

    swept(*SMALL, "seeds=1")
    assert query(database, "select * from alembic_version") == [(sql.TESTED_REVISION,)]
    assert len(sweep.load()) == 19 and len(list(here.glob("results/mlflow-*.db"))) == 1


def test_a_schema_from_a_newer_mlflow_is_refused(here):
    query(unpacked(here) / "mlflow.db", "update alembic_version set version_num = 'future'")
    with pytest.raises(sweep.ServiceError, match="upgrade MLflow"):
        sweep.load()


def test_odd_names_are_stored_and_read(here):
    (here / "g.yaml").write_text('env: {_target_: tests.sweep.parts.Paid, bonus: {"(0,1)": 5}}')
    swept("+grid=g.yaml", *SMALL, "learner=tests.sweep.parts.Talkative", "seeds=2")
    row = sweep.load().iloc[0]
    assert (row["env.bonus.(0,1)"], row.effective_rank, row.own_rank) == (5, 3.7, 3)
    assert list(sweep.load(curves=True).own_rank) == [3] * 6 and pd.isna(row["rank"])
    assert "Best:" in str(sweep.answer()) and len(stored(here / "results/mlflow.db", "config")) == 1


def test_other_peoples_runs_are_ignored_and_summaries_are_not_needed(here):
    database = unpacked(here) / "mlflow.db"
    with Store(Options.of({}), writable=True) as store:
        theirs = store.write(
            [Record("x", {"kind": kind}) for kind in ("summary", "trial", "config")]
        )
        for run in theirs:
            store.amend(run, {"format": "pdf"})
        assert len(sweep.answer().trials) == 18
        store.discard([run.id for run in store.runs("summary")])
    assert len(sweep.answer(everything=True).trials) == 18
    swept(*SMALL, "seeds=1")
    assert query(
        database, "select count(*) from runs where name = 'x' and deleted_time is null"
    ) == [(3,)]


@pytest.mark.slow
def test_the_advice_about_a_deleted_experiment_works(here):
    query(
        unpacked(here) / "mlflow.db",
        "update experiments set lifecycle_stage = 'deleted' where name = 'sr'",
    )
    with pytest.raises(sweep.ServiceError, match="deleted") as refusal:
        sweep.load()
    path = f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}"  # noqa: PTH120
    advice = re.search("restore it: (.*)", str(refusal.value))[1]
    subprocess.run(advice, shell=True, check=True, env=os.environ | {"PATH": path}, cwd="/")
    assert len(sweep.load()) == 18


def test_the_callers_mlflow_settings_are_left_as_they_were(here, monkeypatch):
    unpacked(here)
    monkeypatch.setattr(sql, "TESTED_REVISION", "another")
    sweep.load()  # which imports MLflow, and that has settings of its own
    logging.getLogger("mlflow").setLevel(logging.DEBUG)
    before = dict(os.environ)
    sweep.load()
    level = logging.getLogger("mlflow").level
    logging.getLogger("mlflow").setLevel(logging.INFO)
    assert level == logging.DEBUG and dict(os.environ) == before
    assert "MLFLOW_HTTP_REQUEST_MAX_RETRIES" not in before


def test_a_missing_database_driver_is_a_clear_error(here):
    with pytest.raises(sweep.ServiceError, match="driver is missing"):
        sweep.load(tracking_uri="mysql://me@127.0.0.1:1/x")
