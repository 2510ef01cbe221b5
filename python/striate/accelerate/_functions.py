"""Which of NumPy's functions striate runs, when they meet large arrays. NumPy runs the others."""

from __future__ import annotations

import builtins
import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import striate as st

from .._core import accelerate as core
from . import _adapters

Offer = core.Offer

# These may give a view, or do not read the elements.
_VIEWS = """
    array_split atleast_1d atleast_2d atleast_3d broadcast_to diagonal dsplit expand_dims flip
    fliplr flipud hsplit imag iscomplexobj isrealobj matrix_transpose moveaxis ndim ravel real
    reshape rollaxis rot90 shape split squeeze swapaxes transpose vsplit
"""
_COMPUTING = """
    all amax amin angle any append argmax argmin argwhere around average bincount clip column_stack
    compress concatenate convolve copy correlate count_nonzero cross cumprod cumsum diff dot dstack
    einsum empty_like extract flatnonzero gradient hstack inner interp isclose matmul max
    mean median min nan_to_num nanmax nanmean nanmin nanstd nansum nanvar nonzero ones_like
    pad percentile polyval prod ptp quantile repeat roll round searchsorted select sinc stack std
    sum take take_along_axis tensordot tile trace trapezoid tril triu var vdot vstack zeros_like
    kron fft.fftshift fft.ifftshift linalg.norm
"""
_OFF_CPU = "corrcoef cov sort unique linalg.cholesky linalg.inv linalg.solve"
_VIEW_METHODS = "conj conjugate diagonal ravel reshape squeeze swapaxes transpose"
_COMPUTING_METHODS = """
    all any argmax argmin clip copy cumsum dot flatten max mean min nonzero prod repeat round std
    sum take trace var
"""
_ARITHMETIC = "add sub mul truediv floordiv mod pow and or xor lshift rshift matmul"
_OTHER_OPERATORS = "lt le eq ne gt ge neg pos abs invert"

# The proxies by the functions that they stand for, and those of the operators by their methods.
proxies: dict[Any, core.Proxy] = {}
operators: dict[str, core.Proxy] = {}


def _pairs(names: str) -> Iterator[tuple[Any, Any]]:
    """NumPy's function and ours, for each name."""
    return (
        (operator.attrgetter(name)(np), operator.attrgetter(name)(st)) for name in names.split()
    )


def _add(theirs: Any, ours: Callable[..., Any], offer: Offer, destination: int = -1) -> None:
    proxies[theirs] = core.proxy(theirs, ours, offer, destination)
    core.stand_in(theirs, proxies[theirs])


def _add_method(name: str, ours: Callable[..., Any], offer: Offer, destination: int = -1) -> None:
    theirs = getattr(np.ndarray, name)
    _add(theirs, ours, offer, destination)
    core.stand_in(theirs.__get__(np.empty(0)), proxies[theirs])


def _add_functions() -> None:
    for theirs, ours in _pairs(_VIEWS):
        _add(theirs, ours, Offer.own)
    for theirs, ours in _pairs(_COMPUTING):
        _add(theirs, ours, Offer.large)
    transforms = (f"fft.{way}fft{axes}" for way in ("", "i", "r", "ir") for axes in ("", "2", "n"))
    for theirs, ours in _pairs(" ".join(transforms)):
        _add(theirs, _adapters.transforming(ours), Offer.large)
    for theirs, ours in _pairs(_OFF_CPU):
        _add(theirs, _adapters.off_cpu(ours), Offer.large)
    for theirs, ours in _pairs("empty ones zeros"):
        _add(theirs, _adapters.creating(ours), Offer.shape)
    for theirs, ours in _pairs("asanyarray asarray ascontiguousarray"):
        _add(theirs, _adapters.converting(ours), Offer.own)
    for theirs, ours in _pairs("allclose array_equal"):
        _add(theirs, _adapters.as_bool(ours), Offer.large)
    _add(np.full, _adapters.filling(_adapters.creating(st.full)), Offer.shape)
    _add(np.full_like, _adapters.filling(st.full_like), Offer.large)
    for theirs, ours in _pairs("meshgrid outer"):
        _add(theirs, ours, Offer.product)
    _add(np.array, _adapters.converting(st.array), Offer.large)
    _add(np.argsort, _adapters.argsort, Offer.large)
    _add(np.histogram, _adapters.histogram, Offer.large)
    _add(np.polyfit, _adapters.polyfit, Offer.large)
    _add(np.size, _adapters.size, Offer.own)
    _add(np.where, st.where, Offer.broadcast)


def _add_shortcuts() -> None:
    kind = core.Shortcut
    shortcuts: list[tuple[str, core.Shortcut, Callable[..., Any]]] = [
        ("sum", kind.reduce, np.add.reduce),
        ("prod", kind.reduce, np.multiply.reduce),
        ("max amax", kind.reduce, np.maximum.reduce),
        ("min amin", kind.reduce, np.minimum.reduce),
        ("any", kind.test, np.logical_or.reduce),
        ("all", kind.test, np.logical_and.reduce),
        ("mean", kind.mean, np.add.reduce),
        *(
            (name, kind.method, getattr(np.ndarray, name))
            for name in ("argmax", "argmin", "cumsum")
        ),
    ]
    for names, how, function in shortcuts:
        for theirs, _ in _pairs(names):
            core.add_shortcut(proxies[theirs], how, function)


def _add_ufuncs() -> None:
    for name, theirs in vars(np).items():
        ours = vars(st).get(name)
        if isinstance(theirs, np.ufunc) and isinstance(ours, st.ufunc) and theirs not in proxies:
            _add(theirs, ours, Offer.broadcast, theirs.nin)
            if theirs.nin == 2:
                _add(theirs.reduce, ours.reduce, Offer.large)
                _add(theirs.outer, ours.outer, Offer.product)


def _add_methods() -> None:
    for name in _VIEW_METHODS.split():
        _add_method(name, getattr(st.ndarray, name), Offer.own)
    for name in _COMPUTING_METHODS.split():
        _add_method(name, getattr(st.ndarray, name), Offer.large)
    _add_method("argsort", _adapters.argsort, Offer.large)
    _add_method("astype", _adapters.astype, Offer.large)
    _add_method(
        "fill", lambda x, value: _adapters.store(x, ..., _adapters.number(value)), Offer.own, 0
    )


def _add_operators() -> None:
    for name in _ARITHMETIC.split():
        plain, in_place = (getattr(operator, f"__{prefix}{name}__") for prefix in ("", "i"))
        offer = Offer.large if name == "matmul" else Offer.broadcast
        operators[f"__{name}__"] = core.proxy(plain, plain, offer)
        operators[f"__r{name}__"] = core.proxy(plain, plain, offer, reflects=True)
        operators[f"__i{name}__"] = core.proxy(in_place, in_place, offer, 0)
    for name in _OTHER_OPERATORS.split():
        plain = getattr(operator, name)
        operators[f"__{name}__"] = core.proxy(plain, plain, Offer.broadcast)
    operators["__divmod__"] = core.proxy(builtins.divmod)
    operators["__rdivmod__"] = core.proxy(builtins.divmod, reflects=True)
    core.set_subscripts(
        core.proxy(operator.getitem, operator.getitem, Offer.own),
        core.proxy(operator.getitem, operator.getitem, Offer.large),
        core.proxy(operator.setitem, _adapters.store, Offer.large, 0),
    )


def add_all() -> None:
    _add_functions()
    _add_shortcuts()
    _add_ufuncs()
    _add_methods()
    _add_operators()
