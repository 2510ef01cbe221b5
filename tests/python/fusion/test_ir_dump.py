"""`STRIATE_DUMP_IR` prints each new kernel as it is built and after each pass."""

import re

import pytest
from support import run_python

import striate as st

CLEANED = ["building", "remove_dead_code"]


@pytest.fixture
def dumped(monkeypatch, capfd):
    """Turns the dumps on. Calling it gives those made since the last call, as (step, text)."""
    monkeypatch.setenv("STRIATE_DUMP_IR", "1")
    return lambda: split(capfd.readouterr().err)


def split(output):
    return re.findall(r"^// IR after (\w+)\n(.*?^}\n)", output, re.MULTILINE | re.DOTALL)


def steps(dumps):
    return [step for step, _ in dumps]


def double(item, x):
    i = item.global_id(0)
    _unused = x[i] / 3
    x[i] *= 2


def take_a_lock(item, x):
    while st.atomic.compare_exchange(x, 0, 0, 1) != 0:
        pass
    st.atomic.store(x, 0, 0)


@pytest.mark.devices("cpu-interpreter")
def test_a_users_kernel_is_shown_after_each_pass(device, dumped):
    x = st.ones(64, st.float32)
    st.wait(x)
    dumped()
    kernel = st.kernel(double)
    kernel.launch(64, x).wait()
    dumps = dumped()
    assert steps(dumps) == [
        *CLEANED,
        "remove_unused_arguments",
        "split_into_lanes",
        "remove_dead_code",
    ]
    built, cleaned, trimmed, _, last = (text for _, text in dumps)
    assert "float32 = div" in built
    assert "float32 = div" not in cleaned
    assert f"test_ir_dump.py:{double.__code__.co_firstlineno + 3}" in cleaned
    assert "item_id" in trimmed
    assert "item_id" not in last
    assert "= lanes" in last

    kernel.launch(64, x).wait()
    assert dumped() == []
    assert x.tolist() == [4] * 64


@pytest.mark.devices("cpu-interpreter")
def test_the_checked_mode_keeps_the_items_of_a_kernel_that_waits(device, dumped, monkeypatch):
    monkeypatch.setenv("STRIATE_CHECK", "1")
    x = st.zeros(1, st.int32)
    st.wait(x)
    dumped()
    st.kernel(take_a_lock).inspect(4, x)
    assert steps(dumped()) == [
        *CLEANED,
        "make_resumable",
        "remove_dead_code",
        "remove_unused_arguments",
    ]


def output_of(statement, dump):
    """What a new process writes to stderr for `statement`. It has no kernels in its caches."""
    return run_python(
        f"""
        import os
        import numpy as np
        import striate as st

        os.dup2(1, 2)
        x = st.asarray(np.ones(5000, np.float32))
        st.wait({statement})
        """,
        STRIATE_DEVICE="cpu",
        STRIATE_CPU_TIER="interpreter",
        STRIATE_DUMP_IR=dump,
    )


def test_a_fused_kernel_is_shown_the_same_on_every_run():
    output = output_of("st.sin(x) + x", 1)
    assert steps(split(output)) == CLEANED
    assert "varying float32 = math sin" in output
    assert output_of("st.sin(x) + x", 1) == output


def test_a_primitive_is_shown():
    assert re.search(r"^kernel \w*scan", output_of("st.cumsum(x)", 1), re.MULTILINE)


@pytest.mark.parametrize("dump", ["", 0])
def test_nothing_is_shown_unless_asked(dump):
    assert output_of("st.sin(x) + x", dump) == ""
