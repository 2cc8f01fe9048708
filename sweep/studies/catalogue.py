"""Which studies there are, and their plans."""

import ast
from collections.abc import Sequence
from pathlib import Path

from sweep.config.plan import make_plan
from sweep.config.request import Request, parse
from sweep.model.bundled import CONF, bundled
from sweep.model.plan import Plan
from sweep.model.trial import FIRST_FRESH_SEED
from sweep.support.errors import BadInput, unknown

# The studies that take a recording, and their learners. Least squares goes wild where visits are
# few, and TD is slow to learn the finer directions, so the spectrum shows both.
_FOR_RECORDINGS = {"place-cells": "dense", "grid-cells": "dense", "spectrum": "dense,lstd"}


def module_name(study: str) -> str:
    return study.replace("-", "_")


def listing() -> str:
    """Read from the docstrings' text, because importing the studies takes seconds."""
    lines = ["python -m sweep study NAME [key=value ...]\n"]
    for name in bundled("study"):
        source = Path(__file__).with_name(f"{module_name(name)}.py").read_bytes()
        lines.append(f"  {name:<12} {str(ast.get_docstring(ast.parse(source))).splitlines()[0]}")
    return "\n".join(lines)


def _on_recording(name: str, overrides: Sequence[str]) -> Request:
    """A study's file describes a simulation, so it gives way to defaults that suit a recording."""
    if name not in _FOR_RECORDINGS:
        raise BadInput(
            f"data is not allowed: study {name} is for simulated environments. A recording "
            f"can go to study {', '.join(_FOR_RECORDINGS)}, or to a sweep."
        )
    given = {key for case in parse(overrides).cases for key in case.given}
    usual = {  # each unless one of these keys is given
        f"learner={_FOR_RECORDINGS[name]}": ["learner", "rank"],
        "alpha=0.003": ["alpha"],
        "tau=2": ["tau", "gamma"],
        f"seed={FIRST_FRESH_SEED}": ["seed", "seeds"],  # the fold that trains on the most frames
    }
    return parse([*(word for word, keys in usual.items() if given.isdisjoint(keys)), *overrides])


def plan(name: str, overrides: Sequence[str]) -> Plan:
    if name not in bundled("study"):
        raise unknown("study", name, bundled("study"))
    request = parse(overrides, base=CONF / "study" / f"{name}.yaml")
    if any(case.given.get("data") is not None for case in request.cases):
        request = _on_recording(name, overrides)
    if request.options.search != "grid":
        raise BadInput(f"search={request.options.search} is not allowed: a study runs its grid.")
    request = request._replace(arguments=("study", name, *overrides))
    return make_plan(request, with_actions=name == "control")
