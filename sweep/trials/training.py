"""Training learners on one seed's experience."""

import time
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np
from scipy import sparse

from sr.arrays import Flags, Matrix
from sr.learners.base import BlockLearner
from sr.learners.inputs import Multiplier
from sr.learners.low_rank import LowRankSR
from sr.learners.together import learn_together, warm_up
from sr.sampling import Transitions
from sweep.model.settings import Settings
from sweep.model.trial import Config
from sweep.trials import parts
from sweep.trials.worlds import World

Batch = tuple[Matrix, Matrix, Flags, Flags]  # the arguments of `update`
_MOST_SHARED = 3e6  # entries of Φ kept for the next learner: with Φ′, at most 100 MB


def batches(features: Any, steps: Transitions) -> Iterator[Batch]:
    for part in steps.chunks():
        yield features(part.states), features(part.next_states), part.terminated, part.truncated


def feed(learners: Sequence[Any], stream: Iterable[Batch]) -> list[float]:
    """Returns the CPU seconds that each learner would have taken alone."""
    seconds = [0.0] * len(learners)
    for batch in stream:
        if type(learners[0]).__module__.startswith("sr."):
            taken = learn_together(learners, *batch)
        else:
            taken = [_timed_update(learner, batch) for learner in learners]
        seconds = [so_far + more for so_far, more in zip(seconds, taken, strict=True)]
    return seconds


def _timed_update(learner: Any, batch: Batch) -> float:
    own = [array.copy() for array in batch]  # a user's learner may write to them
    started = time.thread_time()
    learner.update(*own)
    return time.thread_time() - started


def at_rank(learner: Any) -> Any:
    """What is judged: steps that wait in a buffer would give a learner more than its rank."""
    return learner.settled() if isinstance(learner, LowRankSR) else learner


def compile_for(settings: Settings) -> None:
    """Keep compilation off the clock: that of the evaluation, and of a learner built on ours."""
    kinds = getattr(parts.factory_of(settings, "learner"), "__mro__", ())
    ours = (x for x in kinds if issubclass(x, BlockLearner) and x.__module__.startswith("sr."))
    _compile(next(ours, None))


@cache
def _compile(kind: type[BlockLearner] | None) -> None:
    Multiplier(sparse.eye_array(2, format="csr")) @ np.eye(2)
    if kind and not kind.__abstractmethods__:
        warm_up(kind)


class Lesson:
    """One seed's experience, cut at the evaluation points. Any number of learners can take it."""

    def __init__(self, world: World, evaluations: int, seed: int) -> None:
        self.world, self._evaluations, self._seed = world, evaluations, seed
        self._kept: dict[int, list[Batch]] = {}
        self._repeatable: set[tuple[str, str]] = set()

    @cached_property
    def steps(self) -> Transitions:
        return self.world.experience()

    @cached_property
    def _is_small(self) -> bool:
        return bool(
            len(self.steps) * self.world.features(self.steps.states[:1]).size <= _MOST_SHARED
        )

    def stretches(self) -> Iterator[tuple[int, Iterable[Batch]]]:
        """The step of each evaluation, and the batches that lead up to it."""
        done, count = 0, min(self._evaluations, len(self.steps))
        for point in range(1, count + 1):
            step = len(self.steps) * point // count
            stream = self._kept.get(step) or batches(self.world.features, self.steps[done:step])
            if self._is_small:
                stream = self._kept[step] = list(stream)
            yield step, stream
            done = step

    def new_learner(self, config: Config) -> Any:
        return parts.build_learner(config.settings, config.n_features, self._seed)

    def trained(self, config: Config, until: int | None = None) -> Any:
        """The learner as a sweep judges it, at the last step or at the evaluation point `until`."""
        learner = self.new_learner(config)
        with np.errstate(over="ignore", invalid="ignore"):
            for step, stream in self.stretches():
                feed([learner], stream)
                if step == until:
                    break
            return at_rank(learner)

    def require_repeatable(self, config: Config) -> None:
        """Two learners with one seed must agree, or the trial's id would not name its result."""
        if (kind := (config.stride_id, config.source["learner"])) in self._repeatable:
            return
        (batch,) = batches(self.world.features, self.steps[:64])

        def prediction() -> Any:
            feed([learner := self.new_learner(config)], [batch])
            return learner.values(batch[0], np.cos(np.arange(config.n_features))[:, None])

        if not np.allclose(prediction(), prediction(), rtol=1e-6, atol=0, equal_nan=True):
            raise ValueError("the learner differs each time it is run: take all chance from `seed`")
        self._repeatable.add(kind)
