"""The `summary` run, which records what a sweep was asked to do and with which software."""

import json
import platform
import subprocess
from dataclasses import asdict, dataclass
from importlib import metadata
from typing import TYPE_CHECKING

import yaml

from sweep.config.plan import Plan
from sweep.model.trial import NUMERICS, digest
from sweep.support.shell import command, redact
from sweep.tracking.records import Record, Run

if TYPE_CHECKING:
    from sweep.tracking.store import Store

_SCOPE = "scope.json"
_PACKAGES = ("sr-sweep", "numpy", "scipy", "numba", "ray", "mlflow", "hydra-core")


@dataclass(frozen=True)
class Scope:
    """Which stored trials an answer draws on, and how it was asked for."""

    configs: list[str]
    seeds: list[int]
    arguments: list[str]
    confirm: int
    tolerance: float

    @staticmethod
    def of(plan: Plan) -> "Scope":
        configs, arguments = [config.id for config in plan.configs], map(redact, plan.arguments)
        return Scope(
            configs, plan.seeds, [*arguments], plan.options.confirm, plan.options.tolerance
        )


def provenance(plan: Plan, name: str, kind: str) -> Record:
    options = {key: value for key, value in plan.options._asdict().items() if key != "output"}
    resolved = {"axes": plan.axes, "seeds": plan.seeds, "options": options}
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
    text = redact(yaml.safe_dump(resolved, sort_keys=False, default_flow_style=None))
    return Record(name, tags, files={"config.yaml": text})


def _git_commit() -> str:
    """Of the working folder, which holds the grid file and any parts of the user's own."""
    query = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        return subprocess.run(query, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return "unknown"


def begin(store: "Store", plan: Plan, idle: bool) -> Run:
    """A new summary run; or the latest, if this sweep only repeats it and has nothing to do."""
    scope, earlier = Scope.of(plan), store.runs("summary")
    work = digest(sorted(scope.configs), scope.seeds)
    for run in earlier:  # on a server, one with other work may belong to a live sweep
        if run.status == "RUNNING" and (store.location.database or run.tags["work"] == work):
            store.finish(run, "KILLED")
    repeats = earlier and earlier[-1].tags["scope"] == digest(asdict(scope))
    if idle and repeats and earlier[-1].status == "FINISHED":
        return earlier[-1]

    record = provenance(plan, " ".join(["sweep", *scope.arguments]), "summary")
    record.status = "RUNNING"
    record.tags |= {"work": work, "scope": digest(asdict(scope))}
    record.files[_SCOPE] = json.dumps(asdict(scope))
    record.metrics["trials"] = [(0, len(scope.configs) * len(scope.seeds))]
    return store.write(record)


def latest(store: "Store") -> tuple[Run, Scope] | None:
    for run in reversed(store.runs("summary")):
        if "trials" in run.metrics and (text := store.read_file(run, _SCOPE)):
            return run, Scope(**json.loads(text))
    return None
