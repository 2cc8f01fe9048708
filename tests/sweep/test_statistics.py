"""The statistics against independent calculations and seeded simulations."""

import shlex
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from sweep.analysis.statistics import summarise
from sweep.model.trial import FIRST_FRESH_SEED, Trial
from sweep.reporting.typeset import best_table
from sweep.reporting.wording import with_interval
from tests.sweep.helpers import plan_of
from tests.sweep.synthetic import FAILED, answer_of


def test_intervals_and_paired_gaps_agree_with_scipy():
    rng = np.random.default_rng(0)
    errors = 5 + rng.normal(0, 1, 6) + rng.normal(0, 0.1, (12, 6)) + 0.07 * np.arange(12)[:, None]
    plan = plan_of("rank=range(1,13)", "seeds=6", "confirm=0")
    (problem,) = answer_of(plan, lambda s, seed: errors[s["rank"] - 1, seed]).problems
    for row in problem.configs.itertuples():
        sample = errors[row.rank - 1]
        expected = stats.ttest_1samp(sample, 0).confidence_interval(0.95)
        assert (row.value_error_low, row.value_error_high) == pytest.approx(expected)
        assert row.value_error_auc_high == pytest.approx(2 * expected.high)
    best = errors.mean(axis=1).argmin()
    assert problem.winner["rank"] == best + 1
    for row in problem.configs.iloc[1:].itertuples():
        logs = np.log(errors[[row.rank - 1, best]])
        expected = np.expm1(stats.ttest_rel(*logs).confidence_interval(0.95))
        assert (row.gap_low, row.gap_high) == pytest.approx(expected)
        assert (row.verdict == "tied") == (expected[1] <= 0.1)
    assert {"tied", "worse"} < set(problem.configs.verdict)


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
    plan = plan_of("gamma=range(0,0.8,0.02)", "rank=range(1,21)", "seeds=5")
    problems = answer_of(plan, lambda s, seed: rng.normal(10, 1)).problems
    assert len(problems) == 40
    assert np.mean([problem.winner.value_error for problem in problems]) < 9.4
    assert np.mean([p.confirmation.value_error for p in problems]) == pytest.approx(10, abs=0.2)


def test_a_winner_that_fails_on_fresh_seeds_is_flagged_and_so_is_its_row():
    def error(settings, seed):
        return settings["rank"] * (40 if seed >= FIRST_FRESH_SEED else 1)

    answer = answer_of(plan_of("rank=1,2"), error)
    assert "Warning: its error is 40 times as high on fresh seeds." in str(answer)
    assert list(best_table(answer)["value error on fresh seeds"]) == ["40.0 ± 0", ""]


def test_the_best_names_its_value_on_an_axis_whose_other_values_failed():
    plan = plan_of("features.tilings=2,4")
    answer = answer_of(plan, lambda s, seed: FAILED if s["features.tilings"] == 4 else 1.0)
    assert "features.tilings=2, value error" in str(answer)
    assert list(best_table(answer)["features.tilings"]) == ["2"]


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
    assert "rank=1 λ=0.9 α=0.01 is lower on its 1 seed" in str(answer)


def test_a_failed_seed_does_not_hide_a_better_configuration():
    def error(settings, seed):
        return FAILED if (settings["rank"], seed) == (1, 3) else 10 * settings["rank"] + seed % 2

    text = str(answer_of(plan_of("rank=1,2", "seeds=10"), error))
    assert "Best: deferred rank=1" in text and "over 9 seeds (1 more failed)" in text


def test_means_over_different_seeds_are_not_compared():
    plan = plan_of("rank=1,2", "seeds=6", "confirm=0")
    trials = [t for t in plan.trials if t.config.settings["rank"] == 1 or t.seed < 4]
    answer = answer_of(plan, lambda s, seed: s["rank"] + 50 * (seed > 3), trials)
    assert (
        list(answer.configs["rank"]) == [1, 2]
        and answer.configs.value_error.is_monotonic_decreasing
    )


def test_every_stored_fresh_seed_counts():
    plan = plan_of("rank=1,2", "confirm=2")
    trials = plan.trials + [Trial(plan.configs[0], FIRST_FRESH_SEED + i) for i in range(5)]
    assert "on 5 fresh seeds" in str(answer_of(plan, lambda s, seed: s["rank"] + seed % 3, trials))


def test_every_swept_key_is_a_column():
    configs = answer_of(plan_of("policy.epsilon=0,0.2", "buffer=4,8"), lambda s, seed: 1.0).configs
    assert len(configs.groupby(["policy.epsilon", "buffer"])) == 4


@pytest.mark.parametrize(
    ("mean", "half", "text"),
    [(2.7, 0.3, "2.70 ± 0.30"), (3.3312, 0.0921, "3.331 ± 0.092"), (1234.5, 99.7, "1,230 ± 100"),
     (2.5e12, 3e11, "(2.50 ± 0.30)e12"), (1.0, np.nan, "1.00")],
)  # fmt: skip
def test_digits_match_the_interval(mean, half, text):
    assert with_interval(mean, half) == text


def test_any_interval_reads_back_as_its_numbers():
    for mean, share in 10 ** np.random.default_rng(0).uniform([-12, -8.9], [12, 2], (2_000, 2)):
        pair, _, power = with_interval(mean, share * mean).replace(",", "").partition(")e")
        shown = [float(x) * 10 ** int(power or 0) for x in pair.lstrip("(").split("±")]
        assert shown == pytest.approx([mean, share * mean], abs=0.051 * share * mean)


def test_no_rank_is_called_enough_where_dense_has_learned_nothing():
    text = str(answer_of(plan_of("learner=deferred,dense", "rank=1,8"), lambda s, seed: 99.0))
    assert "Smallest rank: undecided. Predicting zero" in text and "Against dense" not in text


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
    edge, _ = replace(answer, scope=replace(answer.scope, seeds=[])).advice
    assert edge.command == "# in its own sweep, add alpha=0.09,0.27"


@pytest.mark.parametrize(("best", "added"), [(0.01, [0.001, 0.0032]), (0.1, []), (0.3, [0.9, 2.7])])
def test_the_advice_extends_the_grid(best, added):
    plan = plan_of("rank=4", "α=0.01,0.1,0.3")
    *edge, baselines = answer_of(plan, lambda s, seed: 1 + abs(s["alpha"] - best)).advice
    extended = [plan_of(*shlex.split(advice.command)[3:]).axes["alpha"] for advice in edge]
    assert extended == ([sorted([0.01, 0.1, 0.3, *added])] if added else [])
    learners = plan_of(*shlex.split(baselines.command)[3:]).axes["learner"]
    assert learners == ["deferred", "dense", "lstd"]


def test_every_compared_setting_is_checked_for_its_own_edge(tmp_path):
    (tmp_path / "g.yaml").write_text(
        "learner: dense\ncases:\n- {features: fourier, alpha: [1e-4, 3e-4, 1e-3]}\n"
        "- {features: tiles, alpha: [0.01, 0.03, 0.1]}\n- {features: rbf}"
    )
    text = str(
        answer_of(plan_of(f"+grid={tmp_path}/g.yaml"), lambda s, _: 1 + abs(s["alpha"] - 0.03))
    )
    assert "α is on the edge of the grid for dense fourier." in text
    assert "never tuned, so the comparison may be unfair, for dense rbf." in text
    assert "# for dense fourier, add alpha=0.0032,0.01" in text and "for dense tiles" not in text


def test_advice_looks_at_lambda_and_in_the_gap_below_divergence():
    plan = plan_of("alpha=0.003,0.03,0.3", "lambda=0,0.5")

    def error(settings, _):
        return None if settings["alpha"] == 0.3 else 2 - settings["alpha"] - settings["lambda"]

    edge, _ = answer_of(plan, error).advice
    assert edge.command.endswith("alpha=0.003,0.03,0.065,0.14,0.3 lambda=0,0.5,0.75,1")


def test_the_stability_limit_is_given_for_each_lambda_and_any_axis_that_moves_it():
    def error(settings, _):
        limit = (0.1 if settings["lambda"] else 0.3) * 4 / settings["features.tilings"]
        return None if settings["alpha"] >= limit else 1.0

    words = "alpha=0.01,0.1,0.3", "lambda=0,0.9", "rank=4,8", "seeds=1"
    text = str(answer_of(plan_of(*words, "features.tilings=4"), error))
    assert "6 of 12, from α=0.1 at λ=0.9; from α=0.3 at λ=0." in text
    text = str(answer_of(plan_of(*words, "features.tilings=1,4"), error))
    assert "from α=0.1 at λ=0.9 features.tilings=4; from α=0.3 at λ=0 features.tilings=4." in text


@pytest.mark.parametrize(
    ("gaps", "fresh", "claim"),
    [
        ({8: 1.01, 16: 1.0}, {}, "8"),
        ({8: 1.01, 16: 1.0}, {8: 1.5}, "16"),  # it owed its place to the sweep's own seeds
        ({8: 1.01, 16: 1.0}, {8: None}, "16"),
        ({8: 1.01, 16: 2.0}, {8: None}, "undecided"),
        ({8: 2.0, 16: 1.1}, {}, "undecided"),
        ({8: 2.0, 16: 1.5}, {}, "none"),
    ],
)
def test_the_smallest_rank_needs_evidence_that_holds_on_fresh_seeds(gaps, fresh, claim):
    def error(settings, seed):
        if "rank" not in settings:
            return 1 + seed % 5
        gap = (gaps | fresh if seed >= FIRST_FRESH_SEED else gaps)[settings["rank"]]
        return gap and (1 + seed % 5) * gap * (1 + 0.02 * (seed % 5 - 2))

    text = str(answer_of(plan_of("learner=deferred,dense", "rank=8,16"), error))
    assert f"of dense: {claim} (task reward)" in text


def test_select_chooses_the_metric_that_ranks():
    def error(settings, _):
        return settings["rank"], 1 / settings["rank"]

    assert "Best: deferred rank=1" in str(answer_of(plan_of("rank=1,2"), error))
    answer = answer_of(plan_of("rank=1,2", "select=sr_error"), error)
    assert "Best: deferred rank=2 λ=0.9 α=0.01, SR error 0.00500" in str(answer)
    assert set(answer.fresh["rank"]) == {2}
