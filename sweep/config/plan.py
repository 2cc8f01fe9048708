"""Expanding a request into its distinct configurations."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from sweep.config.choices import Choice, choices
from sweep.config.formulas import references, resolved
from sweep.config.request import Case, Request, is_bundled_parameter
from sweep.model.axes import Axes, Axis, Interval, Usual, as_axis, points, size
from sweep.model.keys import DATA_KEYS, LEARNER_KEYS, MOST_TRIALS, SEED, TRIAL_KEYS
from sweep.model.plan import Plan, Space
from sweep.model.settings import GROUPS, PROBLEM_KEYS, Settings, flatten, root
from sweep.model.trial import FIRST_FRESH_SEED, Config, require_comparable
from sweep.support.errors import BadInput, unknown
from sweep.support.shell import spell
from sweep.trials.inspection import Inspector

_KEYS = LEARNER_KEYS | TRIAL_KEYS
_LENT = "lent:"  # marks a key that a formula reads, but that the trial's own parts do not take


def make_plan(request: Request, with_actions: bool = False) -> Plan:
    """`with_actions`, the learners are for φ(s, a), which has more features than φ(s)."""
    options, named = request.options, request.cases[0].given.get("seed")
    seeds = list(range(options.seeds) if named is None else as_axis("seed", named, SEED))
    inspector = Inspector(request.catalogue.code, options.ray_address is None, with_actions)
    configs: dict[str, Config] = {}
    spaces = []
    with inspector.code:
        products, total, used = [], 0, [set[str]() for _ in request.cases]
        for case, keys in zip(request.cases, used, strict=True):
            for product in _products(request, case, inspector):
                products.append(product)
                keys.update(product, (key.rpartition(".")[0] for key in product))
                _check_count(total := total + len(seeds) * size(product))
        _check_all_used(request.cases, used)
        for point in (point for product in products for point in points(product)):
            if intervals := {k: v for k, v in point.items() if isinstance(v, Interval)}:
                spaces.append(_space(request, inspector, point, intervals))
            else:
                config = _config(inspector, point)
                configs.setdefault(config.id, config)
    folders = [*inspector.code.folders(), *dict.fromkeys(inspector.data_folders)]
    found = inspector.kit, folders, request.catalogue.texts
    plan = Plan(request.arguments, options, list(configs.values()), spaces, seeds, *found)
    if plan.kit.recordings:
        plan = _on_folds(plan, named is None and "seeds" not in request.cases[0].given)
    plan = replace(plan, options=replace(plan.options, select=plan.options.select or "value_error"))
    require_comparable(plan.examples, plan.options.select)
    return plan


def _on_folds(plan: Plan, every_fold: bool) -> Plan:
    """A recording's seeds are its folds, and it has one stretch for confirmation."""
    recorded = [config for config in plan.examples if "data" in config.source]
    folds = min(config.settings["data.folds"] for config in recorded)
    seeds = list(range(folds)) if every_fold else plan.seeds
    if beyond := [seed for seed in seeds if seed >= folds and seed != FIRST_FRESH_SEED]:
        raise BadInput(
            f"seed {beyond[0]} is not allowed: a recording's seeds are its {folds} folds. Lower "
            "seeds, or raise data.folds."
        )
    rewarded = all(plan.kit.recordings[config.source["data"]].has_reward for config in recorded)
    select = plan.options.select or ("value_error" if rewarded else "transfer_error")
    options = replace(plan.options, select=select, confirm=min(plan.options.confirm, 1))
    return replace(plan, seeds=seeds, options=options)


def _check_count(trials: int) -> None:
    if trials > MOST_TRIALS:
        raise BadInput(
            f"this grid has at least {trials:,} trials; the limit is {MOST_TRIALS:,}. "
            "Shorten an axis or lower seeds."
        )


def _products(request: Request, case: Case, inspector: Inspector) -> Iterator[Axes]:
    """One for each environment and each choice of the other parts. Unused axes collapse."""
    catalogue = request.catalogue
    values = catalogue.defaults | case.given
    every = {key: as_axis(key, values[key], kind) for key, kind in _KEYS.items()}
    if recorded := values.get("data") is not None:
        given = {
            k: as_axis(k, values[k], t) for k, t in DATA_KEYS.items() if values.get(k) is not None
        }
        sources = [Choice(given, {})]
    else:
        sources = choices(catalogue, case, "env", catalogue.defaults)
    for source in sources:
        _check_count(size(source.axes))
        for point in points(source.axes):
            _refuse_intervals(point | {key: axis[0] for key, axis in every.items()})
            example = {key: _low_end(axis[0]) for key, axis in every.items()} | point
            wanted = [key for key in example if key in point or key in references(point)]
            example = resolved({key: example[key] for key in wanted})
            usual = catalogue.defaults | inspector.suited_to(example) | source.suggests
            keys = [
                k for k in TRIAL_KEYS if not (recorded and k in ("time_limit", "truth.rollouts"))
            ]
            common = {k: as_axis(k, (usual | case.given)[k], TRIAL_KEYS[k]) for k in keys}
            if "tau" in point:
                common["gamma"] = Axis(
                    [math.exp(-inspector.recording(example).dt / example["tau"])]
                )
            groups = ("learner", "features") if recorded else ("learner", "policy", "features")
            for learner, *others in itertools.product(
                *(choices(catalogue, case, g, usual) for g in groups)
            ):
                axes = learner.axes | common | {k: Axis([v]) for k, v in point.items()}
                axes |= {key: axis for other in others for key, axis in other.axes.items()}
                lent = [key for key in references(axes) if key in every and key not in axes]
                yield axes | {_LENT + key: every[key] for key in lent}


def _low_end(value: Any) -> Any:
    return value.low if isinstance(value, Interval) else value


def _refuse_intervals(point: Settings) -> None:
    for key, value in point.items():
        if isinstance(value, Interval) and root(key) in PROBLEM_KEYS:
            raise BadInput(f"{key}={value} is not allowed: it changes the problem, so list values.")


def _check_all_used(cases: list[Case], used: list[set[str]]) -> None:
    """Refuse a parameter that no part takes in any of the cases that it reaches."""
    written = {
        (k, id(v)): v
        for case in cases
        for k, v in case.given.items()
        if root(k) in (*GROUPS, *DATA_KEYS)
    }  # once a layer
    for (key, _), value in written.items():
        pairs = zip(cases, used, strict=True)
        reached = [(list(c.given), names) for c, names in pairs if c.given.get(key, c) is value]
        known = {name for _, names in reached for name in names}
        known |= {f"learner.{k}{end}" for k in known & {*LEARNER_KEYS} for end in ("", "_")}
        if key in known or (value is None and key in (*GROUPS, *DATA_KEYS)):
            continue
        if key in DATA_KEYS:
            raise BadInput(f"{key}={spell(value)} is for a recording: add data=FILE.")
        # A higher layer may have chosen another part than the one that it was written for.
        replaced = all(root(key) in keys[keys.index(key) + 1 :] for keys, _ in reached)
        if root(key) in GROUPS and not (replaced and is_bundled_parameter(key)):
            siblings = [k for k in known if root(k) == root(key) and not k.endswith("_")]
            raise unknown(f"key for the chosen {root(key)}", key, siblings, spell(value)[:80])


def _config(inspector: Inspector, point: Settings) -> Config:
    def settled(changes: Settings) -> dict[str, Any]:
        values = resolved({**{k.removeprefix(_LENT): v for k, v in point.items()}, **changes})
        return flatten({key: value for key, value in values.items() if key in point})

    usual = {"rank": int(point["rank"])} if isinstance(point.get("rank"), Usual) else {}
    settings = settled(usual)
    if usual and (n := inspector.count_features(settings)) < usual["rank"]:
        settings = settled({"rank": n})
    if settings.get("buffer", 0) is None:
        settings["buffer"] = settings.get("rank")
    if settings.get("half_life", 0) is None:
        del settings["half_life"]
    settings["evaluations"] = min(settings["evaluations"], settings["steps"])
    if "data" in settings and settings["steps"] >= len(inspector.recording(settings)):
        del settings["steps"]
    return inspector.config(settings)


def _space(request: Request, inspector: Inspector, point: Settings, intervals: Settings) -> Space:
    _refuse_intervals(intervals)
    if request.options.search not in ("random", "tpe"):
        key, interval = next(iter(intervals.items()))
        raise BadInput(f"{key}={interval} cannot be listed: add search=tpe or search=random.")
    ends = ({key: getattr(i, end) for key, i in intervals.items()} for end in ("low", "high"))
    lowest, highest = (_config(inspector, {**point, **values}) for values in ends)
    if lowest.problem_id != highest.problem_id:
        raise BadInput(f"{', '.join(intervals)} cannot be searched: the problem depends on it.")
    return Space(dict(intervals), partial(_drawn, inspector, point), lowest, highest)


def _drawn(inspector: Inspector, point: Settings, values: Settings) -> Config:
    with inspector.code:
        return _config(inspector, {**point, **values})
