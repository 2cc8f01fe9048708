"""Running a policy: many episodes side by side, then laid end to end."""

import copy
import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sr import checks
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
    actions: Indices | None = None

    def __len__(self) -> int:
        return len(self.rewards)

    def __getitem__(self, steps: slice | Indices) -> Transitions:
        columns = vars(self).items()
        return Transitions(**{name: x[steps] for name, x in columns if x is not None})

    def chunks(self, size: int = 2_048) -> Iterator[Transitions]:
        """Pieces small enough that their features fit in memory."""
        return (self[first : first + size] for first in range(0, len(self), size))

    @staticmethod
    def join(parts: list[Transitions]) -> Transitions:
        """The parts end to end. It has actions if they all do."""
        columns = {name: [vars(part)[name] for part in parts] for name in vars(parts[0])}
        whole = {name: xs for name, xs in columns.items() if all(x is not None for x in xs)}
        return Transitions(**{name: np.concatenate(xs) for name, xs in whole.items()})


def choose(probabilities: Array, rng: np.random.Generator) -> Indices:
    """One draw from each row."""
    count, choices = probabilities.shape
    if count < 64 * choices:
        below = np.add.accumulate(probabilities, axis=1)
        totals = below[:, -1]
        drawn = (below > (totals * rng.random(count))[:, None]).argmax(axis=1)
    else:  # NumPy is slow along a short axis
        *columns, totals = itertools.accumulate(probabilities.T)
        draws = totals * rng.random(count)
        drawn = sum((column <= draws for column in columns), np.zeros(count, np.int64))
    if np.count_nonzero(totals > 0.0) < count:
        raise ValueError("the policy's probabilities hold NaN, or are all 0")
    return np.asarray(drawn)


def observe(env: Environment, states: States) -> States:
    """A copy of what can be seen, since a step may change the states in place."""
    return np.array(env.observe(states) if hasattr(env, "observe") else states)


def branch(states: States) -> States:
    """Copies that can be stepped apart, even where one object stands for several states."""
    copies = states.copy()
    if states.dtype.hasobject:
        for place in np.ndindex(states.shape):
            copies[place] = copy.deepcopy(states[place])
    return copies


def step(
    env: Environment, states: States, actions: Indices, rng: np.random.Generator
) -> tuple[States, Array, Flags, Flags]:
    """`env.step`, checked: next states, rewards, terminated, and truncated but not terminated."""
    states, paid, ended, *cut = env.step(states, actions, rng)
    rewards, terminated = np.array(paid, dtype=np.float64), np.array(ended, dtype=bool)
    truncated = np.asarray(cut[0], dtype=bool) if cut else np.zeros(len(actions), dtype=bool)
    if len(cut) > 1 or not rewards.shape == terminated.shape == truncated.shape == (len(actions),):
        raise ValueError(
            "step must return next states, rewards, terminated and optionally truncated, "
            f"the last three of shape ({len(actions)},)"
        )
    if np.count_nonzero(np.isfinite(rewards)) < len(rewards):
        raise ValueError("the environment paid a reward of NaN or infinity")
    return states, rewards, terminated, truncated & ~terminated if cut else truncated


def advance(
    env: Environment,
    policy: Policy,
    states: States,
    limit: int,
    rng: np.random.Generator,
    endless: bool = False,
) -> Iterator[tuple[Indices, Transitions, States]]:
    """Run an episode from each state, for at most `limit` steps.

    Yields, for each time step, the episodes still running, their transitions and new states.
    `endless` episodes go on after the environment truncates them.
    """
    running, states = np.arange(len(states)), branch(states)
    seen, overrun = observe(env, states), False
    for time in range(1, limit + 1):
        actions = choose(policy.probabilities(seen), rng)
        try:
            states, rewards, terminated, truncated = step(env, states, actions, rng)
        except Exception as error:
            if not overrun:
                raise
            raise ValueError(
                "a truncated episode still has a value, so ground truth steps on beyond it, but "
                f"that gave {error!r}; if nothing can follow, report it as terminated"
            ) from error
        overrun = endless and (overrun or bool(np.count_nonzero(truncated)))
        after = observe(env, states)
        if time == limit:
            truncated = ~terminated
        yield running, Transitions(seen, rewards, after, terminated, truncated, actions), states
        seen, ended = after, terminated if endless else terminated | truncated
        if np.count_nonzero(ended):
            (going,) = (~ended).nonzero()
            if not len(going):
                return
            running, states, seen = running[going], states.take(going, 0), after.take(going, 0)


def sample(
    env: Environment, policy: Policy, steps: int, seed: Seed = 0, time_limit: int = TIME_LIMIT
) -> Transitions:
    """The first `steps` transitions of the stream of episodes that `seed` determines."""
    rng, missing = np.random.default_rng(seed), checks.count("steps", steps)
    batches: list[Transitions] = []
    while missing:
        # Batches grow on a fixed schedule, so that a longer sample extends a shorter one.
        starts = env.reset(8 * 4 ** min(len(batches), 3), rng)
        episodes, parts, lengths = [], [], np.zeros(len(starts), np.int64)
        for running, part, _ in advance(env, policy, starts, time_limit, rng):
            episodes.append(running)
            parts.append(part)
            lengths[running] = len(parts)
            if len(parts) % 8 == 0 and lengths[: running[0] + 1].sum() >= missing:
                break  # whatever is still to come lies beyond the last step wanted
        order = np.argsort(np.concatenate(episodes).astype(np.int16), kind="stable")[:missing]
        batches.append(Transitions.join(parts)[order])
        missing -= len(order)
    return _ending_in_bounds(env, Transitions.join(batches))


def _ending_in_bounds(env: Environment, steps: Transitions) -> Transitions:
    """A step that terminates may overshoot the bounds, outside which there are no features."""
    if hasattr(env, "low") and hasattr(env, "high") and not hasattr(env, "n_states"):
        last = steps.next_states[steps.terminated]
        steps.next_states[steps.terminated] = last.clip(env.low, env.high)
    return steps


def on_policy_states(
    env: Environment, policy: Policy, count: int, seed: Seed, time_limit: int = TIME_LIMIT
) -> States:
    """`count` states, drawn evenly from all that the policy acts in during `count` episodes."""
    rng = np.random.default_rng(seed)
    starts = env.reset(count, rng)
    # Reservoir sampling: every visit draws a ticket, and the lowest tickets stay.
    kept, tickets = starts.copy(), rng.random(count)
    for _, part, states in advance(env, policy, starts, time_limit, rng):
        drawn = np.where(part.terminated | part.truncated, np.inf, rng.random(len(part)))
        enter = drawn < tickets.max()
        if enter.any():
            kept = np.concatenate([kept, branch(states[enter])])
            tickets = np.concatenate([tickets, drawn[enter]])
            stay = np.argsort(tickets, kind="stable")[:count]
            kept, tickets = kept.take(stay, axis=0), tickets[stay]
    return kept[np.argsort(tickets, kind="stable")]
