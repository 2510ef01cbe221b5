"""Finds the user's own modules as they are imported, and gives them rewritten code."""

from __future__ import annotations

import ast
import contextlib
import functools
import importlib.util
import marshal
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import CodeType, ModuleType
from typing import Any

from .._loops.libraries import include_path, is_included, is_users_file
from ._scripts import PICKY_PACKAGES, Rewritten, rewrite

_folders: set[str] = set()
_packages: set[str] = set()
# Whether any module so far imports a picky package, whose objects it may pass to the others.
_is_picky = False


def is_picky() -> bool:
    return _is_picky or not PICKY_PACKAGES.isdisjoint(sys.modules)


def linked(rewritten: Rewritten) -> CodeType:
    global _is_picky
    _is_picky |= rewritten.is_picky
    return rewritten.link()


def rewrite_source(source: bytes | str, file: str) -> Rewritten:
    def build(tree: Any, flags: int = 0) -> Any:
        return compile(tree, file, "exec", flags, dont_inherit=True)

    return rewrite(build(source, ast.PyCF_ONLY_AST), build, {}, is_picky())


@functools.cache
def _rewriter_version() -> bytes:
    folder = os.path.dirname(__file__)
    files = sorted(each.path for each in os.scandir(folder) if each.name.endswith(".py"))
    return repr([os.stat(file).st_mtime_ns for file in files]).encode()


class Loader(SourceFileLoader):
    accelerates = True

    def get_code(self, fullname: str) -> CodeType:
        """Keeps rewritten code beside Python's, under a name that Python never loads."""
        source = self.get_data(self.path)
        facts = (os.fsencode(self.path), _rewriter_version(), bytes([is_picky()]), source)
        key = importlib.util.source_hash(b"\0".join(facts))
        cached = importlib.util.cache_from_source(self.path).removesuffix(".pyc") + ".striate"
        with contextlib.suppress(OSError):
            data = self.get_data(cached)
            if data[:16] == key + importlib.util.source_hash(data[16:]):
                return linked(Rewritten(*marshal.loads(data[16:])))
        rewritten = rewrite_source(source, self.path)
        if not sys.dont_write_bytecode:
            data = marshal.dumps(tuple(rewritten))
            self.set_data(cached, key + importlib.util.source_hash(data) + data)
        return linked(rewritten)


def _is_accelerated(name: str, file: str) -> bool:
    if any(name == each or name.startswith(f"{each}.") for each in _packages):
        include_path(file)
    return is_included(file) or (
        is_users_file(file) and os.path.realpath(file).startswith(tuple(_folders))
    )


class _Finder:
    """Asks the other finders, so that it also serves those of editable installs."""

    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        later = sys.meta_path[sys.meta_path.index(_Finder) + 1 :]
        for finder in later:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is None:
                continue
            if type(spec.loader) is SourceFileLoader and _is_accelerated(name, spec.loader.path):
                spec.loader = Loader(spec.loader.name, spec.loader.path)
            return spec
        return None


def install(include: list[str | os.PathLike[str]]) -> None:
    for each in include:
        is_name = isinstance(each, str) and all(map(str.isidentifier, each.split(".")))
        if is_name:
            _packages.add(str(each))
        if os.path.exists(each):
            include_path(os.fspath(each))
        elif not is_name:
            raise FileNotFoundError(
                f"include: {os.fspath(each)!r} is no module's name, and no path"
            )
    main = getattr(sys.modules.get("__main__"), "__file__", None)
    add_folder(os.getcwd())
    if main:
        add_folder(os.path.dirname(os.path.realpath(main)))
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(sys.meta_path.index(PathFinder), _Finder)


def add_folder(folder: str) -> None:
    _folders.add(os.path.join(os.path.realpath(folder), ""))
