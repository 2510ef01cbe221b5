"""The CUDA text of every operation, dtype and schedule compiles. This needs NVRTC but no GPU."""

import numpy as np
import pytest
from functions import BINARY, REDUCTIONS, UNARY, on_numpy
from kernels import test_parting, test_rows, test_views
from kernels.test_settling import branch_on_short_truth
from numba_kernels import test_launches
from support import COMPLEXES, DTYPES, as_tuple
from workloads import ONE_KERNEL, REDUCTION_SHAPES, inputs

import striate as st
from striate import cuda

pytestmark = [pytest.mark.devices("cpu-simt"), pytest.mark.usefixtures("nvrtc", "device")]

ARCHITECTURE = 90


@pytest.fixture(scope="module")
def nvrtc():
    try:
        st._core.compile_cuda('extern "C" __global__ void nothing() {}', ARCHITECTURE)
    except st.DeviceError as error:
        if "is missing" not in str(error):
            raise
        pytest.skip(f"NVRTC is not installed: {error}")


def assert_compiles(results):
    assert_sources_compile({kernel.source for kernel in st.explain(*results).kernels})


def assert_sources_compile(sources):
    assert sources
    for source in sources:
        assert "__global__" in source
        assert st._core.compile_cuda(source, ARCHITECTURE).startswith(b"\x7fELF")


def defined_for(dtype, names, arity):
    host = np.ones(2, dtype)
    return on_numpy({name: (getattr(np, name), *[host] * arity) for name in names})


@pytest.mark.parametrize("dtype", DTYPES)
def test_elementwise_functions_and_casts(dtype):
    x, y = st.asarray(np.ones(100, dtype)), st.asarray(np.ones(100, dtype))
    results = [getattr(st, name)(x) for name in defined_for(dtype, UNARY, 1)]
    results += [getattr(st, name)(x, y) for name in defined_for(dtype, BINARY, 2)]
    results += [st.where(x, y, x), st.full(100, 1, dtype=dtype)]
    results += [st.astype(x if other in COMPLEXES else x.real, other) for other in DTYPES]
    assert_compiles(results)


@pytest.mark.parametrize("dtype", DTYPES)
def test_reductions(dtype):
    x = st.asarray(np.ones((40, 300), dtype))
    assert_compiles([getattr(st, name)(x, axis=1) for name in defined_for(dtype, REDUCTIONS, 1)])


@pytest.mark.parametrize(("shape", "axis"), REDUCTION_SHAPES.values(), ids=REDUCTION_SHAPES)
def test_reduction_schedules(shape, axis):
    x, small = st.asarray(np.ones(shape, np.float32)), st.asarray(np.ones(shape, np.int8))
    results = [st.var(x, axis=axis), st.prod(x, axis=axis), st.min(small, axis=axis)]
    results.append(x - st.max(x, axis=axis, keepdims=True))
    if not isinstance(axis, tuple):
        results.append(st.argmax(x, axis=axis))
    assert_compiles(results)


@pytest.mark.parametrize("name", ONE_KERNEL)
def test_fused_programs(name):
    function, shapes = ONE_KERNEL[name]
    assert_compiles(as_tuple(function(st, *map(st.asarray, inputs(shapes)))))


def test_wide_accesses_of_every_item_size():
    dtypes = ("bool", "int8", "float16", "float32", "int64", "complex128")
    arrays = [st.asarray(np.ones(2**17, dtype)) for dtype in dtypes]
    assert_compiles([x + x for x in arrays] + [st.arange(2**17)])


def test_indices_beyond_32_bits():
    row = st.asarray(np.ones(2**16, np.uint8))
    assert_compiles([st.sum(row[: 2**15, None] * row)])


@pytest.mark.parametrize("dtype", ["bool", "int16", "float16", "float32", "int64", "complex128"])
def test_gathers_searches_and_checks(dtype):
    x, indices = st.asarray(np.ones(2**17, dtype)), st.asarray(np.ones(2**17, np.int32))
    results = [x[indices], x[indices].sum(), st.searchsorted(x, x), (x != 0).view(st.int8)]
    assert_sources_compile({kernel.source for kernel in st.explain().kernels})
    del results


@pytest.mark.parametrize("dtype", ["int8", "float16", "float32", "uint64", "float64"])
def test_ufuncs_beyond_the_array_api(dtype):
    x = st.asarray(np.ones(100, dtype))
    names = ["cbrt", "exp2", "i0", "rsqrt", "spacing", "deg2rad", "lgamma"]
    names += st.scipy.special.__all__
    results = [getattr(st, name)(x) for name in names] + [*st.frexp(x), *st.modf(x), st.ldexp(x, 3)]
    results += [f(x, x) for f in (st.fmax, st.heaviside, st.logaddexp2, st.float_power)]
    assert_compiles(results + ([st.lcm(x, x), st.bitwise_count(x)] if x.dtype.kind in "iu" else []))


@pytest.mark.parametrize("dtype", ["bool", "float16", "complex64"])
def test_lists_of_steps(device, dtype):
    earlier = set(st._core.primitive_sources(device))
    x, indices = st.asarray(np.ones(64, dtype)), st.asarray(np.arange(3))
    for i in range(2, 20):
        x[:i] = x[:i] @ x[-i:] + x[indices].max() * x[-i:].argmin()
    st.wait()
    assert_sources_compile(set(st._core.primitive_sources(device)) - earlier)


def test_primitives(device):
    earlier = set(st._core.primitive_sources(device))
    indices = st.arange(70_000) % 3
    for dtype in ("uint16", "float32", "float64"):
        x = st.ones(70_000, dtype)
        st.minimum.accumulate(x), st.fmin.reduce(x), x[indices > 0], st.median(x)
        st.sort(x), st.argsort(x), st.sort(x[:9]), st.add.reduceat(x, [0, 5])
        st.fmax.at(x, indices, x), st.fmax.at(x, indices[:9], 1), st.put(x, indices, x)
    st.bincount(indices), st.bincount(indices, minlength=9000), st.minimum.at(indices, indices, 0)
    st.fft.irfft(st.fft.rfft(st.ones(262, "float32")))
    assert_sources_compile(set(st._core.primitive_sources(device)) - earlier)


def test_kernel_that_branches_on_16_bits(monkeypatch):
    # The checked mode builds a kernel with items, as a GPU does.
    monkeypatch.setenv("STRIATE_CHECK", "1")
    assert_sources_compile([branch_on_short_truth.inspect(1, st.zeros(1, st.int64), 5, 3).source])


@pytest.mark.parametrize("length", [test_rows.SHORT, test_rows.LONG])
def test_kernel_with_rows(monkeypatch, length):
    monkeypatch.setenv("STRIATE_CHECK", "1")

    @st.kernel
    def all_of_them(item, programs, p, q, out):
        for program in programs:
            program(item, p, q, out)

    arguments = map(st.asarray, test_rows.arguments_of(length))
    info = all_of_them.inspect(test_rows.ITEMS, tuple(test_rows.PROGRAMS), *arguments)
    assert_sources_compile([info.source])


def test_kernels_whose_items_part(monkeypatch):
    monkeypatch.setenv("STRIATE_CHECK", "1")
    x = st.zeros(64, st.int64)
    infos = [
        st.kernel(test_parting.sum_of_the_first.__wrapped__).inspect(64, x, 3, group=64),
        st.kernel(test_parting.with_break).inspect(64, x, x),
        st.kernel(test_views.regroup.__wrapped__).inspect(2, x.reshape(2, 4, 8), 2, x),
    ]
    assert_sources_compile([info.source for info in infos])


def test_kernels_in_numbas_spelling(monkeypatch):
    monkeypatch.setenv("STRIATE_CHECK", "1")

    @cuda.jit(debug=True)
    def mixed(x, counts, states):
        i = cuda.grid(1)
        cuda.atomic.nanmax(x, 0, round(x[i] ** i / x[0], i))
        cuda.atomic.inc(counts, cuda.brev(counts[i]), cuda.ffs(i))
        x[i] = cuda.random.xoroshiro128p_normal_float32(states, i)

    states = np.zeros(8, cuda.random.xoroshiro128p_dtype)
    infos = [
        mixed.inspect(1, 8, np.zeros(8, "f4"), np.zeros(8, "u4"), states),
        cuda.jit(test_launches.warps).inspect(1, 64, np.zeros((64, 6), int)),
        cuda.jit(test_launches.reverse).inspect(1, 8, np.zeros(8, "f4"), sharedmem=32),
    ]
    assert_sources_compile([info.source for info in infos])


def test_only_the_extreme_of_a_negation_is_left_unoptimised():
    source = 'extern "C" __global__ void f(int* p) { p[0] = max(max(~p[0] + %d, p[1]), p[2]); }'
    negation, *others = (st._core.compile_cuda(source % n, ARCHITECTURE) for n in (1, 2, 3))
    assert len(negation) > len(others[0]) == len(others[1])
    # From CUDA 13 on, the binary also notes the assembler's options.
    if b"-arch sm_" in negation:
        assert [b"-O 0" in binary for binary in (negation, *others)] == [True, False, False]
