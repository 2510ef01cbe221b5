"""Chooses the cases that `--sample` runs: all on one device, and a share on each of the others."""

import math
import zlib
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

# A device runs one in so many of a file's cases. Those that compile each kernel cost the most.
ONE_IN = {"cpu-immediate": 4, "cpu-compiled": 8, "cpu-simt": 8}
ONE_IN_ELSEWHERE = 16


class Case(NamedTuple):
    """A test function with one set of parameters. `name` is pytest's ID for it."""

    name: str
    device: str | None

    @property
    def function(self) -> str:
        return self.name.partition("[")[0]

    @property
    def file(self) -> str:
        return self.name.partition("::")[0]


def sample(cases: Iterable[Case]) -> set[Case]:
    """Every case of each function's first device, and some of each file's on every other device.

    A checksum of the names decides, so every run and every worker of pytest-xdist agree.
    """
    first_device: dict[str, str | None] = {}
    chosen = set()
    repeats = defaultdict(list)
    for case in cases:
        if first_device.setdefault(case.function, case.device) == case.device:
            chosen.add(case)
        else:
            repeats[case.file, case.device].append(case)
    for (_, device), group in repeats.items():
        group.sort(key=lambda case: zlib.crc32(case.name.encode()))
        chosen.update(group[: math.ceil(len(group) / ONE_IN.get(device, ONE_IN_ELSEWHERE))])
    return chosen
