"""A recording's path and occupancy, kept on the summary run so that a report needs no data file."""

import json
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from sweep.tracking.records import Run
from sweep.tracking.store import Store

_POINTS, _BINS = 5_000, 30


def _file(digest: str) -> str:
    return f"recording-{digest[:16]}.json"


def track_of(recording: Any) -> dict[str, Any]:
    seconds, edges = recording.occupancy(_BINS)
    return {
        "names": list(recording.axis_names[:2]),
        "frames": len(recording),
        "path": [
            [None if np.isnan(x) else float(f"{x:.6g}") for x in state]
            for state in recording.path(_POINTS)[:, :2]
        ],
        "occupancy": seconds.tolist(),
        "edges": [edge.tolist() for edge in edges],
    }


def keep(store: Store, run: Run, recordings: Mapping[str, Any]) -> None:
    if not recordings:
        return
    with tempfile.TemporaryDirectory() as folder:
        for digest, recording in recordings.items():
            Path(folder, _file(digest)).write_text(json.dumps(track_of(recording)))
        store.attach(run, Path(folder))


def find(store: Store, runs: Iterable[Run], digest: str) -> dict[str, Any] | None:
    texts = (store.read_file(run.artifacts, _file(digest)) for run in runs)
    return next(map(json.loads, filter(None, texts)), None)
