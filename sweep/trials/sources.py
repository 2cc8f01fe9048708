"""The source text of users' own parts.

It is read once, hashed into trial ids and sent along with the tasks. So workers run exactly the
code that an id names, with no shared file system, even if the files change mid-sweep.
"""

import ast
import importlib.abc
import importlib.util
import site
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import Any, NamedTuple


class Source(NamedTuple):
    text: str
    path: str
    is_package: bool
    installed: bool  # workers have it already


def collect(module: str) -> dict[str, Source]:
    """`module`, and the modules that it imports, short of libraries and this project."""
    found: dict[str, Source] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        top = name.partition(".")[0]
        if name in found or top in {"", "sr", "sweep", "__main__", *sys.stdlib_module_names}:
            continue
        if top != module.partition(".")[0] and ((root := _read(top)) is None or root.installed):
            continue
        if (source := _read(name)) is not None:
            found[name] = source
            package = name if source.is_package else name.rpartition(".")[0]
            waiting += [name.rpartition(".")[0], *_imports(source.text, package)]
    return found


def _read(name: str) -> Source | None:
    try:
        spec = importlib.util.find_spec(name)
    except (ImportError, ValueError):  # `from module import function` names no module
        return None
    if spec is None:
        return None
    folders = list(spec.submodule_search_locations or [])
    path = Path(spec.origin or f"{folders[0]}/__init__.py")
    if path.suffix != ".py":
        return None
    text = importlib.util.decode_source(path.read_bytes()) if path.exists() else ""
    libraries = [*site.getsitepackages(), site.getusersitepackages()]
    return Source(text, str(path), bool(folders), any(map(path.is_relative_to, libraries)))


def _imports(text: str, package: str) -> Iterator[str]:
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                yield from (base, *(f"{base}.{alias.name}" for alias in node.names))


class _Importer(importlib.abc.MetaPathFinder, importlib.abc.SourceLoader):  # type: ignore[misc]
    """Imports modules from their text, under their original file names."""

    def __init__(self) -> None:
        self.sources: dict[str, Source] = {}

    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        return importlib.util.spec_from_loader(fullname, self) if fullname in self.sources else None

    def get_filename(self, fullname: str | None = None) -> str:
        return self.sources[str(fullname)].path

    def get_data(self, path: str) -> bytes:
        return Path(path).read_bytes()

    def get_source(self, fullname: str) -> str:
        return self.sources[fullname].text

    def get_code(self, fullname: str) -> Any:
        return compile(self.get_source(fullname), self.get_filename(fullname), "exec")


_IMPORTER = _Importer()


def install(sources: Mapping[str, Source]) -> None:
    """Make this process import these versions from now on."""
    sent = {name: source for name, source in sources.items() if not source.installed}
    if sent != _IMPORTER.sources:
        for name in {*sent, *_IMPORTER.sources}:
            sys.modules.pop(name, None)
        _IMPORTER.sources = sent
        if _IMPORTER not in sys.meta_path:
            sys.meta_path.insert(0, _IMPORTER)
