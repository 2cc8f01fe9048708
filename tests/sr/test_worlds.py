"""Environments, policies, features and sampling."""

import gymnasium
import numpy as np
import pytest

import sr
from sr.envs.grid_world import LAYOUTS
from tests.sr.helpers import CAR, Conveyor


def test_mountain_car_steps_as_gymnasium_does():
    rng, reference = np.random.default_rng(0), gymnasium.make("MountainCar-v0").unwrapped
    states = np.vstack([rng.uniform(CAR.low, CAR.high, (2000, 2)), [[-1.2, -0.07], [0.6, 0.07]]])
    actions = rng.integers(3, size=len(states))
    for state, action, *ours in zip(states, actions, *CAR.step(states, actions), strict=True):
        reference.state = state
        _, reward, terminated, _, _ = reference.step(int(action))
        np.testing.assert_allclose(ours[0], reference.state, atol=1e-12)
        assert ours[1:] == [reward, terminated]


def test_standard_starts_are_at_rest_in_the_valley():
    starts = sr.MountainCar("standard").reset(100, np.random.default_rng(0))
    assert (abs(starts[:, 0] + 0.5) <= 0.1).all() and not starts[:, 1].any()


def test_episodes_are_laid_end_to_end_and_truncation_is_not_termination():
    data = sr.sample(CAR, sr.Pumping(CAR), 3000, time_limit=40)
    ends = data.terminated | data.truncated
    np.testing.assert_array_equal(data.next_states[:-1][~ends[:-1]], data.states[1:][~ends[:-1]])
    lengths = np.diff(np.flatnonzero(ends), prepend=-1)
    assert set(lengths[data.truncated[ends]]) == {40}
    assert (data.next_states[data.terminated, 0] >= 0.5).all()
    assert not (data.terminated & data.truncated).any()


def test_a_longer_sample_extends_a_shorter_one():
    short, long = (sr.sample(CAR, sr.Pumping(CAR, 0.3), steps, 4) for steps in (500, 9000))
    np.testing.assert_array_equal(short.states, long.states[:500])


def test_held_out_states_follow_the_visits_of_the_policy():
    env = sr.GridWorld("S..G")
    policy = sr.RandomPolicy(env)
    visits = env.start @ sr.exact_sr(env.chain(policy)[0], 1.0)
    drawn = np.bincount(sr.on_policy_states(env, policy, 4000, 0), minlength=4) / 4000
    np.testing.assert_allclose(drawn, visits / visits.sum(), atol=0.03)


def test_pumping_pushes_with_the_velocity():
    chances = sr.Pumping(CAR, 0.3).probabilities(np.array([[0, 0.01], [0, -0.01]]))
    np.testing.assert_allclose(chances, [[0.1, 0.1, 0.8], [0.8, 0.1, 0.1]])


def test_each_tiling_has_one_active_tile_of_its_own():
    states = np.random.default_rng(0).uniform(CAR.low, CAR.high, (20_000, 2))
    phi = sr.TileCoding(CAR)(np.vstack([states, CAR.low, CAR.high])).toarray()
    assert (phi.reshape(-1, 10, 100).sum(axis=2) == 1).all()
    for feature in np.flatnonzero(phi[:-2].any(axis=0))[::37]:  # no tile has a distant twin
        assert (np.ptp(states[phi[:-2, feature] == 1], axis=0) <= (CAR.high - CAR.low) / 9).all()


def test_smooth_features_follow_their_formulas():
    state = CAR.low + [0.5, 0.25] * (CAR.high - CAR.low)
    rbf = sr.RadialBasis(CAR, centers=3)(state[None])[0]
    assert rbf[4] == pytest.approx(np.exp(-0.5 * 0.5**2)) and rbf[-1] == 1 and len(rbf) == 10
    fourier = sr.FourierBasis(CAR, order=1)(state[None])[0]
    np.testing.assert_allclose(fourier, np.cos(np.pi * np.array([0, 0.25, 0.5, 0.75])), atol=1e-12)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_cell_of_a_bundled_map_can_be_reached(layout):
    env = sr.GridWorld(layout)
    theta = sr.exact_sr(env.chain(sr.RandomPolicy(env))[0], 0.999)
    assert (theta[0, ~env.terminal] > 1e-9).all()


def test_walls_arrows_and_goals():
    env, rng = sr.GridWorld(".>G\r\n#..\n"), np.random.default_rng(0)
    after, rewards, ended = env.step(np.array([0, 1, 1, 1]), np.array([2, 3, 1, 2]), rng)
    assert after.tolist() == [0, 1, 2, 3]
    assert rewards.tolist() == [0, 0, 1, 0] and ended.tolist() == [False, False, True, False]


@pytest.mark.parametrize(
    "make",
    [
        lambda: sr.GridWorld("..\n."),
        lambda: sr.GridWorld("five_rooms"),
        lambda: sr.Tabular([[0.5, 0.4], [0, 1]]),
        lambda: sr.Gym("Pendulum-v1"),
        lambda: CAR.step([[0, 0]], [3]),
    ],
)
def test_impossible_worlds_are_refused(make):
    with pytest.raises(ValueError):
        make()


def test_an_environment_can_truncate_its_own_episodes():
    for env in (Conveyor(), sr.Option(Conveyor(), np.zeros_like)):
        policy = sr.RandomPolicy(env)
        data = sr.sample(env, policy, 30)
        assert data.states.tolist() == [0, 1, 2] * 10
        assert data.truncated.tolist() == [False, False, True] * 10 and not data.terminated.any()
        assert set(sr.on_policy_states(env, policy, 100, 0)) == {0, 1, 2}


@pytest.mark.parametrize("pay", [np.nan, np.inf])
def test_a_reward_must_be_finite(pay):
    with pytest.raises(ValueError, match="reward of NaN"):
        sr.sample(Conveyor(pay), sr.RandomPolicy(Conveyor()), 5)


def test_the_actions_are_those_that_made_the_steps():
    data = sr.sample(CAR, sr.Pumping(CAR, 0.5), 2000)
    np.testing.assert_allclose(CAR.step(data.states, data.actions)[0], data.next_states, atol=1e-15)
    bare = sr.Transitions(*list(vars(data).values())[:5])
    joined = sr.Transitions.join([bare[:5], data[5:9]])
    assert joined.actions is None and len(joined) == 9


MAPS = [sr.TileCoding, sr.OneHot, sr.RadialBasis, sr.FourierBasis, sr.SmoothRewards]


@pytest.mark.parametrize("kind", MAPS)
def test_every_feature_map_refuses_a_state_that_cannot_be(kind):
    room, pole = sr.GridWorld("..\n.."), sr.Gym("CartPole-v1")
    impossible = {
        CAR: [[np.nan, 0], [0, np.inf], [0.61, 0], [0, -0.071], [0, 0, 0]],
        room: [np.nan, -1, 4, 0.5],
        pole: [[0, np.inf, 0, 0], [0, np.nan, 0, 0]],
    }
    for env, states in impossible.items():
        features = kind(env, 2)
        for state in states:
            with pytest.raises(ValueError, match="state"):
                features(np.array([state]))
    assert kind(CAR)(np.array([CAR.low, CAR.high], np.float32)).shape[0] == 2
    assert kind(pole, 2)(np.array([[0, 1e9, 0, 0]])).shape[0] == 1


def test_the_step_that_terminates_may_overshoot_the_bounds():
    class Cliff(Conveyor):
        low, high = np.zeros(1), np.ones(1)
        n_states = property()

        def reset(self, count, rng):
            return np.zeros((count, 1))

        def step(self, states, actions, rng):
            return states + 0.75, np.zeros(len(states)), states[:, 0] > 0.5

    data = sr.sample(Cliff(), sr.RandomPolicy(Cliff()), 2)
    assert sr.OneHot(Cliff(), 8)(data.next_states).indices.tolist() == [6, 7]


@pytest.mark.parametrize(
    ("env", "last"),
    [
        (CAR, -0.48878826435655165),
        (sr.GridWorld(), 30),
        (sr.GridWorld("track"), 27),
    ],
)
def test_a_seed_keeps_its_trajectory(env, last):
    data = sr.sample(env, sr.RandomPolicy(env), 20_000, seed=3)
    assert data.next_states[-1].sum() == pytest.approx(last, abs=1e-6)


def test_a_draw_does_not_depend_on_the_size_of_its_batch():
    chances = np.random.default_rng(0).dirichlet(np.ones(3), 1000) * [1, 0, 1]
    few, many = (sr.sampling.choose(chances[:n], np.random.default_rng(1)) for n in (50, 1000))
    assert few.tolist() == many[:50].tolist() and set(many) == {0, 2}
    with pytest.raises(ValueError, match="NaN"):
        sr.sampling.choose(np.full((2, 3), np.nan), np.random.default_rng(0))
