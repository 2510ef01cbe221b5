"""A user's program sees the package's types."""

import gc
import inspect
import pydoc
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import Unpack, get_args, get_origin, get_type_hints

import numpy as np
import pytest

import striate as st
from striate import ndarray
from striate._core import scheduled
from striate._types import Depends, Scheduling
from striate.typing import ArrayLike, NDArray

PROGRAM = """
    from typing import assert_type

    import numpy as np

    import striate as st


    def softmax(x: st.ndarray) -> st.ndarray:
        e = st.exp(x - st.max(x, axis=-1, keepdims=True))
        return e / e.sum(axis=-1, keepdims=True)


    with st.profile() as profile, st.Queue("cpu") as queue:
        a = softmax(st.random.default_rng(0).normal(size=(3, 3)))
        a[0, 1:] = st.linalg.solve(a, st.fft.fft(a[0]).real)[1:] @ a[:2, :2]
        host: np.ndarray = st.to_numpy(a, queue=queue, depends=a.event)
    rows: int = a.shape[0] + profile.rows[0].calls
    text: str = a.sum()  # wrong
    st.zeros(3, axis=0)  # wrong
    annotated: st.typing.NDArray[st.float64] = a

    rng = st.random.default_rng(0)
    assert_type(st.sum(a, queue=queue, depends=[a.event]), st.ndarray)
    assert_type(a.sum(queue=None, depends=None), st.ndarray)
    assert_type(st.add.reduce(a, queue=queue), st.ndarray)
    assert_type(rng.normal(size=3, depends=a.event), st.ndarray)
    assert_type(st.pad(a, 1, queue=queue), st.ndarray)
    assert_type(st.linspace(0, 1, queue=queue), st.ndarray)
    assert_type(st.linspace(0, 1, retstep=True, queue=queue), tuple[st.ndarray, st.ndarray])
    st.sum(a, queue="cpu")  # wrong
    st.sum(a, queu=queue)  # wrong
    a.sum(depends=3)  # wrong
    a.astype("f", depend=a.event)  # wrong
    rng.normal(queue=1)  # wrong
    st.pad(a, 1, queue=3)  # wrong
    st.linspace(0, 1, queu=queue)  # wrong
"""


def test_mypy_finds_the_mistakes_and_nothing_else(tmp_path, monkeypatch):
    pytest.importorskip("mypy")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MYPYPATH", str(Path(__file__).parents[3] / "python"))
    # In this process, mypy's objects would slow every later collection of garbage.
    options = ["--strict", "--follow-imports=silent", "-c", textwrap.dedent(PROGRAM)]
    report = subprocess.run(
        [sys.executable, "-m", "mypy", *options], stdout=subprocess.PIPE, text=True
    ).stdout
    errors = {int(line.split(":")[1]) for line in report.splitlines() if ": error:" in line}
    lines = enumerate(PROGRAM.splitlines(), 1)
    assert errors == {number for number, line in lines if line.endswith("# wrong")}, report


def test_annotations_can_be_evaluated():
    assert get_origin(NDArray[np.float64]) is ndarray
    assert set(get_args(ArrayLike | None)) >= {ndarray, type(None)}


def spelled_out():
    def f(
        a: int, /, *rest: int, b: int = 1, queue: st.Queue | None = None, depends: Depends = ()
    ) -> tuple:
        """Gives its arguments."""
        return a, rest, b

    return f


def abbreviated():
    @scheduled
    def f(a: int, /, *rest: int, b: int = 1, **scheduling: Unpack[Scheduling]) -> tuple:
        """Gives its arguments."""
        return a, rest, b

    return f


def test_the_placeholder_shows_as_the_keywords_that_it_stands_for():
    ours, expected = abbreviated(), spelled_out()
    assert inspect.signature(ours) == inspect.signature(expected)
    assert get_type_hints(ours) == get_type_hints(expected)
    assert pydoc.plaintext.document(ours) == pydoc.plaintext.document(expected)


def test_the_placeholder_takes_those_keywords_and_no_others():
    function, queue = abbreviated(), st.Queue("cpu")
    assert function(1, 2, queue=queue) == (1, (2,), 1)
    assert function(1, queue=queue, b=3, depends=()) == (1, (), 3)
    assert function(*range(40), depends=(), b=3) == (0, tuple(range(1, 40)), 3)
    assert function(1, b=3) == (1, (), 3)
    for name in ("queu", "scheduling"):
        with pytest.raises(TypeError, match=f"f.. got an unexpected keyword argument '{name}'"):
            function(1, queue=queue, **{name: None})


def test_every_scheduled_function_shows_the_keywords_to_people_and_to_checkers():
    # conftest.py has frozen all that was imported, which hides it from `get_objects`.
    gc.unfreeze()
    everything = [each for each in gc.get_objects() if type(each) is type(st.sum)]
    gc.freeze()
    functions = [each for each in everything if each.__module__.startswith("striate.")]
    assert len(functions) > 350
    for function in functions:
        parameters = inspect.signature(function).parameters
        queue, depends = parameters["queue"], parameters["depends"]
        assert "scheduling" not in parameters, function
        assert (queue.kind, queue.default) == (queue.KEYWORD_ONLY, None), function
        assert (depends.kind, depends.default) == (depends.KEYWORD_ONLY, ()), function
        assert queue.annotation in ("Queue | None", st.Queue | None), function
        assert depends.annotation in ("Depends", Depends), function
        # A checker reads the source, which has the placeholder unless another `**` is in the way.
        written = inspect.unwrap(function).__annotations__
        if any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
            assert {"queue", "depends"} <= written.keys(), function
        else:
            assert written["scheduling"] in ("Unpack[Scheduling]", Unpack[Scheduling]), function
