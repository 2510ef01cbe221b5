"""C++'s `load` and `save` exchange files with NumPy."""

import ctypes
import io
import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.lib import format as npy
from support import DTYPES, special_values

import striate as st

INCLUDE = Path(__file__).parents[3] / "include"
SOURCE = """
#include <striate/files.h>

extern "C" const char* copy_file(const char* from, const char* to, const char* device, int step) {
  static std::string message;
  try {
    const striate::Array x = striate::load(from, {.device = device});
    striate::save(to, step == 1 ? x : x(striate::ellipsis, striate::slice({}, {}, step)));
    return nullptr;
  } catch (const striate::ValueError& error) {
    return (message = error.what()).c_str();
  }
}
"""


@pytest.fixture(scope="module")
def copy_file(tmp_path_factory):
    """The package's module exports the library, so there is little to build."""
    library = tmp_path_factory.mktemp("cpp") / "copy_file.so"
    command = ["c++", "-std=c++20", "-shared", "-fPIC", "-I", INCLUDE, "-o", library]
    command += ["-x", "c++", "-", "-x", "none", st._core.__file__]
    subprocess.run(command, input=SOURCE, text=True, check=True)
    function = ctypes.PyDLL(library).copy_file
    function.restype = ctypes.c_char_p
    return function


@pytest.fixture
def through_cpp(copy_file, device, tmp_path):
    """What C++ saves, after it has loaded NumPy's file and stepped along the last axis."""

    def run(array, version=None, step=1):
        source, target = tmp_path / "source.npy", tmp_path / "target.npy"
        with source.open("wb") as stream:
            npy.write_array(stream, array, version)
        where = st.empty(0).device.filter.encode()
        if message := copy_file(bytes(source), bytes(target), where, step):
            raise ValueError(message.decode())
        return target.read_bytes()

    return run


def saved(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_format_byte_order_and_layout(through_cpp, dtype):
    values = np.resize(special_values(dtype), (3, 4, 5))
    for x in (values, np.asfortranarray(values)):
        for version in ((1, 0), (2, 0), (3, 0)):
            for byte_order in "<>":
                assert through_cpp(x.astype(x.dtype.newbyteorder(byte_order)), version) == saved(x)


def test_headers_of_every_length(through_cpp):
    shapes = [(0,), (3, 0), (10**12, 0), *((1,) * ndim for ndim in range(33))]
    shapes += [(10,) + (1,) * ndim + (last,) for ndim in range(22) for last in (2, 10, 100)]
    for shape in shapes:
        for order in "CF":
            x = np.ones(shape, np.int16, order)
            assert through_cpp(x) == saved(x), shape


@pytest.mark.parametrize("shape", [(2_200_001,), (2, 2_100_001), (3, 700_001), (1501, 1500)])
def test_arrays_of_several_chunks(through_cpp, shape):
    x = np.arange(np.prod(shape)).reshape(shape)
    # pytest would take minutes to show how the bytes differ.
    same = through_cpp(x.astype(">i8"), step=-1) == saved(x[..., ::-1])
    assert same
    same = through_cpp(x.T) == saved(x.T)
    assert same


@pytest.mark.parametrize("dtype", ["O", "U3", "M8[s]", "longdouble", [("x", "f4")]])
def test_other_elements_are_refused(through_cpp, dtype):
    with pytest.raises(ValueError, match=r"source\.npy': no dtype holds its elements"):
        through_cpp(np.zeros(2, dtype))
