"""One suite for both ways into MLflow, and a row-by-row comparison of what they write."""

import shutil
import subprocess
import tempfile
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

import pytest
import sqlalchemy

from sweep.model.options import Options
from sweep.tracking import schema, sql
from sweep.tracking.location import Location
from sweep.tracking.records import Record
from sweep.tracking.store import BadRecord, Store
from tests.sweep.helpers import free_port, until

TABLES = ("runs", "tags", "params", "metrics", "latest_metrics", "experiments", "experiment_tags")


def records():
    curve = [(10, 0.1 + 0.2), (20, -1e-300), (30, 1e299)]
    tags = {"kind": "trial", "description": "é'%\"\\\t\n" * 1500, "empty": ""}
    params = {"rank": "8", "bonus.(0,1)": "it's", "long" * 99: ""}
    return [
        Record("λ=0.9 ?", tags, params, {"error": curve, "param.rank": [(0, 8.0)]}, {"a.csv": "é"}),
        Record("failed", {"kind": "trial"}, status="FAILED"),
        Record("open", {"kind": "summary"}, metrics={"trials": [(0, 3.0)]}, status="RUNNING"),
    ]


@pytest.fixture(scope="module")
def postgres():
    programs, port = max(Path("/usr/lib/postgresql").glob("*/bin")), free_port()
    with tempfile.TemporaryDirectory() as folder:
        shutil.chown(folder, "postgres")
        script = f"""
            {programs}/initdb -D data -U me -A trust -E UTF8 >/dev/null
            exec {programs}/postgres -D data -h 127.0.0.1 -p {port} -k '' -F
        """
        server = subprocess.Popen(["setpriv", "--reuid=postgres", "sh", "-ec", script], cwd=folder)
        ready = [programs / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(port)]
        try:
            until(lambda: subprocess.run(ready).returncode == 0)
            uri = f"postgresql://me@127.0.0.1:{port}"
            schema.create(Location(f"{uri}/template1", None, Path(folder)))
            yield uri
        finally:
            server.send_signal(2)
            server.wait()


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.cluster)])
def new_store(request, tmp_path, monkeypatch):
    def make(way):
        uri = None
        if request.param == "postgresql":
            server, name = request.getfixturevalue("postgres"), f"d{abs(hash((tmp_path, way)))}"
            subprocess.run(
                ["psql", "-q", f"{server}/postgres", "-c", f"create database {name}"], check=True
            )
            uri = f"{server}/{name}"
        with monkeypatch.context() as patch:
            if way == "client":
                patch.setattr(sql, "TESTED_REVISION", "another")
            store = Store(
                Options.of({"output": str(tmp_path / way), "tracking_uri": uri, "store_wait": 5}),
                True,
            )
        assert type(store._backend).__name__.lower() == f"{way}backend"
        return stack.enter_context(store)

    with ExitStack() as stack:
        yield make


@pytest.fixture(params=["sql", "client"])
def store(request, new_store):
    return new_store(request.param)


def test_what_is_written_is_read_back(store):
    whole, failed, summary = store.write(records())
    found = {run.id: run for run in store.runs("trial")}
    assert {key: run.status for key, run in found.items()} == {
        whole.id: "FINISHED",
        failed.id: "FAILED",
    }
    assert found[whole.id].tags["description"] == records()[0].tags["description"]
    assert found[whole.id].metrics == {"error": 1e299}
    assert {run.tags.get("description") for run in store.runs("trial", ["description"])} == {
        records()[0].tags["description"], None,
    }  # fmt: skip
    points = store.points({whole.id: ["error"], failed.id: []})
    assert sorted(point[2:] for point in points) == records()[0].metrics["error"]
    assert store.read_file(store.artifacts_of(whole.id), "a.csv") == "é"

    store.amend(summary, {"progress": "1/3"}, "FINISHED")
    store.discard([failed.id])
    assert [(r.status, r.tags["progress"]) for r in store.runs("summary")] == [("FINISHED", "1/3")]
    assert [run.id for run in store.runs("trial")] == [whole.id]


def test_writing_again_stores_each_record_once(store):
    batch = records()[:2]
    (first,) = store.write(batch[:1])
    assert store.write(batch, again=True)[0].id == first.id and len(store.runs("trial")) == 2


def test_a_bad_record_leaves_no_complete_run(store):
    with pytest.raises(BadRecord):
        store.write([replace(records()[0], params={"x": "\ud800"})])
    assert [run for run in store.runs("trial") if run.status == "FINISHED"] == []


def test_more_runs_than_one_page_holds(new_store, monkeypatch):
    store = new_store("sql")
    written = store.write([Record("x", {"kind": "trial"}) for _ in range(230)])
    monkeypatch.setattr(sql, "TESTED_REVISION", "another")
    with Store(Options.of({"tracking_uri": store.location.uri})) as through_client:
        assert {run.id for run in through_client.runs("trial")} == {run.id for run in written}


def test_both_write_the_same_rows(new_store):
    batch = [*records(), Record("binned", {"kind": "trial"}, status="RUNNING")]

    def rows(store):
        runs = store.write(batch)
        store.amend(runs[1], {"kind": "other", "note": "x"}, "KILLED")
        store.discard([runs[-1].id])
        store.tag_experiment({"view": "{}"})
        engine, found = sqlalchemy.create_engine(store.location.uri), {}
        with closing(engine.connect()) as connection:
            for table in TABLES:
                text = []
                for row in connection.exec_driver_sql(f"select * from {table}").mappings():
                    text.append(repr({k: bool(v) if "time" in k else v for k, v in row.items()}))
                    for number, run in enumerate(runs):
                        text[-1] = (
                            text[-1]
                            .replace(run.id, f"<{number}>")
                            .replace(batch[number].token, f"<{number}>")
                        )
                found[table] = sorted(text)
        engine.dispose()
        return found

    ours, theirs = rows(new_store("sql")), rows(new_store("client"))
    assert all(ours.values()) and ours == theirs
