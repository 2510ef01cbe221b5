"""Runs clang-tidy on the sources of an up-to-date build: `python scripts/tidy.py BUILD`.

Unlike run-clang-tidy, it checks a source once however many times it is compiled, and skips one
that has passed since it was last compiled.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FOLDERS = ("include", "src", "python", "tests", "examples", "benchmarks")
OWN_FILES = f"^{re.escape(str(ROOT))}/({'|'.join(FOLDERS)})/"

Command = dict[str, str]


def object_file(command: Command) -> Path:
    words = shlex.split(command["command"])
    return Path(command["directory"], words[words.index("-o") + 1])


def passes(database: Path, command: Command) -> bool:
    # The build remakes the object when the source, its headers or its flags change.
    compiled = object_file(command)
    stamp = compiled.with_suffix(".tidy")
    changed = max(compiled.stat().st_mtime, (ROOT / ".clang-tidy").stat().st_mtime)
    if stamp.exists() and stamp.stat().st_mtime > changed:
        return True

    print(Path(command["file"]).relative_to(ROOT), flush=True)
    tidy = subprocess.run(
        [
            "clang-tidy",
            "--quiet",
            f"-p={database}",
            f"--header-filter={OWN_FILES}",
            command["file"],
        ],
        capture_output=True,
        text=True,
    )
    if tidy.returncode != 0:
        print(tidy.stdout + tidy.stderr, flush=True)
        return False
    stamp.touch()
    return True


def main(build: Path) -> int:
    commands: list[Command] = json.loads((build / "compile_commands.json").read_text())
    by_source = {each["file"]: each for each in commands if re.match(OWN_FILES, each["file"])}
    if not by_source:
        sys.exit(f"tidy: {build} compiles nothing from {ROOT}; delete it and run scripts/lint")

    database = build / "tidy"
    database.mkdir(exist_ok=True)
    (database / "compile_commands.json").write_text(json.dumps(list(by_source.values())))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        outcomes = list(pool.map(partial(passes, database), by_source.values()))
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
