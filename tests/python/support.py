"""Devices, sample data and comparisons that the tests share."""

import contextlib
import os
import subprocess
import sys
import textwrap
import types
from pathlib import Path

import numpy as np

import striate as st

CPU_TIERS = ("interpreter", "compiled", "immediate", "simt")

INTEGERS = ("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64")
FLOATS = ("float16", "float32", "float64")
COMPLEXES = ("complex64", "complex128")
DTYPES = ("bool", *INTEGERS, *FLOATS, *COMPLEXES)


@contextlib.contextmanager
def running_on(device_id):
    """Makes "cpu-<tier>", or the device with this filter, the default."""
    tier = device_id.removeprefix("cpu-") if device_id.startswith("cpu-") else None
    device = st.Device("cpu" if tier else device_id)
    st.wait()
    st._core.set_cpu_tier(tier or "auto")
    try:
        with st.default_device(device):
            yield device
    finally:
        try:
            st.wait()
        finally:
            st._core.set_cpu_tier("auto")


@contextlib.contextmanager
def counting():
    """Yields an object that ends up with the growth of each counter over the block's work."""
    growth = types.SimpleNamespace()
    st.wait()
    before = st.stats()
    yield growth
    st.wait()
    for name in ("launches", "compiles", "plans"):
        setattr(growth, name, getattr(st.stats(), name) - getattr(before, name))


def searched_first(variable, folder):
    """The value of a search path, with a folder before those that it has."""
    return os.pathsep.join(filter(None, (str(folder), os.environ.get(variable))))


def run_python(source, **environment):
    """What `source` prints in a new process, which can import the modules of this folder."""
    process = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(source)],
        cwd=Path(__file__).parent,
        env=os.environ | {name: str(value) for name, value in environment.items()},
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    assert process.returncode == 0, process.stderr
    return process.stdout


def call_of(function, *arguments):
    """A line for `run_python` that calls a function of a test module, wherever that module lies."""
    module = function.__module__
    return f"import {module}; {module}.{function.__name__}(*{arguments!r})"


def whole_numbers(shape, dtype, seed=0):
    """Numbers so small that their sums are exact in float32, in any order."""
    rng = np.random.default_rng(seed)
    kind = np.dtype(dtype).kind
    low, high = {"b": (0, 2), "u": (0, 9)}.get(kind, (-4, 5))
    values = rng.integers(low, high, shape)
    if kind == "c":
        values = values + 1j * rng.integers(low, high, shape)
    return np.asarray(values).astype(dtype)


def special_values(dtype):
    """The values of `dtype` at which operations change behaviour, and some ordinary ones."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        info = np.iinfo(dtype)
        sizes = [0, 1, 2, 3, 7, 100, info.bits - 1, info.bits, 2**24 + 1, 2**53 + 1]
        sizes += [info.max // 3, info.max // 2 + 1, info.max - 1, info.max, -info.min]
        signed = {sign * size for size in sizes for sign in (1, -1)}
        return np.array(sorted(value for value in signed if info.min <= value <= info.max), dtype)
    if dtype.kind == "c":
        parts = [0.0, -0.0, 1.0, -2.5, np.inf, np.nan]
        return np.array([complex(real, imag) for real in parts for imag in parts], dtype)
    info = np.finfo(dtype)
    sizes = [0, info.smallest_subnormal, info.smallest_normal, 0.1, 1 / 3, 0.5 - info.epsneg / 2]
    sizes += [0.5, 1, 1 + info.eps, 1.5, 2, 2.5, 3, 7, 100.7, 2.0 ** (info.nmant - 1) + 0.5]
    sizes += [2.0**info.nmant + 1, info.max, np.inf]
    positive = np.array(sizes, dtype)
    return np.concatenate([positive, -positive, np.array([np.nan], dtype)])


def all_pairs(first, second):
    """Two flat arrays that hold every pair of an element of `first` and one of `second`."""
    return np.repeat(first, len(second)), np.tile(second, len(first))


def as_tuple(results):
    return results if isinstance(results, tuple) else (results,)


def to_host(value):
    return st.to_numpy(value) if isinstance(value, st.ndarray) else np.asarray(value)


def contiguity(array):
    return {"C": array.flags.c_contiguous, "F": array.flags.f_contiguous}


def same_bits(actual, expected):
    """Which elements are identical. All NaNs count as one, since their sign is unspecified."""
    if expected.dtype.kind == "c":
        return same_bits(actual.real, expected.real) & same_bits(actual.imag, expected.imag)
    if expected.dtype.kind == "f":
        equal = (actual == expected) & (np.signbit(actual) == np.signbit(expected))
        return equal | (np.isnan(actual) & np.isnan(expected))
    return actual == expected


def assert_same(actual, expected, label="result", operands=()):
    """Checks shape, dtype and bits. A failure shows the `operands` of the first wrong element."""
    actual, expected = _alike(actual, expected, label)
    _assert_all(same_bits(actual, expected), actual, expected, label, operands)


def assert_within(actual, expected, tolerance, label="result"):
    """Checks shape and dtype, and that each element is identical or within `tolerance`."""
    actual, expected = _alike(actual, expected, label)
    with np.errstate(all="ignore"):
        # One part of a complex number may be infinite, and the other rounded.
        errors = (
            np.where(same_bits(a, b), 0, a.astype(np.float64) - b)
            for a, b in ((actual.real, expected.real), (actual.imag, expected.imag))
        )
        close = np.hypot(*errors) <= tolerance
    _assert_all(close | same_bits(actual, expected), actual, expected, label, ())


def assert_all_same(actual, expected, operands=()):
    """Compares two dictionaries of results, and reports every entry that differs."""
    assert actual.keys() == expected.keys(), actual.keys() ^ expected.keys()
    # One flush for all of them lets results of one shape share a kernel.
    st.wait()
    failures = []
    for label, result in actual.items():
        try:
            assert_same(result, expected[label], label, operands)
        except AssertionError as failure:
            failures.append(str(failure))
    assert not failures, "\n".join(failures)


def _alike(actual, expected, label):
    actual, expected = to_host(actual), to_host(expected)
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        raise AssertionError(
            f"{label} is {actual.dtype} {actual.shape}, not {expected.dtype} {expected.shape}"
        )
    return actual, expected


def _assert_all(right, actual, expected, label, operands):
    if np.all(right):
        return
    wrong = np.argwhere(~right)
    first = tuple(wrong[0].tolist())
    inputs = [np.broadcast_to(operand, actual.shape)[first] for operand in operands]
    raise AssertionError(
        f"{label}: {len(wrong)} of {actual.size} elements differ; at {first} it is "
        f"{actual[first]!r}, not {expected[first]!r}" + (f", for {inputs}" if inputs else "")
    )
