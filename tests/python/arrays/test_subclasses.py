"""A subclass of `ndarray` passes to results as one of NumPy's does."""

import copy
import pickle

import numpy as np
import pytest
from support import assert_same

import striate as st


def finalize(self, parent):
    self.unit = getattr(parent, "unit", None)


class Signal(st.ndarray):
    __array_finalize__ = finalize


class HostSignal(np.ndarray):
    __array_finalize__ = finalize


def signal(xp):
    x = xp.arange(1.0, 7).reshape(2, 3).view(Signal if xp is st else HostSignal)
    x.unit = "V"
    return x


CALLS = """
    x[1:]; x[0]; x[0, 0]; x[[1, 0]]; x[x > 2]; x[0, 0, ...]; next(iter(x)); x.T; x.real; x.mT
    x * 2; 2 - x; -x; x ** 2; p + x; np.ones(3) + x; x @ x.T; x[0] @ x[0]; x > 2; divmod(x, 2)[1]
    xp.sqrt(x); np.sqrt(x); xp.add(x, 1, subok=False); xp.add(p, 1, out=x); xp.add(x, 1, out=p)
    xp.add.reduce(x); xp.add.outer(x, p); xp.add.accumulate(x, axis=1); xp.where(x > 2, x, 0)
    x.sum(); x.mean(0); x.argmax(); x.cumsum(); x.round(); x.clip(2, 3); x.dot(p.T); x.nonzero()[0]
    x.copy(); copy.copy(x); copy.deepcopy(x); x.astype(int); x.astype(int, subok=False); x.view()
    x.reshape(-1); x.ravel(); x.flatten(); x.squeeze(); x.diagonal(); x.take([1]); x.repeat(2)
    x.view(int); x.view(xp.ndarray); x.byteswap(); xp.copy(x); xp.sort(x); xp.diff(x); np.flip(x)
    xp.asarray(x); xp.asanyarray(x); xp.asanyarray(x, int); xp.array(x); xp.array(x, subok=True)
    xp.zeros_like(x); xp.zeros_like(x, subok=False); xp.broadcast_to(x, (2, 2, 3)); xp.tile(x, 2)
    xp.concatenate([x, x]); xp.atleast_3d(p, x)[0]; xp.atleast_3d(p, x)[1]; xp.split(x, 2)[0]
    xp.argwhere(x); xp.outer(x, x); xp.expand_dims(x, 0); xp.linalg.inv(x[:, :2]); xp.tril(x)
"""


@pytest.mark.parametrize("call", [c.strip() for c in CALLS.strip().replace("\n", ";").split(";")])
def test_result_has_numpys_class(call):
    actual, expected = (
        eval(call, {"xp": xp, "np": np, "copy": copy, "x": signal(xp), "p": xp.ones((2, 3))})
        for xp in (st, np)
    )
    assert type(actual) is (Signal if type(expected) is HostSignal else st.ndarray)
    assert getattr(actual, "unit", "absent") == getattr(expected, "unit", "absent")
    st.testing.assert_allclose(actual, np.asarray(expected))


def test_update_keeps_the_object_and_its_views(device):
    x = alias = signal(st)
    row = x[0]
    x *= 2
    x **= 2
    assert x is alias is st.asanyarray(x) and row.base is x
    assert_same(st.asarray(row), [4.0, 16, 36])


def test_constructor_pickle_and_repr():
    assert Signal((2,)).unit is None
    loaded = pickle.loads(pickle.dumps(signal(st)[0]))
    assert (repr(loaded), loaded.unit) == ("Signal([1., 2., 3.])", "V")


def test_highest_priority_wins():
    class Urgent(st.ndarray):
        __array_priority__ = 200.0

    assert type(signal(st) + st.ones(3).view(Urgent)) is Urgent


def test_subclass_may_wrap_results():
    class Logged(st.ndarray):
        def __array_wrap__(self, array, context=None, return_scalar=False):
            wrapped = super().__array_wrap__(array, context, return_scalar)
            wrapped.source = context[0]
            return wrapped

    assert (st.ones(2).view(Logged) + 1).source is st.add


def test_subclass_may_override_ufuncs():
    class Angle(st.ndarray):
        def __array_ufunc__(self, ufunc, method, *inputs, **keywords):
            if ufunc is st.multiply:
                return NotImplemented
            plain = [st.asarray(x) for x in inputs]
            return (super().__array_ufunc__(ufunc, method, *plain, **keywords) % 360).view(Angle)

    x = st.asarray([350, 20]).view(Angle)
    assert ((x + 20).tolist(), st.add.reduce(x, 0).item()) == ([10, 40], 10)
    with pytest.raises(TypeError, match="Angle"):
        x * x
