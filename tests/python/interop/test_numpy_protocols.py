"""NumPy's own functions on our arrays, and the parts of its namespace that are not computations."""

import copy
import inspect
import pickle

import numpy as np
import pytest
import scipy.special
from support import assert_same

import striate as st

ON_DEVICE = {
    "ufunc": np.negative,
    "other name": np.absolute,
    "two results": lambda x: np.divmod(x, 2)[1],
    "method": lambda x: np.maximum.accumulate(x),
    "host on the left": lambda x: np.ones(3) + x,
    "scalar on the left": lambda x: np.float32(2) * x,
    "product": lambda x: np.ones((2, 3)) @ x,
    "function": lambda x: np.concatenate([x, np.ones(2)]),
    "reduction": lambda x: np.sum(x, axis=0, keepdims=True),
    "keyword": lambda x: np.clip(a=x, a_min=0, a_max=1),
    "creation": lambda x: np.arange(3, like=x),
    "where": lambda x: np.where(x > 0, x, 0),
    "submodule": lambda x: np.lib.stride_tricks.sliding_window_view(x, 2),
}


@pytest.mark.parametrize("name", ON_DEVICE)
def test_numpy_call_stays_on_the_device(device, name):
    host = np.array([1.0, -3, 2])
    x = st.asarray(host)
    with st.default_device("cpu"):
        result = ON_DEVICE[name](x)
    assert result.device == device
    assert_same(result, ON_DEVICE[name](host))


BESIDE = {
    "cov": lambda x: st.cov([1, 2, 4], aweights=x),
    "cumsum": lambda x: st.cumsum([1, 2, 4], out=x),
    "diff": lambda x: st.diff([1, 2], prepend=x),
    "histogram": lambda x: st.histogram([1, 2, 4], weights=x)[0],
    "interp": lambda x: st.interp(0, [1, 2], [1, 2], left=x[0]),
    "nested": lambda x: st.concatenate([[1], [x[0]]]),
    "trapezoid": lambda x: st.trapezoid([1, 2], dx=x[0]),
}


@pytest.mark.parametrize("name", BESIDE)
def test_host_data_joins_the_other_arguments(device, name):
    x = st.ones(3)
    with st.default_device("cpu"):
        assert BESIDE[name](x).device == device


def test_ufunc_stores_into_our_arrays_and_never_into_numpys():
    x, host = st.zeros(3), np.ones(3)
    assert np.add(host, 1, out=x, where=[True, False, True]) is x
    np.add.at(x, [0, 0], 1)
    assert x.tolist() == [4, 0, 2]
    for store in (host.__iadd__, lambda x: np.add.at(host, [0, 1, 2], x)):
        with pytest.raises(TypeError, match="to_numpy"):
            store(x)
    assert host.tolist() == [1, 1, 1]


@pytest.mark.parametrize("function", [np.isnat, np.datetime_as_string, scipy.special.j0])
def test_function_that_we_lack_is_a_type_error(function):
    with pytest.raises(TypeError):
        function(st.ones(3))


def test_scipys_error_function_stays_on_the_device():
    assert isinstance(scipy.special.erf(st.ones(2)), st.ndarray)


def test_other_libraries_get_their_turn():
    class Other:
        def __array_ufunc__(self, *args, **keywords):
            return "ufunc"

        def __array_function__(self, *args):
            return "function"

    assert np.add(st.ones(2), Other()) == "ufunc"
    assert np.concatenate([st.ones(2), Other()]) == "function"


def test_errstate_takes_silence_and_refuses_to_raise():
    with st.errstate(all="ignore", divide="warn"):
        assert np.geterr()["over"] == "ignore"
        assert st.isinf(st.ones(1) / 0).all()
    for refused in (st.errstate, st.seterr):
        with pytest.raises(ValueError, match="divide='raise' is refused"):
            refused(divide="raise")


def test_print_options_apply():
    with st.printoptions(precision=2):
        assert str(st.asarray([1 / 3])) == "[0.33]"


def test_scalar_types_are_callable_and_have_their_kinds():
    assert (st.ones(2, st.float32) * st.float64(2)).dtype == st.double
    assert st.issubdtype(st.ones(2, st.intc).dtype, st.signedinteger)


def test_assertions_compare_on_the_host(device):
    x = st.arange(3.0)
    st.testing.assert_allclose(x, [0, 1, 2 + 1e-9])
    st.testing.assert_equal({"a": [x, x.sum()]}, {"a": [np.arange(3.0), 3]})
    for name in st.testing.__all__:
        with pytest.raises(AssertionError):
            getattr(st.testing, name)(x[2], x[1])


def test_assertions_without_arrays_are_numpys():
    st.testing.assert_raises(ValueError, st.zeros, -1)
    assert not hasattr(st.testing, "assert_nothing")


def test_ndarray_takes_parameters_in_annotations():
    assert st.ndarray[tuple[int], st.dtype[st.float32]].__origin__ is st.ndarray


def test_copies_and_pickles_are_independent(device):
    x = st.arange(6).reshape(2, 3).T
    for other in (copy.copy(x), copy.deepcopy(x), pickle.loads(pickle.dumps(x))):
        other[0] = 9
        assert (other.device, other.flags.f_contiguous, int(x.sum())) == (device, True, 15)


def test_inspection(device):
    info = st.__array_namespace_info__()
    assert info.default_device() == device and device in info.devices()
    assert list(info.dtypes(kind="complex floating")) == ["complex64", "complex128"]
    assert info.default_dtypes()["indexing"] == st.argmax(st.ones(2)).dtype
    assert st.zeros((1,) * info.capabilities()["max dimensions"]).ndim == 32


FUNCTIONS = {
    name: function
    for name in st.__all__
    if inspect.isroutine(function := getattr(st, name))
    or type(function).__name__ == "scheduled_function"
    if function.__module__.startswith("striate")
}


def test_every_function_has_a_docstring_and_types():
    assert len(FUNCTIONS) > 250
    for name, function in FUNCTIONS.items():
        signature = inspect.signature(function)
        annotations = [each.annotation for each in signature.parameters.values()]
        assert function.__doc__ and signature.empty not in [
            *annotations,
            signature.return_annotation,
        ], name


def test_functions_take_numpys_keywords_in_its_order():
    # These take any keywords, or are not meant as NumPy's.
    different = {
        "array2string",
        "clip",
        "einsum_path",
        "errstate",
        "fromstring",
        "vectorize",
    }
    for name in FUNCTIONS.keys() & set(dir(np)) - different:
        if isinstance(getattr(np, name), np.ufunc):
            continue
        theirs, ours = (inspect.signature(getattr(xp, name)).parameters for xp in (np, st))
        for place, parameter in enumerate(theirs.values()):
            if parameter.kind is parameter.KEYWORD_ONLY:
                assert parameter.name in ours, f"{name} lacks {parameter.name}"
            elif parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
                assert list(ours)[place] == parameter.name, f"{name} lacks {parameter.name}"
                assert ours[parameter.name].kind is parameter.kind, f"{name}: {parameter.name}"
