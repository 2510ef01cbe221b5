"""Products that go to a BLAS, and those that must not."""

import numpy as np
import pytest
from support import assert_same, counting, run_python, whole_numbers

import striate as st

# Enough terms for every back end's library.
M, K, N = 67, 65, 70


def every_dtype_but_on_opencl(device, dtype):
    if (
        device.backend == "opencl"
        and device.type == "cpu"
        and dtype not in ("float32", "complex128")
    ):
        pytest.skip("CLBlast compiles for seconds for each dtype")


LAYOUTS = {
    "C": lambda x: x,
    "F": lambda x: x.mT.copy().mT,
    "padded": lambda x: np.pad(x, 3)[(slice(3, -3),) * x.ndim],
    "gaps": lambda x: np.repeat(x, 2, -1)[..., ::2],
    "reversed": lambda x: x[..., ::-1, :].copy()[..., ::-1, :],
}


def laid_out(name, x):
    """On the device, with the strides that the layout gives on the host."""
    host = LAYOUTS[name](x)
    if host.base is None:
        return st.asarray(host)
    offset = (host.ctypes.data - host.base.ctypes.data) // host.itemsize
    return st.as_strided(st.asarray(host.base.ravel("K"))[offset:], host.shape, host.strides)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "complex64", "complex128"])
def test_matrices_in_every_layout(device, dtype):
    every_dtype_but_on_opencl(device, dtype)
    a, b = whole_numbers((M, K), dtype), whole_numbers((K, N), dtype, 1)
    for first, second in zip(LAYOUTS, ["F", "C", "padded", "F", "gaps"], strict=True):
        product = laid_out(first, a) @ laid_out(second, b)
        assert_same(product + 0, a @ b + 0, f"{first} by {second}")
        assert product.flags.c_contiguous


@pytest.mark.parametrize("layout", ["C", "F", "padded"])
def test_operand_that_the_library_can_take_is_not_copied(device, layout):
    a, b = (laid_out(layout, whole_numbers(shape, "float32")) for shape in [(3, M, K), (3, K, N)])
    with counting() as growth:
        product = a @ b
    assert (growth.launches, growth.compiles) == (1, 0)
    assert_same(product + 0, st.to_numpy(a) @ st.to_numpy(b) + 0)


@pytest.mark.devices("cpu-interpreter")
@pytest.mark.parametrize(("dtype", "rows"), [("float32", 8), ("float64", 3)])
def test_few_rows_times_a_large_matrix(device, dtype, rows):
    a, b = whole_numbers((2, rows, 523), dtype), whole_numbers((2, 523, 2101), dtype, 1)
    for first, second in [("C", "C"), ("F", "padded")]:
        assert_same(laid_out(first, a) @ laid_out(second, b) + 0, a @ b + 0, f"{first} by {second}")


@pytest.mark.devices("cpu-interpreter")
def test_few_rows_times_a_large_matrix_is_as_accurate_as_numpy_on_any_cores(device):
    rng = np.random.default_rng(0)
    a, b = rng.random((4, 3000), "float32"), rng.random((3000, 2500), "float32")
    exact = a.astype("float64") @ b
    product = st.to_numpy(st.asarray(a) @ st.asarray(b))
    assert np.linalg.norm(product - exact) <= np.linalg.norm(a @ b - exact)
    (one_core,) = device.partition([1])
    assert_same(st.asarray(a, device=one_core) @ st.asarray(b, device=one_core), product)


def test_stack_that_does_not_join_is_neither_copied_nor_taken_one_by_one(device):
    a, b = whole_numbers((9, K, M), "float32"), whole_numbers((2, K, N), "float32")
    x, y = st.asarray(a).mT, st.asarray(b)
    with counting() as growth:
        products = x @ y[0], x[:, None] @ y
    assert (growth.launches, growth.compiles) == (3, 0)
    assert_same(products[0] + 0, a.mT @ b[0] + 0)
    assert_same(products[1] + 0, a.mT[:, None] @ b + 0)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ((5,), ()),
        ((), (5,)),
        ((2, 3), (3,)),
        ((2, 1), (1, 3)),
        ((1, 3), (2, 1)),
        ((2, 1, 2), (3, 1)),
        ((0,), ()),
    ],
)
def test_batches_broadcast(device, first, second):
    a, b = whole_numbers((*first, M, K), "float32"), whole_numbers((*second, K, N), "float32", 1)
    assert_same(st.asarray(a) @ st.asarray(b) + 0, a @ b + 0)
    assert_same(st.flip(st.asarray(a), 0) @ st.asarray(b) + 0, a[::-1] @ b + 0)


@pytest.mark.parametrize(
    "call",
    [
        "xp.einsum('ibk,kbj->jbi', t, u)",
        "xp.einsum('ibk,kcj->icbj', t, u)",
        "xp.einsum('ibk,kbj->ij', t, u)",
        "xp.einsum('ibk,kbj,jk->ibk', t, u, u[:, 0].T, optimize=True)",
        "xp.tensordot(t, u, ([2, 1], [0, 1]))",
        "xp.dot(t, u.transpose(1, 0, 2))",
        "xp.inner(t, t)",
        "t[:, :1] @ u[:, 0]",
        "xp.broadcast_to(t[:1, 0], (67, 65)) @ u[:, 1]",
        "xp.matmul(t[:, 0].astype('int8'), u[:, 0], out=xp.empty((70, 67), 'complex64').T)",
        "t[:65, 0].__imatmul__(t[2:, 1])",
    ],
)
def test_contractions(device, call):
    t, u = whole_numbers((M, 3, K), "float32"), whole_numbers((K, 3, N), "float32", 1)
    found = eval(call, {"xp": st, "t": st.asarray(t), "u": st.asarray(u)})
    assert_same(found + 0, eval(call, {"xp": np, "t": t, "u": u}) + 0)


def test_float32_keeps_all_its_digits(device):
    """TF32 would keep ten."""
    a = np.random.default_rng(0).random((256, 256), np.float32)
    assert_same(st.asarray(a) @ st.eye(256, dtype="float32"), a)


def test_result_does_not_depend_on_what_its_memory_held(device):
    a = st.ones((M, M), "float32")
    st.wait(a, st.full((M, M), np.nan, "float32"))
    assert_same(a @ a, np.full((M, M), M, "float32"))


@pytest.mark.parametrize(
    ("first", "second", "dtype"),
    [
        ((1000, 3, 3), (1000, 3, 3), "float64"),
        ((M, K), (K,), "float64"),
        ((K,), (K,), "float32"),
        ((M, 1), (1, N), "float32"),
        ((M, K), (K, N), "int32"),
    ],
)
@pytest.mark.lazy
def test_other_products_fuse(device, first, second, dtype):
    a, b = whole_numbers(first, dtype), whole_numbers(second, dtype, 1)
    x, y = st.asarray(a), st.asarray(b)
    with counting() as growth:
        result = (x @ y) * 2 + 1
    assert growth.launches == 1
    assert_same(result, (a @ b) * 2 + 1)


def test_queues_order_products(device):
    a = whole_numbers((M, M), "float32")
    x = st.asarray(a)
    squares = [st.matmul(x, x, queue=st.Queue()) for _ in range(3)]
    x[...] = 0
    for square in squares:
        assert_same(square + 0, a @ a + 0)


def test_openblas_loads_at_first_use_and_works_after_fork():
    printed = run_python("""
        import os
        import striate as st

        def loaded():
            return "scipy_openblas32" in open("/proc/self/maps").read()

        x = st.ones((400, 400), device="cpu")
        print(loaded(), float((x @ x)[0, 0]), loaded())
        print("OPENBLAS_THREAD_TIMEOUT" in os.popen("env").read())
        if os.fork() == 0:
            os._exit(int(float((x @ x)[0, 0]) != 400))
        print(os.wait()[1])
    """)
    assert printed.split() == ["False", "400.0", "True", "False", "0"]


@pytest.mark.devices("cpu-compiled")
@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
@pytest.mark.parametrize("shape", [(65, 70), (333, 90), (5000, 64), (3, 100, 131), (9, 64, 64)])
def test_matrix_times_its_own_transpose(device, dtype, shape):
    host = whole_numbers(shape, dtype)
    x = st.asarray(host)
    # Adding 0 drops the sign of a zero, which depends on the BLAS.
    assert_same(x.mT @ x + 0, host.mT @ host + 0)
    assert_same(
        x[..., :80, :] @ x[..., :80, :].mT + 0, host[..., :80, :] @ host[..., :80, :].mT + 0
    )
    # These start at one address too, and are not symmetric.
    assert_same(x[..., :64].mT @ x + 0, host[..., :64].mT @ host + 0)
    assert_same(
        x[..., :64, :64] @ x[..., :64, :64] + 0, host[..., :64, :64] @ host[..., :64, :64] + 0
    )
