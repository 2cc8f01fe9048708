"""Where grids and the options of groups are found: conf/, `--config-dir` and users' files."""

import sys
from functools import cache
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_dir
from hydra.core.global_hydra import GlobalHydra
from omegaconf import OmegaConf

from sweep.config import files
from sweep.model.bundled import CONF, bundled
from sweep.model.settings import GROUPS, flatten
from sweep.support.errors import BadInput, unknown
from sweep.trials.sources import Snapshot


@cache
def _compose(_conf: tuple[bytes, ...], *overrides: str) -> Any:
    """Kept for the next plan while conf/ is unchanged, so do not write to it."""
    callers = GlobalHydra.instance().hydra  # `sweep.run` may be called from a Hydra program
    GlobalHydra.instance().clear()
    try:
        with initialize_config_dir(str(CONF), version_base="1.3"):
            return OmegaConf.to_container(compose("config", list(overrides), not overrides))
    finally:
        GlobalHydra.instance().hydra = callers


class Catalogue:
    def __init__(self, config_dir: Path | None = None) -> None:
        if config_dir and not config_dir.is_dir():
            raise BadInput(f"--config-dir {config_dir} is not allowed: there is no such folder.")
        self._own = [config_dir.resolve()] if config_dir else []
        self.code = Snapshot([*sys.path, *map(str, [Path.cwd(), *self._own])])
        self.texts: dict[str, str] = {}  # of the user's files that were read
        self._conf = tuple(path.read_bytes() for path in CONF.rglob("*.yaml"))
        root = _compose(self._conf)
        chosen = {group: root["hydra"]["runtime"]["choices"][group] for group in GROUPS}
        self._composed = {(group, name): root[group] for group, name in chosen.items() if name}
        self.defaults = flatten({k: v for k, v in root.items() if k != "hydra"} | chosen)

    def find(self, group: str, name: str, beside: Path | None = None) -> Path:
        """The file of a grid or an option. The user's own come before the bundled ones."""
        near = [beside.parent / f"{name}{end}" for end in ("", ".yaml", ".yml")] if beside else []
        shelves = [folder / group for folder in (*self._own, CONF)]
        listed = [shelf / f"{name}{end}" for shelf in shelves for end in (".yaml", ".yml")]
        by_grids = [Path(file).parent / name for file in self.texts]
        for path in (*near, *listed, Path(name).expanduser(), *by_grids):
            if path.is_file() and path != beside:
                return path
        names = {path.stem for shelf in shelves for path in shelf.glob("*.yaml")}
        own = ["your own module.Class"] * (group in GROUPS)
        raise unknown(group, name, [*names, "the path of a YAML file", *own])

    def option(self, group: str, name: str) -> dict[str, Any]:
        """One option of a group, laid over those that its defaults list names."""
        path = self.find(group, name)
        if name in bundled(group) and CONF in path.parents:
            if (group, name) not in self._composed:
                self._composed[group, name] = _compose(self._conf, f"{group}={name}")[group]
            return dict(self._composed[group, name])
        return {k: v for layer in self.layers(group, path) for k, v in flatten(layer).items()}

    def layers(self, group: str, path: Path, above: tuple[Path, ...] = ()) -> list[dict[str, Any]]:
        """A file and all that it builds on, lowest first. Its modules may lie beside it."""
        if path.resolve() in above:
            raise BadInput(f"{path} builds on itself through `defaults`.")
        content, found = files.read(path), list[Any]()
        if CONF not in path.parents:
            self.code.path.append(str(path.resolve().parent))
            self.texts[str(path)] = path.read_text("utf-8-sig", "replace")
        entries = content.pop("defaults", None) or []
        entries = list(entries) if isinstance(entries, list | tuple) else [entries]
        for entry in (*entries, *["_self_"] * ("_self_" not in entries)):
            if isinstance(entry, dict):  # as in Hydra's `- override /env: four_rooms`
                entry = {key.rpartition(" ")[2].lstrip("/"): value for key, value in entry.items()}
                entry = entry.get("grid", entry)
            if entry == "_self_" or isinstance(entry, dict):
                found.append(content if entry == "_self_" else entry)
            else:
                base = self.find(group, str(entry), path)
                found += self.layers(group, base, (*above, path.resolve()))
        return found
