"""What a trial measures, and when it counts as diverged."""

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import sr
from sweep.trials.running import lesson_of, run_trials
from sweep.trials.threads import one_thread
from sweep.trials.worlds import world_of
from tests.sweep.helpers import SMALL, plan_of, results_of

CHAIN = "env=tabular", "env.transitions=[[0.9,0.1,0],[0,0.9,0.1],[0.1,0,0.9]]", "steps=2000"


def results(*words):
    return results_of(plan_of("seeds=1", "truth.states=200", *words))


def test_a_slow_runaway_is_diverged_and_keeps_a_readable_curve():
    healthy, slow, fast = results("learner=dense", "alpha=0.03,0.07,0.1")
    assert [x.outcome for x in (healthy, slow, fast)] == ["ok", "diverged", "diverged"]
    assert slow.reason.startswith("worse than predicting zero: sr_error is")
    assert fast.reason.startswith("running away")
    top = max(error for _, error in healthy.metrics["value_error"])
    for result in slow, fast:
        *curve, (step, last) = result.metrics["value_error"]
        assert step == result.metrics["diverged_step"][0][0] and len(curve) == step // 1000 - 1
        assert max(error for _, error in curve) < last and top < last < 100 * top


@pytest.mark.parametrize(
    "words",
    [
        "alpha=1e-7",
        "rank=1 env=four_rooms alpha=0.003",
        "steps=3 features=fourier alpha=0.001",
        "learner=lstd steps=30,300",
    ],
)
def test_slow_short_of_data_or_low_in_rank_is_not_diverged(words):
    assert {result.outcome for result in results("steps=2000", *words.split())} == {"ok"}


@pytest.mark.parametrize(
    "rewards", ["[1,0,0]", "[1e12,0,0]", "[1e-12,0,0]", "[0.1,0.2,-0.3]", "[0,0,0]"]
)
def test_the_verdict_does_not_depend_on_the_rewards(rewards):
    words = *CHAIN, f"env.rewards={rewards}", "learner=dense,lstd", "alpha=0.05,3", "gamma=0.9"
    healthy, lost, exact = results(*words)
    assert [x.outcome for x in (healthy, lost, exact)] == ["ok", "diverged", "ok"]
    assert lost.metrics["value_error"][-1][1] > healthy.metrics["value_error"][-1][1]


def test_rank_k_means_rank_k_whatever_waits_in_the_buffer():
    plan = plan_of(
        "rank=4", "buffer=1000", "alpha=0.03", "steps=2999,3000", "evaluations=1", "seeds=1"
    )
    before, after = (result.metrics for result in results_of(plan))
    assert before["value_error"][-1][1] == pytest.approx(after["value_error"][-1][1], rel=0.02)
    assert before["memory_mb"][-1][1] > 2 * 1000 * 1000 * 8 / 1e6
    learner = lesson_of(plan.trials[0], plan.kit).trained(plan.configs[0])
    assert np.linalg.matrix_rank(sr.matrix(learner)) == 4


def test_the_cost_of_least_squares_includes_its_solve():
    metrics = results("learner=lstd", "steps=1000", "evaluations=1")[0].metrics
    assert metrics["update_us"][-1][1] * 1000 >= 1e3 * metrics["solve_ms"][-1][1] > 0


def test_results_do_not_depend_on_the_grouping():
    words = (
        "learner=deferred,dense,incremental",
        "alpha=0.01,0.03,9",
        "half_life=null,50",
        "seeds=2",
    )
    plan = plan_of(*SMALL, *words)
    trials = sorted(plan.trials, key=lambda trial: (trial.seed, trial.config.stride_id))
    grouped = dict(
        zip(
            (t.key for t in trials),
            run_trials(trials, world_of(trials[0], plan.kit).truth(), plan.kit),
            strict=True,
        )
    )
    for trial, alone in zip(plan.trials, results_of(plan), strict=True):
        for name in ("value_error", "transfer_error", "sr_error"):
            assert grouped[trial.key].metrics[name] == alone.metrics[name]


def test_a_learners_own_metrics_cannot_take_the_place_of_ours():
    metrics = results(*SMALL, "learner=tests.sweep.parts.Talkative")[0].metrics
    assert metrics["value_error"][-1][1] > 0 and "rank" not in metrics
    assert metrics["own_rank"] == [(100, 3), (200, 3), (300, 3)] and "own_value_error" in metrics


def test_a_learner_with_chance_of_its_own_fails():
    (result,) = results(*SMALL, "learner=tests.sweep.parts.Unseeded")
    assert result.outcome == "failed" and "differs each time" in result.reason


def test_features_can_be_drawn_from_the_seed():
    def mixing(*words):
        plan = plan_of("features=tests.sweep.parts.RandomFeatures", "seeds=2", *words)
        assert all(result.outcome == "ok" for result in results_of(plan))
        return {world_of(trial, plan.kit).features.mixing.sum() for trial in plan.trials}

    small = "steps=300", "truth.states=20", "gamma=0.5"
    assert len(mixing(*small)) == 2 and len(mixing(*small, "features.seed=7")) == 1


def test_one_thread_limits_every_pool():
    def most():
        return max(pool["num_threads"] for pool in threadpool_info())

    with one_thread(), threadpool_limits(2):
        assert most() == 2
        with one_thread():
            assert most() == 1


def test_a_users_learner_is_judged_whatever_its_start_or_the_name_of_its_step_size():
    rooms = "env=four_rooms", "gamma=0.9", "steps=2000", "evaluations=1"
    slow = results(*rooms, "learner=tests.sweep.parts.Optimist", "alpha=0.01,1.7")
    named = results(*rooms, "learner=tests.sweep.parts.OwnRate", "learner.rate=0.01,1.7")
    assert [x.outcome for x in (*slow, *named)] == ["ok", "diverged"] * 2
