"""--dry-run: what a sweep would do and roughly what it would cost. It writes nothing."""

import statistics
from collections import defaultdict

import joblib

from sweep.config.plan import Plan
from sweep.model.trial import Trial, short
from sweep.service.progress import counted, duration
from sweep.service.session import open_store, reuse_note
from sweep.tracking.ledger import Ledger
from sweep.tracking.location import Location
from sweep.tracking.outbox import Outbox
from sweep.trials import cost

_START_SECONDS = 10
_PROCESS_BYTES = 250e6
_VALUES_SHOWN = 12


def preview(plan: Plan) -> str:
    axes = {key: values for key, values in plan.axes.items() if not key.endswith("._target_")}
    if all(c.settings.get("buffer") == c.settings.get("rank") for c in plan.configs):
        axes.pop("buffer", None)
    axes["seed"] = plan.seeds
    lines = [f"{key:<{max(map(len, axes))}}  {_listing(values)}" for key, values in axes.items()]

    missing = trials = plan.trials
    ledger = None if Location.of(plan.options).is_new else Ledger(open_store(plan.options))
    if ledger:
        done = ledger.complete | Outbox(plan.options).left_over()
        missing = [trial for trial in trials if trial.id not in done]
    note = reuse_note(len(trials), missing, ledger)
    lines += ["", f"{counted(len(plan.configs), 'configuration')}, {note}"]
    if missing:
        lines.append(_estimate(plan, missing, _pace(ledger) if ledger else {}))
    return "\n".join(lines)


def _listing(values: list[object]) -> str:
    more = (
        f", … {short(values[-1])} ({len(values):,} values)" if len(values) > _VALUES_SHOWN else ""
    )
    return ", ".join(map(short, values[:_VALUES_SHOWN])) + more


def _pace(ledger: Ledger) -> dict[str, float]:
    """For each learner with stored trials, how their times compare with the model's."""
    ratios = defaultdict(list)
    for run in ledger.runs.values():
        if run.tags["outcome"] == "ok":
            settings = run.config.settings
            modelled = cost.seconds(settings, run.config.n_features)
            ratios[settings["learner._target_"]].append(run.metrics["trial_seconds"] / modelled)
    return {target: statistics.median(values) for target, values in ratios.items()}


def _estimate(plan: Plan, missing: list[Trial], pace: dict[str, float]) -> str:
    workers = plan.options.workers or joblib.cpu_count()
    if not plan.options.ray_address:
        workers = min(workers, joblib.cpu_count())
    seconds = [
        cost.seconds(c.settings, c.n_features) * pace.get(c.settings["learner._target_"], 1.0)
        for c, _ in missing
    ]
    storing = cost.STORE_SECONDS * len(missing)
    total = _START_SECONDS + max((sum(seconds) + storing) / workers, storing, *seconds)
    memory = _PROCESS_BYTES + max(cost.memory(c.settings, c.n_features) for c, _ in missing)
    return (
        f"Estimate: about {duration(total)} on {workers} workers, less if trials diverge, and "
        f"up to {memory / 1e9:.2f} GB of memory a worker."
    )
