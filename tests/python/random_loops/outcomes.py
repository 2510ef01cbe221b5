"""Everything that a call does which its caller can see, in a form that can be compared."""

import contextlib
import io
import itertools
import traceback
import warnings
from dataclasses import dataclass, field

import numpy as np
from support import assert_same, assert_within, to_host

import striate as st


@dataclass
class Outcome:
    # Each is keyed by a path, such as "result[1]" or "arguments[0].grid".
    types: dict[str, str] = field(default_factory=dict)
    values: dict[str, object] = field(default_factory=dict)
    # Sentences about which arrays are one object, or share memory.
    aliases: set[str] = field(default_factory=set)
    printed: str = ""
    # The exception's type and message, the user's line, and whether the traceback ends there.
    error: tuple[str, str, int | None, bool] | None = None


def observe(function, arguments, memory=()):
    """Calls the function. `memory` is whatever else it might change."""
    outcome, result = Outcome(), None
    filename = getattr(function, "py_func", function).__code__.co_filename
    with contextlib.redirect_stdout(io.StringIO()) as output, warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        try:
            result = function(*arguments)
            st.wait()
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            line = [None, *(frame.lineno for frame in frames if frame.filename == filename)][-1]
            outcome.error = (
                type(error).__name__,
                str(error),
                line,
                frames[-1].filename == filename,
            )
    outcome.printed = output.getvalue()

    arrays = {}
    for path, value in (("arguments", arguments), ("result", result), ("memory", memory)):
        _record(path, value, outcome, arrays)
    given = [(path, array) for path, array in arrays.items() if not path.startswith("memory")]
    for (path, array), (other_path, other) in itertools.combinations(given, 2):
        if array is other:
            outcome.aliases.add(f"{other_path} is {path}")
        elif type(array) is type(other) and _library(array).shares_memory(array, other):
            outcome.aliases.add(f"{other_path} overlaps {path}")
    return outcome


def _library(array):
    return st if isinstance(array, st.ndarray) else np


def _record(path, value, outcome, arrays):
    outcome.types[path] = f"{type(value).__module__}.{type(value).__name__}"
    if isinstance(value, np.ndarray | st.ndarray) and value.dtype != object:
        outcome.values[path] = np.array(to_host(value))
        if value.ndim:
            arrays[path] = value
    elif isinstance(value, np.number | np.bool | float | complex):
        outcome.values[path] = np.array(value)
    elif isinstance(value, tuple | list | np.ndarray):
        for index, item in enumerate(value):
            _record(f"{path}[{index}]", item, outcome, arrays)
    elif isinstance(value, dict):
        _record(f"{path}.items()", list(value.items()), outcome, arrays)
    elif hasattr(value, "__dict__"):
        for name, item in vars(value).items():
            _record(f"{path}.{name}", item, outcome, arrays)
    else:
        outcome.values[path] = value


def differences(found, expected, *, rough=(), types=True):
    """Sentences, or none. The values at the `rough` paths may differ by rounding."""
    sentences = [
        f"{name} is {getattr(found, name)!r}, not {getattr(expected, name)!r}"
        for name in ("error", "printed")
        if getattr(found, name) != getattr(expected, name)
    ]
    sentences += [f"{each}, and should not" for each in sorted(found.aliases - expected.aliases)]
    sentences += [f"it should be that {each}" for each in sorted(expected.aliases - found.aliases)]
    for path in expected.types | found.types:
        kind, wanted = found.types.get(path, "missing"), expected.types.get(path, "missing")
        if kind != wanted and (types or "missing" in (kind, wanted)):
            sentences.append(f"{path} is {kind}, not {wanted}")
        elif path in expected.values:
            try:
                _compare(found.values.get(path), expected.values[path], path, path in rough)
            except AssertionError as failure:
                sentences.append(str(failure))
    return sentences


def _compare(found, expected, path, is_rough):
    if not isinstance(expected, np.ndarray):
        if found != expected:
            raise AssertionError(f"{path} is {found!r}, not {expected!r}")
    elif is_rough:
        # A few ULP of float32, which the value may have been.
        assert_within(found, expected, 1e-6 * np.abs(expected) + 1e-37, path)
    else:
        assert_same(found, expected, path)
