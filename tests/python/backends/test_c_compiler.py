"""The CPU device needs no C compiler, so one that is missing, fails or hangs changes no result."""

import pytest
from support import run_python

SCRIPTS = {
    "fails": "echo out of order >&2; exit 1",
    "crashes": "kill -SEGV $$",
    "writes rubbish": "echo rubbish >&3",
    "writes nothing": "exit 0",
    "hangs": "sleep 600",
}


@pytest.fixture
def settings(tmp_path):
    return {"STRIATE_DEVICE": "cpu", "STRIATE_CACHE_DIR": tmp_path, "CC": tmp_path / "cc"}


def install(path, script):
    path.write_text(f'#!/bin/sh\ntouch "$0.called"\n{script}\n')
    path.chmod(0o700)


@pytest.mark.parametrize("fault", ["is missing", *SCRIPTS])
def test_work_goes_on_in_the_interpreter(settings, tmp_path, fault):
    if fault in SCRIPTS:
        install(settings["CC"], SCRIPTS[fault])
    # A long scan waits for the compiler, and the alarm comes long before a compiler is given up.
    source = """
        import signal
        import numpy as np
        import striate as st

        signal.alarm(40)
        host = np.arange(4_000_000) % 7
        x = st.asarray(host)
        assert np.array_equal(st.to_numpy(st.cumsum(x)), np.cumsum(host))
        assert int(st.sum(x * x)) == np.sum(host * host)
        print(st.stats().compiler_runs)
    """
    assert run_python(source, STRIATE_CPU_TIER="auto", **settings) == "0\n"
    assert (tmp_path / "cc.called").exists() == (fault in SCRIPTS)
    assert not list(tmp_path.glob("*.kernel*"))


def test_compiled_tier_says_why_and_recovers(settings):
    install(settings["CC"], SCRIPTS["fails"])
    source = """
        import os
        import pytest
        import striate as st

        x = st.asarray([1, 2, 3])
        with pytest.raises(st.DeviceError, match=r"(?s)install gcc, or set CC.*out of order"):
            (x * x).tolist()
        del os.environ["CC"]
        print(x.tolist(), (x * x).tolist())
    """
    assert run_python(source, STRIATE_CPU_TIER="compiled", **settings) == "[1, 2, 3] [1, 4, 9]\n"
