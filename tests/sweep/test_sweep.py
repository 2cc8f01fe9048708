"""Whole sweeps: what they store, and how they resume."""

import json
import os
import re
import shutil
import sys

import pandas as pd
import pytest

import sweep
from sweep.service.export import export_trials
from sweep.trials.worlds import world_of
from tests.sweep.helpers import ROOT, SMALL, assert_whole, plan_of, query, stored, swept

GRID = [*SMALL, "learner=deferred,dense", "alpha=0.01,0.03,9", "seeds=2", "confirm=2"]
NO_RAY = "ray.address=127.0.0.1:1"  # any attempt to use Ray would fail


@pytest.mark.slow
def test_a_sweep_is_stored_then_reused_then_extended(shell):
    results, database = shell.folder / "results", shell.folder / "results/mlflow.db"
    output = shell.run(*GRID)
    assert "12/12 done, 4 diverged, 0 failed" in output and "on 2 fresh seeds" in output
    assert not re.search(r"INFO|WARN|\x1b|\.cc:|Warning: [^t]", output)
    assert_whole(database, *GRID)
    counts = [len(stored(database, kind)) for kind in ("config", "confirmation", "summary")]
    assert counts[::2] == [6, 1] and counts[1] in (2, 4)  # the winner, and perhaps its rival
    one_curve = "select * from metrics where run_uuid = '' and key = '' order by timestamp, step"
    assert "run_uuid=?" in str(query(database, f"explain query plan {one_curve}"))
    assert query(database, "select max(is_nan) from metrics") == [(0,)]

    trials, curves = sweep.load(results), sweep.load(results, curves=True)
    diverged = trials[trials.outcome == "diverged"]
    assert set(diverged.alpha) == {9} and set(diverged.diverged_step) == {100}
    (ceiling,) = set(diverged.value_error)
    assert trials.value_error[trials.outcome == "ok"].max() < ceiling < 1e3
    assert diverged.diverged_reason.str.match("running away|overflow").all()
    assert len(curves) == 8 * 3 + 4 and set(curves.step) == {100, 200, 300}
    healthy = curves[curves.outcome == "ok"]
    assert (healthy.orthogonality_error.notna() == (healthy.learner == "deferred")).all()
    means = trials[trials.outcome == "ok"].groupby("config").value_error.mean()
    config_errors = sorted(error for _, _, error in stored(database, "config"))
    assert config_errors == pytest.approx([*sorted(means), ceiling, ceiling])

    runs = query(database, "select count(*) from runs")
    assert "12 trials: 12 reused, 0 to run" in shell.run(*GRID, NO_RAY)
    assert query(database, "select count(*) from runs")[0][0] == runs[0][0] + 1  # its summary
    assert "12 reused, 12 to run" in shell.run(*GRID, "seeds=4", "--dry-run")

    moved = results.rename(shell.folder / "déplacé 100% ?")
    wider = [*GRID, "alpha=0.01,0.03,0.1,9", "seeds=3", f"output={moved}", "workers=1"]
    assert "24 trials: 12 reused, 12 to run" in shell.run(*wider)
    assert_whole(moved / "mlflow.db", *wider)
    assert len(stored(moved / "mlflow.db", "config")) == 8
    assert not results.exists()

    (moved / "report.html").unlink()
    shutil.rmtree(moved / "figures")
    shell.run("report", f"output={moved}")
    assert (moved / "report.html").exists() and list(moved.glob("figures/*.pdf"))
    shell.run("export", "all.parquet", f"output={moved}")
    assert len(pd.read_parquet(shell.folder / "all.parquet")) == 24


@pytest.mark.slow
def test_the_example_runs(shell):
    shutil.copytree(ROOT / "examples", shell.folder / "examples")
    grid = ["+grid=examples/own_parts.yaml", "steps=500", "truth.rollouts=4", "seeds=2", "-m"]
    assert "18/18 done, 0 diverged, 0 failed" in shell.run(*grid)
    assert not sweep.load(shell.folder / "results").stale.any()


@pytest.mark.slow
def test_other_environments_sweep(here):
    words = "steps=500", "evaluations=2", "truth.states=10", "truth.rollouts=2", "seeds=1", "rank=4"
    answer = swept("env=acrobot,frozen_lake,four_rooms", "gamma=0.9", *words)
    assert list(answer.trials.outcome) == ["ok"] * 3 and str(answer).count("Best:") == 3


SCRIPT = """
import json, os, sys
import ray, sweep
from sweep.execution.cluster import Cluster

before = os.environ["HOME"]
first = sweep.run(sys.argv[1:], rank=[2, 4], seeds=1, lambda_=0.5)
assert not ray.is_initialized() and os.environ["HOME"] == before

# A caller's own Ray, whose workers would use two threads.
import sweep.execution.local as local
local._THREADS.clear()
session = Cluster()
session.start()
second = sweep.run(sys.argv[1:], points=[{"learner": "tests.sweep.parts.Threads"}], seeds=1)
from tests.sweep.parts import most_threads
usual = ray.get(ray.remote(most_threads).remote())
session.close()
print(json.dumps([list(map(int, first["rank"])), len(sweep.load()), usual, second.threads[0]]))
"""


@pytest.mark.slow
def test_python_runs_sweeps_inside_and_outside_a_ray_session(shell):
    two = dict.fromkeys(["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"], "2")
    script = shell.spawn(sys.executable, "-c", SCRIPT, *SMALL, env=two)
    assert json.loads(script.end().splitlines()[-1]) == [[2, 4], 3, min(2, os.cpu_count()), 1]


def test_a_replayed_learner_has_its_trials_error(here):
    row = swept(*SMALL, "steps=299", "seeds=1").trials.iloc[0]
    plan = plan_of(*SMALL, "seeds=1")
    errors = world_of(plan.trials[0], plan.kit).truth().errors(sweep.replay(row))
    assert errors["value_error"] == pytest.approx(row.value_error)
    export_trials(plan.options, here / "trials.csv", curves=False, confirmations=False)
    assert sweep.replay(pd.read_csv(here / "trials.csv").iloc[0]).steps == 299
    with pytest.raises(sweep.BadInput, match="one trial's row"):
        sweep.replay(sweep.load(curves=True).iloc[0])


@pytest.mark.parametrize("command", [["ui"], ["report"], ["export", "x.csv"]])
def test_reading_an_empty_folder_says_so(command, shell):
    assert "there are no results" in shell.run(*command, status=2)
    assert not (shell.folder / "results").exists()
