"""A `config` run's description: links to its band and its trials."""

import re
from collections.abc import Collection, Sequence

from sweep.model.metrics import ERRORS, METRICS
from sweep.model.result import Entry
from sweep.support.console import counted
from sweep.tracking import addresses
from sweep.tracking.records import TAG_LENGTH

_OPEN, _CLOSE = "<!-- sr-sweep rewrites this part: write above it -->", "<!-- end -->"
_OURS = re.compile(f"{_OPEN}.*?{_CLOSE}", re.DOTALL)
_MOST_SEEDS = 10


def users_part(note: str) -> str:
    return _OURS.sub("", note).strip()


def note(
    experiment: str, run_id: str, entries: Sequence[Entry], metrics: Collection[str], users: str
) -> str:
    """`entries` include fresh seeds. Ours gives way to the `users` text where both do not fit."""
    entries = sorted(entries, key=lambda entry: entry.trial.seed)
    family = addresses.family(experiment, entries[0].trial.config.id)
    links = [f"[{counted(len(entries), 'trial')}]({family})"]
    links += _charts(experiment, run_id, entries[:_MOST_SEEDS], metrics)
    seeds = filter(None, (_seeds(experiment, entries, kind) for kind in ("trial", "confirmation")))
    for ours in ([" · ".join(links), *seeds], [" · ".join(links)], links[:1]):
        if len(text := "\n\n".join([users, _OPEN, "\n".join(ours), _CLOSE]).lstrip()) <= TAG_LENGTH:
            return text
    return users


def _charts(
    experiment: str, run_id: str, entries: Sequence[Entry], metrics: Collection[str]
) -> list[str]:
    seeds = addresses.chart(experiment, [entry.run_id for entry in entries], ["value_error"])
    links = [f"[each seed's curve]({seeds})"]
    for error in ERRORS:
        if f"{error}_low" in metrics:
            band = addresses.chart(experiment, [run_id], [error, f"{error}_low", f"{error}_high"])
            links.append(f"[{METRICS[error].label} with its 95% band]({band})")
    return links


def _seeds(experiment: str, entries: Sequence[Entry], kind: str) -> str:
    """On one line, because the UI shows only a note's first few."""
    own = [entry for entry in entries if entry.trial.kind == kind]
    shown = []
    for trial, outcome, finals, _, run_id in own[:_MOST_SEEDS]:
        charts = addresses.run(experiment, run_id, "model-metrics")
        result = f"{finals['value_error']:.4g}"
        if outcome == "diverged":
            result = f"**diverged** at step {finals['diverged_step']:,.0f}"
        shown.append(f"[seed {trial.seed}]({charts}) {result}")
    shown += [f"{len(own) - len(shown):,} more"] * (len(own) > len(shown))
    return f"Value error of each {kind}: {' · '.join(shown)}" if shown else ""
