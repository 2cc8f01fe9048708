"""A short run that measures what steps cost, and how long episodes last."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sr.arrays import Array, States
from sr.protocols import Environment, Policy
from sr.rollouts import batch_width
from sr.sampling import advance, branch

_EPISODE_SECONDS, _WIDE_SECONDS = 0.04, 0.003
_EPISODES = 256


def seconds_of(work: Callable[[], object]) -> float:
    """CPU seconds: the less of two runs, unless one is already slow."""
    taken = math.inf
    for _ in range(2):
        started = time.process_time()
        work()
        taken = min(taken, time.process_time() - started)
        if taken > 0.01:
            break
    return max(taken, 1e-7)


@dataclass(frozen=True)
class Pilot:
    call: float  # seconds for a time step, however few episodes run
    step: float  # and for each of them
    reset: float
    copy: float
    width: int  # episodes that run side by side
    alive: Array  # the share that has not terminated after 0, 1, … steps
    truncation: float  # the mean step at which the environment truncated; infinite if it never did
    seen: States

    def survival(self, steps: int) -> Array:
        """`alive`, extended to so many steps by a Weibull tail: hazards often fall with age."""
        last = len(self.alive) - 1
        if steps <= last or not 0 < self.alive[last] < 1:
            return np.pad(self.alive, (0, max(steps - last, 0)), "edge")[:steps]
        earlier, hazard = -np.log(self.alive[[last // 3, last]])
        shape = np.clip(math.log(hazard / earlier, 3), 0.25, 2.0) if earlier else 2.0
        tail = np.exp(-hazard * (np.arange(last, steps) / last) ** shape)
        return np.concatenate([self.alive[:last], tail])

    def seconds(self, episodes: float, alive: Array, width: float) -> float:
        """To run episodes `width` at a time, when `alive` is the share that takes each step."""
        together = min(episodes, width)
        calls = np.sum(1 - (1 - alive.clip(0, 1)) ** together) * math.ceil(episodes / width)
        return float(self.call * calls + episodes * (self.copy + self.step * alive.sum()))


def fly(env: Environment, policy: Policy, limit: int) -> Pilot:
    """Follow episodes for at most `limit` steps, and for about 0.05 s."""
    rng = np.random.default_rng(0)

    def one_step(count: int) -> tuple[float, float, float]:
        starts = env.reset(count, rng)
        copying = seconds_of(lambda: branch(starts))
        stepping = seconds_of(lambda: next(advance(env, policy, starts, 2, rng))) - copying
        return max(stepping, 1e-7), seconds_of(lambda: env.reset(count, rng)), copying

    narrow, width = one_step(1), batch_width(env.reset(1, rng))
    count = int(np.clip(_WIDE_SECONDS / sum(narrow), 2, width))
    wide = one_step(count)
    if count < width and sum(wide) < _WIDE_SECONDS / 4:  # it is vectorised
        wide = one_step(count := min(16 * count, width))
    step = max(wide[0] - narrow[0], wide[0] / 4) / (count - 1)
    call = max(narrow[0] - step, 0.0)

    running, ending = np.zeros((2, min(limit, 100_000)))
    cuts: list[float] = []
    seen: list[States] = []
    episodes, deadline = 0, time.process_time() + _EPISODE_SECONDS
    while episodes < _EPISODES and (not seen or time.process_time() < deadline):
        starts = env.reset(int(np.clip(call / step, 3, _EPISODES)), rng)
        episodes, uncut = episodes + len(starts), np.ones(len(starts), dtype=bool)
        for t, (going, part, _) in enumerate(
            advance(env, policy, starts, len(running), rng, endless=True)
        ):
            running[t] += len(going)
            ending[t] += np.count_nonzero(part.terminated)
            seen.append(part.states)
            if t + 1 < len(running) and np.count_nonzero(part.truncated):
                cuts += [t + 1] * np.count_nonzero(uncut[going[part.truncated]])
                uncut[going[part.truncated]] = False
            if time.process_time() > deadline:
                break
    alive = np.cumprod(np.append(1.0, 1 - ending[running > 0] / running[running > 0]))
    truncation = float(np.mean(cuts)) if cuts else math.inf
    return Pilot(
        call, step, wide[1] / count, wide[2] / count, width, alive, truncation, np.concatenate(seen)
    )
