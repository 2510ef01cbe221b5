"""`vectorize`, `guvectorize` and `reduce`, as kernels with Numba's typing."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

import striate as st

from .._guvectorize import Generalized
from . import types
from ._arrays import DeviceNDArray, device_side, upload
from ._dialect import Function
from ._dispatcher import Dispatcher, Unsupported
from ._runtime import queue_of
from ._threads import item

__all__ = ["Reduce", "guvectorize", "reduce", "vectorize"]


def _for_each(function: Any, arrays: Any) -> None:
    cores: Any = ()
    for array in arrays:
        cores = (*cores, array[item.global_id()])
    function(*cores)


def _elementwise(function: Any) -> Any:
    def store(*values: Any) -> None:
        values[-1][0] = function(*values[:-1])

    return store


def _dtype(kind: types.Type | None) -> np.dtype[Any]:
    element = kind.dtype if isinstance(kind, types.Array) else kind
    if not isinstance(element, types.Element):
        raise TypeError(f"a ufunc's signature has numbers and arrays, not {kind}")
    return element.dtype


class _Loop(Generalized):
    """A generalised ufunc for one signature. It stands in for its own kernel."""

    def __init__(self, function: Any, layout: str, dtypes: list[Any], options: Any) -> None:
        count = layout.partition("->")[0].count("(")
        super().__init__(function.py_func, layout, dtypes[count:], False)
        self.inputs, self.outputs = dtypes[:count], dtypes[count:]
        self._dispatcher = Dispatcher(_for_each, **options)
        self._function, self._kernel = function, self  # type: ignore[assignment]

    def launch(self, extents: tuple[int, ...], function: Any, arrays: Any) -> None:
        queue = st.current_queue(arrays[0].device)
        self._dispatcher.run(extents, None, queue, 0, function, arrays)


class GUFunc:
    """What `guvectorize` makes. It gives a NumPy array, unless an operand is on a device."""

    def __init__(self, function: Any, loops: list[_Loop]) -> None:
        functools.update_wrapper(self, function)
        self._name, self._loops = function.__name__, loops
        self.nin, self.nout = loops[0].nin, loops[0].nout

    def __call__(self, *operands: Any, out: Any = None, stream: Any = 0) -> Any:
        if len(operands) not in (self.nin, self.nin + self.nout):
            raise TypeError(
                f"{self._name} takes {self.nin} positional arguments, or {self.nin + self.nout} "
                f"with its outputs, but got {len(operands)}"
            )
        if out is not None and len(operands) > self.nin:
            raise ValueError("cannot specify argument 'out' as both positional and keyword")
        given = operands[self.nin :] or (out if isinstance(out, tuple) else (out,) * self.nout)
        operands = (*operands[: self.nin], *given)
        found = list(map(device_side, operands))
        devices = [x.device for x in found if x is not None]
        queue = queue_of(stream, devices[0] if devices else None)
        with queue:
            arrays = [
                upload(np.asarray(x), queue) if array is None and x is not None else array
                for x, array in zip(operands, found, strict=True)
            ]
            loop = self._choose(operands, arrays)
            pairs: Any = zip(arrays, loop.inputs, strict=False)
            inputs = [x if x.dtype == dtype else x.astype(dtype) for x, dtype in pairs]
            results = loop(*inputs, out=tuple(arrays[self.nin :]))
        results = [
            _deliver(result, own, stream, on_device=bool(devices))
            for result, own in zip(results if self.nout > 1 else [results], given, strict=True)
        ]
        return results[0] if self.nout == 1 else tuple(results)

    def _choose(self, operands: tuple[Any, ...], arrays: list[Any]) -> _Loop:
        """Numbers take the signature's dtype. Arrays must have it, or convert to it safely."""
        dtypes = [x.dtype for x in arrays[: self.nin]]
        is_number = [np.isscalar(x) for x in operands]
        tests: list[Callable[[Any, Any, bool], bool]] = [
            lambda given, wanted, number: given == wanted,
            lambda given, wanted, number: (
                given == wanted or (number and not all(is_number[: self.nin]))
            ),
            lambda given, wanted, number: np.can_cast(given, wanted),
            lambda given, wanted, number: number or np.can_cast(given, wanted),
        ]
        for test in tests:
            for loop in self._loops:
                if all(map(test, dtypes, loop.inputs, is_number)):
                    for array, dtype in zip(arrays[self.nin :], loop.outputs, strict=True):
                        if array is not None and array.dtype != dtype:
                            raise TypeError(f"{self._name}: out is {array.dtype}, not {dtype}")
                    return loop
        raise TypeError(f"{self._name}: no matching version for ({', '.join(map(str, dtypes))})")


def _deliver(result: st.ndarray, given: Any, stream: Any, *, on_device: bool) -> Any:
    if given is None:
        return (
            DeviceNDArray(st.array(result, copy=None), stream)
            if on_device
            else np.array(result)[()]
        )
    if device_side(given) is None:
        given[...] = st.to_numpy(result)
    elif isinstance(given, np.ndarray):
        st.wait(result)
    return given


class UFunc(GUFunc, Function):
    """What `vectorize` makes. Kernels can call it on numbers."""

    def __init__(self, function: Any, signatures: list[types.Signature], options: Any) -> None:
        loops = []
        for signature in signatures:
            dtypes = list(map(_dtype, (*signature.args, signature.return_type)))
            layout = ",".join(["()"] * len(signature.args)) + "->()"
            store = Function(_elementwise(Function(function, [signature])), ())
            loops.append(_Loop(store, layout, dtypes, options))
        GUFunc.__init__(self, function, loops)
        Function.__init__(self, function, signatures)
        self._reducer, self._options = Reduce(Function(function, signatures)), options

    def __reduce__(self) -> tuple[Any, ...]:
        from .._language.shipping import reduce_wrapper

        options = {"signatures": self.declared, "options": self._options}
        return reduce_wrapper(self, self.py_func, options)

    def reduce(self, arg: Any, stream: Any = 0) -> Any:
        """Combines the elements of an array with one axis."""
        if self.nin != 2 or arg.ndim != 1 or len(arg) == 0:
            raise TypeError("reduce takes a function of two numbers and a 1-d array with elements")
        return st.to_numpy(self._reducer.fold(arg, None, stream))[0]


def _options(name: str, target: str, options: dict[str, Any]) -> dict[str, Any]:
    if target != "cuda":
        raise Unsupported(f"{name} with target={target!r}", "use striate's own " + name)
    for option in options.keys() - {"fastmath", "nopython", "cache", "identity", "writable_args"}:
        raise TypeError(f"{name}: unexpected option {option!r}")
    if options.get("writable_args"):
        raise Unsupported("writable_args", "make those arguments outputs")
    return {"fastmath": options.get("fastmath") is True}


def _signatures(name: str, given: Any) -> list[types.Signature]:
    if callable(given) or not given:
        raise TypeError(f"{name} needs a list of signatures, as in ['float32(float32)']")
    return list(map(types.as_signature, given if isinstance(given, list) else [given]))


def vectorize(ftylist: Any = (), *, target: str = "cuda", **options: Any) -> Any:
    """Makes a ufunc of a function of numbers, for a list of signatures."""
    signatures, chosen = _signatures("vectorize", ftylist), _options("vectorize", target, options)
    return lambda function: UFunc(getattr(function, "py_func", function), signatures, chosen)


def guvectorize(ftylist: Any, signature: str, *, target: str = "cuda", **options: Any) -> Any:
    """Makes a generalised ufunc, for a list of signatures and core axes such as "(n)->()"."""
    signatures = _signatures("guvectorize", ftylist)
    chosen = _options("guvectorize", target, options)
    if any(each.return_type not in (None, types.void) for each in signatures):
        raise TypeError("guvectorized functions cannot return values")

    def decorate(function: Any) -> GUFunc:
        loops = []
        for each in signatures:
            ranks = tuple(isinstance(kind, types.Array) for kind in each.args)
            adapter = Function(_with_ranks(Function(function, ()), ranks), ())
            loops.append(_Loop(adapter, signature, list(map(_dtype, each.args)), chosen))
        return GUFunc(function, loops)

    return decorate


def _with_ranks(function: Any, is_array: tuple[bool, ...]) -> Any:
    """An input with no core axes is an array of one element, if its type says so."""

    def adapt(*values: Any) -> None:
        taken: Any = ()
        for value, wanted in zip(values, is_array):  # noqa: B905 (Numba's kernels have no `strict`)
            if wanted and not isinstance(value, np.ndarray):
                box = st.private_array(1, value.dtype)
                box[0] = value
                taken = (*taken, box)
            else:
                taken = (*taken, value)
        function(*taken)

    return adapt


# How many elements one thread combines in each pass.
_RUN = 64


def _fold_runs(function: Any, source: Any, partials: Any) -> None:
    first = item.global_id(0)
    total = source[first]
    for at in range(first + len(partials), len(source), len(partials)):
        total = source.dtype.type(function(total, source[at]))
    partials[first] = total


def _fold_initial(function: Any, total: Any, initial: Any) -> None:
    total[0] = function(total[0], initial)


class Reduce:
    """Makes a reduction of a function of two numbers, which must be associative and commutative."""

    def __init__(self, functor: Any) -> None:
        self._function = functor if isinstance(functor, Function) else Function(functor, ())
        self._runs, self._initial = Dispatcher(_fold_runs), Dispatcher(_fold_initial)

    def fold(self, arr: Any, size: int | None, stream: Any) -> st.ndarray:
        """A new array of one element."""
        array = device_side(arr)
        queue = queue_of(stream, None if array is None else array.device)
        source = (upload(arr, queue) if array is None else array)[:size]
        while True:
            count = -(-len(source) // _RUN)
            partials = st.empty(count, source.dtype, device=source.device)
            self._runs.run((count,), None, queue, 0, self._function, source, partials)
            if count == 1:
                return partials
            source = partials

    def __call__(
        self, arr: Any, size: int | None = None, res: Any = None, init: Any = 0, stream: Any = 0
    ) -> Any:
        """Combines the first `size` elements and `init`. With `res`, that gets the result."""
        if arr.ndim != 1:
            raise TypeError("only support 1D array")
        init = arr.dtype.type(init)
        if not len(range(len(arr))[:size]):
            return init
        total = self.fold(arr, size, stream)
        self._initial.run((1,), None, stream, 0, self._function, total, init)
        if res is None:
            return st.to_numpy(total)[0]
        res[:1].copy_to_device(total, stream=stream)
        return None


reduce = Reduce
