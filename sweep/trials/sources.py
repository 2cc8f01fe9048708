"""The source text of users' own parts.

It is read once, hashed into trial ids and sent along with the tasks. The driver and the workers
import that text, so the code that an id names is the code that runs, even if the files change
mid-sweep or a notebook holds an older import.
"""

import ast
import importlib.abc
import importlib.util
import re
import site
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from sweep.model.plan import Source
from sweep.model.settings import Settings, digest, root, within

_NOT_THE_USERS = {"", "sr", "sweep", "__main__", *sys.stdlib_module_names}
_ENTRY_POINT = re.compile(r"([A-Za-z_][\w.]*):[A-Za-z_][\w./-]*")  # as Gymnasium names modules


def modules_named(value: Any, key: str = "") -> Iterator[str]:
    """The modules that a part's settings refer to."""
    if isinstance(value, Mapping):
        for name, item in value.items():
            yield from modules_named(item, name)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from modules_named(item, key)
    elif isinstance(value, str) and key.endswith("_target_"):
        yield value.rpartition(".")[0]
    elif isinstance(value, str) and (match := _ENTRY_POINT.fullmatch(value)):
        yield match[1]


def _imports(tree: ast.AST, package: str) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                yield from (base, *(f"{base}.{alias.name}" for alias in node.names))
        elif isinstance(node, ast.Constant):
            yield from modules_named(node.value)
        elif isinstance(node, ast.Call) and "import" in ast.unparse(node.func):
            yield from (str(x.value) for x in node.args[:1] if isinstance(x, ast.Constant))


def _meaning(text: str) -> str:
    """The code without its comments, docstrings and layout."""
    tree = ast.parse(text)
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = node.body[ast.get_docstring(node) is not None :]
    return ast.unparse(tree)


class Snapshot(importlib.abc.MetaPathFinder, importlib.abc.SourceLoader):  # type: ignore[misc]
    """Modules as they were when first read. While it is entered, imports get those versions."""

    def __init__(self, path: Iterable[str] = (), sources: dict[str, Source] | None = None) -> None:
        self.path, self.sources = list(path), {} if sources is None else sources
        self._digests: dict[frozenset[str], str] = {}
        self._loaded: dict[str, ModuleType] = {}
        self._displaced: dict[str, ModuleType | None] = {}
        importlib.invalidate_caches()

    def digest_of(self, settings: Settings, group: str) -> str:
        """Of the user's code behind a group, or "" if none can be found. Nothing is imported."""
        roots = frozenset(modules_named(within(settings, group)))
        if roots not in self._digests:
            names = [name for module in roots for name in self.take(module)]
            code = {name: _meaning(self.sources[name].text) for name in names}
            self._digests[roots] = digest(code) if code else ""
        return self._digests[roots]

    def take(self, module: str) -> set[str]:
        """Read `module` and the modules that it imports, short of libraries and this project."""
        found: set[str] = set()
        waiting = [module]
        while waiting:
            name = waiting.pop()
            if name in found or root(name) in _NOT_THE_USERS:
                continue
            top = self._read(root(name))
            if top is None or (top.installed and root(name) != root(module)):
                continue
            waiting.append(name.rpartition(".")[0])
            if source := self._read(name):
                found.add(name)
                self.sources[name] = source
                package = name if source.is_package else name.rpartition(".")[0]
                waiting += _imports(ast.parse(source.text, source.path), package)
        if self in sys.meta_path:
            self._displace()
        return found

    def folders(self) -> list[str]:
        """Where the modules that are not installed were found."""
        tops = [s for name, s in self.sources.items() if "." not in name and not s.installed]
        return sorted({str(Path(s.path).parents[s.is_package]) for s in tops})

    def _read(self, name: str) -> Source | None:
        if name in self.sources:
            return self.sources[name]
        if (spec := self._locate(name)) is None:
            return None
        folders = list(spec.submodule_search_locations or [])
        path = Path(spec.origin or f"{folders[0]}/__init__.py").absolute()
        if path.suffix != ".py":
            return None
        text = importlib.util.decode_source(path.read_bytes()) if path.exists() else ""
        libraries = [*site.getsitepackages(), site.getusersitepackages()]
        return Source(text, str(path), bool(folders), any(map(path.is_relative_to, libraries)))

    def _locate(self, name: str) -> ModuleSpec | None:
        if parent := name.rpartition(".")[0]:
            package = self._read(parent)
            if package is None or not package.is_package:
                return None
            return PathFinder.find_spec(name.rpartition(".")[2], [str(Path(package.path).parent)])
        editable = (f.find_spec(name, None) for f in sys.meta_path if not isinstance(f, Snapshot))
        return PathFinder.find_spec(name, self.path) or next(filter(None, editable), None)

    def _displace(self) -> None:
        for name, source in self.sources.items():
            if not source.installed and name not in self._displaced:
                self._displaced[name] = sys.modules.pop(name, None)

    def __enter__(self) -> Snapshot:
        sys.meta_path.insert(0, self)
        self._displace()
        sys.modules.update(self._loaded)
        return self

    def __exit__(self, *_: object) -> None:
        sys.meta_path.remove(self)
        self._loaded = {n: sys.modules.pop(n) for n in self._displaced if n in sys.modules}
        sys.modules.update({name: module for name, module in self._displaced.items() if module})
        self._displaced = {}

    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        ours = fullname in self._displaced
        return importlib.util.spec_from_loader(fullname, self) if ours else None

    def get_filename(self, fullname: str | None = None) -> str:
        return self.sources[str(fullname)].path

    def get_data(self, path: str) -> bytes:
        return Path(path).read_bytes()

    def get_source(self, fullname: str) -> str:
        return self.sources[fullname].text

    def get_code(self, fullname: str) -> Any:
        return compile(self.get_source(fullname), self.get_filename(fullname), "exec")


def install(sources: dict[str, Source]) -> None:
    """Make a worker import these versions from now on. It keeps them loaded between tasks."""
    for earlier in [finder for finder in sys.meta_path if isinstance(finder, Snapshot)]:
        if earlier.sources == sources:
            return
        earlier.__exit__()
    Snapshot(sources=sources).__enter__()
