"""`explain`, `strict` and the decorator itself."""

import inspect

import numpy as np
import pytest

import striate as st

from .harness import agree, explained, floats, line_of


def scale(x, factor=2.0, *, start=0):
    """Multiplies in place."""
    for i in range(start, len(x)):
        x[i] *= factor
    return x


def half_and_half(x, names):
    for i in range(len(x)):
        for j in range(i):
            x[i] += x[j]
    for name in names:
        print(name.upper())


def test_function_keeps_its_name_and_signature():
    compiled = st.jit(scale)
    assert compiled.py_func is scale
    assert (compiled.__name__, compiled.__doc__) == ("scale", "Multiplies in place.")
    assert inspect.signature(compiled) == inspect.signature(scale)


def test_defaults_and_keywords():
    compiled = st.jit(scale)
    assert compiled(np.ones(2)).tolist() == [2, 2]
    assert compiled(start=1, factor=3, x=np.ones(2)).tolist() == [1, 3]
    with pytest.raises(TypeError, match=r"scale\(\) missing 1 required positional argument: 'x'"):
        compiled()


def test_one_function_takes_arguments_of_many_kinds():
    compiled = st.jit(scale)
    for x in (floats(4), floats(4).astype("float32"), floats(2, 3), [1, 2.5, "a"], floats(4)):
        agree(scale, x, 3, compiled=compiled)


def test_explain_runs_the_function():
    x = np.ones(3)
    st.jit(scale).explain(x, start=1)
    assert x.tolist() == [1, 2, 2]


def test_loops_are_listed_in_order_with_their_lines_and_reasons():
    report = explained(half_and_half, floats(5), {"a": 1})
    lines = [line_of(half_and_half, text) for text in ("for i", "for j", "for name")]
    assert [(loop.function, loop.line) for loop in report.loops] == [
        ("half_and_half", line) for line in lines
    ]
    assert [loop.compiled for loop in report.loops] == [True, True, False]
    assert [bool(loop.reason) for loop in report.loops] == [False, False, True]
    left = report.loops[-1]
    assert not left.parallel and not left.vectorised
    assert all(text in str(report) for text in (*map(str, lines), left.reason))


def test_function_without_a_loop():
    def double(x):
        return x * 2

    report = explained(double, floats(3))
    assert (list(report.loops), report.exits) == ([], 0)


def test_exits_are_counted_for_each_run():
    def note_large(x, found):
        for i in range(len(x)):
            if x[i] > 96:
                found.add(i)

    compiled = st.jit(note_large)
    reports = [compiled.explain(np.arange(size), set()) for size in (100, 50, 100)]
    assert [report.exits for report in reports] == [3, 0, 3]
    assert reports[0].loops[0].compiled


def test_strict_shows_the_line_that_cannot_be_compiled():
    def chatty(x):
        for i in range(len(x)):
            x[i] += 1
            if x[i] > 100:
                print("too large")

    with pytest.raises(st.KernelError, match=r'print\("too large"\)') as caught:
        st.jit(strict=True)(chatty)(floats(3))
    assert str(line_of(chatty, "print")) in str(caught.value)


def test_strict_allows_python_outside_the_loops():
    def framed(x, log):
        log.append(f"{len(x)} elements")
        for i in range(len(x)):
            x[i] += 1
        print(log)

    agree(framed, floats(3), [], compiled=st.jit(strict=True)(framed))


def test_function_without_source_still_runs():
    names = {}
    exec("def total(x):\n s = 0\n for v in x: s += v\n return s", names)
    agree(names["total"], floats(5))


def test_profile_has_a_row_for_each_loop_by_its_line():
    def twice(x):
        for i in range(len(x)):
            x[i] += 1
        for j in range(1, len(x)):
            x[j] += x[j - 1]

    with st.profile() as profile:
        st.jit(twice)(np.zeros(100))
    rows = {row.source.rpartition(":")[2]: row.calls for row in profile.rows if row.name == "loop"}
    assert rows == {str(line_of(twice, text)): 1 for text in ("for i", "for j")}
