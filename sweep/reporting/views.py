"""Saved views in MLflow's UI, which open on the right runs, columns and charts, and links to them.

Their format is MLflow's internal one; tests/sweep/test_ui.py checks it in a browser.
"""

import base64
import json
import math
import time
import zlib
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from sweep.model.metrics import METRICS
from sweep.model.settings import LEARNER_AXES, varying
from sweep.model.trial import Config, problem_titles
from sweep.tracking import addresses
from sweep.tracking.records import NUMERIC, safe_key
from sweep.tracking.trial_runs import LOG_ORTHOGONALITY

if TYPE_CHECKING:
    import pandas as pd

    from sweep.analysis.findings import Findings
    from sweep.tracking.store import Store

View = dict[str, Any]

_SAVED, _SWEEPS = "mlflow.sharedViewState.", "sr-sweeps"
_MOST_LINKS, _MOST_PROBLEMS = 8, 100
_MOST_SETTINGS, _MOST_OWN = 30, 8  # so that a view fits in a tag
_NAME, _CREATED = "attributes.`Run Name`", "runDateAndNestInfo"
_METRICS = ("value_error", "transfer_error", "update_us", "orthogonality_error", "condition_number")


def save(
    store: Store, configs: Sequence[Config], select: str, findings: Findings | None = None
) -> None:
    """Views of the sweeps and of each problem's trials; with `findings`, of `config` runs too."""
    problems: dict[str, list[Config]] = {config.problem_id: [] for config in configs}
    everything = [*configs, *_current(store, "config")]  # a view lists other sweeps' runs too
    for config in everything:
        problems.get(config.problem_id, []).append(config)
    titles = problem_titles(everything)
    views = {_SWEEPS: ("Sweeps and their progress", _sweeps())}
    for problem, own in list(problems.items())[:_MOST_PROBLEMS]:
        trials = findings.trials[findings.trials.problem == problem] if findings else None
        for kind, label in (("trial", "Trials"), ("config", "Configurations"))[
            : 1 + bool(findings)
        ]:
            view = _runs(kind, problem, own, select, trials)
            views[f"sr-{kind}-{problem}"] = f"{label}: {titles[problem]}", view
    store.tag_experiment({_SAVED + key: _packed(*named) for key, named in views.items()})


def links(store: Store, address: str) -> list[tuple[str, str]]:
    """Labelled links: one for each problem, since their errors cannot be ranked together."""
    assert store.experiment
    experiment, saved = store.experiment.id, store.experiment_tags()
    kind, configs = "config", _current(store, "config")
    if not configs:  # the first sweep has not ended yet
        kind, configs = "trial", _current(store, "trial")
    found = []
    latest = list(problem_titles(configs).items())[:_MOST_LINKS]
    for problem, title in sorted(latest, key=lambda pair: pair[1]):
        page = addresses.listing(experiment, _filter(kind, problem), "metrics.`value_error`")
        if _SAVED + (key := f"sr-{kind}-{problem}") in saved:
            page = addresses.view(experiment, key)
        found.append((title, page))
    found = found or [("Runs", addresses.listing(experiment))]
    if _SAVED + _SWEEPS in saved:
        found.append(("Sweeps and their progress", addresses.view(experiment, _SWEEPS)))
    ended = [run for run in store.runs("summary") if run.status in ("FINISHED", "FAILED")]
    if ended:
        found.append(("Report", addresses.run(experiment, ended[-1].id, "artifacts/report.html")))
    return [(label, f"{address}/{page}") for label, page in found]


def _current(store: Store, kind: str) -> list[Config]:
    """The configurations of the runs that are not marked stale, latest first."""
    runs = reversed(store.runs(kind, ["description", "verdict"]))
    texts = (run.tags.get("description") for run in runs if run.tags.get("verdict") != "stale")
    configs = []
    for text in dict.fromkeys(texts):
        with suppress(TypeError, ValueError):  # someone has edited its tags
            configs.append(Config.from_json(text or ""))
    return configs


def _packed(name: str, view: View) -> str:
    """With a name, it is listed in the Views menu."""
    state = "deflate;" + base64.b64encode(zlib.compress(json.dumps(view).encode())).decode()
    return json.dumps({"name": name[:200], "createdAt": int(time.time() * 1000), "state": state})


def _filter(kind: str, problem: str) -> str:
    return f"tags.kind = '{kind}' and tags.problem = '{problem}'"


def _columns(widths: dict[str, int], name_width: int) -> View:
    return {
        "selectedColumns": list(widths),
        "columnOrder": [_CREATED, _NAME, *widths, "duration"],
        "columnWidths": {_NAME: name_width, **widths},
    }


def _sweeps() -> View:
    widths = {"tags.`progress`": 300, "tags.`best`": 900, "tags.`command`": 500}
    return {"searchFilter": "tags.kind = 'summary'", **_columns(widths, 220)}


def _runs(
    kind: str, problem: str, configs: list[Config], select: str, trials: pd.DataFrame | None
) -> View:
    swept = varying(config.settings for config in configs)
    settings = list(map(safe_key, dict.fromkeys([*LEARNER_AXES, *swept])))[:_MOST_SETTINGS]
    measured = [] if trials is None else trials.attrs["metrics"]
    own = [name for name in measured if name not in METRICS][:_MOST_OWN]
    first, *others = (f"metrics.`{name}`" for name in dict.fromkeys([select, *_METRICS, *own]))
    state = ["verdict"] if kind == "config" else ["seed", "kind", "outcome"]
    widths = {
        **{f"params.`{name}`": max(75, 30 + 8 * len(name)) for name in settings},
        first: 135,
        **{f"tags.`{name}`": 105 for name in state},
        "tags.`diverged_step`": 115,
        "tags.`diverged_reason`": 420,
        **dict.fromkeys(others, 140),
    }
    error = select if METRICS[select].curve else "value_error"
    charts = [
        _line(error, scaleType="log", range=_healthy_range(trials, error)),
        *[_line(LOG_ORTHOGONALITY)] * any("rank" in config.settings for config in configs),
        *map(_line, own),
        _scatter(f"{NUMERIC}rank", "transfer_error"),
        _scatter("update_us", "transfer_error"),
        *[_scatter(f"{NUMERIC}alpha", "diverged_share")] * (kind == "config"),
    ]
    shared = {"metricSectionId": "sr", "runsCountToCompare": 100, "deleted": False}
    return {
        "searchFilter": _filter(kind, problem),
        "orderByKey": first,
        "orderByAsc": True,
        **_columns(widths, 280),
        "runsHiddenMode": "SHOW_ALL",
        "compareRunCharts": [
            {**chart, **shared, "uuid": f"sr-{i}"} for i, chart in enumerate(charts)
        ],
        "compareRunSections": [
            {"uuid": "sr", "name": "Sweep", "display": True, "isReordered": True}
        ],
        "isAccordionReordered": True,  # or the UI's own sections come before ours
    }


def _healthy_range(trials: pd.DataFrame | None, error: str) -> dict[str, float]:
    """Powers of ten between which the curves lie, leaving out the ceiling of diverged runs."""
    if trials is None or error not in trials:
        return {}
    healthy = trials[(trials.outcome == "ok") & (trials[error] > 0)]
    if healthy.empty:
        return {}
    high = healthy.filter([error, f"{error}_auc"]).max(axis=None)
    return {"yMin": math.log10(healthy[error].min() / 1.5), "yMax": math.log10(high * 3)}


def _line(metric: str, **more: Any) -> View:
    plain = {"lineSmoothness": 0, "useGlobalLineSmoothing": False}
    return {"type": "LINE", "metricKey": metric, "xAxisKey": "step", **plain, **more}


def _scatter(x: str, y: str) -> View:
    xaxis, yaxis = ({"key": key, "type": "METRIC"} for key in (x, y))
    return {"type": "SCATTER", "xaxis": xaxis, "yaxis": yaxis}
