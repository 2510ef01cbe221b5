"""What kernels refuse, and how they say so."""

import collections
import inspect

import numpy as np
import pytest
from support import assert_same

import striate as st

one_device = pytest.mark.devices("cpu-interpreter")

QUEUE = collections.deque(range(4))


def forever(n):
    return 1 if n == 0 else n * forever(n - 1)


# A body, the text that the caret marks, and a part of the message.
REFUSED = [
    ("y = [1, 2]", "[1, 2]", "a list is not supported"),
    ("y = {k: k for k in range(3)}", "{k: k for k in range(3)}", "comprehension"),
    ("try:\n    pass\nfinally:\n    pass", "try:", "`try` is not supported"),
    ("raise 3", "raise 3", "an exception's class"),
    ("return i", "return i", "cannot return a value"),
    ("x[i] = missing", "missing", "name 'missing' is not defined"),
    ("x[i] = y\ny = 1", "y", "'y' has no value here"),
    ("é = 1; x[i] = x[i] & é", "x[i] & é", "bitwise_and"),
    ("x[i] = x[0.5]", "x[0.5]", "must be an integer"),
    ("x[i, 0] = 1", "x[i, 0]", "too many indices"),
    ("x[i] = 1j", "x[i]", "complex"),
    ("x[:] = i * 1j", "x[:]", "complex"),
    ("x[i] = x + 1", "x[i]", "expected a number, not a 1-d array"),
    ("if x > 0:\n    pass", "x > 0", "expected a number, not a 1-d array"),
    ("x[i] = 1 // 0", "1 // 0", "ZeroDivisionError"),
    ("x[i] = x.flags", "x.flags", "no attribute 'flags'"),
    ("x[i] = np.fft.fft(x)", "np.fft.fft(x)", "'fft' cannot be called in a kernel"),
    ("x[i] = x.sum(where=True)", "x.sum(where=True)", "these arguments of sum"),
    ("y = np.arange(4)\ny += x", "y += x", "does not fit the array that it updates"),
    ("y = np.zeros(i * i)\ny[0] = 1", "np.zeros(i * i)", "needs a temporary array"),
    ("y = x > 0\nfor k in range(i):\n    y = y + x", "range(i)", "of bool and then a 1-d array"),
    ("for k in range(i):\n    y = x + k\nx[i] = y[0]", "y", "a value before that loop"),
    ("x[i] = QUEUE[i]", "QUEUE", "pass it as an argument"),
    ("x[i] = item.global_id(1)", "item.global_id(1)", "axis 1 is out of bounds for a 1-d range"),
    ("x[i] = forever(i, 2)", "forever(i, 2)", "forever takes 1 arguments, but got 2"),
    ("st.atomic.add(x, i)", "st.atomic.add(x, i)", "missing a required argument: 'value'"),
    ("st.atomic.fence('planet')", "st.atomic.fence('planet')", "scope must be one of"),
    ("y = st.local_array(i, x.dtype)", "st.local_array(i, x.dtype)", "constants"),
    ("y: st.int32 = x[i]", "y", "annotated int32, but the value is float64"),
    ("a, b = i, i, i", "a, b", "cannot unpack 3 values into 2"),
    ("y = x\nif i:\n    y = 1\nx[i] = y", "y", "on one path and a number on another"),
    ("y = 1\nfor k in range(i):\n    y = (y, k)", "range(i)", "one kind of value before"),
]


@one_device
@pytest.mark.parametrize(("body", "marked", "message"), REFUSED, ids=[row[0] for row in REFUSED])
def test_refusals_show_the_place(device, tmp_path, body, marked, message):
    lines = ["def bad(item, x):", "i = item.global_id(0)", *body.split("\n")]
    source = "\n    ".join(lines) + "\n"
    path = tmp_path / "kernels.py"
    path.write_text(source, encoding="utf-8")
    namespace = dict(globals())
    exec(compile(source, path, "exec"), namespace)
    kernel = st.kernel(namespace["bad"])

    with pytest.raises(st.KernelError) as caught:
        kernel.launch(4, st.zeros(4), group=4)
    heading, text, carets = str(caught.value).splitlines()
    number = [line.strip() for line in lines].index(text.strip()) + 1
    assert f"kernel 'bad', {path}:{number}: " in heading
    assert message in heading
    assert text[carets.index("^") : len(carets)] == marked


@one_device
def test_an_error_in_a_helper_names_its_callers(device):
    @st.kernel
    def factorials(item, x):
        x[0] = forever(x[0])

    with pytest.raises(st.KernelError, match="forever calls itself") as caught:
        factorials.launch(1, st.zeros(1))
    assert f":{forever.__code__.co_firstlineno + 1}: " in str(caught.value)
    line = inspect.unwrap(factorials).__code__.co_firstlineno + 2
    assert caught.value.__notes__ == [f"called from {__file__}:{line}"]


@one_device
@pytest.mark.parametrize("statement", ["x[0] = {}", "x[0] = x[0.5]", "raise 3"])
def test_without_source_an_error_has_its_line(device, statement):
    namespace = {}
    exec(f"def bad(item, x):\n    x[0] = 1\n    {statement}", namespace)
    with pytest.raises(st.KernelError, match="<string>:3: "):
        st.kernel(namespace["bad"]).launch(1, st.zeros(1))


@one_device
def test_arguments_are_checked_against_the_signature(device):
    @st.kernel
    def fill(item, x: st.float32, value):
        x[0] = value

    with pytest.raises(st.KernelError, match="'x' is annotated float32, but the array is float64"):
        fill.launch(1, st.zeros(1), 1)
    with pytest.raises(st.KernelError, match="missing the argument 'value'"):
        fill.launch(1, st.zeros(1, st.float32))


def gather(item, x, indices, out):
    i = item.global_id(0)
    out[indices[i]] = x[i, indices[i]]


def test_a_bad_index_is_skipped_and_raised_at_the_next_wait(device):
    kernel = st.kernel(gather)
    x, out = st.ones((3, 4)), st.zeros(8)
    event = kernel.launch(3, x, st.asarray([0, 9, -2]), out[:4])
    line = gather.__code__.co_firstlineno + 2
    pattern = rf"'gather'.*:{line}: index 9 is out of bounds .* shape \((3, 4|4,)\)"
    with pytest.raises(IndexError, match=pattern):
        event.wait()
    assert_same(out, np.array([1.0, 0, 1, 0, 0, 0, 0, 0]))

    kernel.launch(3, x, st.asarray([1, 1, 3]), out[:4]).wait()
    assert_same(out, np.array([1.0, 1, 1, 1, 0, 0, 0, 0]))


@one_device
def test_a_bad_index_into_a_tuple(device):
    @st.kernel
    def look_up(item, out):
        out[0] = (1, 2, 3)[item.global_id(0) + 3]

    with pytest.raises(IndexError, match=r"index 3 .* 'the tuple'"):
        look_up.launch(1, st.zeros(1)).wait()


@one_device
def test_checks_that_cannot_fail_are_removed(device):
    def guarded(item, x):
        i = item.global_id(0)
        if i > 0 and i < len(x):
            x[i] = x[i - 1]

    def body_size(function, *arguments, **options):
        return len(st.kernel(**options)(function).inspect(3, *arguments).source)

    x = st.zeros(8)
    assert body_size(guarded, x) == body_size(guarded, x, bounds_check=False)
    arguments = (st.ones((3, 4)), st.asarray([0, 1, 2]), x)
    assert body_size(gather, *arguments) > body_size(gather, *arguments, bounds_check=False)


def test_launches_that_cannot_run(device):
    kernel = st.kernel(gather)
    x, indices = st.ones((3, 4)), st.asarray([0, 1, 2])
    with pytest.raises(ValueError, match="read-only"):
        kernel.launch(3, x, indices, st.broadcast_to(st.zeros(1), (4,)))
    with pytest.raises(ValueError, match="too large"):
        kernel.launch(3, x, indices, st.zeros(4), group=2**24)
    if device.backend != "cpu":
        with pytest.raises(ValueError, match="to_device"):
            kernel.launch(3, x, indices, st.zeros(4, device="cpu"))
