"""What the tests of exports, imports and borrows share."""

import numpy as np
import pytest
from support import counting

import striate as st

on_cpu = pytest.mark.devices("cpu")
on_cuda = pytest.mark.devices("cuda")
off_cpu = pytest.mark.devices("cuda", "opencl")

VIEWS = {
    "whole": lambda a: a,
    "transposed": lambda a: a.T,
    "block": lambda a: a[1:, 1:-1],
    "reversed": lambda a: a[::-1, ::-2],
    "new axis": lambda a: a[:, None, 2],
    "no axes": lambda a: a[1, 2, ...],
    "empty": lambda a: a[2:2],
}
EXPORTS = {
    "asarray": np.asarray,
    "memoryview": lambda x: np.asarray(memoryview(x)),
    "__array__": lambda x: x.__array__(),
    "dlpack": lambda x: np.from_dlpack(x, device="cpu"),
}
IMPORTS = {"asarray": lambda a: st.asarray(a, copy=False), "dlpack": st.from_dlpack}


def each(table):
    return pytest.mark.parametrize("function", table.values(), ids=table)


def reachable_kinds(device):
    kinds = [kind for kind in ("shared", "host") if f"{kind}_memory" in device.capabilities]
    return ["device", *kinds] if device.backend == "cpu" else kinds


def launches_of_three_operations(x):
    """The launches at the calls, and in all."""
    with counting() as count:
        before = st.stats().launches
        x += 1
        x *= 2
        x -= 3
        at_once = st.stats().launches - before
    return at_once, count.launches


LAZY, IMMEDIATE = (0, 1), (3, 3)
