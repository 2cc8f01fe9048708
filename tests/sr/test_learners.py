"""The learners' interface, health and storage."""

import json
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from scipy import sparse

import sr
from sr.learners.together import learn_together
from tests.sr.helpers import CAR, LEARNERS, dense, gap, learn, stream


@pytest.mark.parametrize("name", LEARNERS)
def test_values_are_predictions_times_rewards(name):
    data, rewards = stream(steps=403), np.random.default_rng(0).normal(size=(180, 3))
    learner = LEARNERS[name](180)
    assert not learner.predict(data[0]).any()
    expected = learn(learner, data).predict(data[0]) @ rewards
    assert gap(learner.values(data[0], rewards), expected) < 1e-10
    assert gap(learner.values(dense(data[0]), rewards[:, 0]), expected[:, 0]) < 1e-10


@pytest.mark.parametrize("name", LEARNERS)
def test_features_that_are_all_zero_teach_nothing(name):
    learner = LEARNERS[name](20)
    learner.update(np.zeros((90, 20)), np.zeros((90, 20)), np.zeros(90, bool))
    assert not learner.predict(np.eye(20)).any()


@pytest.mark.parametrize(
    "wrong",
    [
        {"rank": 0},
        {"rank": 11},
        {"rank": 2.5},
        {"gamma": 1.1},
        {"lambda_": np.nan},
        {"alpha": 0},
        {"half_life": 0},
    ],
)
def test_bad_parameters_are_named(wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        sr.DeferredSR(10, **{"rank": 2, **wrong})


def test_refused_input_leaves_the_learner_as_it_was():
    phi, after, ended, _ = map(dense, stream(steps=2000))
    learner, poisoned = sr.DeferredSR(180, 4), after.copy()
    poisoned[-1, 0] = np.nan
    for bad in ((phi, poisoned, ended), (phi, after[1:], ended), (phi, after, ended[1:])):
        with pytest.raises(ValueError):
            learner.update(*bad)
    assert learner.steps == 0


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [("indices", 3, "column index"), ("indices", -1, "column index"),
     ("indptr", 9, "row pointers"), ("data", np.inf, "infinity")],
)  # fmt: skip
def test_a_damaged_sparse_matrix_is_refused(field, value, message):
    phi = sparse.csr_array(np.eye(3))
    getattr(phi, field)[1] = value
    with pytest.raises(ValueError, match=message):
        sr.DenseSR(3).update(phi, np.eye(3), np.zeros(3, bool))


def test_repeated_and_unsorted_sparse_entries_are_summed():
    phi = sparse.csr_array(([1.0, 2.0, 0.5, 1.0], [7, 2, 7, 3], [0, 3, 4]), shape=(2, 20))
    ours, plain = (
        sr.matrix(learn(sr.DeferredSR(20, 2), [x, x[::-1], np.zeros(2, bool)]))
        for x in (phi, phi.toarray())
    )
    assert gap(ours, plain) < 1e-12


def test_the_caller_may_reuse_its_buffers():
    data, learner = stream(steps=5), sr.DeferredSR(180, 8)
    copies = [part.copy() for part in data]
    learner.update(*copies)
    copies[0].data[:] = 7.0
    assert gap(learner.predict(data[0]), learn(sr.DeferredSR(180, 8), data).predict(data[0])) == 0


@pytest.mark.parametrize("kind", [sr.DeferredSR, sr.IncrementalSR])
def test_overflow_gives_nan_rather_than_an_error(kind):
    data = stream(steps=4000)
    with np.errstate(all="ignore"):
        assert np.isnan(learn(kind(180, 8, alpha=50.0), data).predict(data[0][:2])).all()


@pytest.mark.parametrize("repair", [True, False])
def test_drift_is_measured_and_repaired(repair):
    data = stream(steps=4000)
    learner = learn(sr.DeferredSR(180, 8, repair=repair), data)
    assert learner.diagnostics()["orthogonality_error"] < 1e-10
    damaged = learner.get_state()
    damaged["right"] = damaged["right"] + 1e-6 * np.random.default_rng(0).normal(size=(180, 8))
    learner = sr.DeferredSR(180, 8, repair=repair)
    learner.set_state(damaged)
    assert learner.diagnostics()["orthogonality_error"] > 1e-6
    health = learn(learner, data).diagnostics()
    assert health["repairs"] == repair
    assert (health["orthogonality_error"] < 1e-10) == repair


def test_health_agrees_with_an_svd_of_the_whole_matrix():
    data = stream(steps=8)
    full = np.linalg.svd(sr.matrix(learn(sr.DenseSR(180), data)), compute_uv=False)
    health = learn(sr.DeferredSR(180, rank=3, buffer=8), data).diagnostics()
    assert health["condition_number"] == pytest.approx(full[0] / full[2])
    assert health["discarded_energy"] == pytest.approx((full[3:] ** 2).sum() / (full**2).sum())
    assert health["effective_rank"] == 3
    assert 0 < health["svd_median_us"] <= health["svd_p99_us"]


@pytest.mark.parametrize("kind", [sr.DeferredSR, sr.IncrementalSR])
def test_low_rank_learning_and_evaluation_form_no_square_array(kind):
    features, policy = sr.TileCoding(CAR, 2, 100), sr.Pumping(CAR)
    steps = sr.sample(CAR, policy, 1003)
    truth = sr.ground_truth(CAR, policy, features, 0.9, rewards=2)
    data = features(steps.states), features(steps.next_states), steps.terminated

    def work():
        learner = learn(kind(20_000, 8), data)
        truth.errors(learner), learner.settled().diagnostics(), sr.eigenvectors(learner, 3)

    work()  # what it imports and compiles is not to be counted
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.02 * 8 * 20_000**2


@pytest.mark.parametrize("name", LEARNERS)
def test_a_saved_learner_goes_on_where_it_stopped(name, tmp_path):
    data, rates = stream("rbf"), {"gamma": 0.9} | ({} if name == "lstd" else {"half_life": 100})
    sr.save(learn(LEARNERS[name](101, **rates), [part[:203] for part in data]), tmp_path / "sr")
    resumed = learn(sr.load(tmp_path / "sr"), [part[203:] for part in data])
    whole = learn(LEARNERS[name](101, **rates), data)
    assert gap(resumed.predict(data[0]), whole.predict(data[0])) < 1e-6


def test_a_file_in_format_1_loads_and_goes_on(tmp_path):
    """One step, 0 → 1, waits in the queue of a learner that has no `half_life`."""
    parameters = {"n_features": 2, "gamma": 0.5, "lambda_": 0.0, "alpha": 0.25}
    np.savez(
        tmp_path / "sr.npz",
        header=json.dumps({"format": 1, "kind": "DenseSR", "parameters": parameters}),
        steps=17, features=np.zeros(0, np.int64), weights=np.zeros(0), theta=[[0, 0], [0, 4.0]],
        phi_start=[0, 1], phi_column=[0], phi_value=[1.0], discount=[0.5], decay=[0.0],
        phi_next_start=[0, 1], phi_next_column=[1], phi_next_value=[1.0],
    )  # fmt: skip
    learner = sr.load(tmp_path / "sr.npz")
    learner.update([0, 1], [1, 0], True)
    np.testing.assert_allclose(sr.matrix(learner), [[0.25, 0.5], [0, 3.25]])


def test_online_reward_weights_approach_the_rewards():
    phi, true = stream(steps=4000)[0], np.random.default_rng(0).normal(size=(180, 2))
    online = sr.OnlineRewards(180, alpha=0.1)
    for _ in range(10):
        online.update(phi, phi @ true)
    assert gap(phi @ online.weights, phi @ true) < 0.05


def test_sr_loads_no_service():
    code = "from sr import *; import sys; print({'ray', 'mlflow', 'hydra'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("name", ["deferred", "incremental"])
def test_a_settled_learner_is_the_best_rank_k_and_leaves_the_original(name):
    data = stream(steps=403)
    learner, untouched = (learn(LEARNERS[name](180), data) for _ in range(2))
    u, sigma, vt = np.linalg.svd(sr.matrix(learner))
    settled = learner.settled()
    assert gap(sr.matrix(settled), u[:, :7] * sigma[:7] @ vt[:7]) < 1e-9
    assert settled.factors()[0].shape == (180, 7)
    assert settled.diagnostics()["condition_number"] == pytest.approx(sigma[0] / sigma[6])
    assert settled.steps == 403 and settled.settled() is settled
    learn(settled, data)
    np.testing.assert_array_equal(*(sr.matrix(learn(x, data)) for x in (learner, untouched)))


def test_a_settled_learner_is_saved_and_goes_on_with_an_empty_buffer(tmp_path):
    data = stream()
    head, rest = [part[:30] for part in data], [part[30:60] for part in data]
    sr.save(learn(sr.DeferredSR(180, 4, buffer=50, half_life=9), head).settled(), tmp_path / "sr")
    resumed = learn(sr.load(tmp_path / "sr"), rest).settled()
    expected = learn(learn(sr.DeferredSR(180, 4, buffer=30, half_life=9), head), rest)
    assert gap(sr.matrix(resumed), sr.matrix(expected)) < 1e-9


def test_settling_copies_a_subclass_and_what_it_adds():
    class Noted(sr.DeferredSR):
        pass

    learner = learn(Noted(180, 7), stream())
    learner.notes = ["mine"]
    settled = learner.settled()
    assert type(settled) is Noted
    assert settled.notes == learner.notes and settled.notes is not learner.notes


def test_memory_counts_the_buffer():
    small, large = (learn(sr.DeferredSR(180, 4, buffer=size), stream()) for size in (1, 1001))
    for learner in (large, large.settled()):
        extra = learner.diagnostics()["memory_mb"] - small.diagnostics()["memory_mb"]
        assert extra == pytest.approx(2 * 8 * 180 * 1000 / 1e6)


@pytest.mark.parametrize("features", ["tiles", "rbf"])
@pytest.mark.parametrize("name", ["dense", "deferred", "incremental"])
def test_learning_together_changes_no_bit_even_beside_an_overflow(name, features):
    data = stream(features, steps=2000)
    n, kept = data[0].shape[1], [dense(part).copy() for part in data]
    rates = [{"alpha": 1e6}, {"alpha": 0.01}, {"alpha": 0.01, "half_life": 99}]
    group = [LEARNERS[name](n, **rate) for rate in rates]
    with np.errstate(all="ignore"):
        for piece in (slice(3), slice(3, 1205), slice(1205, None)):
            seconds = learn_together(group, *(part[piece] for part in data))
        assert len(seconds) == 3 and min(seconds) >= 0
        assert not np.isfinite(group[0].predict(data[0])).all()
    for learner, rate in zip(group[1:], rates[1:], strict=True):
        alone = learn(LEARNERS[name](n, **rate), data)
        assert np.isfinite(sr.matrix(alone)).all()
        np.testing.assert_array_equal(sr.matrix(learner), sr.matrix(alone))
    for part, before in zip(data, kept, strict=True):
        np.testing.assert_array_equal(dense(part), before)


@pytest.mark.parametrize("name", LEARNERS)
def test_a_group_of_one_is_an_update(name):
    learner = LEARNERS[name](180)
    learn_together([learner], *stream())
    alone = learn(LEARNERS[name](180), stream())
    np.testing.assert_array_equal(sr.matrix(learner), sr.matrix(alone))


def test_learners_that_cannot_share_blocks_are_refused():
    class Own(sr.DenseSR):
        def update(self, *transitions):
            pass

    one, data = sr.DenseSR(180), stream()
    for other in (
        one,
        sr.DenseSR(180, gamma=0.5),
        sr.DeferredSR(180),
        learn(sr.DenseSR(180), data),
    ):
        with pytest.raises(ValueError, match="group"):
            learn_together([one, other], *data)
    with pytest.raises(TypeError, match="Own"):
        learn_together([Own(180)], *data)
    assert one.steps == 0


WARMED = """
import sys, numpy as np, sr
from numba.core import event
from sr.learners.together import learn_together, warm_up
from tests.sr.helpers import stream
kind, streams = getattr(sr, sys.argv[1]), [stream("tiles"), stream("rbf", 2000)]
warm_up(kind)
with event.install_recorder("numba:compiler_lock") as loads:
    for phi, *rest in streams:
        n = phi.shape[1]
        learner = kind(n)
        learner.update(phi[:3], *(part[:3] for part in rest))
        learn_together([learner], phi, *rest)
        for x in (learner, getattr(learner, "settled", lambda: learner)()):
            x.predict(phi), x.values(phi, np.ones(n)), x.values(phi, np.ones((n, 2)))
            x.diagnostics()
print(len(loads.buffer))
"""


@pytest.mark.parametrize("kind", ["DenseSR", "DeferredSR", "IncrementalSR", "LeastSquaresSR"])
def test_nothing_is_loaded_or_compiled_after_warm_up(kind):
    assert subprocess.check_output([sys.executable, "-c", WARMED, kind], text=True).strip() == "0"
