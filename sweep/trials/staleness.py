"""Which stored configurations no longer match the code. Every command asks here."""

import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from sweep.model.settings import is_label, root
from sweep.model.trial import NUMERICS, Config
from sweep.trials import recorded
from sweep.trials.sources import Snapshot, modules_named


def stale_configs(
    configs: Iterable[Config], folders: Mapping[str, list[str]], output: Path
) -> set[str]:
    """Their ids. `configs` are in the order that they ran, and their code was in `folders`.

    The code on disk decides. Only where it cannot be found does the code that ran last.
    """
    configs, stale = list(configs), set()
    last = {_part(c, group): c for c in configs for group in c.source if c.numerics == NUMERICS}
    current = {
        part: _on_disk(config, part[0], [output / x for x in folders.get(config.id, ())])
        or config.source[part[0]]
        for part, config in last.items()
    }
    for config in configs:
        if config.numerics != NUMERICS or any(
            current[_part(config, group)] != code for group, code in config.source.items()
        ):
            stale.add(config.id)
    return stale


def difference(old: Config, new: Config) -> str:
    """Why a result for the same settings cannot be reused."""
    if old.numerics != new.numerics:
        return f"the numerics changed from version {old.numerics} to {new.numerics}"
    edited = [group for group, code in new.source.items() if old.source.get(group) != code]
    return f"the source of your {' and '.join(edited or old.source)} changed"


def _part(config: Config, group: str) -> tuple[str, frozenset[str]]:
    """What the group's digest was taken from."""
    own = {key: value for key, value in config.settings.items() if root(key) == group}
    names = (repr(item) for item in own.items() if is_label(item[0]))
    return group, frozenset(names if group == "data" else modules_named(own))


def _on_disk(config: Config, group: str, folders: list[Path]) -> str:
    try:
        if group == "data":
            path = recorded.find(config.settings["data"], [*folders, "."])
            return str(recorded.read(config.settings, path).digest) if path else ""
        return Snapshot([*map(str, folders), *sys.path]).digest_of(config.settings, group)
    except SyntaxError, ValueError:  # it could be read when it ran
        return "broken"
