"""Runs a script or a module as Python itself would."""

from __future__ import annotations

import builtins
import importlib.machinery
import os
import pkgutil
import runpy
import sys
from collections.abc import Callable
from types import ModuleType, TracebackType

from . import _importing
from ._tracebacks import without_own_frames


def _new_main() -> ModuleType:
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main).update(__builtins__=builtins, __annotations__={})
    return main


def _set_first_path(folder: str) -> None:
    # Python has put the current folder there, or that of the `striate` command.
    if not sys.flags.safe_path:
        sys.path[0] = folder


def run_module(name: str, arguments: list[str]) -> None:
    _set_first_path(os.getcwd())
    sys.argv = ["-m", *arguments]
    _new_main()
    # The interpreter's own `-m` calls this, and the public functions restore `__main__` too soon.
    vars(runpy)["_run_module_as_main"](name)


def run_script(path: str, arguments: list[str]) -> None:
    sys.argv = [path, *arguments]
    main = _new_main()
    file = os.path.join(os.getcwd(), path)
    if path != "-" and pkgutil.get_importer(file) is not None:
        _set_first_path(file)
        _importing.add_folder(file)
        vars(runpy)["_run_module_as_main"]("__main__", alter_argv=False)
        return
    if path == "-":
        file, folder, source = "<stdin>", "", sys.stdin.buffer.read()
    else:
        folder = os.path.dirname(os.path.realpath(file))
        main.__loader__ = importlib.machinery.SourceFileLoader("__main__", file)
        try:
            source = main.__loader__.get_data(file)
        except OSError as error:
            print(f"striate: can't open file {file!r}: {error.strerror}", file=sys.stderr)
            sys.exit(2)
    _set_first_path(folder)
    _importing.add_folder(folder)
    vars(main).update(__file__=file, __cached__=None)
    exec(_importing.linked(_importing.rewrite_source(source, file)), vars(main))


def with_users_tracebacks(run: Callable[[], None]) -> None:
    """An error goes on to the interpreter, which knows how to end the process for it."""
    try:
        run()
    except BaseException as error:
        if not isinstance(error, SystemExit):
            hook, trace = sys.excepthook, without_own_frames(error)

            def show(
                kind: type[BaseException], value: BaseException, _: TracebackType | None
            ) -> None:
                sys.excepthook = hook
                hook(kind, value.with_traceback(trace), trace)

            sys.excepthook = show
        raise
