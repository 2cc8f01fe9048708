"""Which studies there are, and their plans."""

import ast
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from sweep.config.plan import Plan, make_plan
from sweep.config.request import parse
from sweep.config.syntax import CONF, bundled
from sweep.support.errors import unknown


def module_name(study: str) -> str:
    return study.replace("-", "_")


def listing() -> str:
    """Read from the docstrings' text, because importing the studies takes seconds."""
    lines = ["python -m sweep study NAME [key=value ...]\n"]
    for name in bundled("study"):
        source = Path(__file__).with_name(f"{module_name(name)}.py").read_bytes()
        lines.append(f"  {name:<12} {str(ast.get_docstring(ast.parse(source))).splitlines()[0]}")
    return "\n".join(lines)


def plan(name: str, overrides: Sequence[str]) -> Plan:
    if name not in bundled("study"):
        raise unknown("study", name, bundled("study"))
    request = parse(overrides, base=CONF / "study" / f"{name}.yaml")
    return make_plan(replace(request, arguments=("study", name, *overrides)))
