"""What a strategy is, and the simplest one."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Protocol

from sweep.model.plan import Plan
from sweep.model.result import Results
from sweep.model.trial import Trial


@dataclass
class Round:
    """Trials that can run side by side. Those that are stored already are not run again."""

    trials: list[Trial]
    seeds: dict[str, int] = field(default_factory=dict)  # how many each configuration has had
    drawn: dict[str, dict[str, list[float]]] = field(default_factory=dict)  # each one's intervals


class Strategy(Protocol):
    def __call__(self, plan: Plan, results: Results) -> Iterator[Round]:
        """Each round's trials are in `results` before the next is asked for.

        A strategy reads only the results of trials that it has proposed. So it proposes the same
        ones whatever else is stored, however many workers there are and wherever it was stopped.
        """


def full_grid(plan: Plan, results: Results) -> Iterator[Round]:
    yield Round(plan.trials)
