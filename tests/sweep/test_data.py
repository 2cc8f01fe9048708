"""Sweeps of recordings."""

import shutil

import numpy as np
import pandas as pd
import pytest

import sr
import sweep
from tests.sweep.helpers import ROOT, plan_of, swept
from tests.sweep.synthetic import answer_of

FORAGER = ROOT / "examples/forager.csv"


def test_the_example_beats_its_baselines_wherever_the_file_lies(here, capsys):
    shutil.copy(FORAGER, "rat.csv")
    answer = swept("data=rat.csv", "tau=4", "rank=2,32")
    output = capsys.readouterr().out
    assert "9,000 frames at 10 Hz" in output and output.count("It beats both") == 2
    assert "Best: deferred rank=32 λ=0.9 α=0.01, error on other rewards" in output
    assert list(answer.fresh.seed) == [10**9] and answer.trials.gamma[0] == pytest.approx(
        np.exp(-0.1 / 4)
    )
    row = sweep.load().iloc[-1]
    recording = sr.Recording.read(FORAGER)
    truth = sr.Folds(recording, row.gamma).truth(row.seed, sr.RadialBasis(recording))
    assert truth.errors(sweep.replay(row))["sr_error"] == pytest.approx(row.sr_error)

    table = pd.read_csv(FORAGER)
    table.rename(columns={"x": "a", "y": "b"}).to_parquet("other.parquet")
    swept("data=other.parquet", "data.state=[a,b]", "tau=4", "rank=2,32")
    assert "10 reused, 0 to run" in capsys.readouterr().out and not sweep.load().stale.any()
    table.iloc[:-50].to_csv("rat.csv", index=False)
    assert sweep.load().stale.all()


def test_on_noise_nothing_beats_the_baselines(here):
    np.savez("noise.npz", t=np.arange(6000) / 10, pos=np.random.default_rng(0).random((6000, 2)))
    text = str(
        swept("data=noise.npz", "tau=1", "learner=dense,lstd", "features.centers=4", "lambda=0")
    )
    assert text.count("Nothing beats the baselines") == 2


def test_a_logged_chain_gives_back_its_sr_and_its_values(here):
    env = sr.Tabular(p := np.random.default_rng(1).dirichlet(np.ones(5), 5))
    steps = sr.sample(env, sr.RandomPolicy(env), 30_000, time_limit=30_000)
    pd.DataFrame({"s": steps.states, "r": steps.rewards}).to_csv("log.csv", index=False)
    words = "data=log.csv", "data.state=[s]", "data.rate=1", "data.reward=r", "data.folds=3"
    answer = swept(*words, "gamma=0.8", "learner=lstd", "lambda=0")
    assert len(answer.trials) == 3 and answer.scope.select == "value_error"
    assert sr.matrix(sweep.replay(answer.trials.iloc[0])) == pytest.approx(
        sr.exact_sr(p, 0.8), abs=0.04
    )


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("tau=400", "cannot be used.*short"),
        ("seeds=6", "its 5 folds"),
        ("select=value_error", "without a reward"),
        ("data.state=[x,z]", "z.*food"),
        ("env=four_rooms", "keep one"),
        ("tau=1 gamma=0.9", "keep one"),
        ("policy.epsilon=0.1", "policy"),
        ("data=nothing.csv", "no such file"),
    ],
)
def test_what_does_not_fit_a_recording_is_refused(words, message):
    with pytest.raises(sweep.BadInput, match=message):
        plan_of(f"data={FORAGER}", *words.split())


def test_a_recording_and_tau_replace_a_grids_environment_and_gamma():
    plan = plan_of("+grid", f"data={FORAGER}", "tau=1,2")
    assert plan.axes["tau"] == [1, 2] and len(plan.axes["gamma"]) == 2 and "env" not in plan.axes


def test_recordings_of_one_name_are_told_apart_and_have_no_steps_or_value_error(here):
    for animal, rows in (("a", 5000), ("b", 6000)):
        (here / animal).mkdir()
        pd.read_csv(FORAGER).head(rows).to_csv(f"{animal}/track.csv", index=False)
    answer = answer_of(plan_of("data=a/track.csv,b/track.csv", "tau=1"), lambda s, seed: (0.0, 1.0))
    assert [p.title for p in answer.problems] == [f"track.csv τ=1 ({x}/track.csv)" for x in "ab"]
    assert "steps" not in answer.configs and answer.configs.value_error.isna().all()
