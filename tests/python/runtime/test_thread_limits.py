"""The CPU keeps to the limits that programs set on threads, and their number changes no bit."""

import os
from pathlib import Path

import numpy as np
import pytest
from support import call_of, run_python

import striate as st

CORES = len(os.sched_getaffinity(0))


def run(function, **environment):
    unset = dict.fromkeys(("STRIATE_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "")
    return run_python(call_of(function), STRIATE_DEVICE="cpu", **unset | environment)


def work():
    a = st.asarray(np.eye(600) + 1)
    st.wait(st.sin(a), a @ a, st.linalg.inv(a))


def thread_names():
    return [(task / "comm").read_text().strip() for task in Path("/proc/self/task").iterdir()]


def computing_threads():
    """Workers start when a call first needs them. The caller's own thread is one more."""
    return 1 + thread_names().count("striate-worker")


def print_threads():
    def foreign():
        return [name for name in thread_names() if not name.startswith("striate")]

    before = foreign()
    work()
    assert foreign() == before, "OpenBLAS has started threads"
    print(st.Device().compute_units, computing_threads())


@pytest.mark.parametrize(
    ("environment", "threads"),
    [
        ({"OMP_NUM_THREADS": "1,4"}, 1),
        ({"OPENBLAS_NUM_THREADS": 1, "OMP_NUM_THREADS": 8}, 1),
        ({"OPENBLAS_NUM_THREADS": 1, "OMP_NUM_THREADS": 1, "STRIATE_NUM_THREADS": 3}, 3),
    ],
)
def test_variables_limit_the_threads(environment, threads):
    assert run(print_threads, **environment).split() == [str(threads)] * 2


def test_variables_of_others_never_add_threads_and_may_be_nonsense():
    others = {"OMP_NUM_THREADS": 4 * CORES, "OPENBLAS_NUM_THREADS": "all"}
    assert run(print_threads, **others) == run(print_threads)


def obey_threadpoolctl():
    import threadpoolctl

    def counts():
        return {pool["filepath"]: pool["num_threads"] for pool in threadpoolctl.threadpool_info()}

    for limit, api in ((1, None), (2, "blas")):
        with threadpoolctl.threadpool_limits(limit, api):
            work()
            assert computing_threads() == limit
            assert set(counts().values()) == {limit}
    work()
    assert computing_threads() == 4


def test_threadpoolctl_limits_the_threads():
    pytest.importorskip("threadpoolctl")
    run(obey_threadpoolctl, STRIATE_NUM_THREADS=4)


def print_digests():
    import hashlib

    rng, linalg = np.random.default_rng(0), st.linalg

    def matrix(*shape, dtype="float64"):
        return st.asarray(rng.standard_normal(shape), dtype)

    a, z = matrix(411, 411), matrix(270, 270) + 1j * matrix(270, 270)
    results = {
        "square": [a @ a, z @ z, a.astype("float32") @ a.T.astype("float32")],
        "deep": [matrix(31, 9001) @ matrix(9001, 35)],
        "thin": [matrix(3, 700, dtype="float32") @ matrix(700, 4099, dtype="float32")],
        "batch": [matrix(3, 150, 701) @ matrix(701, 99), linalg.inv(matrix(3, 222, 222))],
        "inv": [linalg.inv(a), linalg.inv(z)],
        "cholesky": [linalg.cholesky(a @ a.T + st.eye(411))],
        "qr": [*linalg.qr(a), *linalg.qr(z), *linalg.qr(matrix(3, 250, 230))],
        "eigh": linalg.eigh(a),
        "eig": linalg.eig(a[:200, :200]),
        "svd": [*linalg.svd(a), *linalg.svd(matrix(30_001, 20), full_matrices=False)],
    }
    for name, arrays in results.items():
        print(name, hashlib.sha256(b"".join(x.tobytes() for x in arrays)).hexdigest())


def test_linear_algebra_has_the_same_bits_on_any_number_of_threads():
    one, *others = (run(print_digests, STRIATE_NUM_THREADS=count) for count in (1, 2, 7))
    assert others == [one, one]


def multiply_many():
    a = st.asarray(np.ones((300, 100, 100), "float32"), copy=False)
    product = a @ a
    st.wait()
    print(computing_threads())
    assert st.all(product == 100)


def test_openblas_gets_no_more_callers_than_it_was_built_for():
    configuration = pytest.importorskip("scipy_openblas32").get_openblas_config()
    most = int(configuration.partition("MAX_THREADS=")[2].split()[0])
    assert int(run(multiply_many, STRIATE_NUM_THREADS=3 * most)) == most
