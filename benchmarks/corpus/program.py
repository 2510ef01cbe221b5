"""One public program, and how a copy of it is shortened and given a clock."""

import ast
import json
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple


class Edit(NamedTuple):
    """A substitution that both sides get: a size, a closed window or a repair for NumPy 2."""

    pattern: str
    replacement: str
    # By default the program's main file.
    file: str = ""


@dataclass(frozen=True)
class Program:
    name: str
    # On GitHub, as owner/name.
    repository: str
    path: str
    # Expressions over its globals and the variables of its `main`, which are compared.
    results: str
    edits: Sequence[Edit] = ()
    # Drives a file that only defines functions. It may call `start()` to restart the clock.
    driver: str = ""
    # Relative to the largest value of an array.
    tolerance: float = 1e-7

    def copy(self, clones: Path, folder: Path) -> Path:
        """Writes the edited Python files to a new folder, and gives the main one."""
        clone = clones / self.repository.replace("/", "+")
        shutil.copytree(clone, folder, ignore=_not_python)
        main = (folder / self.path).with_suffix(".py")
        if self.path.endswith(".ipynb"):
            main.write_text(_code_of_notebook(clone / self.path))
        for pattern, replacement, file in self.edits:
            target = folder / file if file else main
            text, count = re.subn(pattern, replacement, target.read_text())
            if not count:
                raise LookupError(f"{pattern!r} matches nothing in {target.name}")
            target.write_text(text)
        main.write_text(self._probed(main.read_text()))
        return main

    def _probed(self, source: str) -> str:
        """Its imports, the clock's start, its body, its driver, and the clock's stop."""
        body = [x for x in ast.parse(source).body if getattr(x, "module", "") != "__future__"]
        for node in body:
            if isinstance(node, ast.FunctionDef) and node.name == "main":
                # `locals()` would keep the function's loops from being compiled.
                stores = (x for x in ast.walk(node) if isinstance(x, ast.Name))
                own = {x.id for x in stores if isinstance(x.ctx, ast.Store)}
                names = sorted(own.intersection(re.findall(r"\w+", self.results)))
                keep = ast.parse(f"probe.kept.update({', '.join(f'{x}={x}' for x in names)})").body
                node.body = [ast.Try(node.body, [], [], keep)]
        imports = [node for node in body if isinstance(node, ast.Import | ast.ImportFrom)]
        lines = [
            "import probe",
            *map(ast.unparse, imports),
            "from probe import start",
            "start()",
            *map(ast.unparse, body),
            self.driver,
            f"probe.finish(globals(), {self.results.split()})",
        ]
        return "\n".join(lines) + "\n"


def _not_python(parent: str, names: list[str]) -> list[str]:
    return [x for x in names if x == ".git" or not (x.endswith(".py") or Path(parent, x).is_dir())]


def _code_of_notebook(path: Path) -> str:
    cells = json.loads(path.read_text())["cells"]
    code = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    return re.sub(r"(?m)^%.*", "", code)
