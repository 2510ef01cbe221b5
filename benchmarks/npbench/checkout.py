"""Reads the programs of an NPBench checkout. Nothing is installed, and nothing is written there.

`bench_info/NAME.json` describes a program. Its folder has a module that makes its inputs, and a
form of the program for each library, such as `gemm.py` and `gemm_numpy.py`.
"""

import ast
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

PRESETS = ("S", "M", "L", "paper")

# By parameter name, in the order of the call.
Arguments = dict[str, Any]


def program_names(checkout: Path) -> list[str]:
    return sorted(path.stem for path in (checkout / "bench_info").glob("*.json"))


@dataclass(frozen=True)
class Program:
    name: str
    folder: Path
    description: dict[str, Any]

    @classmethod
    def read(cls, checkout: Path, name: str) -> "Program":
        description = json.loads((checkout / "bench_info" / f"{name}.json").read_bytes())[
            "benchmark"
        ]
        return cls(
            name, checkout / "npbench/benchmarks" / description["relative_path"], description
        )

    def arguments(self, preset: str) -> Arguments:
        """NumPy's arrays, and numbers."""
        if preset not in self.description["parameters"]:
            raise ValueError(f"{self.name} has no preset {preset}")
        values = dict(self.description["parameters"][preset])
        if init := self.description.get("init"):
            # Some inputs, such as mlp's, come from NumPy's global generator.
            np.random.seed(0)  # noqa: NPY002
            initialize = getattr(self._module(""), init["func_name"])
            made = initialize(*(values[name] for name in init["input_args"]))
            names = init["output_args"]
            values.update(zip(names, made if len(names) > 1 else [made], strict=True))
        return {name: values[name] for name in self.description["input_args"]}

    def function(self, form: str, *, numpy_as: str = "numpy") -> Callable[..., Any]:
        """The program in one of NPBench's forms, with the package `numpy_as` in NumPy's place."""
        module = self._module(f"_{form}", numpy_as)
        function: Callable[..., Any] = getattr(module, self.description["func_name"])
        return function

    def _module(self, suffix: str, numpy_as: str = "numpy") -> ModuleType:
        path = self.folder / f"{self.description['module_name']}{suffix}.py"
        tree = ast.parse(path.read_bytes(), path)
        if numpy_as != "numpy":
            _change_import(tree, numpy_as)
        module = ModuleType(path.stem)
        module.__file__ = str(path)
        exec(compile(tree, path, "exec"), vars(module))
        return module


def _change_import(tree: ast.Module, package: str) -> None:
    """Refuses any other way to import NumPy, which would time NumPy under the package's name."""
    for node in ast.walk(tree):
        match node:
            case ast.Import(names=[ast.alias("numpy", str()) as alias]):
                alias.name = package
            case ast.alias(name) | ast.ImportFrom(str(name)) if name.split(".")[0] == "numpy":
                raise ImportError(
                    f"line {node.lineno} imports NumPy, but not by `import numpy as NAME`"
                )
