"""The trials that wait, and how they are cut into groups."""

from collections import deque
from collections.abc import Iterable, Sequence

from sweep.model.trial import Config, Trial
from sweep.trials import cost

LARGE = 200e6  # bytes from which a task reserves its memory
_LEAST, _USUAL, _MOST = 0.15, 1.5, 4.0  # seconds of work in a group
_MOST_TRIALS = 250


class Pace:
    """How real times compare with the model's, for each kind of trial."""

    def __init__(self) -> None:
        self._ratios: dict[str, float] = {}

    @staticmethod
    def kind(config: Config) -> str:
        return f"{config.settings['learner._target_']} {config.lesson_id}"

    def knows(self, config: Config) -> bool:
        """The model says nothing about a user's own code."""
        return not config.source or self.kind(config) in self._ratios

    def seconds(self, config: Config) -> float:
        return cost.seconds(config) * self._ratios.get(self.kind(config), 1.0)

    def learn(self, trials: Sequence[Trial], seconds: float) -> None:
        ratio = seconds / sum(self.seconds(trial.config) for trial in trials)
        for kind in {self.kind(trial.config) for trial in trials}:
            # Quick to believe that trials are slow, as too large a group leaves cores idle.
            self._ratios[kind] = self._ratios.get(kind, 1.0) * ratio ** (1 if ratio > 1 else 0.3)


class Backlog:
    def __init__(self, trials: Iterable[Trial], pace: Pace) -> None:
        self.queues: dict[str, deque[Trial]] = {}  # by truth id
        self._pace, self._modelled = pace, 0.0
        self._alone: set[tuple[str, int]] = set()
        self.put_back(sorted(trials, key=_order))

    def put_back(self, trials: Sequence[Trial], alone: bool = False) -> None:
        for trial in trials:
            self.queues.setdefault(trial.truth_id, deque()).append(trial)
            self._modelled += cost.seconds(trial.config)
            self._alone |= {trial.key} if alone else set()

    def drop(self, truth_id: str) -> list[Trial]:
        dropped = list(self.queues.pop(truth_id))
        self._modelled -= sum(cost.seconds(trial.config) for trial in dropped)
        return dropped

    def take(self, truth_id: str, cores: int) -> list[Trial]:
        """A second or two of work, and less toward the end, so that every core gets some."""
        queue = self.queues[truth_id]
        group = [queue.popleft()]
        seconds = self._pace.seconds(group[0].config)
        left = self._modelled * seconds / cost.seconds(group[0].config)
        share = max(left / (2 * cores), _LEAST)
        while queue and len(group) < _MOST_TRIALS and self._may_share(group[0], queue[0]):
            # Trials that learn together are worth keeping together.
            last, more = group[-1], self._pace.seconds(queue[0].config)
            together = (last.config.stride_id, last.seed) == (
                queue[0].config.stride_id,
                queue[0].seed,
            )
            if seconds + more > min(share, _MOST if together else _USUAL):
                break
            group.append(queue.popleft())
            seconds += more
        if not queue:
            del self.queues[truth_id]
        self._modelled -= sum(cost.seconds(trial.config) for trial in group)
        return group

    def _may_share(self, *trials: Trial) -> bool:
        return all(
            t.key not in self._alone
            and self._pace.knows(t.config)
            and cost.memory(t.config) < LARGE
            for t in trials
        )


def _order(trial: Trial) -> tuple[str, str, int, float, str]:
    """What can be shared lies side by side, and long trials come first."""
    config = trial.config
    return trial.truth_id, config.lesson_id, trial.seed, -cost.seconds(config), config.stride_id
