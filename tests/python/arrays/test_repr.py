"""Printing shows the values as NumPy does."""

import numpy as np
import pytest

import striate as st

HOSTS = {
    "integers": np.arange(6).reshape(2, 3),
    "floats": np.float32([0.1, -2.5, np.inf, np.nan]),
    "booleans": np.array([True, False]),
    "complex": np.array([1 + 2j, -0.5j]),
    "empty": np.zeros((0, 3), np.int8),
    "no axes": np.array(2.5),
    "abridged": np.arange(30_000.0).reshape(100, 300),
    "abridged on one axis": np.arange(6000, dtype=np.uint16).reshape(2, 3, 1000),
}


@pytest.mark.parametrize("name", HOSTS)
@pytest.mark.parametrize("show", [str, repr])
def test_text_is_numpys(name, show):
    assert show(st.asarray(HOSTS[name])) == show(HOSTS[name])


def test_printing_runs_pending_work():
    x = st.arange(4)
    x[1:] *= 2
    assert str(x[::-1]) == "[6 4 2 0]"


def test_print_options_apply():
    with np.printoptions(precision=2):
        assert str(st.asarray([1 / 3])) == "[0.33]"
