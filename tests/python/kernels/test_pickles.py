"""Kernels and their kin pickle by name where they can be imported, and by value elsewhere."""

import copy
import pickle

import pytest
from support import run_python

import striate as st

cloudpickle = pytest.importorskip("cloudpickle")


@st.kernel(masked=True)
def fill(item, x):
    x[item.global_id(0)] = 7


@st.function
def helper(x):
    return x + 1


@st.vectorize(otypes="f")
def halve(x):
    return x / 2


@st.guvectorize("(n)->()")
def first(row, out):
    out[0] = row[0]


def plain(x):
    return x * 3


@pytest.mark.parametrize("pickler", [pickle, cloudpickle])
def test_what_can_be_imported_keeps_its_identity(pickler):
    for wrapper in (fill, helper, halve, first):
        name = repr(wrapper)
        assert pickler.loads(pickler.dumps(wrapper)) is wrapper is copy.deepcopy(wrapper)
        assert repr(wrapper) == name


@pytest.mark.devices("cpu-interpreter")
def test_a_wrapper_with_no_name_of_its_own_keeps_its_options(device):
    for function, expected in ((plain, 9), (abs, 3), (halve.pyfunc, 1), (helper, 4)):
        result = pickle.loads(pickle.dumps(st.vectorize(function, otypes="b")))([3])
        assert (result.dtype, result.tolist()) == (st.int8, [expected])
    raw = pickle.loads(pickle.dumps(st.RawKernel("text", "name", "-a -b")))
    assert (raw.source, raw.name, raw.options) == ("text", "name", ("-a", "-b"))


SCRIPT = """
from __future__ import annotations
import cloudpickle, numpy, sys
import striate as st
from striate import float32, sqrt

def squares(terms):
    return sum(term * term for term in terms)

@st.function
def narrow(x):
    y: float32 = x
    return y

def make(offset):
    @st.kernel(bounds_check=False)
    def fill(item, out, count: st.Constant, small: numpy.int8):
        out[0] = squares((count, offset))
        out[1] = narrow(0.1)
        out[2] = small.dtype.itemsize + sqrt(16.0)
    return fill

@st.guvectorize("(n)->()", dtype="f4")
def last(row, out):
    out[0] = row[-1]

table = {"é": st.vectorize(lambda x, rest: sum(x * k
                                               for k in rest), excluded=[1]), "last": last}
with open(sys.argv[0] + ".pickle", "wb") as file:
    cloudpickle.dump((make(2), table), file)
"""


def test_a_scripts_kernels_run_where_its_file_is_absent(tmp_path):
    """Generator expressions and local annotations need the source text."""
    path = tmp_path / "script.py"
    path.write_text(SCRIPT, encoding="utf-8")
    run_python(f"import runpy; runpy.run_path({str(path)!r}, run_name='__main__')")
    path.unlink()
    run_python(
        f"""
        import pickle
        import numpy as np
        import striate as st

        with open({f"{path}.pickle"!r}, "rb") as file:
            fill, table = pickle.load(file)
        out = st.zeros(3)
        fill.launch(1, out, 3, 1)
        assert out.tolist() == [13, float(np.float32(0.1)), 5], out
        assert table["é"]([1, 2], (3, 4)).tolist() == [7, 14]
        assert table["last"]([[1, 2]]).dtype == "f4"
        assert repr(table["last"]) == "<generalized last (n)->()>"
        """
    )
