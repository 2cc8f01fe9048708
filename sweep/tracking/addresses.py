"""Addresses of pages in MLflow's UI. They are relative, so they hold on any host and port."""

import json
from collections.abc import Sequence
from urllib.parse import quote, urlencode

NOTE = "mlflow.note.content"  # the tag that the UI shows as a run's description, in Markdown


def _page(path: str, **query: str) -> str:
    # Without a workflow, the UI opens on its tracing pages.
    return f"#/{path}?{urlencode({'workflowType': 'machine_learning', **query}, quote_via=quote)}"


def run(experiment: str, run_id: str, tab: str = "") -> str:
    return _page(f"experiments/{experiment}/runs/{run_id}/{tab}".rstrip("/"))


def view(experiment: str, key: str) -> str:
    return _page(f"experiments/{experiment}/runs", viewStateShareKey=key)


def listing(experiment: str, condition: str = "", order: str = "") -> str:
    """The runs that meet a condition, in the columns that the browser last had."""
    query = {"searchFilter": condition, "orderByKey": order, "orderByAsc": "true"}
    return _page(f"experiments/{experiment}/runs", **(query if condition else {}))


def family(experiment: str, config: str) -> str:
    """A configuration's run, and then its trials. That run's own id changes with its seeds."""
    return listing(experiment, f"tags.config = '{config}'", "tags.`kind`")


def chart(experiment: str, run_ids: Sequence[str], metrics: Sequence[str]) -> str:
    """These curves of these runs, on one pair of axes."""
    query = {
        "runs": run_ids,
        "experiments": [experiment],
        "metric": metrics[0],
        "plot_metric_keys": metrics,
    }
    encoded = {key: json.dumps(value, separators=(",", ":")) for key, value in query.items()}
    return _page("metric", **encoded, x_axis="step")
