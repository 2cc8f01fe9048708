"""Whole sweeps: what they store, and how they resume."""

import json
import re
import shutil
import sys

import pandas as pd
import pytest

import sweep
from sweep.model.trial import ERROR_CAP
from tests.sweep.helpers import ROOT, SMALL, assert_whole, query, stored

GRID = [*SMALL, "learner=deferred,dense", "alpha=0.01,0.03,9", "seeds=2", "confirm=2"]
NO_RAY = "ray.address=127.0.0.1:1"  # any attempt to use Ray would fail


def test_a_sweep_is_stored_then_reused_then_extended(shell):
    results, database = shell.folder / "results", shell.folder / "results/mlflow.db"
    output = shell.run(*GRID)
    assert "12/12 done, 4 diverged, 0 failed" in output and "on 2 fresh seeds" in output
    assert not re.search(r"INFO|WARN|\x1b|\.cc:|Warning: [^t]", output)
    assert_whole(database, *GRID)
    counts = [len(stored(database, kind)) for kind in ("config", "confirmation", "summary")]
    assert counts == [6, 2, 1]
    one_curve = "select * from metrics where run_uuid = '' and key = '' order by timestamp, step"
    assert "run_uuid=?" in str(query(database, f"explain query plan {one_curve}"))
    assert query(database, "select max(abs(value)), max(is_nan) from metrics") == [(ERROR_CAP, 0)]

    trials, curves = sweep.load(results), sweep.load(results, curves=True)
    diverged = trials[trials.outcome == "diverged"]
    assert set(diverged.alpha) == {9} and set(diverged.diverged_step) == {100}
    assert set(diverged.value_error) == {ERROR_CAP}
    assert len(curves) == 8 * 3 + 4 and set(curves.step) == {100, 200, 300}
    healthy = curves[curves.outcome == "ok"]
    assert (healthy.orthogonality_error.notna() == (healthy.learner == "deferred")).all()
    means = trials[trials.outcome == "ok"].groupby("config").value_error.mean()
    config_errors = sorted(error for _, _, error in stored(database, "config"))
    assert config_errors == pytest.approx([*sorted(means), ERROR_CAP, ERROR_CAP])

    runs = query(database, "select count(*) from runs")
    assert "12 trials: 12 reused, 0 to run" in shell.run(*GRID, NO_RAY)
    assert query(database, "select count(*) from runs")[0][0] == runs[0][0] + 1  # its summary
    assert "12 reused, 12 to run" in shell.run(*GRID, "seeds=4", "--dry-run")

    moved = results.rename(shell.folder / "déplacé 100% ?")
    wider = [*GRID, "alpha=0.01,0.03,0.1,9", "seeds=3", f"output={moved}", "workers=1"]
    assert "24 trials: 12 reused, 12 to run" in shell.run(*wider)
    assert_whole(moved / "mlflow.db", *wider)
    assert [len(stored(moved / "mlflow.db", kind)) for kind in ("config", "confirmation")] == [8, 4]
    assert not results.exists()

    (moved / "report.html").unlink()
    shutil.rmtree(moved / "figures")
    shell.run("report", f"output={moved}")
    assert (moved / "report.html").exists() and (moved / "figures/problem1-values.pdf").exists()
    shell.run("export", "all.parquet", f"output={moved}")
    assert len(pd.read_parquet(shell.folder / "all.parquet")) == 24


def test_the_example_runs_and_editing_it_makes_its_trials_stale(shell):
    shutil.copytree(ROOT / "examples", shell.folder / "examples")
    grid = ["+grid=examples/own_parts.yaml", "steps=500", "truth.rollouts=4", "seeds=2"]
    assert "18/18 done, 0 diverged, 0 failed" in shell.run(*grid)
    with (shell.folder / "examples/own_parts.py").open("a") as file:
        file.write("Corridor.n_actions = 2\n")
    output = shell.run(*grid, "alpha=0.01")
    assert "0 reused, 6 to run" in output and "stale: the source of your env" in output
    assert sweep.load(shell.folder / "results").stale.value_counts().to_dict() == {
        True: 18,
        False: 6,
    }
    assert len(sweep.answer(shell.folder / "results", everything=True).trials) == 6


def test_an_edit_to_an_imported_module_changes_the_id(shell):
    (shell.folder / "mine.py").write_text("import sr, knobs\nclass Mine(sr.DenseSR): ...\n")
    code = (
        "from tests.sweep.helpers import plan_of; print(plan_of('learner=mine.Mine').trials[0].id)"
    )
    seen = []
    for text in (b"A = 1\n", b"A = 1\r\n", b"A = 2\n"):
        (shell.folder / "knobs.py").write_bytes(text)
        seen.append(shell.spawn(sys.executable, "-c", code).end())
    assert seen[0] == seen[1] != seen[2]


def test_other_environments_sweep(shell):
    words = "steps=500", "evaluations=2", "truth.states=10", "truth.rollouts=2", "seeds=1", "rank=4"
    output = shell.run("env=acrobot,frozen_lake,four_rooms", "gamma=0.9", *words)
    assert "3/3 done, 0 diverged, 0 failed" in output and output.count("Best:") == 3


SCRIPT = """
import json, os, sys
import sweep
from sweep.execution.cluster import Cluster, ray
from sweep.config.request import parse

before = os.environ["HOME"]
first = sweep.run(sys.argv[1:], rank=[2, 4], seeds=1, lambda_=0.5)
assert not ray.is_initialized() and os.environ["HOME"] == before

session = Cluster(parse([]).options, print)
session.start()
second = sweep.run(sys.argv[1:], learner="tests.sweep.parts.Threads", seeds=1)
assert ray.get(ray.put(1)) == 1
session.close()

from sweep.trials import worker
from sweep.model.trial import Config
row = first.iloc[1]
error = worker.compute_truth(Config.from_json(row.description)).errors(sweep.replay(row))
print(json.dumps([list(map(int, first["rank"])), len(sweep.load()), second.threads[0],
                  error["value_error"] / row.value_error]))
"""


def test_python_runs_sweeps_inside_and_outside_a_ray_session(shell):
    script = shell.spawn(sys.executable, "-c", SCRIPT, *SMALL, env={"OPENBLAS_NUM_THREADS": "2"})
    assert json.loads(script.end().splitlines()[-1]) == [[2, 4], 3, 1, pytest.approx(1)]


@pytest.mark.parametrize("command", [["ui"], ["report"], ["export", "x.csv"]])
def test_reading_an_empty_folder_says_so(command, shell):
    assert "there are no results" in shell.run(*command, status=2)
    assert not (shell.folder / "results").exists()
