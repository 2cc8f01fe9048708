"""Races and samplers, on errors with known means."""

import itertools
import math
import re
from dataclasses import replace

import numpy as np
import pytest

import sweep
from sweep.model.scope import Scope
from sweep.search.race import deserving
from sweep.service.dry_run import preview
from sweep.service.loop import strategy_of
from tests.sweep.helpers import SMALL, plan_of, swept
from tests.sweep.synthetic import FAILED, answer_of, played

SPACE = "alpha=tag(log,interval(1e-4,1))", "lambda=interval(0,1)"


def ridge(settings, seed):
    """Best at α = 0.03 and λ = 0.8, just short of divergence."""
    if settings["alpha"] > 0.1:
        return None
    noise = np.random.default_rng([seed, int(1e9 * settings["alpha"])]).normal(0, 0.02)
    bowl = 0.2 * math.log(settings["alpha"] / 0.03) ** 2 + (settings["lambda"] - 0.8) ** 2
    return (1 + bowl + 1 / settings.get("rank", 99)) * (1 + seed % 3) * math.exp(noise)


def proposed(*words, stored=None):
    plan, results = plan_of(*words), dict(stored or {})
    scope = played(strategy_of(plan)(plan, results), results, ridge, Scope.of(plan))
    keys = [(config, seed) for config in scope.configs for seed in scope.seeds_of(config)]
    return {key: results[key] for key in keys}


def raced(logs):
    seen = np.full(logs.shape, np.nan)
    going = np.ones(len(logs), bool)
    while going.any():
        place = going, (~np.isnan(seen[going])).sum(axis=1)
        seen[place] = logs[place]
        going = deserving(seen)
    return seen


@pytest.mark.parametrize("tails", [30, 3])
@pytest.mark.parametrize(("seeds", "noise"), [(5, 0.03), (5, 0.07), (20, 0.15)])
def test_a_race_seldom_picks_one_that_is_beyond_the_tolerance(seeds, noise, tails):
    rng, misses = np.random.default_rng(0), []
    for _ in range(200):
        means = np.append(0, rng.uniform(0, 1, 14))
        draws = rng.standard_t(tails, (15, seeds)) * math.sqrt(1 - 2 / tails)
        seen = raced(means[:, None] + noise * draws + rng.normal(0, 0.3, seeds))
        misses.append(means[np.nanargmin(np.exp(seen).mean(axis=1))] > math.log(1.1))
    assert np.mean(misses) < 0.02


def test_a_dropped_configuration_comes_back_when_the_leaders_diverge():
    logs = np.arange(6.0)[:, None] + np.zeros(5)
    logs[:4, 3] = np.inf
    assert list((~np.isnan(raced(logs))).sum(axis=1)[4:] == 5) == [True, False]


def test_a_race_finds_each_cells_best_from_fewer_trials_and_says_what_it_dropped():
    words = "learner=deferred,dense", "rank=4,64", "lambda=0,0.5,0.8", "alpha=0.003,0.01,0.03,0.3"
    full, race = (answer_of(plan_of(*words, f"search={how}"), ridge) for how in ("grid", "race"))
    assert set(race.trials.trial_id) < set(full.trials.trial_id) and len(race.trials) < 0.45 * len(
        full.trials
    )
    assert list(race.problems[0].best_of_each().index) == list(
        full.problems[0].best_of_each().index
    )
    assert "Dropped by the race: " in str(race) and "unfinished" not in str(race)
    dropped = race.configs.dropna(subset="dropped_after")
    assert (dropped.seeds == dropped.dropped_after).all() and "best" not in set(dropped.verdict)


@pytest.mark.parametrize("search", ["race", "random", "tpe"])
def test_proposals_do_not_depend_on_what_is_stored_or_on_the_spelling(search):
    axes = ("alpha=0.003,0.01,0.03", "lambda=0,0.8") if search == "race" else SPACE
    words = f"search={search}", "budget=18", *axes
    undisturbed = proposed(*words, "rank=4,8")
    other = proposed("alpha=0.003,0.01,0.03", "lambda=0,0.8", "rank=4,8")
    half = dict(itertools.islice(undisturbed.items(), 0, None, 2))
    assert proposed(*reversed(words), "rank=8,4", "workers=7", stored=other | half) == undisturbed


@pytest.mark.parametrize("search", ["random", "tpe"])
def test_a_larger_budget_goes_on_from_a_smaller(search):
    small, large = (
        {key for key, _ in proposed(f"search={search}", f"budget={n}", *SPACE)} for n in (14, 23)
    )
    assert (len(small), len(large)) == (14, 23) and small < large


def test_tpe_finds_the_ridge_and_learns_to_avoid_divergence():
    found = [
        entry
        for (_, seed), entry in proposed("search=tpe", "budget=48", *SPACE).items()
        if not seed
    ]
    assert min(entry.finals["value_error"] for entry in found) < 1.05 * (1 + 1 / 32)
    assert sum(entry.outcome == "diverged" for entry in found) < 12  # a quarter of the space is
    values = [entry.trial.config.settings[key] for entry in found for key in ("alpha", "lambda")]
    assert all(value == float(f"{value:.3g}") for value in values)


def test_intervals_mix_with_lists_cases_and_interpolation(here):
    (here / "g.yaml").write_text(
        "search: random\nbudget: 6\nseeds: 2\nlambda: [0, 0.8]\ncases:\n- {learner: lstd}\n"
        "- rank: int(interval(2, 40))\n  alpha: ${div:0.2,${rank}}\n"
        "- {learner: dense, alpha: 'interval(0.01, 0.05)'}"
    )
    answer = answer_of(plan_of("+grid=g.yaml"), lambda s, seed: ridge({"alpha": 0.01} | s, seed))
    assert answer.configs.cell.value_counts().to_dict() == {"deferred": 6, "dense": 6, "lstd": 2}
    searched = answer.configs.dropna(subset="rank")
    assert list(searched.alpha) == pytest.approx(list(0.2 / searched["rank"]))


def test_a_space_with_few_points_ends():
    assert len({key for key, _ in proposed("search=tpe", "rank=int(interval(1,3))")}) == 3


def test_a_dry_run_gives_the_most_that_a_search_can_cost(here):
    assert "at most 480 trials" in preview(plan_of("search=tpe", "budget=48", "rank=8,32", *SPACE))


def test_a_race_and_a_grid_reuse_each_other(here, capsys):
    words = *SMALL, "alpha=0.001,0.003,0.01,0.03,0.1,9"
    ran = len(swept(*words, "search=race").trials)
    assert ran < 20 and len(sweep.answer().trials) == ran
    with pytest.raises(sweep.BadInput, match="search=race select=sr_error"):
        sweep.answer(select="sr_error")
    assert sweep.answer(tolerance=0.5).command.endswith("tolerance=0.5")
    swept(*words)
    assert f"{ran} reused, {30 - ran} to run" in capsys.readouterr().out
    assert len(swept(*words, "search=race").trials) == ran and len(sweep.load()) == 30


def test_points_run_as_they_are_on_the_rest(here):
    points = [{"alpha": 0.02, "λ": 0.1}, {"learner": "dense", "features.tilings": 2}]
    trials = sweep.run(SMALL, points=points, seeds=1, lambda_=0.7)
    assert trials[["learner", "alpha", "lambda", "features.tilings"]].to_numpy().tolist() == [
        ["deferred", 0.02, 0.1, 3], ["dense", 0.01, 0.7, 2],
    ]  # fmt: skip
    shelved = {path: path.stat().st_mtime_ns for path in here.glob("results/truths/*")}
    assert len(sweep.run(SMALL, points=[{"alpha": 0.05}], seeds=1)) == 1 and len(sweep.load()) == 3
    assert {path: path.stat().st_mtime_ns for path in shelved} == shelved and len(shelved) == 2


def test_one_cases_interval_leaves_the_other_cells_listed(here):
    (here / "g.yaml").write_text(
        "search: random\nbudget: 8\ncases:\n- {learner: dense, alpha: [0.001, 0.002]}\n"
        "- {rank: [4, 16], alpha: 'tag(log,interval(1e-5,1e-3))'}\n"
        "- {learner: incremental, rank: 'int(interval(2,9))'}"
    )
    answer = answer_of(plan_of("+grid=g.yaml"), ridge)
    assert {"deferred rank=4", "deferred rank=16", "incremental"} < set(answer.configs.cell)
    assert "α is on the edge of the grid for dense." in str(answer)
    assert "α is at the end of what was searched for deferred rank=16 and 1 more." in str(answer)


def test_a_failed_seed_does_not_put_the_best_out_of_a_race():
    def error(settings, seed):
        return FAILED if (settings["alpha"], seed) == (0.03, 1) else ridge(settings, seed)

    text = str(answer_of(plan_of("search=race", "alpha=0.001,0.003,0.01,0.03"), error))
    assert "α=0.03, value error" in text and "over 4 seeds (1 more failed)" in text


def test_a_sampler_that_leaves_a_gap_below_divergence_says_so():
    plan = plan_of("search=random", "budget=5", "alpha=tag(log,interval(1e-6,1))", "seeds=1")
    tried = sorted(answer_of(plan, lambda s, seed: 1.0).configs.alpha)
    low, _ = max(itertools.pairwise(tried), key=lambda pair: pair[1] / pair[0])
    answer = answer_of(plan, lambda s, seed: None if s["alpha"] > low else 2 - s["alpha"])
    assert "A better α may lie in the gap below divergence for deferred rank=32." in str(answer)


@pytest.mark.parametrize("search", ["random", "tpe"])
def test_a_draw_that_cannot_run_is_passed_over(search, capsys):
    space = "rank=int(interval(4,32))", "features.tiles=int(interval(2,6))", "features.tilings=1"
    configs = answer_of(plan_of(f"search={search}", "budget=20", *space), ridge).configs
    assert len(configs) == 20 and (configs["rank"] <= configs.n_features).all()
    assert capsys.readouterr().out.count("cannot run, such as: rank=") == 1


def test_each_sampler_seed_has_a_report_of_its_own():
    plans = (plan_of("search=random", *SPACE, f"sampler_seed={seed}") for seed in (1, 2))
    assert len({Scope.of(plan).name for plan in plans}) == 2


def test_a_searchs_stability_limit_is_given_for_each_listed_value():
    def error(settings, _):
        return None if settings["alpha"] > (0.1 if "half_life" in settings else 0.01) else 1.0

    answer = answer_of(plan_of("search=random", SPACE[0], "half_life=null,300"), error)
    assert re.search(
        r"from α=0.0\d+ at λ=0.9; from α=0.[1-9]\d* at λ=0.9 half_life=300", str(answer)
    )


def test_an_unfinished_search_has_dropped_nothing():
    answer = answer_of(plan_of("search=race", "alpha=0.001,0.003,0.01,0.03,0.04"), ridge)
    unfinished = replace(answer, scope=replace(answer.scope, settled=False))
    assert "Dropped" in str(answer) and "Dropped" not in str(unfinished)


def test_a_search_runs_a_failing_trial_once(here, capsys):
    faulty = "learner=tests.sweep.parts.Refusing", "alpha=interval(0.01,0.02)"
    assert swept(*SMALL, *faulty, "search=random", "budget=2", "seeds=1").failed == 2
    assert capsys.readouterr().out.count("Failed: ") == 2
