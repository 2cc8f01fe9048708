"""--dry-run: what a sweep would do and roughly what it would cost. It writes nothing."""

import statistics
from collections import defaultdict

from sweep.model.axes import Interval
from sweep.model.plan import Plan
from sweep.model.settings import short
from sweep.model.trial import Config, Trial
from sweep.search.cells import at_most
from sweep.service.loop import most_trials, reuse_note
from sweep.support import machine
from sweep.support.console import counted, duration
from sweep.tracking.ledger import Ledger
from sweep.tracking.outbox import Outbox
from sweep.tracking.store import Store
from sweep.trials import cost
from sweep.trials.shelf import Shelf
from sweep.trials.sources import Snapshot
from sweep.trials.threads import one_thread
from sweep.trials.worlds import world_of

_START_SECONDS = 10
_PROCESS_BYTES = 250e6
_VALUES_SHOWN = 12
_PILOTS = 8  # ground truths that are timed; the rest are taken to be like them


def preview(plan: Plan) -> str:
    axes = {key: values for key, values in plan.axes.items() if not key.endswith("._target_")}
    if all(c.settings.get("buffer") == c.settings.get("rank") for c in plan.examples):
        axes.pop("buffer", None)
    axes["seed"] = plan.seeds
    lines = [f"{key:<{max(map(len, axes))}}  {_listing(values)}" for key, values in axes.items()]

    with Store(plan.options) as store:
        ledger = Ledger.read(store)
    waiting = Outbox(plan.options).left_over()
    missing = [trial for trial in most_trials(plan, ledger) if trial.key not in waiting]
    note = reuse_note(plan, missing, ledger)
    lines += ["", f"{counted(len(at_most(plan)), 'configuration')}, {note[0].lower()}{note[1:]}"]
    if missing:
        lines.append(_estimate(plan, missing, _pace(ledger)))
    return "\n".join(lines)


def _listing(values: list[object]) -> str:
    shown = [str(x) if isinstance(x, Interval) else short(x) for x in values]
    more = f", … {shown[-1]} ({len(shown):,} values)" * (len(shown) > _VALUES_SHOWN)
    return ", ".join(shown[:_VALUES_SHOWN]) + more


def _kind(config: Config) -> tuple[str, str]:
    return config.settings["learner._target_"], config.settings["features._target_"]


def _pace(ledger: Ledger) -> dict[tuple[str, str], float]:
    """For each learner and kind of features, how stored trials' times compare with the model's."""
    ratios = defaultdict(list)
    for (config, _), outcome, finals, *_ in ledger.results.values():
        if outcome == "ok":
            ratios[_kind(config)].append(finals["trial_seconds"] / cost.seconds(config))
    return {kind: statistics.median(values) for kind, values in ratios.items()}


def _truth_seconds(plan: Plan, needing: list[Trial]) -> list[float]:
    timed = needing[:: -(-len(needing) // _PILOTS) or 1]
    with Snapshot(sources=plan.kit.sources), one_thread():
        seconds = [world_of(trial, plan.kit).truth_seconds() for trial in timed]
    return [seconds[i * len(timed) // len(needing)] for i in range(len(needing))]


def _estimate(plan: Plan, missing: list[Trial], pace: dict[tuple[str, str], float]) -> str:
    workers = plan.options.workers or machine.cores()
    if not plan.options.ray_address:
        workers = min(workers, machine.cores())
    shelf = Shelf(plan.options, plan.kit)
    needing = [t for t in {t.truth_id: t for t in missing}.values() if t not in shelf]
    truths = _truth_seconds(plan, needing)
    trials = [cost.seconds(config) * pace.get(_kind(config), 1.0) for config, _ in missing]
    lessons = {(config.lesson_id, seed): config for config, seed in missing}.values()
    storing = cost.STORE_SECONDS * len(missing)
    work = sum(trials) + sum(map(cost.experience_seconds, lessons)) + storing
    waiting = max([sum(truths) / workers, *truths])
    total = _START_SECONDS + waiting + max(work / workers, storing, *trials)
    sizes = [plan.kit.truth_bytes[trial.config.world_id] for trial in needing]
    memory = _PROCESS_BYTES + max([*sizes, *(cost.memory(config) for config, _ in missing)])
    most = "about" if plan.options.search == "grid" else "at most about"
    truth = f" ({duration(waiting)} of it for the ground truth)" * bool(waiting > 5)
    return (
        f"Estimate: {most} {duration(total)} on {workers} workers{truth}, less if trials diverge, "
        f"and up to {memory / 1e9:.2f} GB of memory a worker."
    )
