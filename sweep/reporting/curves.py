"""Stored curves as a DataFrame."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import pandas as pd

from sweep.model.metrics import column_name

if TYPE_CHECKING:
    from sweep.tracking.store import Store


def read_curves(store: Store, trials: pd.DataFrame, metrics: Sequence[str]) -> pd.DataFrame:
    """`config`, `run_id`, `step` and the metrics, with a row for each evaluation."""
    columns = [column_name(name) for name in metrics]
    has = trials.reindex(columns=columns).notna().to_numpy()
    wanted = {
        run_id: [name for name, there in zip(metrics, row, strict=True) if there]
        for run_id, row in zip(trials.run_id, has, strict=True)
    }
    points = pd.DataFrame(store.points(wanted), columns=["run_id", "metric", "step", "value"])
    points = points.drop_duplicates(["run_id", "metric", "step"], keep="last")
    wide = points.pivot(index=["run_id", "step"], columns="metric", values="value")
    wide = wide.reindex(columns=metrics).set_axis(columns, axis=1).astype(float).reset_index()
    return trials[["config", "run_id"]].merge(
        wide.astype({"run_id": trials.run_id.dtype, "step": int})
    )
