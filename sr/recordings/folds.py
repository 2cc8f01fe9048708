"""Contiguous stretches of a recording, each held out in turn.

    frames      |  0  |  1  |  2  |  3  |  4  | confirmation |
    fold 1       train held  m train ......... unused

Held-out returns start in their stretch, and may run on into the margin m, which training skips.
"""

import bisect
import dataclasses
import math
from typing import cast

import numpy as np

from sr import checks
from sr.arrays import Array, Indices, Matrix
from sr.protocols import Environment, Features
from sr.recordings.baselines import baselines
from sr.recordings.recording import Recording
from sr.recordings.returns import mean_return, realised
from sr.rewards import CHUNK, SmoothRewards, fit_rewards
from sr.rollouts import Returns, all_rewards
from sr.sampling import Transitions
from sr.truth import Truth

MISSING = 0.05
"""The most of its weight that a whole return may lack. It then spans about 3τ."""
_LEAST_STARTS = 10
_FIT_FRAMES = 500_000  # a longer training set is sampled for the reward weights
_MOST_FOLDS = 1_000


class Folds:
    """`count` stretches that are held out in turn, and a last one for confirmation alone.

    Stretch i is the kept frames from `edges[i]` up to `edges[i + 1]`. The stretches hold equal
    numbers of whole returns, not of frames, so that none falls where tracking failed.
    """

    def __init__(self, recording: Recording, gamma: float, count: int = 5) -> None:
        if not 0 <= gamma < 1:
            raise checks.ParameterError("gamma", gamma, "a number from 0 to below 1 on a recording")
        self.recording, self.gamma = recording, float(gamma)
        self.count = checks.count("folds", count, 2, _MOST_FOLDS)
        self.horizon = _horizon(gamma)
        self._stops = np.flatnonzero(~recording.continues) + 1  # one past each run's last frame
        if self._shortfall(gamma) > 0:
            raise ValueError(self._too_short())
        whole = self._whole(0, len(recording), len(recording))
        last = int(whole[-((len(whole) - self.horizon) // (count + 1))])
        whole = self._whole(0, last, last)
        inner = whole[np.arange(1, count) * len(whole) // count]
        self.edges: list[int] = [0, *inner.tolist(), last, len(recording)]

    def training(self, index: int) -> Transitions:
        """The steps outside stretch `index`, its margin and the confirmation stretch, in order.

        Index `count` is the confirmation stretch, which trains on all the others.
        """
        recording, frames = self.recording, self._training_frames(index)
        ended = recording.terminated[frames]
        cut = np.append(np.diff(frames) > 1, True) & ~ended
        states, after = recording.states[frames], recording.states[frames + ~ended]
        return Transitions(states, recording.rewards[frames], after, ended, cut)

    def held_out(self, index: int) -> Indices:
        """The frames of stretch `index` from which a whole return starts."""
        return self._whole(*self._span(index))

    def truth(
        self, index: int, features: Features, states: int = 1_000, rewards: int = 16
    ) -> Truth:
        """Realised returns from up to `states` held-out frames, spread over the stretch.

        One return is all there is of each, so the standard error and the features' floor are NaN.
        """
        recording, gamma = self.recording, self.gamma
        state_seed, reward_seed, fit_seed = np.random.SeedSequence(0).spawn(3)
        count = checks.count("rewards", rewards)
        others = SmoothRewards(cast(Environment, recording), count, reward_seed)

        def paid(frames: Indices) -> Array:
            return all_rewards(recording.rewards[frames], recording.states[frames], others)

        def signal(frames: Indices) -> list[Matrix]:
            sizes = abs(recording.rewards[frames, None])
            return [features(recording.states[frames]), paid(frames), sizes]

        starts = _spread(self.held_out(index), checks.count("states", states), state_seed)
        stops = np.minimum(self._run_stops(starts), self._span(index)[2])
        successors, values, sizes = realised(signal, starts, stops, gamma)
        returns = Returns(values, np.full_like(values, np.nan), successors, float(sizes.max()))

        training = self._training_frames(index)
        fit = _spread(training, _FIT_FRAMES, fit_seed)
        targets = np.concatenate([paid(fit[i : i + CHUNK]) for i in range(0, len(fit), CHUNK)])
        weights = fit_rewards(features, recording.states[fit], targets)
        scale = max(returns.size, float(abs(targets[:, 0]).max())) or 1.0
        seen = recording.states[starts]
        truth = Truth(seen, features(seen), returns, weights, others, math.nan, scale)

        means = mean_return(signal, training, recording.terminated[training], gamma)
        errors = baselines(truth, gamma, means[0], means[1])
        if not recording.has_reward:
            del errors["value_error_mean"], errors["value_error_stay"]
        return dataclasses.replace(truth, baselines=errors)

    def _span(self, index: int) -> tuple[int, int, int]:
        """Where the stretch starts and stops, and where its margin stops."""
        checks.count("fold", index, 0, self.count)
        first, stop = self.edges[index : index + 2]
        return first, stop, min(stop + self.horizon - 1, max(stop, self.edges[-2]))

    def _training_frames(self, index: int) -> Indices:
        """The frames that a training step leaves."""
        first, _, margin = self._span(index)
        free = np.ones(len(self.recording) + 1, dtype=bool)
        free[first:margin] = free[self.edges[-2] :] = False
        leaves = self.recording.terminated | (self.recording.continues & free[1:])
        return np.flatnonzero(free[:-1] & leaves)

    def _run_stops(self, frames: Indices) -> Indices:
        return np.asarray(self._stops[self._stops.searchsorted(frames, "right")])

    def _whole(self, first: int, stop: int, limit: int) -> Indices:
        """The frames from `first` up to `stop` whose return is whole by frame `limit`."""
        frames = np.arange(first, stop)
        stops = np.minimum(self._run_stops(frames), limit)
        whole = self.recording.terminated[stops - 1] | (stops - frames >= self.horizon)
        return first + np.flatnonzero(whole)

    def _shortfall(self, gamma: float) -> int:
        """How many more whole returns that discount would need."""
        lengths, ended = np.diff(self._stops, prepend=0), self.recording.terminated[self._stops - 1]
        whole = np.where(ended, lengths, (lengths - _horizon(gamma) + 1).clip(0)).sum()
        return self._needed(gamma) - int(whole)

    def _needed(self, gamma: float) -> int:
        """Whole returns: 2τ of them a stretch, and those that would reach the confirmation."""
        return (self.count + 1) * max(round(2 * _tau(gamma)), _LEAST_STARTS) + _horizon(gamma)

    def _too_short(self) -> str:
        dt, needed = self.recording.dt, self._needed(self.gamma)
        frames, longest = needed + self.horizon - 1, np.diff(self._stops, prepend=0).max()
        taus = [float(f"{m}e{e}") for e in range(-6, 7) for m in range(10, 100)]
        fits = bisect.bisect(taus, False, key=lambda t: self._shortfall(math.exp(-dt / t)) > 0)
        return (
            f"the recording is too short for a horizon of {_tau(self.gamma) * dt:.3g} s "
            f"(gamma={self.gamma:.6g}): {self.count} folds need {frames:,} frames "
            f"({frames * dt:,.1f} s) without a gap, or more with gaps. It has "
            f"{len(self.recording):,}, at most {longest:,} in a row, which give "
            f"{needed - self._shortfall(self.gamma):,} whole returns of the {needed:,} needed"
            + (f". The longest horizon that fits is tau={taus[fits - 1]:g}" if fits else "")
        )


def _tau(gamma: float) -> float:
    """The horizon in steps: γ = exp(−1/τ)."""
    return -1 / math.log(min(gamma, 1 - 1e-15)) if gamma else 0.0


def _horizon(gamma: float) -> int:
    """The frames in a whole return."""
    return max(math.ceil(-math.log(MISSING) * _tau(gamma)), 1)


def _spread(frames: Indices, count: int, seed: np.random.SeedSequence) -> Indices:
    """One from each of `count` equal parts: even, but never in step with periodic episodes."""
    if len(frames) <= count:
        return frames
    edges = np.arange(count + 1) * len(frames) // count
    return frames[np.random.default_rng(seed).integers(edges[:-1], edges[1:])]
