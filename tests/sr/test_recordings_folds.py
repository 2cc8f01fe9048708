"""Folds keep training and truth apart, and the truth is what it claims to be."""

import math
import re
from pathlib import Path

import numpy as np
import pytest

import sr
from sr.recordings import returns
from sr.recordings.folds import MISSING, Folds
from sr.recordings.recording import Recording
from tests.sr.helpers import dense, gap

EXAMPLE = Path(__file__).parents[2] / "examples" / "forager.csv"


def numbered(frames=1_500):
    """A recording with gaps and terminations, whose state is the frame's number."""
    rng = np.random.default_rng(0)
    states = np.where(rng.random(frames) < 0.01, np.nan, np.arange(frames))
    return Recording(states, reward=rng.normal(size=frames), terminated=rng.random(frames) < 0.005)


def train(learner, features, steps):
    for part in steps.chunks():
        phi, phi_next = features(part.states), features(part.next_states)
        learner.update(phi, phi_next, part.terminated, part.truncated)
    return learner


@pytest.mark.parametrize("index", range(6))
def test_nothing_is_learned_across_a_gap_or_from_a_held_out_return(index):
    recording = numbered()
    folds, features = Folds(recording, 0.9), sr.OneHot(recording, 3_000)
    steps, truth = folds.training(index), folds.truth(index, features)
    here, after = steps.states[:, 0], steps.next_states[:, 0]
    assert (after == here + 1)[~steps.terminated].all()
    follows = np.append(here[1:] == here[:-1] + 1, False)
    assert (steps.truncated == (~follows & ~steps.terminated)).all()
    assert len(steps) > 0.55 * len(recording)

    trained = features(np.vstack([steps.states, steps.next_states])).sum(axis=0) > 0
    scored = truth.returns.successors.sum(axis=0) > 0
    confirming = features(recording.states[folds.edges[-2] :]).sum(axis=0) > 0
    assert not (trained & (scored | confirming)).any()
    assert (scored <= confirming).all() if index == 5 else not (scored & confirming).any()
    assert not truth.weights[~trained].any()


@pytest.mark.parametrize("make", [sr.RadialBasis, sr.TileCoding])
@pytest.mark.parametrize("states", [7, 1_000])
def test_the_truth_is_the_plain_discounted_sum(make, states, monkeypatch):
    monkeypatch.setattr(returns, "CHUNK", 50)
    recording = numbered()
    folds, features = Folds(recording, 0.9), make(recording)
    truth = folds.truth(2, features, states)
    assert len(truth.states) == min(states, len(folds.held_out(2)))
    for row, state in enumerate(truth.states[:, 0]):
        first = last = recording.states[:, 0].searchsorted(state)
        while recording.continues[last] and last + 2 < folds.edges[3] + folds.horizon:
            last += 1
        discounts = 0.9 ** np.arange(last + 1 - first)
        assert recording.terminated[last] or 0.9 * discounts[-1] <= MISSING
        expected = discounts @ dense(features(recording.states[first : last + 1]))
        assert gap(dense(truth.returns.successors[[row]])[0], expected) < 1e-5
        value = discounts @ recording.rewards[first : last + 1]
        assert truth.returns.values[row, 0] == pytest.approx(value, abs=1e-4)


@pytest.mark.parametrize("make", [sr.RadialBasis, sr.TileCoding])
def test_baselines_are_the_errors_of_their_predictions(make, monkeypatch):
    monkeypatch.setattr(returns, "CHUNK", 50)
    recording = numbered()
    folds, features = Folds(recording, 0.9), make(recording)
    steps, truth = folds.training(1), folds.truth(1, features)
    signals = [dense(features(steps.states)), steps.rewards[:, None]]
    signals = np.hstack([*signals, truth.other_rewards(steps.states)])
    trace = total = weight = 0.0
    for x, ended, cut in zip(signals, steps.terminated, steps.truncated, strict=True):
        trace = 0.9 * trace + 1
        total, weight = total + trace * x, weight + trace * (1 if ended else 0.1)
        trace *= not (ended or cut)
    mean, stay = np.split(total / weight, [features.n_features]), 10 * dense(truth.phi)
    expected = {}
    for name, (psi, values) in {"mean": mean, "stay": (stay, stay @ truth.weights)}.items():
        errors = truth.value_errors(np.atleast_2d(values))
        errors["sr_error"] = gap(psi, dense(truth.returns.successors))
        expected |= {f"{metric}_{name}": error for metric, error in errors.items()}
    assert truth.baselines == pytest.approx(expected)


@pytest.mark.parametrize("terminal", [(), (5,)])
def test_an_exported_chain_gives_back_its_exact_sr(terminal, tmp_path):
    ring = np.roll(np.eye(6), 1, axis=1)
    env = sr.Tabular(0.6 * ring + 0.3 * np.eye(6) + 0.1 * ring.T, terminal=terminal)
    policy, n = sr.RandomPolicy(env), 6 - len(terminal)
    log = sr.sample(env, policy, 60_000, time_limit=200)
    episode = np.append(0, (log.terminated | log.truncated)[:-1].cumsum())
    np.savez(tmp_path / "log.npz", s=log.states, run=episode, r=log.rewards, done=log.terminated)
    names = {"state": ["s"], "episode": "run", "reward": "r", "terminated": "done"}
    recording = Recording.read(tmp_path / "log.npz", rate=1, **names)
    folds, features = Folds(recording, 0.8), sr.OneHot(recording, n)
    transitions, rewards = env.chain(policy)
    exact = sr.exact_sr(transitions, 0.8)[:n, :n]

    learner = train(sr.LeastSquaresSR(n, 0.8), features, folds.training(0))
    assert gap(learner.predict(np.eye(n)), exact) < 0.02
    truth = folds.truth(0, features, states=10_000)
    visits = truth.phi.sum(axis=0)[:, None]
    assert gap(dense(truth.phi.T @ truth.returns.successors) / visits, exact) < 0.04
    assert truth.weights[:, 0] == pytest.approx(rewards[:n], abs=1e-6)
    errors = truth.errors(learner)
    assert all(errors[key.rpartition("_")[0]] < error for key, error in truth.baselines.items())


@pytest.mark.parametrize("make", [sr.RadialBasis, sr.OneHot])
def test_noise_gives_no_learner_an_edge(make):
    """A return includes its own first frame, which alone is worth a factor γ against the mean."""
    recording = Recording(np.random.default_rng(0).random((30_000, 2)))
    folds, features = Folds(recording, 0.98), make(recording, 5)
    steps, truth, n = folds.training(2), folds.truth(2, features), features.n_features
    for learner in (
        sr.LeastSquaresSR(n, 0.98),
        sr.DenseSR(n, gamma=0.98, lambda_=0.9, alpha=0.003),
        sr.DeferredSR(n, rank=8, gamma=0.98, lambda_=0.9, alpha=0.003),
    ):
        errors = truth.errors(train(learner, features, steps))
        for metric in "sr_error", "transfer_error":
            assert errors[metric] > 0.97 * truth.baselines[f"{metric}_mean"]


def test_a_learner_beats_both_baselines_on_the_example():
    recording = Recording.read(EXAMPLE)
    gamma, features = math.exp(-recording.dt / 2), sr.RadialBasis(recording)
    folds = Folds(recording, gamma)
    learner = sr.DeferredSR(features.n_features, rank=32, gamma=gamma, lambda_=0.9, alpha=0.003)
    truth = sr.Truth.from_arrays(folds.truth(5, features).to_arrays())
    errors = truth.errors(train(learner, features, folds.training(5)))
    assert errors["value_error"] == 0
    assert len(truth.baselines) == 4
    assert all(errors[key.rpartition("_")[0]] < error for key, error in truth.baselines.items())


@pytest.mark.parametrize(("gamma", "count"), [(0.0, 2), (0.9, 2), (0.99, 5)])
def test_the_length_that_a_refusal_names_is_just_enough(gamma, count):
    with pytest.raises(ValueError, match="too short") as refusal:
        Folds(Recording(np.arange(20)), gamma, count)
    needed = int(re.search(r"need ([\d,]+) frames", str(refusal.value))[1].replace(",", ""))
    with pytest.raises(ValueError, match="too short"):
        Folds(Recording(np.arange(needed - 1)), gamma, count)
    folds = Folds(Recording(np.arange(needed)), gamma, count)
    assert all(len(folds.held_out(i)) >= 10 and folds.training(i) for i in range(count + 1))


def test_a_refusal_names_the_longest_horizon_that_the_gaps_allow():
    recording = Recording(np.arange(5_000), rate=10, episode=np.arange(5_000) // 100)
    with pytest.raises(ValueError, match=r"at most 100 in a row.*tau=3$"):
        Folds(recording, math.exp(-0.1 / 4))
    Folds(recording, math.exp(-0.1 / 3))


def test_no_stretch_falls_where_tracking_failed():
    frames = np.arange(3_000.0)
    folds = Folds(Recording(np.where((frames < 2_000) & (frames % 9 == 0), np.nan, frames)), 0.9)
    sizes = [len(folds.held_out(i)) for i in range(6)]
    assert 150 < min(sizes) >= max(sizes) - 2


def test_bad_arguments():
    with pytest.raises(ValueError, match="gamma=1"):
        Folds(numbered(), 1)
    with pytest.raises(ValueError, match="folds=1"):
        Folds(numbered(), 0.9, 1)
    with pytest.raises(ValueError, match="fold=6"):
        Folds(numbered(), 0.9).training(6)
