"""The best of several is biased low, so what an answer names runs again on seeds of its own."""

from collections.abc import Iterator

from sweep.analysis import ranks
from sweep.analysis.findings import Findings
from sweep.model.result import Results
from sweep.model.scope import Scope
from sweep.model.trial import FIRST_FRESH_SEED, Config, Trial
from sweep.search.strategy import Round


def confirmation(scope: Scope, results: Results) -> Iterator[Round]:
    """Each problem's winner and its smallest sufficient rank, then the next rank if that fails."""
    if not scope.confirm:
        return
    seeds = set(scope.seeds)
    proposed: Results = {}
    findings = Findings.of((e for e in results.values() if e.trial.seed in seeds), scope)
    while True:
        wanted: dict[str, Config] = {}
        for problem in findings.problems:
            if problem.winner is not None and len(problem.configs) > 1:
                checked = [
                    key for claim in ranks.claims(problem).values() for key in claim.rests_on
                ]
                wanted |= {key: problem.parsed[key] for key in (problem.winner.name, *checked)}
        fresh = range(FIRST_FRESH_SEED, FIRST_FRESH_SEED + scope.confirm)
        trials = [
            Trial(c, seed)
            for key, c in wanted.items()
            for seed in fresh
            if (key, seed) not in proposed
        ]
        if not trials:
            return
        yield Round(trials)
        proposed |= {trial.key: results[trial.key] for trial in trials}
        findings = findings.with_fresh(proposed.values())
