"""The `summary` run, which records what a sweep was asked to do and with which software."""

import json
import platform
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import asdict, replace
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING

import yaml

from sweep.model.axes import Interval
from sweep.model.plan import Plan
from sweep.model.scope import Scope
from sweep.model.settings import digest
from sweep.model.trial import NUMERICS
from sweep.support.redaction import redact
from sweep.support.shell import command
from sweep.tracking.records import Record, Run

if TYPE_CHECKING:
    from sweep.tracking.store import Store

_SCOPE = "scope.json"
_PACKAGES = ("sr-sweep", "numpy", "scipy", "numba", "ray", "mlflow", "hydra-core", "optuna")


def provenance(plan: Plan, name: str, kind: str) -> Record:
    options = {k: v for k, v in asdict(plan.options).items() if k not in ("output", "artifacts")}
    axes = {k: [str(x) if isinstance(x, Interval) else x for x in v] for k, v in plan.axes.items()}
    tags = {
        "kind": kind,
        "command": command(plan.arguments),
        "git_commit": _git_commit(),
        "numerics": str(NUMERICS),
        "version.python": platform.python_version(),
    }
    for package in _PACKAGES:
        found = next(iter(metadata.distributions(name=package)), None)
        tags[f"version.{package}"] = found.version if found else "not installed"
    resolved = {"axes": axes, "seeds": plan.seeds, "options": options}
    text = redact(yaml.safe_dump(resolved, sort_keys=False, default_flow_style=None))
    return Record(name, tags, files={"config.yaml": text})


def _git_commit() -> str:
    """Of the working folder, which holds the grid file and any parts of the user's own."""
    query = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        return subprocess.run(query, capture_output=True, text=True, check=True).stdout.strip()
    except OSError, subprocess.CalledProcessError:
        return "unknown"


def begin(store: Store, plan: Plan, scope: Scope, idle: bool) -> Run:
    """A new summary run; or the latest, if this sweep only repeats it and has nothing to do."""
    earlier, work = (
        store.runs("summary"),
        digest(sorted(scope.configs), scope.seeds, scope.searched),
    )
    for run in earlier:  # on a server, one with other work may belong to a live sweep
        if run.status == "RUNNING" and (store.location.database or run.tags.get("work") == work):
            store.amend(run, {}, "KILLED")
    repeats = earlier and earlier[-1].tags.get("scope") == digest(asdict(scope))
    if idle and repeats and earlier[-1].status == "FINISHED":
        return earlier[-1]

    record = provenance(plan, plan.options.name or " ".join(["sweep", *scope.arguments]), "summary")
    record.status = "RUNNING"
    record.tags |= {"work": work, "scope": digest(asdict(scope)), "name": scope.name}
    record.files[_SCOPE] = json.dumps(asdict(scope))
    record.metrics["trials"] = [(0, float(scope.planned))]
    return store.write([record])[0]


def keep_scope(store: Store, run: Run, scope: Scope) -> None:
    """A search finds out its scope as it goes."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, _SCOPE).write_text(json.dumps(asdict(scope)))
        store.attach(run, Path(folder))


def latest_first(store: Store) -> Iterator[tuple[Run, Scope]]:
    for run in reversed(store.runs("summary")):
        if "trials" in run.metrics and (text := store.read_file(run.artifacts, _SCOPE)):
            scope = Scope(**json.loads(text))
            yield run, scope if scope.name else replace(scope, name=f"grid-{run.id[:6]}")
