"""Nothing hangs or runs out of memory without a word."""

import re
import sys

import psutil
import pytest

from sweep.execution.backlog import Backlog, Pace
from sweep.execution.dispatcher import Dispatcher
from sweep.service.dry_run import preview
from sweep.support import machine
from sweep.support.errors import BadInput
from sweep.trials import cost
from sweep.trials.running import run_trials
from sweep.trials.worlds import world_of
from tests.sweep.helpers import SMALL, plan_of, swept, until

STUCK = [*SMALL, "learner=tests.sweep.parts.Stuck", "alpha=0.01,0.02,0.03", "seeds=1"]


def test_a_timeout_fails_the_stuck_trial_alone(here, capsys):
    trials = swept(*STUCK, "timeout=3").trials
    assert list(trials.outcome) == ["ok", "failed", "ok"]
    assert re.search(r"Failed: .*α=0.02.*timeout=3", capsys.readouterr().out)


def test_a_timeout_does_not_depend_on_a_trials_place_in_its_group():
    slow = "features=tests.sweep.parts.SlowTiles", "steps=77", "evaluations=1", "alpha=0.01,0.02"
    plan = plan_of(*SMALL, *slow, "seeds=1")
    results = run_trials(plan.trials, world_of(plan.trials[0], plan.kit).truth(), plan.kit, 0.9)
    assert [result.outcome for result in results] == ["failed", "failed"]


@pytest.mark.slow
def test_a_stuck_trial_is_named_and_holds_up_no_other(shell):
    driver = shell.start(*STUCK, "alpha=0.001,0.002,0.003,0.004,0.005,0.006,0.02,0.03,0.04")
    until(lambda: re.search(r"8/9 done.*α=0.02 γ=0.99 seed=0 has run for", driver.output))


@pytest.mark.slow
def test_a_trial_that_runs_out_of_memory_fails_and_says_so(shell):
    memory = psutil.virtual_memory()
    limit = {"RAY_memory_usage_threshold": str(1 - (memory.available - 2.6e9) / memory.total)}
    output = shell.run(*STUCK, "learner=tests.sweep.parts.Greedy", "workers=1", env=limit, status=1)
    assert "3/3 done, 0 diverged, 1 failed" in output and "out of memory on all 4 tries" in output


def test_progress_names_the_ground_truth(here):
    swept(*SMALL, "seeds=1")  # so that Ray is up
    plan = plan_of("policy=random", "gamma=0.9999", "seeds=1")
    dispatcher = Dispatcher(plan.options, plan.kit)
    next(_ for _ in dispatcher.run(plan.trials) if dispatcher.notes)
    dispatcher.cancel()
    assert dispatcher.notes[0].startswith("computing the ground truth for mountain_car γ=0.9999")


def test_a_trial_that_no_node_can_hold_is_announced(here):
    swept(*SMALL, "seeds=1")
    plan = plan_of(*SMALL, "seeds=1", "ray.address=auto")
    plan.kit.truth_bytes[plan.configs[0].world_id] = 10**13
    dispatcher = Dispatcher(plan_of("ray.address=auto", "output=other").options, plan.kit)
    next(_ for _ in dispatcher.run(plan.trials) if dispatcher.notes)
    dispatcher.cancel()
    assert dispatcher.notes == ["waiting for a node with 10000.0 GB of memory"]


def test_estimates_include_the_ground_truth(here):
    assert re.search(
        r"(min|h) of it for the ground truth", preview(plan_of("policy=random", "gamma=0.9999"))
    )
    with pytest.raises(BadInput, match=r"the ground truth .* needs about"):
        plan_of("features=rbf", "features.centers=200", "truth.states=100000", "steps=9")


@pytest.mark.parametrize("file", ["job/memory.max", "memory/job/step/memory.limit_in_bytes"])
def test_a_containers_limit_counts(file, tmp_path):
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text("1000000\n")
    (tmp_path / "memory.max").write_text("max\n")
    (tmp_path / "cgroup").write_text("0::/job/step\n")
    assert machine.memory(tmp_path, tmp_path / "cgroup") == 1_000_000


def test_groups_hold_a_second_or_two_and_shrink_toward_the_end():
    trials = plan_of("+grid", "gamma=0.9").trials
    backlog, groups = Backlog(trials, Pace()), []
    while backlog.queues:
        groups.append(backlog.take(trials[0].truth_id, cores=4))
    seconds = [sum(cost.seconds(trial.config) for trial in group) for group in groups]
    assert sorted(t.key for group in groups for t in group) == sorted(t.key for t in trials)
    assert seconds[0] > 1 and max(seconds) <= 4 and max(seconds[-4:]) < 0.3


DEAF = """
import signal, time
from sweep.support.signals import stop_on_signals
stop_on_signals()
while True:
    try:
        print("ready", flush=True), time.sleep(60)
    except BaseException:
        pass
"""


def test_a_second_ctrl_c_ends_a_command_that_swallowed_the_first(shell):
    deaf = shell.spawn(sys.executable, "-c", DEAF)
    for heard in (1, 2):
        until(lambda heard=heard: deaf.output.count("ready") == heard)
        deaf.process.send_signal(2)
    assert "Stopped" in deaf.end(130, seconds=8)
