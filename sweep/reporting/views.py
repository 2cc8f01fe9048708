"""Links into MLflow's UI that open on the right runs, columns and charts.

The saved-view format is MLflow's internal one; tests/sweep/test_report.py checks it in a browser.
"""

import json
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlencode

from sweep.model.settings import LEARNER_AXES, varying
from sweep.model.trial import Config, problem_titles
from sweep.tracking.records import NUMERIC, safe_key

if TYPE_CHECKING:
    from sweep.analysis.findings import Findings
    from sweep.tracking.store import Store

_MOST_LINKS, _MOST_VIEWS = 8, 100
_WORKFLOW = "workflowType=machine_learning"  # without this, the UI opens on its tracing pages
_METRICS = (
    "value_error", "transfer_error", "update_us", "orthogonality_error", "diverged_share",
    "condition_number", "svd_p99_us", "value_error_low", "value_error_high",
)  # fmt: skip


def save(
    store: "Store", configs: Sequence[Config], select: str, findings: "Findings | None" = None
) -> None:
    """A view of each problem: of its trials until there are `findings`, then of `config` runs."""
    problems: dict[str, list[Config]] = {}
    for config in configs:
        problems.setdefault(config.problem_id, []).append(config)
    views = {}
    for problem, own in list(problems.items())[:_MOST_VIEWS]:
        kind, span = ("config", _healthy_range(findings, problem)) if findings else ("trial", {})
        views[f"mlflow.sharedViewState.sr-{kind}-{problem}"] = json.dumps(
            _view(kind, problem, own, select, span)
        )
    store.tag_experiment(views)


def links(store: "Store", address: str) -> list[tuple[str, str]]:
    """Labelled links: one for each problem, since their errors cannot be ranked together."""
    assert store.experiment
    base, saved = f"{address}/#/experiments/{store.experiment.id}/runs", store.experiment_tags()
    kind, runs = "config", store.runs("config", ["description", "verdict"])
    if not runs:  # the first sweep has not ended yet
        kind, runs = "trial", store.runs("trial", ["description"])
    current = [run for run in runs if run.tags.get("verdict") != "stale"]
    texts = dict.fromkeys(run.tags["description"] for run in reversed(current))
    latest_first = problem_titles(map(Config.from_json, texts))
    found = []
    for problem, title in sorted(list(latest_first.items())[:_MOST_LINKS], key=lambda x: x[1]):
        query = {
            "searchFilter": _filter(kind, problem),
            "orderByKey": "metrics.`value_error`",
            "orderByAsc": "true",
        }
        if f"mlflow.sharedViewState.sr-{kind}-{problem}" in saved:
            query = {"viewStateShareKey": f"sr-{kind}-{problem}"}
        found.append((title, f"{base}?{_WORKFLOW}&{urlencode(query, quote_via=quote)}"))
    reports = [run for run in store.runs("summary") if run.status in ("FINISHED", "FAILED")]
    report = [
        ("Report", f"{base}/{run.id}/artifacts/report.html?{_WORKFLOW}") for run in reports[-1:]
    ]
    return (found or [("Runs", f"{base}?{_WORKFLOW}")]) + report


def _filter(kind: str, problem: str) -> str:
    return f"tags.kind = '{kind}' and tags.problem = '{problem}'"


def _view(
    kind: str, problem: str, configs: list[Config], select: str, span: dict[str, float]
) -> dict[str, Any]:
    swept = varying(config.settings for config in configs)
    params = map(safe_key, dict.fromkeys([*LEARNER_AXES, "gamma", *swept]))
    charts: list[dict[str, Any]] = [
        {
            "type": "LINE",
            "metricKey": "value_error",
            "xAxisKey": "step",
            "scaleType": "log",
            "range": span,
            "lineSmoothness": 0,
            "useGlobalLineSmoothing": False,
        },
        *(
            {"type": "SCATTER", "xaxis": _metric(x), "yaxis": _metric(y)}
            for x, y in (
                (f"{NUMERIC}rank", "transfer_error"),
                ("update_us", "transfer_error"),
                (f"{NUMERIC}alpha", "diverged_share"),
            )
        ),
    ]
    shared = {"metricSectionId": "sr", "runsCountToCompare": 100, "deleted": False}
    metrics = [f"metrics.`{name}`" for name in dict.fromkeys([select, *_METRICS])]
    settings = [f"params.`{name}`" for name in params]
    columns = [*settings, *metrics, "tags.`verdict`"]
    return {
        "searchFilter": _filter(kind, problem),
        "orderByKey": metrics[0],
        "orderByAsc": True,
        "selectedColumns": columns,
        "columnOrder": [*columns, "runDateAndNestInfo", "duration"],
        "columnWidths": dict.fromkeys(settings, 80) | dict.fromkeys(metrics, 135),
        "runsHiddenMode": "SHOW_ALL",
        "compareRunCharts": [
            {**chart, **shared, "uuid": f"sr-{i}"} for i, chart in enumerate(charts)
        ],
        "compareRunSections": [
            {"uuid": "sr", "name": "Sweep", "display": True, "isReordered": True}
        ],
    }


def _healthy_range(findings: "Findings", problem: str) -> dict[str, float]:
    """Powers of ten between which the curves lie, leaving out the ceiling of diverged runs."""
    trials = findings.trials
    healthy = trials[
        (trials.problem == problem) & (trials.outcome == "ok") & (trials.value_error > 0)
    ]
    if healthy.empty:
        return {}
    low, high = (
        healthy.value_error.min(),
        healthy[["value_error", "value_error_auc"]].max(axis=None),
    )
    return {"yMin": math.log10(low / 1.5), "yMax": math.log10(high * 3)}


def _metric(key: str) -> dict[str, str]:
    return {"key": key, "type": "METRIC"}
