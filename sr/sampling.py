"""Running a policy: many episodes side by side, then laid end to end."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sr.arrays import Array, Flags, Indices, States
from sr.protocols import Environment, Policy

TIME_LIMIT = 1_000
Seed = int | np.random.SeedSequence


@dataclass(frozen=True)
class Transitions:
    """Steps as policies and features see them."""

    states: States
    rewards: Array
    next_states: States
    terminated: Flags
    truncated: Flags

    def __len__(self) -> int:
        return len(self.rewards)

    def __getitem__(self, steps: slice | Indices) -> "Transitions":
        return Transitions(*(column[steps] for column in vars(self).values()))

    def chunks(self, size: int = 2_048) -> Iterator["Transitions"]:
        """Pieces small enough that their features fit in memory."""
        return (self[first : first + size] for first in range(0, len(self), size))

    @staticmethod
    def join(parts: list["Transitions"]) -> "Transitions":
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return Transitions(*map(np.concatenate, columns))


def choose(probabilities: Array, rng: np.random.Generator) -> Indices:
    """One draw from each row."""
    below = probabilities.cumsum(axis=1)
    return np.asarray((below <= below[:, -1:] * rng.random((len(below), 1))).sum(axis=1))


def observe(env: Environment, states: States) -> States:
    """A copy of what can be seen, since a step may change the states in place."""
    return np.array(env.observe(states) if hasattr(env, "observe") else states)


def advance(
    env: Environment, policy: Policy, states: States, limit: int, rng: np.random.Generator
) -> Iterator[tuple[Indices, Transitions, States]]:
    """Run an episode from each state, for at most `limit` steps.

    Yields, for each time step, the episodes still running, their transitions and new states.
    """
    running, states = np.arange(len(states)), copy.deepcopy(states)
    seen = observe(env, states)
    for time in range(1, limit + 1):
        states, rewards, ended = env.step(states, choose(policy.probabilities(seen), rng), rng)
        after, ended = observe(env, states), np.asarray(ended, dtype=bool)
        step = Transitions(seen, np.asarray(rewards, float), after, ended, ~ended & (time == limit))
        yield running, step, states
        if ended.all():
            return
        seen = after
        if ended.any():
            running, states, seen = running[~ended], states[~ended], after[~ended]


def sample(
    env: Environment, policy: Policy, steps: int, seed: Seed = 0, time_limit: int = TIME_LIMIT
) -> Transitions:
    """The first `steps` transitions of the stream of episodes that `seed` determines."""
    rng = np.random.default_rng(seed)
    batches: list[Transitions] = []
    while sum(map(len, batches)) < steps:
        # Batches grow on a fixed schedule, so that a longer sample extends a shorter one.
        starts = env.reset(min(8 * 4 ** len(batches), 512), rng)
        episodes, parts, _ = zip(*advance(env, policy, starts, time_limit, rng), strict=True)
        order = np.argsort(np.concatenate(episodes), kind="stable")
        batches.append(Transitions.join(list(parts))[order])
    return Transitions.join(batches)[:steps]


def on_policy_states(
    env: Environment, policy: Policy, count: int, seed: Seed, time_limit: int = TIME_LIMIT
) -> States:
    """`count` states, drawn evenly from all that the policy visits in `count` episodes."""
    rng = np.random.default_rng(seed)
    starts = env.reset(count, rng)
    # Reservoir sampling: every visit draws a ticket, and the lowest tickets stay.
    kept, tickets = copy.deepcopy(starts), rng.random(count)
    for _, step, states in advance(env, policy, starts, time_limit - 1, rng):
        drawn = np.where(step.terminated, np.inf, rng.random(len(step)))
        enter = drawn < tickets.max()
        kept = np.concatenate([kept, copy.deepcopy(states[enter])])
        tickets = np.concatenate([tickets, drawn[enter]])
        stay = np.argsort(tickets, kind="stable")[:count]
        kept, tickets = kept[stay], tickets[stay]
    return kept
