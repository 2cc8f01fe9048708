"""What the control study's workers do: learn from one seed's experience, and act on new rewards."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

import sr
from sr.arrays import Array, Indices, Matrix, States
from sr.features import UnitCube
from sr.rollouts import horizon
from sr.sampling import advance
from sr.spectral import times
from sweep.model.plan import Kit
from sweep.model.settings import Settings
from sweep.model.trial import FIRST_FRESH_SEED, Config
from sweep.studies.planning import Greedy, Model
from sweep.trials import parts
from sweep.trials.training import at_rank, feed
from sweep.trials.worlds import Simulation

TUNING_SEED = FIRST_FRESH_SEED
_TAIL = 0.01  # the discount at which a rollout stops
_LEAN = 0.5  # the share of its steps on which a base policy takes its own action
_WIDTH = 0.1  # of a goal among continuous states, as a share of each axis
_FIT_STATES, _CHECKED_STATES = 200_000, 2_000


class Leaning:
    """A policy that often takes one action, and otherwise follows another."""

    def __init__(self, policy: Any, action: int) -> None:
        self._policy, self._action = policy, action

    def probabilities(self, states: States) -> Array:
        chances: Array = (1 - _LEAN) * np.asarray(self._policy.probabilities(states))
        chances[:, self._action] += _LEAN
        return chances


class Goals:
    """One seed's world, the base policies, and goals that pay for each step spent on them.

    All seeds are judged on the same goals and starts, but for the one that tunes.
    """

    def __init__(self, config: Config, seed: int) -> None:
        self.world = world = Simulation(config.settings, seed)
        self.gamma, env = config.settings["gamma"], world.env
        self.bases = [world.policy, *(Leaning(world.policy, a) for a in (0, -1))]
        self._unit, rng = UnitCube(env), np.random.default_rng([seed == TUNING_SEED, 1])
        self._goals = self._places(config.settings["truth.rewards"], rng)
        self._starts = env.reset(config.settings["truth.states"], rng)

    def _places(self, count: int, rng: np.random.Generator) -> States:
        """From all that can be reached. A goal on the only start would ask only for rest."""
        env, policy = self.world.env, self.world.policy
        if isinstance(env, sr.Tabular):
            reached = env.start @ sr.exact_sr(env.chain(sr.RandomPolicy(env))[0], 0.999) > 1e-12
            return np.asarray(rng.choice(env.n_states, count, p=reached / reached.sum()))
        starts = self._unit(env.reset(256, np.random.default_rng(0)))
        if np.ptp(starts, axis=0).min() > 0.5:
            return np.asarray(env.reset(count, rng))
        return sr.on_policy_states(env, policy, count, int(rng.integers(2**31)))

    def rewards(self, states: States, which: slice = slice(None)) -> Array:
        """(states, goals)."""
        if isinstance(self.world.env, sr.Tabular):
            return np.asarray(states[:, None] == self._goals[which], dtype=np.float64)
        offsets = self._unit(states)[:, None] - self._unit(self._goals[which])
        return np.asarray(np.exp(-0.5 * np.square(offsets / _WIDTH).sum(axis=2)))

    def scaled(self, config: Config) -> Settings:
        """α is given in units of 1/‖φ‖², so that one list of them suits all features."""
        phi = sparse.csr_array(self.world.features(self._starts))
        size = np.square(phi.data).sum() / phi.shape[0]
        return {k: v / size if k == "alpha" else v for k, v in config.settings.items()}

    def diverged(self, config: Config, weights: Array) -> bool:
        """Whether Q = φ(s)ᵀW, with W (actions, n, goals), is twice what rewards of 1 can add up to.

        Least squares may be that wild where visits are few, and has no step size to blame.
        """
        solves = config.settings["learner._target_"] == "sr.LeastSquaresSR"
        most = np.inf if solves else 2 / (1 - self.gamma)
        return not all(abs(self._visited @ table).max() < most for table in weights)

    @cached_property
    def steps(self) -> sr.Transitions:
        return self.world.experience()

    @cached_property
    def _visited(self) -> Matrix:
        return self.world.features(_some(self.steps.states, _CHECKED_STATES))

    def values(self, policies: Sequence[Any]) -> Array:
        """The mean value over the starts of each goal's own policy: exact, or from rollouts."""
        return np.array([self._value(policy, goal) for goal, policy in enumerate(policies)])

    def _value(self, policy: Any, goal: int) -> float:
        if isinstance(env := self.world.env, sr.Tabular):
            visits = env.start @ sr.exact_sr(env.chain(policy)[0], self.gamma)
            return float(visits[self._goals[goal]])
        rng = np.random.default_rng(goal)
        rollouts = advance(env, policy, self._starts, horizon(self.gamma, _TAIL), rng, endless=True)
        seen = [part.states for _, part, _ in rollouts]
        discounts = np.repeat(self.gamma ** np.arange(len(seen)), [len(x) for x in seen])
        (paid,) = self.rewards(np.concatenate(seen), slice(goal, goal + 1)).T
        return float(discounts @ paid / len(self._starts))


def work(_: Kit, function: Callable[..., Any], *arguments: Any) -> Any:
    """One of the functions below, so that jobs of different kinds can share the workers."""
    return function(*arguments)


def references(config: Config) -> dict[str, float]:
    """The mean values of the policies that learn nothing."""
    goals = Goals(config, 0)
    model = Model(goals.world.env, goals.gamma)
    rewards = goals.rewards(model.states)

    def greedy(q: Array) -> Array:
        return goals.values([Greedy(model.weights, table) for table in q.T])

    bases = np.array([goals.values([base] * rewards.shape[1]) for base in goals.bases])
    exact = np.array([model.action_values(rewards, base) for base in goals.bases]).max(axis=0)
    values = {"behaviour": bases[0], "best base policy": bases.max(axis=0)}
    values |= {"exact SR": greedy(exact), "optimal": greedy(model.action_values(rewards))}
    return {name: float(each.mean()) for name, each in values.items()}


def improve(configs: Sequence[Config], seed: int) -> list[float]:
    """GPI's mean value, or NaN after divergence, for configurations that differ in step size."""
    goals = Goals(configs[0], seed)
    steps, features = goals.steps, goals.world.features
    pairs = sr.StateAction(features, goals.world.env.n_actions)
    scaled = list(map(goals.scaled, configs))

    def learn(base: Any) -> list[Any]:
        learners = [parts.build_learner(settings, pairs.n_features, seed) for settings in scaled]
        for part in steps.chunks():
            assert part.actions is not None
            after = pairs.expected(part.next_states, base.probabilities(part.next_states))
            phi = pairs(part.states, part.actions)
            feed(learners, [(phi, after, part.terminated, part.truncated)])
        return [at_rank(learner) for learner in learners]

    def act(config: Config, *learners: Any) -> float:
        shape = pairs.n_actions, features.n_features, -1
        if any(goals.diverged(config, times(x, weights).reshape(shape)) for x in learners):
            return np.nan
        return float(goals.values([sr.GPI(learners, pairs, goal) for goal in weights.T]).mean())

    fit = _some(steps.states, _FIT_STATES)
    weights = np.tile(sr.fit_rewards(features, fit, goals.rewards(fit)), (pairs.n_actions, 1))
    with np.errstate(over="ignore", invalid="ignore"):
        return list(map(act, configs, *map(learn, goals.bases), strict=True))


def q_learning(configs: Sequence[Config], seed: int) -> list[float]:
    """As `improve`, for Q-learning. It is told each goal's rewards as it learns."""
    goals = Goals(configs[0], seed)
    steps, features = goals.steps, goals.world.features
    count = configs[0].settings["truth.rewards"]
    alphas = np.repeat([goals.scaled(config)["alpha"] for config in configs], count)
    w = np.zeros((goals.world.env.n_actions, features.n_features, len(alphas)))
    with np.errstate(over="ignore", invalid="ignore"):
        for part in steps.chunks():
            assert part.actions is not None
            rows = (_rows(features(states)) for states in (part.states, part.next_states))
            paid = np.tile(goals.rewards(part.states), len(configs))
            columns = *rows, part.actions, paid, goals.gamma * ~part.terminated
            for (i, x), (j, y), action, reward, discount in zip(*columns, strict=True):
                own = w[action].take(i, 0)
                error = reward + discount * (y @ w.take(j, 1)).max(axis=0) - x @ own
                w[action, i] = own + x[:, None] * (alphas * error)
    return [
        np.nan
        if goals.diverged(config, q)
        else float(goals.values([Greedy(features, table) for table in q.T]).mean())
        for config, q in zip(configs, np.split(w, len(configs), axis=2), strict=True)
    ]


def _some(states: States, most: int) -> States:
    """At random, because every so many steps can keep time with the episodes."""
    return states[np.sort(np.random.default_rng(0).permutation(len(states))[:most])]


def _rows(phi: Matrix) -> list[tuple[Indices, Array]]:
    """Each state's active features, and their values."""
    rows = sparse.csr_array(phi)
    return [(rows.indices[a:b], rows.data[a:b]) for a, b in pairwise(rows.indptr.tolist())]
