"""Tells the user's own code from that of libraries, which is neither read nor rewritten."""

import functools
import os
import sysconfig
from types import FunctionType, ModuleType

_INSTALLED = {"site-packages", "dist-packages"}
_OWN = os.path.dirname(os.path.dirname(__file__)) + os.sep


@functools.cache
def _is_users_file(file: str) -> bool:
    is_standard = file.startswith(("<frozen", sysconfig.get_path("stdlib") + os.sep))
    return not (is_standard or file.startswith(_OWN) or _INSTALLED & set(file.split(os.sep)))


def is_users(code: FunctionType | ModuleType) -> bool:
    file = (
        code.__code__.co_filename if isinstance(code, FunctionType) else vars(code).get("__file__")
    )
    return isinstance(file, str) and _is_users_file(file)
