"""Links into MLflow's UI that open on the right runs, columns and charts.

The saved-view format is MLflow's internal one; tests/sweep/test_report.py checks it in a browser.
"""

import json
import math
from typing import TYPE_CHECKING, Any

from sweep.analysis.problem import problem_titles, varying
from sweep.model.trial import ERROR_CAP, LEARNER_AXES
from sweep.tracking.records import NUMERIC, Run

if TYPE_CHECKING:
    from sweep.tracking.store import Store

_MOST_LINKS = 8
_WORKFLOW = "workflowType=machine_learning"  # without this, the UI opens on its tracing pages
_METRICS = (
    "value_error", "transfer_error", "update_us", "orthogonality_error", "diverged_share",
    "condition_number", "svd_p99_us", "value_error_low", "value_error_high",
)  # fmt: skip


def links(store: "Store", address: str) -> list[tuple[str, str]]:
    """Labelled links: one for each problem, since their errors cannot be ranked together."""
    base = f"{address}/#/experiments/{store.experiment}/runs"
    kind, runs = "config", store.runs("config")
    if not runs:  # the first sweep has not ended yet
        kind, runs = "trial", store.runs("trial")
    found = []
    latest_first = problem_titles([run.config for run in reversed(runs)])
    for problem, title in sorted(
        list(latest_first.items())[:_MOST_LINKS], key=lambda item: item[1]
    ):
        name = f"sr-{problem}"
        view = _view(store, kind, problem, [run for run in runs if run.tags["problem"] == problem])
        store.tag_experiment(f"mlflow.sharedViewState.{name}", json.dumps(view))
        found.append((title, f"{base}?{_WORKFLOW}&viewStateShareKey={name}"))
    reports = [run for run in store.runs("summary") if run.status in ("FINISHED", "FAILED")]
    report = [
        ("Report", f"{base}/{run.id}/artifacts/report.html?{_WORKFLOW}") for run in reports[-1:]
    ]
    return (found or [("Runs", f"{base}?{_WORKFLOW}")]) + report


def _view(store: "Store", kind: str, problem: str, runs: list[Run]) -> dict[str, Any]:
    params = dict.fromkeys([*LEARNER_AXES, "gamma", *varying([run.config for run in runs])])
    charts: list[dict[str, Any]] = [
        {
            "type": "LINE",
            "metricKey": "value_error",
            "xAxisKey": "step",
            "scaleType": "log",
            "range": _healthy_range(store, runs),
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
    metrics = [f"metrics.`{name}`" for name in _METRICS]
    settings = [f"params.`{name}`" for name in params]
    columns = [*settings, *metrics, "tags.`verdict`"]
    return {
        "searchFilter": f"tags.kind = '{kind}' and tags.problem = '{problem}'",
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


def _healthy_range(store: "Store", runs: list[Run]) -> dict[str, float]:
    """Powers of ten between which the curves lie, leaving out the cap of diverged runs."""
    healthy = [run for run in runs if 0 < run.metrics.get("value_error", 0) < ERROR_CAP]
    if not healthy:
        return {}
    errors = [run.metrics["value_error"] for run in healthy]
    errors += [error for _, error in store.curve(healthy[0].id, "value_error")[:1] if error]
    return {"yMin": math.log10(min(errors) / 1.5), "yMax": math.log10(max(errors) * 1.5)}


def _metric(key: str) -> dict[str, str]:
    return {"key": key, "type": "METRIC"}
