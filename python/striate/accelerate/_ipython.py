"""`%load_ext striate`, and the magics that it adds."""

from __future__ import annotations

import argparse
import ast
import copy
import shlex
from types import CodeType
from typing import Any

from . import _importing, install, report
from ._options import add_options
from ._scripts import rewrite


def load(shell: Any) -> None:
    install()
    plain_compiler: Any = type(shell.compile)

    # A transformer of the syntax tree could not put objects among the code's constants.
    class Compiler(plain_compiler):  # type: ignore[misc]
        def __call__(self, source: Any, file: str, mode: str, **options: Any) -> CodeType:
            def build(tree: Any) -> Any:
                return plain_compiler.__call__(self, tree, file, mode, **options)

            if not isinstance(source, ast.AST):
                return build(source)  # type: ignore[no-any-return]
            tree = copy.deepcopy(source)
            return _importing.linked(rewrite(tree, build, shell.user_ns, _importing.is_picky()))

    def striate(line: str) -> None:
        """Sets `--device`, `--threshold` or `--include` for the cells that follow."""
        options = add_options(argparse.ArgumentParser("%striate")).parse_args(shlex.split(line))
        install(options.include, device=options.device, threshold=options.threshold)

    def striate_report(line: str, cell: str) -> Any:
        """Runs the cell, and gives a table of where its time went."""
        with report() as table:
            shell.run_cell(cell)
        return table

    shell.compile.__class__ = Compiler
    shell.register_magic_function(striate, "line")
    shell.register_magic_function(striate_report, "cell")


def unload(shell: Any) -> None:
    shell.compile.__class__ = type(shell.compile).__base__
