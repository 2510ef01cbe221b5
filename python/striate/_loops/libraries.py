"""Tells the user's own code from that of libraries, which is neither read nor rewritten."""

import functools
import os
import sysconfig
from types import FunctionType, ModuleType

_INSTALLED = {"site-packages", "dist-packages"}
_OWN = os.path.dirname(os.path.dirname(__file__)) + os.sep

_included: set[str] = set()


def include_path(path: str) -> None:
    """Takes a file or a folder for the user's, wherever it is."""
    _included.add(os.path.join(os.path.realpath(path), ""))


def is_included(file: str) -> bool:
    return bool(_included) and (os.path.realpath(file) + os.sep).startswith(tuple(_included))


@functools.cache
def is_users_file(file: str) -> bool:
    is_standard = file.startswith(("<frozen", sysconfig.get_path("stdlib") + os.sep))
    return not (is_standard or file.startswith(_OWN) or _INSTALLED & set(file.split(os.sep)))


def is_users(code: FunctionType | ModuleType) -> bool:
    file = (
        code.__code__.co_filename if isinstance(code, FunctionType) else vars(code).get("__file__")
    )
    return isinstance(file, str) and (is_users_file(file) or is_included(file))
