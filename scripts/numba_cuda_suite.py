"""Runs numba-cuda's own tests from a checkout, with `striate.cuda` in the place of `numba.cuda`.

    python scripts/numba_cuda_suite.py CHECKOUT [-v] [NAME ...]

A name is that of a file, such as `atomics`. STRIATE_DEVICE chooses the device. Tests that reach
into Numba's compiler or NVIDIA's tools are counted apart, and are not part of the share.
"""

from __future__ import annotations

import abc
import argparse
import collections
import contextlib
import importlib
import importlib.abc
import importlib.machinery
import io
import json
import os
import subprocess
import sys
import tempfile
import traceback
import unittest
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any, NoReturn

import numpy as np

import striate as st
from striate import cuda

# The files about the kernel language, arrays, streams and the manual's examples.
FILES = {
    "cudapy": """alignment array array_args array_methods atomics blackscholes boolean casting
        complex complex_kernel const_string constmem cooperative_groups cuda_jit_no_types datetime
        device_array_capture device_func dispatcher enums errors exception forall freevar
        frexp_ldexp globals gufunc gufunc_scalar idiv intrinsics iterators lang laplace localmem
        mandel math matmul minmax montecarlo multithreads nondet operator powi print py2_div_issue
        random record_dtype recursion reduction retrieve_autoconverted_arrays serialize slicing sm
        sm_creation sync transpose userexc vector_type vectorize vectorize_complex vectorize_decor
        vectorize_device vectorize_scalar_arg warp_ops""",
    "cudadrv": """array_attr cuda_array_slicing cuda_devicerecord cuda_ndarray events host_alloc
        managed_alloc pinned select_device streams""",
    "doc_examples": """cg cpu_gpu_compat globals laplace matmul montecarlo random reduction
        sessionize ufunc vecadd""",
}
SECONDS_FOR_A_FILE = 300
# What Python says when a `Missing` or a private attribute is used.
_MARKS_OF_INTERNALS = (
    *("type Missing", "Missing object", "'Missing'", "has no attribute '_"),
    *("arg 1 must be an exception type", "arg 2 must be a type"),
)
UNCOUNTED = ("skipped", "internals")


class Internal(Exception):
    """A test has used a part of Numba that is not its public interface."""


class Accepting(metaclass=abc.ABCMeta):  # noqa: B024 (it is one only for `register`)
    """The base of a class that extends such a part."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        self.arguments = arguments


Accepting.register(cuda.types.Type)


class Missing:
    """Stands for such a part. It can be imported and named, but not used."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, name: str) -> Missing:
        if name.startswith("__"):
            raise AttributeError(name)
        return Missing(f"{self._name}.{name}")

    def __mro_entries__(self, bases: object) -> tuple[type, ...]:
        return (Accepting,)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if _Loader.importing:
            return self
        self.refuse()

    def refuse(self, *arguments: Any) -> NoReturn:
        raise Internal(self._name)

    __getitem__ = __call__
    __iter__ = __enter__ = __exit__ = refuse


class Case(unittest.TestCase):
    """The helpers that numba-cuda's base class has."""

    FLOAT16_RTOL = np.finfo(np.float16).eps

    def assertPreciseEqual(self, first: Any, second: Any, prec: str = "exact", **how: Any) -> None:
        epsilon = {"exact": 0.0, "single": 2.0**-23, "double": 2.0**-52}[prec]
        tolerance = how.get("abs_tol") or 0
        absolute = epsilon if tolerance == "eps" else tolerance
        relative = 2 * epsilon * how.get("ulps", 1)
        # An infinite part would hide the other.
        is_finite = np.isfinite(second).all()
        for part in (np.asarray,) if is_finite else (np.real, np.imag):
            np.testing.assert_allclose(part(first), part(second), relative, absolute)

    def assertStridesEqual(self, first: Any, second: Any) -> None:
        for extent, a, b in zip(first.shape, first.strides, second.strides, strict=True):
            self.assertTrue(extent <= 1 or a == b)

    def __getattr__(self, name: str) -> Any:
        if name.startswith(("assert", "check_warnings")):
            raise Internal(name)
        raise AttributeError(name)


@contextlib.contextmanager
def captured_stdout() -> Iterator[io.StringIO]:
    with contextlib.redirect_stdout(io.StringIO()) as text:
        yield text
        cuda.synchronize()


def _runs(*arguments: Any) -> Any:
    """A decorator that skips nothing, with or without a reason."""
    return arguments[0] if arguments and callable(arguments[0]) else _runs


def _as_plain(*arguments: Any, **options: Any) -> Any:
    """Numba's `jit` for the CPU. Kernels can call a plain function."""
    return _runs(*arguments[:1]) if arguments and hasattr(arguments[0], "__code__") else _runs


def _vectorize(first: Any, **options: Any) -> Any:
    """Without signatures it is Numba's for the CPU, by which tests compute what they expect."""
    return np.vectorize(first) if hasattr(first, "__code__") else cuda.vectorize(first, **options)


_CONFIG = SimpleNamespace(ENABLE_CUDASIM=False, CUDA_ENABLE_NRT=False, DISABLE_JIT=False)
_PROVIDED: dict[str, Any] = {
    **dict.fromkeys(("CUDATestCase", "TestCase", "ContextResettingTestCase"), Case),
    **dict.fromkeys(("captured_stdout", "captured_cuda_stdout"), captured_stdout),
    **dict.fromkeys(("TypingError", "NumbaError"), st.KernelError),
    **dict.fromkeys(("skip_unless_cudasim",), unittest.skip),
    "xfail_unless_cudasim": unittest.skip("Numba fails it on a GPU"),
    "unittest": unittest,
    "config": _CONFIG,
    "ENABLE_CUDASIM": False,
    "HAS_NUMBA": True,
    "PYVERSION": sys.version_info[:2],
    "numpy_version": tuple(map(int, np.__version__.split(".")[:2])),
    "njit": _as_plain,
    "cc_X_or_above": lambda *version: True,
    "from_dtype": cuda.types.from_dtype,
    "Type": Accepting,
    "as_dtype": np.dtype,
    "DeviceRecord": cuda.DeviceNDArray,
}


class Stand(ModuleType):
    """One of Numba's modules: what striate has under the name, or else a `Missing`."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        if name in _PROVIDED:
            return _PROVIDED[name]
        if name.startswith(("skip_", "linux_only")):
            return _runs
        if name in ("cuda", "types", "errors", "numpy_support", "devicearray", "cudadrv", "core"):
            return importlib.import_module(f"{self.__name__}.{name}")
        if (self.__name__, name) == ("numba", "jit"):
            return _as_plain
        if (self.__name__, name) == ("numba", "vectorize"):
            return _vectorize
        if self.__name__.rpartition(".")[2] in FILES:
            return importlib.import_module(f"{self.__name__}.{name}")
        for module in (cuda, cuda.types, cuda.random):
            if hasattr(module, name):
                return getattr(module, name)
        return Missing(f"{self.__name__}.{name}")


class _Loader(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    importing = False

    def __init__(self, tests: Path) -> None:
        self._tests = tests

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        folder, _, file = name.removeprefix("numba.cuda.tests.").partition(".")
        is_test = folder in FILES and (self._tests / folder / f"{file}.py").exists()
        if name.partition(".")[0] not in ("numba", "cuda", "cffi", "llvmlite") or is_test:
            return None
        spec = importlib.machinery.ModuleSpec(name, self, is_package=True)
        spec.submodule_search_locations = [str(self._tests / folder)]
        return spec

    def create_module(self, spec: Any) -> ModuleType:
        return Stand(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        pass


def _kind(error: BaseException) -> str:
    text = str(error)
    if type(error).__name__ == "Skipped":
        return "skipped"
    if isinstance(error, Internal) or any(mark in text for mark in _MARKS_OF_INTERNALS):
        return "internals"
    if "striate.cuda does not support" in text and ("RawKernel" in text or "`inspect`" in text):
        return "internals"
    if isinstance(error, AssertionError):
        about_errors = ("not raised", "not found in", "does not match", "not triggered", "Regex")
        return "other error or text" if any(x in text for x in about_errors) else "differs"
    return "refused" if isinstance(error, TypeError | NotImplementedError) else "error"


class _Outcomes(unittest.TestResult):
    def __init__(self) -> None:
        super().__init__()
        self.found: dict[str, tuple[str, str]] = {}

    def addSuccess(self, test: unittest.TestCase) -> None:
        self.found.setdefault(test.id(), ("passed", ""))

    def addSkip(self, test: unittest.TestCase, reason: str) -> None:
        self.found[test.id()] = ("skipped", reason)

    def addError(self, test: unittest.TestCase, err: Any) -> None:
        line = traceback.extract_tb(err[2])[-1].lineno
        text = f"{err[0].__name__} at line {line}: {err[1]}"
        self.found.setdefault(test.id(), (_kind(err[1]), text))
        # An error that the test has not read would reach the next one.
        with contextlib.suppress(Exception):
            st.wait()

    addFailure = addError

    def addExpectedFailure(self, test: unittest.TestCase, err: Any) -> None:
        self.addSkip(test, "Numba fails it")

    def addUnexpectedSuccess(self, test: unittest.TestCase) -> None:
        self.addSkip(test, "Numba fails it")

    def addSubTest(self, test: unittest.TestCase, subtest: Any, err: Any) -> None:
        if err is not None:
            self.addError(test, err)


def install(tests: Path) -> None:
    """Makes `import numba` give the stand-in."""
    sys.meta_path.insert(0, _Loader(tests))


def run_file(name: str) -> dict[str, tuple[str, str]]:
    _Loader.importing = True
    module = importlib.import_module(f"numba.cuda.tests.{name}")
    _Loader.importing = False
    outcomes = _Outcomes()
    with contextlib.redirect_stdout(io.StringIO()):
        unittest.defaultTestLoader.loadTestsFromModule(module).run(outcomes)
    return outcomes.found


def run_apart(checkout: Path, tests: Path, name: str) -> dict[str, tuple[str, str]]:
    """Each file has a process of its own. If that fails, so does each test in the file."""
    command = [sys.executable, __file__, str(checkout), "--file", name]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=SECONDS_FOR_A_FILE)
        if done.returncode == 0:
            found: dict[str, tuple[str, str]] = json.loads(done.stdout.splitlines()[-1])
            return found
        problem = f"exit status {done.returncode}: {done.stderr[-300:]}"
    except subprocess.TimeoutExpired:
        problem = "it took too long"
    count = (tests / f"{name.replace('.', '/')}.py").read_text().count("def test")
    return dict.fromkeys(map(str, range(count)), ("error", "")) | {"0": ("error", problem)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("-v", "--verbose", action="store_true", help="list each failure")
    parser.add_argument("--file", help=argparse.SUPPRESS)
    options = parser.parse_intermixed_args()
    tests = options.checkout / "numba_cuda/numba/cuda/tests"
    if not tests.is_dir():
        parser.error(f"{options.checkout} is not a checkout of numba-cuda")
    if options.file:
        install(tests)
        # Some tests start another Python, which must find the same.
        with tempfile.TemporaryDirectory() as folder:
            start = f"import numba_cuda_suite as s; s.install(s.Path({str(tests.resolve())!r}))"
            Path(folder, "sitecustomize.py").write_text(start)
            os.environ["PYTHONPATH"] = os.pathsep.join(
                [folder, str(Path(__file__).resolve().parent)]
            )
            print(json.dumps(run_file(options.file)))
        return
    counts: collections.Counter[str] = collections.Counter()
    for folder, names in FILES.items():
        for name in names.split():
            if options.names and name not in options.names:
                continue
            for test, (kind, text) in run_apart(
                options.checkout, tests, f"{folder}.test_{name}"
            ).items():
                counts[kind] += 1
                if options.verbose and text and kind not in ("passed", "skipped"):
                    summary = " ".join(text.split())[:400]
                    print(f"{kind}: {name}.{test.rpartition('.')[2]}: {summary}", flush=True)
    counted = sum(count for kind, count in counts.items() if kind not in UNCOUNTED)
    print(", ".join(f"{kind} {count}" for kind, count in counts.most_common()))
    print(f"{counts['passed']} of {counted} pass on {st.Device()}")


if __name__ == "__main__":
    main()
