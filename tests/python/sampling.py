"""Chooses the cases that `--sample` runs: all on one device, and a share on each of the others."""

import zlib
from collections.abc import Iterable
from typing import NamedTuple

# A further device runs about one case in so many. Drivers take long to compile each kernel.
ONE_IN = {"cpu-immediate": 2, "cpu-compiled": 8, "cpu-simt": 8}
ONE_IN_ELSEWHERE = 16


class Case(NamedTuple):
    """A test function with one set of parameters. `name` is pytest's ID for it."""

    name: str
    device: str | None


def sample(cases: Iterable[Case]) -> set[Case]:
    """Every case on its function's first device, and some on the others.

    A checksum of its name decides, so a case's fate is the same in every run, and does not change
    when tests are added.
    """
    first_device: dict[str, str | None] = {}
    chosen = set()
    for case in cases:
        function = case.name.partition("[")[0]
        is_first = first_device.setdefault(function, case.device) == case.device
        one_in = ONE_IN.get(case.device, ONE_IN_ELSEWHERE)
        if is_first or zlib.crc32(case.name.encode()) % one_in == 0:
            chosen.add(case)
    return chosen
