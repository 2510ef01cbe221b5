"""What runs, when, and in how many kernels."""

import numpy as np
import pytest
from support import as_tuple, assert_same, assert_within, counting, whole_numbers
from workloads import ONE_KERNEL, inputs, softmax, uniform

import striate as st


@pytest.mark.parametrize("name", ONE_KERNEL)
def test_program_is_one_kernel(device, name):
    function, shapes = ONE_KERNEL[name]
    arrays = [st.asarray(host) for host in inputs(shapes)]
    with counting() as count:
        results = as_tuple(function(st, *arrays))
    for result, expected in zip(results, as_tuple(function(np, *inputs(shapes))), strict=True):
        tolerance = 1e-5 * np.max(np.abs(expected)) if expected.dtype.kind == "f" else 0
        assert_within(result, expected, tolerance)
    assert count.launches == 1


def test_full_reductions_share_at_most_two_kernels(device):
    host = uniform(1_000_003)
    x = st.asarray(host)
    with counting() as count:
        error, largest = st.sqrt(st.mean((x - 1) ** 2)), st.max(x)
    assert_within(error, np.sqrt(np.mean((host - 1) ** 2)), 1e-6)
    assert_same(largest, host.max())
    assert 1 <= count.launches <= 2


@pytest.mark.lazy
def test_independent_results_of_one_shape_share_a_kernel(device):
    x = st.asarray(np.arange(100))
    with counting() as count:
        results = [x + number for number in range(20)]
    assert_same(results[-1], np.arange(100) + 19)
    assert count.launches == 1


@pytest.mark.lazy
def test_updates_of_one_view_share_a_kernel(device):
    x = st.asarray(np.arange(100))
    with counting() as count:
        x[1:] += 1
        x[1:] *= 2
    assert_same(x[:3], [0, 4, 6])
    assert count.launches == 1


@pytest.mark.lazy
def test_disjoint_views_of_one_array_need_no_temporary(device):
    x = st.asarray(np.arange(100))
    with counting() as count:
        x[::2] = x[1::2] * 2
    assert_same(x[:4], [2, 1, 6, 3])
    assert count.launches == 1


def test_views_and_dropped_results_run_nothing(device):
    x = st.asarray(uniform((20, 30)))
    with counting() as count:
        view = st.broadcast_to(x.reshape(30, 20).T[::-1, None], (20, 2, 30))
        st.sum(st.exp(view))
    assert count.launches == 0


@pytest.mark.lazy
def test_work_waits_for_a_read_that_needs_it(device):
    x, other = st.asarray([1.0, 2.0]), st.asarray([5.0])
    st.wait()
    before = st.stats().launches
    y = x * 2
    assert (y.shape, y.dtype, y.flags.c_contiguous) == ((2,), np.float64, True)
    assert_same(other, [5.0])
    assert_same(x, [1.0, 2.0])
    assert st.stats().launches == before
    assert_same(y, [2.0, 4.0])
    assert_same(y, [2.0, 4.0])
    assert st.stats().launches == before + 1


@pytest.mark.parametrize("start", [lambda y: st.flush(), lambda y: st.wait(), st.wait])
@pytest.mark.lazy
def test_flush_and_wait_start_the_work(device, start):
    x = st.asarray([1.0, 2.0])
    st.wait()
    before = st.stats().launches
    y = x * 2
    start(y)
    assert st.stats().launches == before + 1


@pytest.mark.lazy
def test_long_program_runs_without_being_asked(device):
    x = st.asarray(np.zeros(10))
    st.wait()
    before = st.stats().launches
    for _ in range(2000):
        x = x + 1
    assert 0 < st.stats().launches - before < 100
    assert_same(x, np.full(10, 2000.0))


def test_explain_describes_the_kernel_and_runs_nothing(device):
    x = st.asarray(uniform((300, 256)))
    st.wait()
    before = st.stats().launches
    result = softmax(st, x)
    report = st.explain(result)
    (kernel,) = report.kernels
    assert st.stats().launches == before
    assert kernel.device == device.filter
    assert kernel.reason == ""
    assert {"max", "exp", "sum", "divide"} <= set(kernel.operations)
    assert np.prod(kernel.shape) == x.size
    assert isinstance(report, str)
    assert kernel.schedule != "" and kernel.schedule in report
    assert "exp" in kernel.source


def test_explain_gives_a_reason_for_every_cut(device):
    x, y = st.asarray(uniform((300, 256))), st.asarray(uniform(77))
    with counting() as count:
        x[1:] += x[:-1]
        result = st.sum(x / st.sum(x), axis=0)[:77] + y
        report = st.explain()
    assert result.shape == (77,)
    assert len(report.kernels) == count.launches > 2
    assert all(kernel.source for kernel in report.kernels)
    for kernel in report.kernels[1:]:
        assert kernel.reason != "" and kernel.reason in report


def test_explain_of_finished_work_is_empty(device):
    x = st.ones(3) + 1
    st.wait()
    assert len(st.explain(x).kernels) == len(st.explain().kernels) == 0


@pytest.mark.parametrize("inner", [(3,), (3, 3), (2, 2, 3)])
def test_many_short_rows(device, inner):
    """So many that the CPU takes all of a row's elements side by side."""
    a = whole_numbers((2**15 + 5, *inner), "float32")

    def program(xp, x):
        x -= x.max(-1, keepdims=True) * x[0, ..., ::-1].copy()
        return x, (x @ x.mT + 0 if x.ndim > 2 else x[:, ::-1] + 1)

    for found, expected in zip(program(st, st.asarray(a)), program(np, a), strict=True):
        assert_same(found, expected)


@pytest.mark.parametrize("update", ["a -= a[3]", "a /= a[:, :1]", "a[:] = a[:, 1:2] * a[2] + a"])
def test_update_from_a_row_of_the_same_array_copies_only_the_row(device, update):
    host = np.random.default_rng(0).uniform(1, 2, (300, 400)).astype(np.float32)
    a = st.asarray(host)
    st.wait()
    st.reset_peak()
    before = st.stats().bytes_in_use
    exec(update, {"a": a})
    st.wait()
    assert st.stats().peak_bytes - before < host.nbytes // 10
    exec(update, {"a": host})
    assert_same(a, host)


@pytest.mark.devices("cpu-interpreter", "cpu-compiled")
def test_cheap_stencils_of_large_stencils_share_a_kernel(device):
    def differences(u):
        u = u[1:] - u[:-1]
        u = u[:, 1:] * u[:, :-1]
        return u[2:] - u[:-2]

    host = np.random.default_rng(0).random((1100, 1100))
    u = st.asarray(host)
    with counting() as count:
        result = differences(u)
    assert count.launches == 1
    assert_same(result, differences(host))
