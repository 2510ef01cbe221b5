"""Prints requirements from pyproject.toml, one on each line, without installing the project."""

import argparse
import re
import tomllib
from collections.abc import Iterable, Iterator
from pathlib import Path

PYPROJECT = tomllib.loads((Path(__file__).resolve().parents[1] / "pyproject.toml").read_text())


def of_extras(extras: Iterable[str]) -> Iterator[str]:
    """The requirements of these extras, and of those that they name in turn."""
    for extra in extras:
        for requirement in PYPROJECT["project"]["optional-dependencies"][extra]:
            if own := re.fullmatch(r"striate\[(.+)\]", requirement):
                yield from of_extras(own[1].split(","))
            else:
                yield requirement


def lowest(requirements: Iterable[str]) -> list[str]:
    """Those that have a lower bound, pinned to it."""
    return [each.replace(">=", "==") for each in requirements if ">=" in each]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("extras", nargs="*", help="what to add to the package's own dependencies")
    parser.add_argument("--build", action="store_true", help="print those of the build instead")
    parser.add_argument("--lowest", action="store_true", help="print only lower bounds, as pins")
    options = parser.parse_args()
    if options.build:
        requirements = PYPROJECT["build-system"]["requires"]
    else:
        requirements = [*PYPROJECT["project"]["dependencies"], *of_extras(options.extras)]
    print(*(lowest(requirements) if options.lowest else requirements), sep="\n")


if __name__ == "__main__":
    main()
