"""Each factorisation by its residuals, which must be small however ill-conditioned the input."""

import numpy as np
import pytest
from support import assert_same, to_host

import striate as st
from striate import linalg

SQUARE = [(1, 1), (3, 3), (2, 7, 7), (9, 20, 20), (70, 70)]
OBLONG = [*SQUARE, (9, 6, 2), (2, 7), (2, 40, 19), (33, 131)]
KINDS = ("random", "graded", "deficient", "huge", "tiny")


@pytest.fixture(params=["float32", "float64", "complex64", "complex128"])
def dtype(request, device, device_id):
    # The CPU's tiers share LAPACK, and cpu-simt and PoCL share kernels, which are slow on both.
    slow = {"cpu-compiled": ["float32"], "cpu-simt": ["float64", "complex64"]}
    on_pocl = (device.backend, device.type) == ("opencl", "cpu")
    if request.param not in slow.get(device_id, ["float32" if on_pocl else request.param]):
        pytest.skip("another device runs this code in this dtype")
    return np.dtype(request.param)


def adjoint(a):
    return a.conj().mT


def matrices(shape, dtype, kind="random", hermitian=False):
    """With singular values near 1, or spread over all the dtype's digits, or half of them 0."""
    rng = np.random.default_rng(0)
    a = rng.standard_normal(shape) + (1j * rng.standard_normal(shape) if dtype.kind == "c" else 0)
    u, s, vh = np.linalg.svd(a, full_matrices=False)
    count, info = s.shape[-1], np.finfo(dtype)
    s = {
        "random": s,
        "graded": np.geomspace(1, 100 * float(info.eps), count),
        "deficient": s * (np.arange(count) < count / 2),
        "huge": s * float(info.max) ** 0.75,
        "tiny": s * float(info.tiny) ** 0.75,
    }[kind]
    return ((u * s[..., None, :]) @ (adjoint(u) if hermitian else vh)).astype(dtype)


def wide(*arrays):
    return [to_host(x).astype(np.clongdouble) for x in arrays]


def size(a):
    return np.sqrt((abs(a) ** 2).sum((-2, -1)))


def assert_small(residual, scale, dtype):
    """Backward stable: LAPACK's own tests allow 30 roundings times the side, and this its root."""
    bound = 30 * np.finfo(dtype).eps * np.sqrt(max(residual.shape[-2:]))
    assert np.all(size(residual) <= bound * scale), np.max(size(residual) / (bound * scale))


def assert_orthonormal(q, dtype):
    assert_small(adjoint(q) @ q - np.eye(q.shape[-1]), np.sqrt(q.shape[-1]), dtype)


def cases(shapes, dtype, kinds=KINDS, **keywords):
    return [matrices(shape, dtype, kind, **keywords) for shape in shapes for kind in kinds]


def test_solve_and_inv(dtype):
    for a in cases([*SQUARE, (140, 140)], dtype, ("random", "graded", "huge", "tiny")):
        b = matrices((*a.shape[:-1], 3), dtype)
        solution, inverse = linalg.solve(a, b), linalg.inv(a)
        assert solution.dtype == inverse.dtype == dtype
        a, x, inverse = wide(a, solution, inverse)
        assert_small(a @ x - b, size(a) * size(x), dtype)
        assert_small(a @ inverse - np.eye(len(a.T)), size(a) * size(inverse), dtype)


def test_lu(dtype):
    for a in cases([*OBLONG, (300, 80)], dtype, ("random", "deficient")):
        p, lower, upper = wide(*st.scipy.linalg.lu(a))
        assert_small(p @ lower @ upper - a, size(lower) * size(upper), dtype)
        assert np.all(np.triu(lower) == np.eye(*lower.shape[-2:]))
        assert not np.tril(upper, -1).any()
        assert np.all(abs(lower) <= 1.4143)
        assert np.all(p @ p.mT == np.eye(a.shape[-2]))


@pytest.mark.parametrize("trans", [0, 1, 2])
def test_lu_solve(dtype, trans):
    for a in cases(SQUARE, dtype, ["graded"]):
        b = matrices((*a.shape[:-1], 2), dtype)
        a, x = wide(a, st.scipy.linalg.lu_solve(st.scipy.linalg.lu_factor(a), b, trans))
        assert_small([a, a.mT, adjoint(a)][trans] @ x - b, size(a) * size(x), dtype)


def test_cholesky(dtype):
    for a in cases(
        [*SQUARE, (140, 140)], dtype, ("random", "graded", "huge", "tiny"), hermitian=True
    ):
        unread = np.triu(np.full_like(a, np.nan), 1)
        a, lower, upper = wide(
            a, linalg.cholesky(a + unread), linalg.cholesky(a + unread.mT, upper=True)
        )
        assert_small(lower @ adjoint(lower) - a, size(a), dtype)
        assert_small(adjoint(upper) @ upper - a, size(a), dtype)
        assert not np.triu(lower, 1).any()
        assert not np.tril(upper, -1).any()


@pytest.mark.parametrize("mode", ["reduced", "complete"])
def test_qr(dtype, mode):
    for a in cases([*OBLONG, (300, 4)], dtype):
        a, q, r = wide(a, *linalg.qr(a, mode))
        assert q.shape[-1] == (a.shape[-2] if mode == "complete" else min(a.shape[-2:]))
        assert_small(q @ r - a, size(a), dtype)
        assert_orthonormal(q, dtype)
        assert not np.tril(r, -1).any()


def test_eigh(dtype):
    for positive in cases(SQUARE[:4], dtype, hermitian=True) + cases(
        SQUARE[4:], dtype, ["graded"], hermitian=True
    ):
        a = positive - positive[..., ::-1, ::-1] / 2
        unread = np.triu(np.full_like(a, np.nan), 1)
        values, vectors = linalg.eigh(a + unread)
        assert (values.dtype, vectors.dtype) == (a.real.dtype, dtype)
        a, w, v, alone = wide(a, values, vectors, linalg.eigvalsh(a + unread.mT, "U"))
        assert_small(a @ v - v * w[..., None, :], size(a), dtype)
        assert_small((w - alone)[..., None], size(a), dtype)
        assert_orthonormal(v, dtype)
        assert np.all(np.diff(w.real) >= 0)


@pytest.mark.parametrize("full", [False, True])
def test_svd(dtype, full):
    shapes = [shape for shape in OBLONG if max(shape) < 70]
    for a in cases(shapes, dtype) + cases(
        [(70, 70), (33, 131)], dtype, ["deficient" if full else "graded"]
    ):
        parts = linalg.svd(a, full)
        for ours, numpys in zip(parts, np.linalg.svd(a, full), strict=True):
            assert (ours.shape, ours.dtype) == (numpys.shape, numpys.dtype)
        a, u, s, vh, alone = wide(a, *parts, linalg.svdvals(a))
        count = s.shape[-1]
        assert_small((u[..., :count] * s[..., None, :]) @ vh[..., :count, :] - a, size(a), dtype)
        assert_small((s - alone)[..., None], size(a), dtype)
        assert_orthonormal(u, dtype)
        assert_orthonormal(adjoint(vh), dtype)
        assert np.all(np.diff(s.real, append=0) <= 0)


def test_eig(dtype):
    for a in cases(SQUARE, dtype, ("random", "graded", "deficient")):
        values, vectors = linalg.eig(a)
        assert values.dtype == vectors.dtype == np.promote_types(dtype, "complex64")
        assert values.device == vectors.device == st.zeros(()).device
        a, w, v, alone = wide(a, values, vectors, linalg.eigvals(a))
        assert_small(a @ v - v * w[..., None, :], size(a), dtype)
        assert_small(np.sqrt((abs(v) ** 2).sum(-2, keepdims=True)) - 1, 1, dtype)
        assert_small(
            (alone.sum(-1) - np.linalg.trace(a))[..., None, None], size(a) * len(a.T), dtype
        )


@pytest.mark.parametrize("shape", [(3, 3), (9, 12, 12)])
def test_structured_matrices(dtype, shape):
    n = shape[-1]
    hilbert = 1 / (np.arange(n) + np.arange(1, n + 1)[:, None])
    for each in (np.zeros((n, n)), np.ones((n, n)), np.eye(n), np.eye(n)[::-1], hilbert):
        a = np.broadcast_to(each, shape).astype(dtype)
        u, s, vh, w, v, q, r = wide(*linalg.svd(a), *linalg.eigh(a), *linalg.qr(a))
        for residual in ((u * s[..., None, :]) @ vh - a, a @ v - v * w[..., None, :], q @ r - a):
            assert_small(residual, size(a), dtype)
        for basis in (u, vh, v, q):
            assert_orthonormal(basis, dtype)


@pytest.mark.parametrize("shape", [(3, 3), (9, 3, 3), (70, 70)])
def test_singular_and_indefinite_matrices_raise_at_the_call(device, shape):
    a = matrices(shape, np.dtype("float32"), hermitian=True)
    last = a.reshape(-1, *shape[-2:])[-1]
    last[-2] = last[:, -2] = 0
    x = st.asarray(a)
    for call in (linalg.inv, lambda x: linalg.solve(x, x), lambda x: linalg.matrix_power(x, -1)):
        with pytest.raises(np.linalg.LinAlgError, match="Singular matrix"):
            call(x)
    with pytest.raises(linalg.LinAlgError, match="not positive definite"):
        linalg.cholesky(x)
    assert linalg.det(x).ravel()[-1] == 0
    assert linalg.cond(x, 1).ravel()[-1] == np.inf
    assert_same(x, a)


@pytest.mark.parametrize("poison", [np.nan, np.inf])
@pytest.mark.parametrize("shape", [(2, 3, 3), (9, 12, 12), (2, 70, 70)])
def test_values_that_are_not_finite_spoil_only_their_matrix(device, shape, poison):
    a = matrices(shape, np.dtype("float32"), hermitian=True)
    a[0, 1, 0] = poison
    quiet = [linalg.eigvalsh, lambda a: linalg.eigh(a)[1], lambda a: linalg.qr(a)[1]]
    loud = [linalg.eig, linalg.eigvals, st.scipy.linalg.lu]
    if np.isnan(poison):
        quiet += [linalg.inv, linalg.cholesky, lambda a: linalg.slogdet(a)[1]]
        loud += [linalg.svd, linalg.pinv, linalg.matrix_rank, lambda a: linalg.lstsq(a[0], a[1])]
    else:
        quiet += [linalg.svdvals]
    for call in quiet:
        result = st.to_numpy(call(a))
        assert not np.isfinite(result[0]).all()
        assert np.isfinite(result[1:]).all()
    for call in loud:
        with pytest.raises(ValueError, match="NaN"):
            call(a)


def test_nan_below_the_diagonal_reaches_r(device):
    assert st.isnan(linalg.qr(st.asarray([[1, 2], [np.nan, 3]], "float32")).R[0, 0])


def test_least_squares_of_very_many_rows(device):
    a = matrices((100_000, 3), np.dtype("float32"))
    solution, _, rank, _ = linalg.lstsq(a, a @ np.float32([1, 2, 3]))
    assert rank == 3
    st.testing.assert_allclose(solution, [1, 2, 3], 1e-4)


def test_one_matrix_serves_many_right_hand_sides_without_copies(device):
    a, b = st.eye(100, dtype="float32")[None] * 2, st.ones((500, 100, 1), "float32")
    st.wait()
    st.reset_peak()
    before = st.stats().bytes_in_use
    assert_same(linalg.solve(a, b), b / 2)
    assert st.stats().peak_bytes - before < 100 * a.nbytes
