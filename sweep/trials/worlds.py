"""Where a trial's experience and ground truth come from."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

import sr
from sr.arrays import Array
from sr.sampling import Transitions, advance
from sweep.model.plan import Kit
from sweep.model.settings import Settings
from sweep.model.trial import Trial
from sweep.trials.parts import build
from sweep.trials.recorded import Recorded

if TYPE_CHECKING:
    from sr.truth import Truth

Progress = Callable[[float], None] | None


class World(Protocol):
    """All that one seed's learners learn from, and are judged by."""

    env: Any  # has the states' bounds
    features: Any

    def experience(self) -> Transitions:
        """The same for every configuration with this seed, so that comparisons are paired."""

    def truth(self, progress: Progress = None) -> Truth: ...

    def truth_seconds(self) -> float:
        """An estimate of what `truth` takes."""

    def fingerprint(self) -> Array:
        """A few numbers, which differ between two builds if a part has chance of its own."""


class Simulation:
    def __init__(self, settings: Settings, seed: int) -> None:
        self._settings, self._seed = settings, seed
        self.env = build(settings, "env")
        self.policy = build(settings, "policy", env=self.env)
        self.features = build(settings, "features", env=self.env, seed=seed)

    def experience(self) -> Transitions:
        steps, limit = self._settings["steps"], self._settings["time_limit"]
        return sr.sample(self.env, self.policy, steps, self._seed, limit)

    def _question(self) -> tuple[Any, Any, Any, float, int, int, int, int]:
        keys = "gamma", "truth.states", "truth.rewards", "truth.rollouts", "time_limit"
        gamma, states, rewards, rollouts, limit = (self._settings[key] for key in keys)
        return self.env, self.policy, self.features, gamma, states, rewards, rollouts, limit

    def truth(self, progress: Progress = None) -> Truth:
        return sr.ground_truth(*self._question(), progress=progress)

    def truth_seconds(self) -> float:
        return sr.truth_cost(*self._question())[0]

    def fingerprint(self) -> Array:
        rng, marks = np.random.default_rng(0), []
        probe = rng.random(self.features.n_features)
        for _, step, _ in advance(self.env, self.policy, self.env.reset(48, rng), 40, rng):
            chances = self.policy.probabilities(step.states)
            marks.append([np.abs(x).sum() for x in (step.next_states, step.rewards, chances**2)])
            marks[-1].append(np.abs(self.features(step.states[:4]) @ probe).sum())
        return np.array(marks, dtype=np.float64)


def require_same(one: Array, other: Array) -> None:
    if one.shape != other.shape or not np.allclose(one, other, rtol=1e-6, atol=0):
        raise ValueError(
            "the environment, policy or features differ each time they are built, so the trials "
            "and their truth would not share one world. Take all chance from `rng` or a seed"
        )


def world_of(trial: Trial, kit: Kit) -> World:
    settings, source = trial.config.settings, trial.config.source
    if "data" in source:
        return Recorded(settings, trial.seed, kit.recordings[source["data"]])
    return Simulation(settings, trial.seed)


def check_world(trial: Trial, kit: Kit) -> None:
    """Refuse to go on if this process builds another world than the driver did."""
    if (expected := kit.fingerprints.get(trial.config.world_id)) is not None:
        require_same(world_of(trial._replace(seed=0), kit).fingerprint(), expected)
