"""Ground truth, and the analyses that rest on an SR."""

import numpy as np
import pytest

import sr
from tests.sr.helpers import CAR, FEATURES, dense, gap, learn, stream, tabular_stream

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


def test_the_standard_error_is_the_size_of_the_real_error():
    states = np.repeat(np.flatnonzero(~ROOM.terminal), 40)
    transitions, rewards = ROOM.chain(WANDER)
    returns = sr.monte_carlo(ROOM, WANDER, states, 0.9, rollouts=50)
    errors = returns.values[:, 0] - (sr.exact_sr(transitions, 0.9) @ rewards)[states]
    assert np.linalg.norm(errors) / np.linalg.norm(returns.standard_error) == pytest.approx(
        1, abs=0.15
    )


def test_gymnasium_truth_agrees_with_its_own_transition_table():
    env = sr.Gym("FrozenLake-v1")
    p, r = np.zeros((16, 16)), np.zeros(16)
    for state, actions in env.reset(1, np.random.default_rng(0))[0].env.P.items():
        for chance, after, reward, ended in (x for outcomes in actions.values() for x in outcomes):
            p[state, after] += chance / 4 * (not ended)
            r[state] += chance / 4 * reward
    truth = sr.ground_truth(env, sr.RandomPolicy(env), sr.OneHot(env), 0.9, 30, rollouts=100)
    assert gap(dense(truth.returns.successors), sr.exact_sr(p, 0.9)[truth.states]) < 0.12
    assert truth.standard_error > 0


def test_undiscounted_truth_needs_episodes_that_end():
    env = sr.GridWorld("...")
    with pytest.raises(ValueError, match="episodes that end"):
        sr.ground_truth(env, sr.RandomPolicy(env), sr.OneHot(env), 1.0, states=5)


@pytest.mark.parametrize("features", ["tiles", "rbf"])
def test_errors_from_the_factors_equal_their_definitions(features):
    truth = sr.ground_truth(CAR, sr.Pumping(CAR), FEATURES[features], 0.9, states=100)
    n = FEATURES[features].n_features
    for learner in (sr.DeferredSR(n, 9, 0.9), sr.DenseSR(n, 0.9)):
        predicted = learn(learner, stream(features)).predict(truth.phi)
        values, true = predicted @ truth.weights, truth.returns.values
        assert truth.errors(learner) == pytest.approx(
            {
                "value_error": np.sqrt(np.mean((values[:, 0] - true[:, 0]) ** 2)),
                "transfer_error": gap(values[:, 1:], true[:, 1:]),
                "sr_error": gap(predicted, dense(truth.returns.successors)),
            }
        )


@pytest.mark.parametrize("tiles", [6, 60])  # solved directly, and by iteration
def test_reward_weights_fit_rewards_that_the_features_can_express(tiles):
    features, states = sr.TileCoding(CAR, 4, tiles), sr.sample(CAR, sr.Pumping(CAR), 20_000).states
    rewards = features(states) @ np.random.default_rng(0).normal(size=(features.n_features, 2))
    assert gap(features(states) @ sr.fit_rewards(features, states, rewards), rewards) < 2e-3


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


def test_spectra_from_the_factors_equal_those_of_the_matrix():
    data = stream(steps=403)
    learner = learn(sr.DeferredSR(180, 8), data)
    theta = sr.matrix(learner)
    np.testing.assert_allclose(sr.singular_values(learner)[:8], sr.singular_values(theta)[:8])
    values, vectors = sr.eigenvectors(learner, 4)
    np.testing.assert_allclose(theta @ vectors, vectors * values, atol=1e-10)
    np.testing.assert_allclose(abs(values), abs(sr.eigenvectors(theta, 4)[0]))
    np.testing.assert_allclose(
        sr.place_fields(learner, data[0], [20, 21]), data[0] @ theta[:, 20:22], atol=1e-12
    )
    assert sr.rank_for_energy(np.array([3.0, 2.0, 1.0]), 0.9) == 2
