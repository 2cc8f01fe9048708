"""A sweep's answer: its findings in words, with what to doubt and what to run next."""

from functools import cached_property

from sweep.analysis.findings import Findings
from sweep.model.trial import NUMERICS
from sweep.reporting import wording
from sweep.reporting.advice import Advice, advice
from sweep.support.console import counted
from sweep.support.shell import command

_DETAILED = 3  # with more problems than this, the terminal shows just their winners


class Answer(Findings):
    @property
    def command(self) -> str:
        return command(self.scope.arguments)

    def caveats(self) -> list[str]:
        notes, trials = [], self.trials
        if self.failed:
            notes.append(
                f"{counted(self.failed, 'trial')} failed; MLflow has their tracebacks. "
                "The same command tries them again."
            )
        if len(trials) < self.scope.planned or not self.scope.settled:
            of = f" of {self.scope.planned:,}" * self.scope.settled
            notes.append(
                f"This sweep is unfinished: {len(trials):,}{of} trials have run, so the answer "
                "may change."
            )
        if len(trials) and (oldest := trials.numerics.min()) < NUMERICS:
            notes.append(older_numerics(oldest))
        elif stale := int(trials.stale.sum()):
            notes.append(
                f"Warning: {stale:,} of these trials are stale: your code or data has changed "
                "since they ran. The sweep's command runs them again."
            )
        return notes

    @cached_property
    def advice(self) -> list[Advice]:
        return list(advice(self))

    def __str__(self) -> str:
        lines = []
        for problem in self.problems:
            details = wording.details(problem) if len(self.problems) <= _DETAILED else []
            told = wording.headline(problem), *wording.warnings(problem), *details
            lines += [problem.title, *(f"  {line}" for line in told)]
        lines += self.caveats()
        lines += [f"{advice.reason}\n  {advice.command}" for advice in self.advice]
        return "\n".join(lines)

    __repr__ = __str__


def older_numerics(version: int) -> str:
    return (
        f"Some of these results have older numerics (version {version}, now {NUMERICS}), so they "
        "are stale. CHANGELOG.md says what differs, and their sweep's command runs them again."
    )
