"""What a worker hands back, and what is remembered of it."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from sweep.model.trial import Trial

type Curve = list[tuple[int, float]]
type Outcome = Literal["ok", "diverged", "failed"]
PORTRAIT = "values.csv"


@dataclass
class Result:
    outcome: Outcome
    metrics: dict[str, Curve] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    reason: str = ""  # why it diverged, or the traceback if it failed

    @staticmethod
    def timed_out(timeout: float) -> Result:
        return Result("failed", reason=f"TimeoutError: it ran for longer than timeout={timeout:g}")


class Entry(NamedTuple):
    """A trial that has run, without its curves."""

    trial: Trial
    outcome: str
    finals: dict[str, float]  # the last value of each metric
    reason: str = ""  # why it diverged
    run_id: str = ""  # none until the store has it

    @staticmethod
    def of(trial: Trial, result: Result) -> Entry:
        finals = {name: curve[-1][1] for name, curve in result.metrics.items()}
        return Entry(trial, result.outcome, finals, result.reason * (result.outcome == "diverged"))


type Results = dict[tuple[str, int], Entry]
"""By `Trial.key`."""
