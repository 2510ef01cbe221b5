"""The benchmark of every call leaves none out, and checks what it times."""

import inspect

import numpy as np
import pytest
from benchmarks.calls import runner
from benchmarks.calls.table import CALLS, NOT_TIMED

import striate as st


def test_no_public_name_is_missing():
    names = {f".{name}" for name, each in vars(st.ndarray).items() if callable(each)}
    names = {name for name in names if name[1] != "_" and hasattr(np.ndarray, name[1:])}
    for prefix, own, numpys in (
        ("", st, np),
        ("linalg.", st.linalg, np.linalg),
        ("fft.", st.fft, np.fft),
    ):
        public = ((name, getattr(own, name)) for name in own.__all__ if hasattr(numpys, name))
        names |= {prefix + name for name, f in public if callable(f) and not inspect.isclass(f)}
    assert names - CALLS.keys() == NOT_TIMED


def test_every_call_gives_numpy_s_result(monkeypatch, capsys):
    monkeypatch.setattr(runner.Subject, "seconds", lambda *_: 1.0)
    monkeypatch.setattr(st, "set_default_device", lambda _: None)
    with st.default_device("cpu"):
        assert runner.main(["--sides", "6"]) == 0
    assert f"over {len(CALLS)} of {len(CALLS)}" in capsys.readouterr().out


@pytest.mark.parametrize("wrong", [st.cos, lambda x: st.sin(x)[1:]])
def test_wrong_result_fails_the_run(wrong, monkeypatch, capsys):
    monkeypatch.setattr(st, "set_default_device", lambda _: None)
    monkeypatch.setattr(st, "tan", wrong)
    assert runner.main(["--sides", "4", "--calls", "tan", "exp"]) == 1
    output = capsys.readouterr()
    assert "striate failed on tan" in output.err and "over 1 of 2" in output.out
