"""The statistics against independent calculations and seeded simulations."""

import shlex
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from sweep.analysis.statistics import summarise
from tests.sweep.helpers import plan_of
from tests.sweep.synthetic import answer_of


def test_intervals_and_ties_agree_with_scipy():
    rng = np.random.default_rng(0)
    errors = 5 + rng.normal(0, 1, 6) + rng.normal(0, 0.1, (12, 6)) + 0.03 * np.arange(12)[:, None]
    plan = plan_of("rank=range(1,13)", "seeds=6", "confirm=0")
    (problem,) = answer_of(plan, lambda s, seed: errors[s["rank"] - 1, seed]).problems
    for row in problem.configs.itertuples():
        sample = errors[row.rank - 1]
        expected = stats.ttest_1samp(sample, 0).confidence_interval(0.95)
        assert (row.value_error_low, row.value_error_high) == pytest.approx(expected)
        assert row.value_error_auc_high == pytest.approx(2 * expected.high)
    best = errors.mean(axis=1).argmin()
    others = [i for i in range(12) if i != best]
    ties = {i + 1 for i in others if stats.ttest_rel(errors[i], errors[best]).pvalue > 0.05}
    assert problem.winner["rank"] == best + 1
    assert set(problem.ties["rank"]) == ties and 0 < len(ties) < 11


@pytest.mark.parametrize(
    ("law", "least"),
    [(stats.norm(3, 0.5), 0.94), (stats.lognorm(0.3), 0.93)],
    ids=["normal", "skewed"],
)
def test_intervals_cover_the_true_mean_at_five_seeds(law, least):
    (problem,) = answer_of(plan_of("seeds=5"), lambda s, seed: 1.0).problems
    trials = pd.concat([problem.trials] * 4000, ignore_index=True)
    trials["config"], trials["value_error"] = (
        trials.index // 5,
        law.rvs(len(trials), random_state=0),
    )
    configs = summarise(trials)
    covered = (configs.value_error_low < law.mean()) & (law.mean() < configs.value_error_high)
    assert least < covered.mean() < 0.96


def test_confirmation_removes_the_winners_bias():
    rng = np.random.default_rng(0)
    plan = plan_of("gamma=range(0,0.8,0.01)", "rank=range(1,21)", "seeds=5")
    problems = answer_of(plan, lambda s, seed: rng.normal(10, 1)).problems
    assert len(problems) == 80
    assert np.mean([problem.winner.value_error for problem in problems]) < 9.4
    assert np.mean([p.confirmation.value_error for p in problems]) == pytest.approx(10, abs=0.15)


def test_a_diverged_seed_ranks_a_configuration_last():
    def error(settings, seed):
        return {1: None if seed < 2 else 0.1, 2: 50.0 + seed}[settings["rank"]]

    answer = answer_of(plan_of("rank=1,2"), error)
    assert list(answer.configs["rank"]) == [2, 1] and list(answer.configs.diverged) == [0, 2]
    assert np.isnan(answer.configs.value_error.iloc[1])
    assert "No best" in str(answer_of(plan_of("rank=1,2"), lambda s, seed: None))


def test_different_targets_are_never_ranked_together():
    plan = plan_of("gamma=0.9,0.99", "policy.epsilon=0,0.1", "features=tiles,rbf", "seeds=1")
    answer = answer_of(plan, lambda s, seed: s["gamma"])
    assert [len(problem.configs) for problem in answer.problems] == [2] * 4
    assert len({problem.title for problem in answer.problems}) == 4
    assert "no interval" in str(answer)


def test_one_lucky_seed_does_not_win_an_unfinished_sweep():
    plan = plan_of("rank=1,2,3")
    trials = [t for t in plan.trials if t.config.settings["rank"] > 1 or t.seed == 0]
    answer = answer_of(plan, lambda s, seed: s["rank"] + 0.1 * (seed % 7), trials)
    assert answer.problems[0].winner["rank"] == 2 and "unfinished: 11 of 15" in str(answer)


def test_the_smallest_rank_is_found_at_its_own_best_alpha_for_each_reward():
    def error(settings, seed):
        rank = settings.get("rank", np.inf)
        penalty = 1 if settings["alpha"] == (0.1 if rank == 8 else 0.01) else 3
        return penalty * (1 + 0.7 / rank), penalty * (1 + 9 / rank)

    plan = plan_of("learner=deferred,dense", "rank=4,8,64", "alpha=0.001,0.01,0.1")
    assert "of dense: 8 (task reward), none (other rewards)" in str(answer_of(plan, error))


def test_a_winner_without_a_step_size_does_not_hide_the_best_one_or_its_warning():
    plan = plan_of("learner=dense,lstd", "alpha=0.01,0.03")
    text = str(answer_of(plan, lambda s, seed: 2 - s.get("alpha", 1)))
    assert "Best: lstd" in text and "Best with a step size: dense λ=0.9 α=0.03" in text
    assert "alpha=0.01,0.03,0.09,0.27" in text


def test_findings_for_one_of_several_settings_name_it():
    plan = plan_of("learner=deferred,dense", "features=tiles,rbf")
    text = str(answer_of(plan, lambda s, seed: 1 + (s["features"] == "tiles")))
    assert "of dense with rbf: 32" in text and "by source with rbf: 1.00 dense" in text


def test_an_answer_from_all_sweeps_suggests_no_one_sweeps_command():
    answer = answer_of(plan_of("alpha=0.01,0.03"), lambda s, seed: 2 - s["alpha"])
    edge, _ = replace(answer, planned=0).advice()
    assert edge.command == "# in its own sweep, add alpha=0.09,0.27"


@pytest.mark.parametrize(("best", "added"), [(0.01, [0.001, 0.0032]), (0.1, []), (0.3, [0.9, 2.7])])
def test_the_advice_extends_the_grid(best, added):
    plan = plan_of("rank=4", "α=0.01,0.1,0.3")
    *edge, baselines = answer_of(plan, lambda s, seed: 1 + abs(s["alpha"] - best)).advice()
    extended = [plan_of(*shlex.split(advice.command)[3:]).axes["alpha"] for advice in edge]
    assert extended == ([sorted([0.01, 0.1, 0.3, *added])] if added else [])
    learners = plan_of(*shlex.split(baselines.command)[3:]).axes["learner"]
    assert learners == ["deferred", "dense", "lstd"]
