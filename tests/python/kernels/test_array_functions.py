"""Users' functions as array operations: `vectorize`, its reductions, and `guvectorize`."""

import pickle

import numpy as np
import pytest
from gates import finish_other_work, pending_event
from support import assert_same, counting, whole_numbers

import striate as st

once = pytest.mark.devices("cpu-interpreter")
X, Y = whole_numbers((3, 4), np.int32), whole_numbers(4, np.int32, seed=1)


@st.vectorize
def gcd(a, b):
    a, b = abs(a), abs(b)
    while b != 0:
        a, b = b, a % b
    return a


@st.vectorize
def last_nonzero(a, b):
    return b if b != 0 else a


@st.guvectorize("(n),(n)->()")
def dot(x, y, total):
    total[0] = 0
    for i in range(len(x)):
        total[0] += x[i] * y[i]


@st.guvectorize("(n), () -> (n), (2)", dtype=[None, np.int64])
def shift_back(x, step, shifted, facts):
    for i in range(len(x)):
        shifted[i] = x[-1 - i] + step
    facts[0] = len(x)
    facts[1] = step


def test_vectorized_function_broadcasts_and_fuses(device):
    x, y = st.asarray(X), st.asarray(Y)
    with counting() as growth:
        result = st.sum(gcd(x * 6, gcd(x + y, 12)) - 1, axis=1)
    assert growth.launches == 1
    assert_same(result, np.sum(np.gcd(X * 6, np.gcd(X + Y, 12)) - 1, axis=1))


def test_vectorized_function_takes_out_host_operands_queue_and_depends(device):
    x, queue = st.asarray(X), st.Queue()
    with pending_event() as gate:
        assert gcd(x, Y, out=x, queue=queue, depends=[gate]) is x
        event = x.event
        device.default_queue.wait()
        finish_other_work(device)
        assert not event.done
    assert_same(x, np.gcd(X, Y))


@once
def test_vectorized_function_follows_numpy_in_dtypes_and_copies_host_data(device):
    host = Y.astype(np.int8)
    results = gcd(host, 6), gcd(host, np.int16(6)), gcd([4, 9], 6), gcd(12, 18)
    expected = np.gcd(host, np.int64(6)), np.gcd(host, np.int16(6)), [2, 3], 6
    host[:] = 0
    for result, right in zip(results, expected, strict=True):
        assert_same(result, right)
    with pytest.raises(ValueError, match="broadcast"):
        gcd(st.zeros(2, "i4"), st.zeros(3, "i4"))
    with pytest.raises(st.KernelError):
        gcd(1)


@once
def test_vectorized_function_is_never_stale(device):
    offset = 1

    @st.vectorize(fastmath=True)
    def shifted(x, function, n: st.Constant):
        return function(x) * n + offset

    x = st.asarray(Y)
    before = shifted(x, abs, 2)
    offset = 5
    after = shifted(x, abs, 2), shifted(x, st.negative, 3)
    assert_same(before, abs(Y) * 2 + 1)
    assert_same(after[0], abs(Y) * 2 + 5)
    assert_same(after[1], -Y * 3 + 5)


@once
def test_kernels_call_vectorized_functions(device):
    @st.kernel
    def reduce_fraction(item, x):
        i = item.global_id(0)
        x[i] //= gcd(x[i], 12)

    x = st.asarray([8, 9, 35])
    reduce_fraction.launch(3, x)
    assert x.tolist() == [2, 3, 35]
    assert pickle.loads(pickle.dumps(gcd)) is gcd


def test_reduction_keeps_the_order_of_its_elements(device):
    host = np.array([[1, 2, 0], [3, 0, 0], [0, 0, 0], [4, 5, 6]], np.int32)
    result = last_nonzero.reduce(st.asarray(host), axis=1, initial=9)
    assert_same(result, np.array([2, 3, 9, 6], np.int32))


@once
def test_reduction_takes_axes_keepdims_and_out(device):
    host = 6 * whole_numbers((3, 5, 7), np.int32)
    x = st.asarray(host)
    for axis in (None, 0, -1, (0, 2)):
        expected = np.gcd.reduce(host, axis, keepdims=axis == -1)
        assert_same(gcd.reduce(x, axis, keepdims=axis == -1), expected, axis)
    out = st.empty((5, 7), np.int32)
    assert gcd.reduce(host, 0, initial=4, out=out) is out
    assert_same(out, np.gcd.reduce(host, 0, initial=4))
    assert_same(gcd.reduce(x[:0], initial=4), np.int32(4))
    with pytest.raises(ValueError, match="initial"):
        gcd.reduce(x[:0])


def test_generalized_function_broadcasts_its_outer_axes(device):
    x, y = st.asarray(X), st.asarray(X[:2, None] + 1)
    with counting() as growth:
        result = dot(x, y)
    assert growth.launches == 1
    assert_same(result, np.vecdot(X, X[:2, None] + 1))


@once
def test_generalized_function_allocates_or_fills_its_outputs(device):
    x = st.asarray(X)
    assert_same(dot(Y, st.asarray(Y, "f4")), np.float64(Y @ Y))
    assert_same(dot(x[:0], Y), np.zeros(0, np.int32))
    total = st.empty(6, np.int64)[::2]
    assert dot(x, Y, out=total) is dot(x, Y, total) is total
    assert_same(total, (X @ Y).astype(np.int64))

    shifted, facts = shift_back(x, 1)
    assert_same(shifted, X[:, ::-1] + 1)
    assert_same(facts, [[4, 1]] * 3)
    # The input is read as it was before the output, which is the same array, is written.
    assert shift_back(x, Y[:3], out=(x, None))[0] is x
    assert_same(x, X[:, ::-1] + Y[:3, None])


@once
def test_generalized_function_waits_for_depends(device):
    x = st.asarray(X)
    with pending_event() as gate:
        result = dot(x, x, queue=st.Queue(), depends=gate)
        event = result.event
        finish_other_work(device)
        assert not event.done
    assert_same(result, np.vecdot(X, X))


@once
def test_generalized_function_checks_its_shapes(device):
    x = st.asarray(X)
    with pytest.raises(ValueError, match=r"shape \(3,\).*n is 4"):
        dot(x, Y[:3])
    with pytest.raises(ValueError, match="1 core axes"):
        dot(x, 2)
    with pytest.raises(ValueError, match="broadcast"):
        dot(x, x[:2])
    with pytest.raises(ValueError, match=r"out has shape \(1,\), not \(3,\)"):
        dot(x, x, out=st.empty(1))
    with pytest.raises(TypeError, match="takes 2"):
        dot(x)
    with pytest.raises(ValueError, match="length of m"):
        st.guvectorize("(n)->(m)")(lambda x, y: None)(x)
    with pytest.raises(ValueError, match="no signature"):
        st.guvectorize("(n)")(lambda x: None)
