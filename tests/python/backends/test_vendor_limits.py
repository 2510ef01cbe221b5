"""Sizes that a vendor's library cannot take in one call, and what its queues and memory may do."""

import numpy as np
import pytest
from support import assert_same, run_python, to_host, whole_numbers

import striate as st
import striate.scipy.linalg
from striate import linalg

with_libraries = pytest.mark.devices("cpu-interpreter", "cuda")
on_each_library = pytest.mark.devices("cpu-interpreter", "cuda", "opencl")


@pytest.fixture
def large(request):
    if not request.config.getoption("large"):
        pytest.skip("needs --large")


def normal(shape, dtype):
    rng = np.random.default_rng(0)
    parts = rng.standard_normal((2, *shape))
    return (parts[0] + 1j * parts[1] if np.dtype(dtype).kind == "c" else parts[0]).astype(dtype)


def assert_close(actual, expected, tolerance=1e-10):
    actual = to_host(actual)
    assert actual.shape == expected.shape
    assert np.max(abs(actual - expected)) <= tolerance * np.max(abs(expected))


@with_libraries
@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize("shape", [(300, 300), (2, 700, 130), (97, 2500), (9000, 33)])
def test_factors_of_large_matrices_are_numpys(device, dtype, shape):
    host = normal(shape, dtype)
    a = st.asarray(host)
    for mode in ("reduced", "raw", "complete")[: 2 + (shape[-2] < 1000)]:
        for ours, numpys in zip(linalg.qr(a, mode), np.linalg.qr(host, mode), strict=True):
            assert_close(ours, numpys)
    lower, upper = st.scipy.linalg.lu(a, permute_l=True)
    assert_close(to_host(lower) @ to_host(upper), host)
    assert np.max(abs(to_host(lower))) <= 2**0.5


@with_libraries
@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_large_systems(device, dtype):
    host, sides = normal((333, 333), dtype), normal((333, 150), dtype)
    assert_close(linalg.solve(host, sides), np.linalg.solve(host, sides))
    factors = st.scipy.linalg.lu_factor(host)
    assert_close(st.scipy.linalg.lu_solve(factors, sides, 1), np.linalg.solve(host.T, sides))
    definite = host @ host.conj().T + np.eye(333)
    assert_close(linalg.cholesky(definite), np.linalg.cholesky(definite))
    for place in (0, 200, 332):
        spoiled, singular = definite.copy(), host.copy()
        spoiled[place, place], singular[:, place] = -1, 0
        with pytest.raises(linalg.LinAlgError, match="not positive definite"):
            linalg.cholesky(spoiled)
        with pytest.raises(linalg.LinAlgError, match="Singular"):
            linalg.inv(singular)


@on_each_library
def test_infinity_on_the_diagonal_takes_its_unknown_out(device):
    host = (normal((20, 20), "float32") + 20 * np.eye(20)).astype("float32")
    host[3, 3] = np.inf
    sides = np.ones(20, "float32")
    assert_close(linalg.solve(host, sides), np.linalg.solve(host, sides), 1e-5)
    assert linalg.det(host) == np.inf


def check_svd(host, full=False):
    tolerance = 500 * np.finfo(host.dtype).eps
    u, s, vh = map(to_host, linalg.svd(host, full_matrices=full))
    assert_close(s, np.linalg.svdvals(host), tolerance)
    assert_close(linalg.svdvals(host), s, tolerance)
    count = s.shape[-1]
    assert_close(u[..., :count] * s[..., None, :] @ vh[..., :count, :], host, tolerance)
    for vectors in (u.astype("complex128"), vh.mT.astype("complex128")):
        products = vectors.conj().mT @ vectors
        assert np.max(abs(products - np.eye(products.shape[-1]))) <= tolerance


@with_libraries
def test_svd_of_a_tall_matrix(device):
    rows = 200_003 if device.backend == "cpu" else 2_200_003
    host = normal((rows, 4), "float32")
    # The vectors of a value that vanishes must be orthonormal too.
    host[:, 3] = 0
    check_svd(host)


@pytest.mark.devices("cpu-interpreter")
def test_svd_of_tall_matrices_of_each_kind(device):
    check_svd(normal((2, 70_001, 9), "complex128"))
    check_svd(normal((9, 70_001), "float64") * 1e300)
    check_svd(normal((60_001, 9), "float64") * 1e-300)
    check_svd(normal((1100, 250), "float64"), full=True)


@on_each_library
def test_deep_product_of_small_matrices(device):
    """CLBlast would pad each operand to 2^27 elements."""
    a, b = whole_numbers((3, 2**20 + 7), "float32"), whole_numbers((2**20 + 7, 2), "float32", 1)
    assert_same(st.asarray(a) @ st.asarray(b), a @ b)


@pytest.mark.devices("cpu-interpreter")
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_products_that_threads_share(device, dtype):
    for rows, depth, columns in ((517, 40, 301), (20, 5000, 30), (2, 9, 100_000)):
        a, b = whole_numbers((3, depth, rows), dtype), whole_numbers((columns, depth), dtype, 1)
        for left, right in ((a.mT, b.T), (a.mT.copy(), b.T.copy())):
            assert_same(st.asarray(left) @ st.asarray(right) + 0, left @ right + 0)


@on_each_library
def test_product_far_into_its_memory(device):
    """Only the pages that it touches take room."""
    count = 2**31 + 2**20
    if device.max_allocation_bytes < 4 * count:
        pytest.skip("the device allocates too little at once")
    host, memory = whole_numbers((70, 70), "float32"), st.empty(count, "float32")
    far = memory[-4900:].reshape(70, 70)
    spread = memory[: count // 69 * 69].reshape(69, -1)[:, :70]
    far[...], spread[...] = host, host[:69]
    assert_same(spread @ far + 0, host[:69] @ host + 0)


@with_libraries
def test_qr_of_a_very_wide_matrix(device, large):
    a = st.ones((2, 2**26))
    a[1, 0] = 3
    r = linalg.qr(a, mode="r")
    assert_close(r[:, [0, 1, -1]], np.linalg.qr([[1.0, 1, 1], [3, 1, 1]], mode="r"))


@pytest.mark.devices("cuda")
def test_decompositions_of_a_very_tall_matrix(device, large):
    a = st.random.default_rng(0).standard_normal((10**7, 100), dtype="float32")
    u, s, vh = linalg.svd(a, full_matrices=False)
    assert st.max(abs(u * s @ vh - a)) < 1e-3
    del u
    q, r = linalg.qr(a)
    assert st.max(abs(q @ r - a)) < 1e-2
    assert_close(linalg.svdvals(r), to_host(s), 1e-4)


@pytest.mark.devices("cuda")
@pytest.mark.parametrize(
    ("function", "shape"),
    [
        (lambda a: a.T @ a, (200_000, 64)),
        (lambda a: a @ a.T, (256, 30_000)),
        (lambda a: linalg.qr(a).Q, (20_000, 100)),
        (lambda a: st.scipy.linalg.lu_factor(a, check_finite=False)[0], (1500, 1500)),
        (lambda a: st.fft.rfft(a), (16, 100_003)),
    ],
)
def test_queues_change_no_bits(device, function, shape):
    a = st.asarray(normal(shape, "float32"))
    alone = st.to_numpy(function(a))
    results = []
    for queue in 3 * [st.Queue() for _ in range(12)]:
        with queue:
            results.append(function(a))
    for result in results:
        assert_same(result, alone)


def test_pool_makes_way_for_openblas():
    """OpenBLAS ends the process if it cannot map its buffers."""
    source = """
        import resource
        import numpy as np
        import pytest
        import striate as st

        def leave(room):
            used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
            resource.setrlimit(resource.RLIMIT_AS, (used + room, resource.RLIM_INFINITY))

        a = st.asarray(np.ones((100, 100)))
        held = st.asarray(np.ones(1 << 28, "int8"))
        st.wait()
        leave(1 << 24)
        with pytest.raises(MemoryError, match="OpenBLAS"):
            st.wait(a @ a)
        del held
        print(np.asarray(a @ a).max())
    """
    assert run_python(source, STRIATE_DEVICE="cpu", STRIATE_NUM_THREADS=1) == "100.0\n"
