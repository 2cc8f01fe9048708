"""State-action features, and generalised policy improvement."""

import numpy as np
import pytest
from scipy import sparse

import sr
from tests.sr.helpers import CAR, FEATURES, dense, gap

ROOM = sr.GridWorld("....\n.#..\n....")
PAIRS = sr.StateAction(sr.OneHot(ROOM), 4)
EVERY = np.arange(ROOM.n_states)


def exact(env, table, gamma=0.9):
    """The SR of pairs, in the order of `StateAction`."""
    chain = np.einsum("ast,tb->asbt", env.transitions, table).reshape(table.size, table.size)
    return sr.exact_sr(chain, gamma)


def values(env, policy):
    transitions, rewards = env.chain(policy)
    return sr.exact_sr(transitions, 0.9) @ rewards


@pytest.mark.parametrize("name", ["tiles", "rbf"])
def test_a_pair_has_the_features_of_its_state_in_the_block_of_its_action(name):
    features, states = FEATURES[name], CAR.reset(4, np.random.default_rng(0))
    pairs, actions = sr.StateAction(features, 3), np.array([2, 0, 1, 2])
    phi = pairs(states, actions)
    assert sparse.issparse(phi) == (name == "tiles") and phi.shape == (4, pairs.n_features)
    for row, action, own in zip(dense(phi), actions, dense(features(states)), strict=True):
        np.testing.assert_array_equal(row, np.kron(np.eye(3)[action], own))
    np.testing.assert_array_equal(dense(pairs.expected(states, np.eye(3)[actions])), dense(phi))
    for wrong in ([0, 1, 2, 3], [0, 1, 2, -1], [0, 1]):
        with pytest.raises(ValueError, match="action"):
            pairs(states, wrong)


@pytest.mark.parametrize("seed", range(5))
def test_gpi_is_nowhere_worse_than_any_of_its_base_policies(seed):
    rng = np.random.default_rng(seed)
    env = sr.Tabular(rng.dirichlet(np.full(9, 0.2), (3, 9)), rng.normal(size=(3, 9)))
    tables, pairs = rng.dirichlet(np.full(3, 0.1), (4, 9)), sr.StateAction(sr.OneHot(env), 3)
    policy = sr.GPI([exact(env, table) for table in tables], pairs, env.rewards.ravel())
    bases = np.array([values(env, sr.TablePolicy(table)) for table in tables])
    gains = values(env, policy) - bases.max(axis=0)
    assert gains.min() > -1e-10 and gains.max() > 0.01
    best = env.rewards.T + 0.9 * np.einsum("ast,pt->psa", env.transitions, bases).max(axis=0)
    np.testing.assert_allclose(policy.action_values(np.arange(9)), best)


@pytest.mark.parametrize("unit", [1e-15, 1.0, 1e15])
def test_ties_are_broken_evenly(unit):
    room = sr.GridWorld("...\n...\n..R")
    theta, pairs = exact(room, np.full((9, 4), 0.25)), sr.StateAction(sr.OneHot(room), 4)
    chances = sr.GPI([theta], pairs, unit * room.rewards.ravel()).probabilities(np.array([0, 4, 5]))
    np.testing.assert_array_equal(chances, [[0, 0.5, 0.5, 0], [0, 0.5, 0.5, 0], [0, 0, 1, 0]])
    assert (sr.GPI([theta], pairs, np.zeros(36)).probabilities(np.arange(9)) == 0.25).all()


def test_learners_give_the_action_values_of_the_policy_that_follows():
    table = np.tile([0.1, 0.4, 0.4, 0.1], (len(EVERY), 1))
    data, rewards = sr.sample(ROOM, sr.RandomPolicy(ROOM), 3000), ROOM.rewards.ravel()
    phi, after = PAIRS(data.states, data.actions), data.next_states
    learners = [sr.LeastSquaresSR(44, 0.9), sr.DeferredSR(44, 5, 0.9)]
    for learner in learners:
        learner.update(phi, PAIRS.expected(after, table[after]), data.terminated, data.truncated)
    solved, rough = (sr.GPI([x], PAIRS, rewards).action_values(EVERY).T.ravel() for x in learners)
    assert gap(solved, exact(ROOM, table) @ rewards) < 1e-6
    np.testing.assert_allclose(rough, sr.matrix(learners[1]) @ rewards, atol=1e-12)
