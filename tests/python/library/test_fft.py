"""Fourier transforms against NumPy's.

On CUDA each new shape costs a plan, so the sweeps over many shapes are for the portable kernels.
"""

import inspect
import itertools
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from benchmarks import fft as benchmark
from gates import finish_other_work, pending_event
from support import (
    CPU_TIERS,
    DTYPES,
    assert_same,
    counting,
    run_python,
    running_on,
    searched_first,
    to_host,
    whole_numbers,
)

import striate as st

ROOT = Path(__file__).parents[3]
ONE_AXIS = ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft")
MANY_AXES = ("fftn", "ifftn", "rfftn", "irfftn", "fft2", "ifft2", "rfft2", "irfft2")
HELPERS = ("fftfreq", "rfftfreq", "fftshift", "ifftshift")

interpreted = pytest.mark.devices("cpu-interpreter", "cpu-simt")
# These need many fused copies, which the other devices are slow to compile.
quick_to_compile = pytest.mark.devices("cpu-interpreter", "cpu-simt", "cuda")
portable = pytest.mark.devices("cpu", "opencl")
once = pytest.mark.devices("cpu-interpreter")


def noise(name, shape, precision="float64"):
    """Of the kind that the function takes."""
    parts = np.random.default_rng(0).standard_normal((2, *np.atleast_1d(shape))).astype(precision)
    return parts[0] if name.startswith(("rfft", "ihfft")) else parts[0] + 1j * parts[1]


def assert_transform(result, name, host, **options):
    """Checks NumPy's shape and dtype, and the error from a transform in extended precision."""
    function, result = getattr(np.fft, name), to_host(result)
    expected = function(host, **options)
    label = f"{name} of {host.dtype} {host.shape} with {options}"
    assert (result.dtype, result.shape) == (expected.dtype, expected.shape), label
    exact = function(host.astype(np.result_type(host, np.longdouble)), **options)
    error, size = (np.sqrt(np.sum(np.abs(each) ** 2)) for each in (result - exact, exact))
    # NumPy's own error reaches 3 epsilons at large primes. cuFFT's is not ours to choose.
    bound = 16 if st.Device().backend == "cuda" else 4
    assert error <= bound * np.finfo(result.dtype).eps * size, label


def check(name, host, view=lambda x: x, **options):
    """Also checks the layout, and that the input is intact."""
    x = st.asarray(host)
    result = getattr(st.fft, name)(view(x), **options)
    assert_transform(result, name, view(host), **options)
    assert_same(x, host, "the input")
    expected = getattr(np.fft, name)(view(host), **options)
    if min(*expected.shape, *view(host).shape) > 1:
        assert result.strides == expected.strides, (name, options)


def check_length(n, precision, before=(), after=()):
    for name in ("fft", "ifft", "rfft", "irfft"):
        extent = n // 2 + 1 if name == "irfft" else n
        check(name, noise(name, (*before, extent, *after), precision), n=n, axis=len(before))


def test_names_and_signatures_are_numpys():
    assert st.fft.__all__ == sorted(ONE_AXIS + MANY_AXES + HELPERS) == sorted(np.fft.__all__)
    for name in st.fft.__all__:
        ours, theirs = (
            [(p.name, p.default) for p in inspect.signature(getattr(m, name)).parameters.values()]
            for m in (st.fft, np.fft)
        )
        assert ours[: len(theirs)] == theirs
        assert ours[-2:] == [("queue", None), ("depends", ())]


@pytest.mark.parametrize("precision", ["float32", "float64"])
@pytest.mark.parametrize("n", [1, 2, 360, 1001, 2 * 131, 10007, 2**16])
def test_each_kind_of_length(device, n, precision):
    check_length(n, precision)


@interpreted
@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_every_short_length(device, precision):
    for n in range(1, 140):
        check_length(n, precision, before=(5,))


@interpreted
@pytest.mark.parametrize("n", [512, 513, 1024, 1025, 2048, 2050, 4096, 3**7, 127**2, 44100])
def test_lengths_around_the_sizes_of_tiles(device, n):
    check_length(n, "float64")
    check_length(n, "float32", before=(2,), after=(2,))
    if n < 5000:
        check_length(n, "float64", after=(19,))
        check_length(n, "float32", before=(19,))


@interpreted
def test_three_passes(device):
    # No two factors of it fit a tile together.
    check("fft", noise("fft", 47 * 53 * 59, "float32"))


@pytest.mark.parametrize("name", ["fftn", "ifftn", "rfftn", "irfftn"])
def test_several_axes(device, name):
    check(name, noise(name, (6, 20, 9), "float32"))
    check(name, noise(name, (6, 20, 9), "float32"), s=(20, 9), axes=(1, 2))


@interpreted
@pytest.mark.parametrize("name", ["fftn", "irfftn", "rfftn"])
def test_every_choice_of_axes_in_every_layout(device, name):
    host = noise(name, (4, 9, 6))
    for order in itertools.permutations(range(3)):
        for count in (1, 2, 3):
            for axes in itertools.permutations(range(3), count):
                check(name, host, lambda x, order=order: x.transpose(order), axes=axes)


# Each is a different way to the vendor's library: directly, interleaved, or through copies.
ARRANGEMENTS = [
    ("fft", lambda x: x, {"axis": 0}),
    ("ifft", lambda x: x, {"axis": 1}),
    ("fft", lambda x: x.T, {}),
    ("fft", lambda x: x[::-1, ::2, 1:], {}),
    ("fft", lambda x: x.real, {}),
    ("fft", lambda x: x, {"n": 11}),
    ("fft", lambda x: x, {"n": 3, "axis": 0}),
    ("fft2", lambda x: x, {"axes": (1, 0)}),
    ("ifft2", lambda x: x, {"axes": (0, 2), "norm": "ortho"}),
    ("fftn", lambda x: x.reshape(2, 2, 3, 2, 8), {}),
    ("fftn", lambda x: x, {"s": (5, 7), "axes": (2, 2)}),
    ("rfft", lambda x: x, {"axis": 0}),
    ("rfft", lambda x: x.reshape(-1)[1:9], {}),
    ("rfft2", lambda x: x.T, {"norm": "forward"}),
    ("rfftn", lambda x: x.reshape(4, 2, 3, 8), {}),
    ("rfft2", lambda x: x, {"s": (6, 1)}),
    ("irfft", lambda x: x, {"axis": 1}),
    ("irfft", lambda x: x, {"n": 20}),
    ("irfft2", lambda x: x, {"s": (5, 7), "axes": (2, 0)}),
    ("irfft2", lambda x: x, {"s": (6, 1)}),
    ("irfft2", lambda x: x, {"s": (1, 2)}),
    ("irfftn", lambda x: x.reshape(4, 2, 3, 8), {}),
    ("hfft", lambda x: x, {}),
    ("ihfft", lambda x: x, {}),
]


@quick_to_compile
@pytest.mark.parametrize("number", range(len(ARRANGEMENTS)))
def test_strides_padding_and_cropping(device, number):
    name, view, options = ARRANGEMENTS[number]
    check(name, noise(name, (4, 6, 8), "float32"), view, **options)


def test_broadcast_input(device):
    host = noise("fft", 8)
    result = st.fft.fft2(st.broadcast_to(st.asarray(host), (6, 8)))
    assert_transform(result, "fft2", np.broadcast_to(host, (6, 8)))


@quick_to_compile
@pytest.mark.parametrize("name", ONE_AXIS + MANY_AXES)
def test_norms(device, name):
    for norm in (None, "backward", "ortho", "forward"):
        check(name, noise(name, (4, 6, 8), "float32"), norm=norm)


@interpreted
@pytest.mark.parametrize("dtype", DTYPES)
def test_dtypes(device, dtype):
    for name in ONE_AXIS + MANY_AXES:
        if not (name.startswith(("rfft", "ihfft")) and dtype.startswith("complex")):
            check(name, whole_numbers((3, 6), dtype))


@pytest.mark.parametrize("n", [8, 9])
def test_terms_that_are_real_by_symmetry(device, n):
    real = [0, 4] if n == 8 else [0]
    terms = to_host(st.fft.rfft(noise("rfft", n)))
    if device.backend != "cuda":
        assert_same(terms.imag[real], np.zeros(len(real)))
    expected = st.fft.irfft(terms, n)
    terms.imag[real] = np.nan
    assert_same(st.fft.irfft(terms, n), expected)


@portable
def test_nan_stays_in_its_own_sequence(device):
    host = noise("rfft", (4, 360))
    host[1, 7] = np.nan
    result = to_host(st.fft.rfft(host))
    assert np.isnan(result[1]).all()
    assert_transform(result[[0, 2, 3]], "rfft", host[[0, 2, 3]])


@quick_to_compile
def test_empty_arrays(device):
    for name in ONE_AXIS + MANY_AXES:
        options = {"axes": (1, 2)} if name in MANY_AXES else {}
        check(name, noise(name, (0, 3, 4)), **options)
    assert_same(st.fft.fft(st.zeros((2, 0)), 3), np.zeros((2, 3), complex))
    assert_same(st.fft.irfft(st.zeros((2, 0), dtype=complex), 4), np.zeros((2, 4)))


@once
def test_lengths_and_axes_as_numpy_takes_them(device):
    host = noise("fft", (4, 5))
    check("irfftn", host, s=(-1, -1), axes=(0, 1))
    check("irfftn", host, s=(6, 4, 7), axes=(1, 0, 1))
    check("rfftn", host.real, axes=(0, 0))
    check("fftn", host, s=np.array([3, 6]), axes=range(2))
    check("fft2", host, axes=None)
    check("fft", host, n=np.int8(4), axis=np.int64(-2))
    assert_same(st.fft.fftn(host.real, axes=()), host.real)
    assert_same(st.fft.fft([1, 1]), np.array([2, 0j]))
    for options in ({"s": (3,)}, {"s": (None, None), "axes": (1, 0)}):
        with pytest.warns(DeprecationWarning, match="irfftn") as caught:
            result = st.fft.irfftn(host, **options)
        assert caught[0].filename == __file__
        with pytest.warns(DeprecationWarning, match="NumPy 2.0"):
            assert_transform(result, "irfftn", host, **options)


@quick_to_compile
def test_out(device):
    for name in ONE_AXIS + MANY_AXES:
        host = noise(name, (4, 6, 8), "float32")
        expected = getattr(np.fft, name)(host)
        out = st.empty(expected.shape, dtype=expected.dtype)
        assert getattr(st.fft, name)(host, out=out) is out
        assert_transform(out, name, host)


@once
def test_out_may_overlap_widen_and_broadcast(device):
    host = noise("fft", (1, 6), "float32")
    x = st.asarray(host)
    expected = to_host(st.fft.fft(x))
    wide = st.fft.fft(x, out=st.empty((6, 3), dtype=complex).T)
    assert_same(wide, np.broadcast_to(expected, (3, 6)).astype(complex))
    st.fft.fft(x, out=x[:, ::-1])
    assert_same(x, expected[:, ::-1])


@once
@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        ("fft(x, 0)", ValueError, r"fft: invalid number of data points \(0\)"),
        ("ifft(x, -1)", ValueError, "invalid number"),
        ("fft(x[:, :0])", ValueError, "invalid number"),
        ("irfft(x[:, :1])", ValueError, "irfft: invalid number"),
        ("fftn(x, (2, 0), (0, 1))", ValueError, "invalid number"),
        ("fft(x, 2**62)", ValueError, "too big"),
        ("fft(x, 2.0)", TypeError, "integer"),
        ("fft(x, axis=None)", TypeError, "integer"),
        ("fft(x, axis=2)", IndexError, "axis 2 is out of bounds"),
        ("fft(x[0, 0])", IndexError, "out of bounds"),
        ("fft2(x[0])", IndexError, "axis -2 is out of bounds"),
        ("rfftn(x, axes=())", IndexError, "at least one axis"),
        ("fftn(x, (2,), (0, 1))", ValueError, "different lengths"),
        ("fftn(x, axes=0)", TypeError, "not iterable"),
        ("hfft(x, norm='both')", ValueError, "hfft: norm must be one of"),
        ("rfft(x * 1j)", TypeError, "needs a real input"),
        ("rfft2(x * 1j)", TypeError, "needs a real input"),
        ("fft(x, out=x)", TypeError, "cast"),
        ("rfft(x, out=x * 1j)", ValueError, r"out has shape \(3, 4\)"),
        ("fft(x, 1, out=x * 1j)", ValueError, "out has shape"),
        ("fft(x, out=x[:2] * 1j)", ValueError, "out has shape"),
        ("fft(x, out=xp.broadcast_to(x * 1j, x.shape))", ValueError, "read-only"),
        ("fftfreq(2.0)", ValueError, "must be an integer"),
        ("fftfreq(-2)", ValueError, "negative"),
        ("fftfreq(0)", ZeroDivisionError, "must not be 0"),
        ("rfftfreq(4, 0.0)", ZeroDivisionError, "must not be 0"),
        ("fftshift(x, 2)", IndexError, "fftshift: axis 2"),
    ],
)
def test_errors_are_numpys(device, call, error, message):
    with pytest.raises(error):
        eval(f"xp.fft.{call}", {"xp": np, "x": np.ones((3, 4))})
    with pytest.raises(error, match=message):
        eval(f"xp.fft.{call}", {"xp": st, "x": st.ones((3, 4))})


def test_frequencies(device):
    for name, n in itertools.product(("fftfreq", "rfftfreq"), (1, 8, 9)):
        assert_same(getattr(st.fft, name)(n, 0.3), getattr(np.fft, name)(n, 0.3))


@once
def test_options_of_frequencies(device):
    assert_same(st.fft.fftfreq(7, d=st.asarray(0.3)), np.fft.fftfreq(7, 0.3))
    assert_same(st.fft.rfftfreq(7, 3, dtype=st.float32), np.fft.rfftfreq(7, 3).astype("float32"))
    for other in st.devices():
        assert st.fft.fftfreq(4, device=other).device == other
    with pytest.raises(TypeError, match="real floating dtype"):
        st.fft.fftfreq(4, dtype=st.int32)
    with pytest.raises(TypeError, match="must be real"):
        st.fft.fftfreq(4, 1j)


@quick_to_compile
@pytest.mark.parametrize("name", ["fftshift", "ifftshift"])
def test_shifts(device, name):
    host = np.arange(20).reshape(4, 5)
    for axes in (None, -1, (0,), [1, 1]):
        assert_same(getattr(st.fft, name)(host, axes), getattr(np.fft, name)(host, axes))


@once
def test_numpy_dispatches(device):
    host = noise("fft", 12)
    result = np.fft.ifft(st.asarray(host), norm="ortho")
    assert isinstance(result, st.ndarray)
    assert_transform(result, "ifft", host, norm="ortho")


def test_transform_is_ordered_with_lazy_work(device):
    host = noise("fft", 360)
    x = st.asarray(host)
    x *= 2
    result = st.fft.fft(x)
    x *= 2
    assert_transform(result, "fft", 2 * host)


@once
@pytest.mark.parametrize("name", ONE_AXIS + MANY_AXES + HELPERS)
def test_every_function_takes_queue_and_depends(device, name):
    function = getattr(st.fft, name)
    x = 6 if name.endswith("freq") else st.asarray(noise(name, (4, 6)))
    with pending_event() as event:
        result = function(x, queue=st.Queue(device), depends=event)
        finish_other_work(device)
        assert not result.event.done
    assert_same(result, function(x))


def test_held_transform_neither_blocks_others_nor_loses_its_plan(device):
    host = noise("fft", 64, "float32")
    x = st.asarray(host)
    with pending_event() as event:
        held = st.fft.fft(x, queue=st.Queue(device), depends=event)
        free = st.Queue(device)
        # More shapes than there is room for plans.
        batches = [st.ones((rows, 64), dtype="complex64", queue=free) for rows in range(2, 40)]
        results = [st.fft.fft(each, queue=free) for each in (x, *batches)]
        assert_transform(st.to_numpy(results[0], queue=free), "fft", host)
        assert not held.event.done
    assert_transform(held, "fft", host)
    for result in results[1:]:
        assert_transform(result, "fft", np.ones(result.shape, "complex64"))


def test_threads_share_a_length_on_their_own_queues(device):
    hosts = [noise("fft", 10007, "float32") + seed for seed in range(4)]

    def transform(host):
        with st.Queue(device):
            x = st.asarray(host, device=device)
            return [st.fft.fft(x) for _ in range(4)]

    with ThreadPoolExecutor(len(hosts)) as pool:
        for host, results in zip(hosts, pool.map(transform, hosts), strict=True):
            assert_transform(results[0], "fft", host)
            for result in results[1:]:
                assert_same(result, results[0])


def test_nothing_is_kept(device):
    x = st.asarray(noise("fft", 10007))
    st.wait()
    before = st.stats().bytes_in_use
    st.fft.fft(x)
    st.wait()
    assert st.stats().bytes_in_use == before


@portable
def test_new_lengths_compile_nothing(device):
    st.fft.fft(noise("fft", 131))
    with counting() as growth:
        for shape in (77, 4099, 3**8, (3, 50)):
            st.fft.ifftn(noise("fft", shape))
    assert growth.compiles == 0


@pytest.mark.devices("cuda")
def test_library_needs_no_copies(device):
    x, reals = (st.asarray(noise(name, (4, 6, 8), "float32")) for name in ("fft", "rfft"))
    with counting() as growth:
        results = [st.fft.fftn(x), st.fft.fft2(x), st.fft.fft(x.T), st.fft.rfftn(reals)]
    assert growth.launches == len(results)


@once
def test_bits_are_the_same_on_each_tier_and_thread_count(device):
    cases = [
        (getattr(st.fft, name), noise(name, shape, precision))
        for name, shape in (("fftn", (77, 360)), ("ifft", 10007), ("rfft", 2**16), ("irfft", 700))
        for precision in ("float32", "float64")
    ]
    expected = [to_host(function(host)) for function, host in cases]
    for tier in CPU_TIERS[:2]:
        with running_on(f"cpu-{tier}"):
            for where in (device, *device.partition([1])):
                for (function, host), bits in zip(cases, expected, strict=True):
                    assert_same(function(st.asarray(host, device=where)), bits)


def check_single_precision():
    for n in (360, 10007, 2**16):
        check("fft", noise("fft", n, "float32"))
    frequencies = st.fft.fftfreq(8, dtype="float32")
    assert_same(frequencies, np.fft.fftfreq(8).astype("float32"))


@pytest.mark.devices("opencl")
def test_without_float64(device):
    source = """
        import pytest, striate as st
        from library import test_fft
        assert not st.Device().has("float64")
        test_fft.check_single_precision()
        with pytest.raises(TypeError, match="no complex128|no float64"):
            st.fft.fft(st.ones(4, dtype="int32"))
    """
    path = searched_first("PYTHONPATH", ROOT)
    run_python(
        source, STRIATE_DEVICE=device.filter, STRIATE_OPENCL_DISABLE="float64", PYTHONPATH=path
    )


@once
def test_benchmark_checks_its_results(device, capsys, monkeypatch):
    arguments = ["--device", device.filter, "--size", "16", "--warm-up", "0", "--repeats", "1"]
    assert benchmark.main(arguments) == 0
    printed = capsys.readouterr().out
    assert all(f"{case} " in printed for case in benchmark.make_cases(16))
    monkeypatch.setattr(st.fft, "fft2", st.fft.ifft2)
    assert benchmark.main(arguments) == 1
    assert "striate failed on fft2 8x8 complex64: WrongResult" in capsys.readouterr().err
