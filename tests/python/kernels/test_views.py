"""`reshape`, `ravel` and `view` of a kernel's arguments."""

import numpy as np
import pytest

import striate as st

pytestmark = pytest.mark.usefixtures("device")


@st.kernel
def regroup(item, x, columns, out):
    i = item.global_id(0)
    rows = x[i].reshape(-1, columns)
    out[i] = rows[-1, 0] + len(rows)
    x[i].ravel()[1] = -1


def test_reshape_is_a_view():
    x, out = st.arange(24).reshape(2, 3, 4), st.zeros(2, st.int64)
    regroup.launch(2, x, 6, out)
    assert out.tolist() == [8, 20]
    assert x[:, 0, 1].tolist() == [-1, -1]


@pytest.mark.parametrize(("step", "columns"), [(2, 2), (1, 5), (1, 0), (1, -3)])
def test_reshape_needs_contiguous_elements_of_that_number(step, columns):
    x = st.arange(24).reshape(2, 3, 4)[:, ::step]
    with pytest.raises(ValueError, match="contiguous array, and must keep its size"):
        regroup.launch(2, x, columns, st.zeros(2, st.int64)).wait()


def test_an_assignment_between_a_view_and_its_array_goes_through_a_copy():
    @st.kernel
    def transpose(item, x):
        x.reshape(3, 2)[...] = x.T

    x = st.arange(6).reshape(2, 3)
    transpose.launch(1, x)
    assert x.tolist() == [[0, 3, 1], [4, 2, 5]]


@pytest.mark.parametrize(("own", "other"), [("u1", "i4"), ("f4", "i4"), ("f4", "f8"), ("f4", "c8")])
def test_view_reinterprets_the_bytes(own, other):
    def swap(item, x):
        wide = x[1].view(other)
        wide[0], wide[-1] = wide[-1], wide[0] + len(wide)

    host = np.arange(16).reshape(2, 8).astype(own)
    x = st.asarray(host)
    st.kernel(swap).launch(1, x)
    swap(None, host)
    assert x.tolist() == host.tolist()


@pytest.mark.devices("cpu-interpreter")
def test_a_narrower_view_is_refused():
    with pytest.raises(st.KernelError, match="cannot view float64 as int32"):
        st.kernel(lambda item, x: print(x.view(np.int32)[0])).launch(1, st.zeros(2))
