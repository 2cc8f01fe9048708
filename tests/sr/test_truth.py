"""Ground truth, and the analyses that rest on an SR."""

import numpy as np
import pytest

import sr
from tests.sr.helpers import CAR, FEATURES, Conveyor, dense, gap, learn, tabular_stream

ROOM = sr.GridWorld("....\n.#..\n...G")
WANDER = sr.RandomPolicy(ROOM)


@pytest.mark.parametrize("gamma", [0.0, 0.9, 1.0])
def test_deterministic_truth_equals_a_plain_rollout(gamma):
    features = FEATURES["tiles"]
    truth = sr.ground_truth(CAR, sr.Pumping(CAR), features, gamma, states=20)
    for i, state in enumerate(truth.states):
        value, successors, weight, ended = 0.0, 0.0, 1.0, False
        while not ended:
            value, successors = value - weight, successors + weight * dense(features(state[None]))
            state, _, ended = CAR.step(state, 2 if state[1] >= 0 else 0)
            weight *= gamma
        assert truth.returns.values[i, 0] == pytest.approx(value, rel=1e-5)
        np.testing.assert_allclose(dense(truth.returns.successors[[i]]), successors, atol=1e-4)
    assert truth.standard_error == 0
    np.testing.assert_allclose(truth.phi @ truth.weights[:, 0], -1, atol=1e-4)


def test_undiscounted_truth_needs_episodes_that_end():
    env = sr.GridWorld("...")
    with pytest.raises(ValueError, match="episodes that end"):
        sr.ground_truth(env, sr.RandomPolicy(env), sr.OneHot(env), 1.0, states=5)


@pytest.mark.parametrize("time_limit", [1, 5, 60])
def test_the_feature_floor_holds_at_any_time_limit(time_limit):
    features, policy = FEATURES["rbf"], sr.Pumping(CAR)
    truth = sr.ground_truth(CAR, policy, features, 0.99, 500, 1, time_limit=time_limit)
    others = sr.on_policy_states(CAR, policy, 5000, 1, time_limit)
    best = sr.fit_rewards(features, others, sr.monte_carlo(CAR, policy, others, 0.99).values[:, 0])
    least = np.sqrt(np.mean((truth.phi @ best - truth.returns.values[:, 0]) ** 2))
    assert truth.feature_floor == pytest.approx(least, rel=0.1)


def test_truncation_limits_the_states_but_not_their_values():
    env = Conveyor()
    truth = sr.ground_truth(env, sr.RandomPolicy(env), sr.OneHot(env), 1.0, states=30)
    assert set(truth.states) == {0, 1, 2}
    np.testing.assert_allclose(truth.returns.values[:, 0], 9 - truth.states)
    assert truth.feature_floor < 1e-6


def test_a_subclass_is_exact_only_while_it_follows_its_tables():
    class Cut(sr.GridWorld):
        def step(self, states, actions, rng):
            return *super().step(states, actions, rng), states == 1

    class Taxed(sr.GridWorld):
        def step(self, states, actions, rng):
            after, _, ended = super().step(states, actions, rng)
            return after, np.full(len(after), -1.0), ended

    cut, taxed = (
        sr.ground_truth(env, sr.RandomPolicy(env), sr.OneHot(env), 0.5, 10)
        for env in (Cut("S.."), Taxed("S.."))
    )
    assert cut.standard_error == 0
    np.testing.assert_allclose(taxed.returns.values[:, 0], -2, rtol=1e-5)


@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_errors_are_in_proportion_to_the_rewards(unit):
    def measured(unit):
        env = sr.Option(sr.Tabular(ROOM.transitions, unit * ROOM.rewards, [10]), np.zeros_like)
        truth = sr.ground_truth(env, WANDER, sr.OneHot(env), 0.9, states=20)
        errors = truth.errors(learn(sr.DenseSR(11, 0.9), tabular_stream(ROOM, WANDER, 500)))
        sizes = errors.pop("value_error"), truth.standard_error, truth.feature_floor
        return [*np.divide([*sizes, truth.value_scale], unit), *errors.values()]

    assert measured(unit) == pytest.approx(measured(1.0), rel=1e-6)


def test_the_tabular_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    env = sr.Tabular(rng.dirichlet(np.ones(7), (3, 7)), rng.normal(size=(3, 7)), terminal=[6])
    table, other = rng.dirichlet(np.ones(3), (2, 7))

    def values(w):
        transitions, rewards = env.chain(sr.TablePolicy(table + w * (other - table)))
        return sr.exact_sr(transitions, 0.95) @ rewards

    gradient = sr.exact_gradient(env, sr.TablePolicy(table), other - table, 0.95)
    np.testing.assert_allclose(gradient, (values(1e-5) - values(-1e-5)) / 2e-5, rtol=0, atol=1e-6)


def test_the_learned_gradient_approaches_the_exact_one():
    direction, every = np.tile([-0.5, 0.5, 0.5, -0.5], (11, 1)), np.arange(10)
    learner = learn(sr.LeastSquaresSR(11, 0.9), tabular_stream(ROOM, WANDER, 200_000))
    weights = sr.gradient_rewards(
        learner, ROOM.chain(WANDER)[1], ROOM, sr.OneHot(ROOM), direction.__getitem__, every, 0.9
    )
    exact = sr.exact_gradient(ROOM, WANDER, direction, 0.9)
    assert gap(learner.values(np.eye(11)[:10], weights), exact[:10]) < 0.05


def test_an_option_model_is_the_sr_of_the_stopped_policy():
    beta = np.linspace(0, 0.6, 11)
    option = sr.Option(ROOM, beta.__getitem__)
    learner = learn(sr.LeastSquaresSR(11, 0.9), tabular_stream(option, WANDER, 100_000))
    exact = sr.exact_option_model(ROOM.chain(WANDER)[0], beta, 0.9)
    assert gap(sr.matrix(learner)[:10], exact[:10]) < 0.03
