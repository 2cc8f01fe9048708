"""Interpolations, which OmegaConf resolves once a trial's other values are known."""

import re
from typing import Any

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from sweep.model.axes import Formula
from sweep.model.keys import coerce
from sweep.model.settings import Settings, nested
from sweep.support.errors import BadInput
from sweep.support.shell import plain_key

# Under names of our own, because resolvers are global and the caller may have a `div` too.
# Twelve digits, so that 0.3 / 3 is the same trial as 0.1.
OmegaConf.register_new_resolver(
    "sr.div", lambda a, b: float(f"{float(a) / float(b):.12g}"), replace=True
)
OmegaConf.register_new_resolver(
    "sr.mul", lambda a, b: float(f"{float(a) * float(b):.12g}"), replace=True
)
_REFERENCE = re.compile(r"(?:(?<=\$\{)|(?<=oc\.select:))\s*([\w.]+)\s*(?=[,}])")


def references(value: Any) -> list[str]:
    return [plain_key(name) for name in _REFERENCE.findall(str(value))]


def _spelled(text: Any) -> Any:
    if isinstance(text, list):
        return [_spelled(item) for item in text]
    if not isinstance(text, str):
        return text
    text = _REFERENCE.sub(lambda match: plain_key(match[1]), str(text))
    return re.sub(r"\$\{\s*(div|mul):", r"${sr.\1:", text)


def resolved(point: Settings, only: list[str] | None = None) -> dict[str, Any]:
    """`point`, or `only` those keys, with a checked value in the place of each `Formula`."""
    done = dict(point)

    def settle(key: str, waiting: tuple[str, ...]) -> None:
        if not isinstance(formula := done[key], Formula):
            return
        if key in waiting:
            raise BadInput(f"{key}={formula.text} refers to itself: {' → '.join((*waiting, key))}.")
        names = [name for name in references(formula.text) if name in done]
        for name in names:
            settle(name, (*waiting, key))
        config = {**nested({name: done[name] for name in names}), "_value": _spelled(formula.text)}
        try:
            value: Any = OmegaConf.to_container(OmegaConf.create(config), resolve=True)
        except OmegaConfBaseException as error:
            reason = str(error).splitlines()[0]
            raise BadInput(f"{key}={formula.text} cannot be resolved: {reason}.") from error
        done[key] = coerce(key, value["_value"], formula.kind)

    for key in point if only is None else only:
        settle(key, ())
    return done if only is None else {key: done[key] for key in only}
