"""What the names of a module stand for, as far as its source and its globals tell.

A wrong guess loses speed, or lets a library meet a large array, which offers it `__array__`.
"""

from __future__ import annotations

import ast
import builtins
from collections.abc import Iterable, Mapping
from types import ModuleType
from typing import Any

_NUMBER_FUNCTIONS = {"bool", "complex", "float", "int", "isinstance", "len", "range", "str"}


def root_of(node: ast.expr) -> str:
    """The first name of something like `np.linalg.norm`."""
    while isinstance(node, ast.Attribute):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""


class Names:
    def __init__(self, nodes: Iterable[ast.AST], known: Mapping[str, Any]) -> None:
        self._known = known
        # The top package that each imported name comes from.
        self._packages: dict[str, str] = {}
        self._assigned: set[str] = set()
        self.functions: set[str] = set()
        self.imported: set[str] = set()
        decorated: set[str] = set()
        for node in nodes:
            if isinstance(node, ast.Name):
                if not isinstance(node.ctx, ast.Load):
                    self._assigned.add(node.id)
            elif isinstance(node, ast.arg):
                self._assigned.add(node.arg)
            elif isinstance(node, ast.FunctionDef | ast.ClassDef):
                is_plain = not (node.decorator_list or getattr(node, "bases", None))
                (self.functions if is_plain else decorated).add(node.name)
            elif isinstance(node, ast.Import | ast.ImportFrom):
                self._note_import(node)
        self._assigned |= decorated
        self.functions -= decorated

    def _note_import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            source = (
                alias.name
                if isinstance(node, ast.Import)
                else "." * node.level + (node.module or "")
            )
            package = source.partition(".")[0]
            self.imported.add(package)
            name = alias.asname or alias.name.partition(".")[0]
            if self._packages.setdefault(name, package) != package:
                self._assigned.add(name)

    def package(self, node: ast.expr) -> str:
        """The top package of an imported name, or of an attribute of one."""
        root = root_of(node)
        if root in self._assigned or root in self.functions:
            return ""
        known = self._known.get(root)
        module = known.__name__ if isinstance(known, ModuleType) else ""
        return self._packages.get(root, module.partition(".")[0])

    def is_numpys(self, node: ast.expr) -> bool:
        return self.package(node) == "numpy"

    def built_in(self, node: ast.expr) -> str:
        name = node.id if isinstance(node, ast.Name) else ""
        hidden = (self._assigned, self.functions, self._packages, self._known)
        return name if name in vars(builtins) and not any(name in each for each in hidden) else ""

    def gives_number(self, node: ast.Call) -> bool:
        """Whether the call takes no interest in arrays, and gives none."""
        return self.built_in(node.func) in _NUMBER_FUNCTIONS or self.package(node.func) == "math"

    def is_own_function(self, node: ast.expr) -> bool:
        if isinstance(node, ast.Attribute):
            return getattr(node.value, "id", "") == "self" and node.attr in self.functions
        name = root_of(node)
        return name in self.functions and name not in self._assigned and name not in self._packages
