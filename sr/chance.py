"""Whether anything in a rollout is left to chance."""

import pickle
import random
from typing import Any

import numpy as np

from sr.arrays import States
from sr.protocols import Environment, Policy
from sr.sampling import advance

_GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)


class _Witness:
    """The environment, given a generator that the choice of actions does not touch."""

    def __init__(self, env: Environment, seed: int) -> None:
        self._env, self.rng = env, np.random.default_rng(seed)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._env, name)

    def step(self, states: States, actions: Any, _rng: np.random.Generator) -> Any:
        return self._env.step(states, actions, self.rng)


def _other_generators(*parts: Any) -> bytes:
    """The state of those that a part might use, against the protocol, in place of `rng`."""
    own = [x for part in parts for x in getattr(part, "__dict__", {}).values()]
    held = [x for x in own if isinstance(x, _GENERATORS)]
    return pickle.dumps((held, np.random.get_state(), random.getstate()))


def is_deterministic(env: Environment, policy: Policy, states: States, limit: int) -> bool:
    """Whether, for `limit` steps, the policy has one choice and the environment draws nothing.

    Equal rollouts alone would prove nothing, as an event may be rare. Two are still compared, for
    the sake of chance that comes from a source that cannot be watched.
    """
    witnesses: list[Any] = [_Witness(env, seed) for seed in (0, 1)]
    stream, rng = witnesses[0].rng.bit_generator, np.random.default_rng(2)
    untouched, others = stream.state, _other_generators(env, policy)
    runs = (advance(witness, policy, states, limit, rng, endless=True) for witness in witnesses)
    for (_, one, _), (_, other, _) in zip(*runs, strict=False):
        if (
            stream.state != untouched
            or np.count_nonzero(policy.probabilities(one.states)) > len(one)
            or not np.array_equal(one.next_states, other.next_states)
            or not np.array_equal(one.rewards, other.rewards)
            or not np.array_equal(one.terminated, other.terminated)
        ):
            return False
    return _other_generators(env, policy) == others
