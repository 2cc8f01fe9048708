"""Which studies there are, and their plans."""

import ast
from collections.abc import Sequence
from pathlib import Path

from sweep.config.plan import make_plan
from sweep.config.request import parse
from sweep.model.bundled import CONF, bundled
from sweep.model.plan import Plan
from sweep.support.errors import BadInput, unknown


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
    if request.options.search != "grid":
        raise BadInput(f"search={request.options.search} is not allowed: a study runs its grid.")
    return make_plan(request._replace(arguments=("study", name, *overrides)))
