"""Elementwise operations and reductions made of users' functions."""

from __future__ import annotations

import copy
import functools
import inspect
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Unpack, overload

import numpy as np

from . import _core
from ._core import Device, KernelError, Queue, ndarray, scheduled
from ._core_axes import Cores, map_over_outer_axes
from ._kernels import constant_parameters
from ._language import Call, Helper, Results, Static, trace_vectorized
from ._types import ArrayLike, Axes, Depends, DTypeLike, Number, Out, Scheduling

__all__ = ["vectorize"]

# The most elements of an excluded array. It is compiled in as a tuple, and an index has to choose
# among all of them.
_LARGEST_TABLE = 1024


class Plan(NamedTuple):
    """How to apply a function that fuses to operands of some dtypes. The bindings read it."""

    # The request for the function's description, and the answer that the plan was made for. A
    # different answer means that the plan is stale.
    request: tuple[Call]
    results: Results
    # A request for each array that is computed: the results, and then the status if there is one.
    requests: tuple[tuple[Call, Results, int], ...]
    # For each result, the dtype whose range it must be checked against, or None.
    checked: tuple[np.dtype[Any] | None, ...]
    otypes: list[np.dtype[Any]] | None


class Vectorized(Helper[..., Any]):
    """A function of numbers as an elementwise operation. Kernels can call it on numbers."""

    def __init__(
        self,
        pyfunc: Callable[..., Any],
        otypes: str | Iterable[DTypeLike] | None = None,
        doc: str | None = None,
        excluded: Iterable[int | str] | None = None,
        cache: bool = False,
        signature: str | None = None,
        *,
        fastmath: bool = False,
    ) -> None:
        if not callable(pyfunc):
            raise TypeError(
                f"vectorize: expected a function, not {type(pyfunc).__name__}; as a decorator it "
                "takes its options by keyword"
            )
        functools.update_wrapper(self, pyfunc, updated=())
        self.__name__ = self._name = str(getattr(pyfunc, "__name__", type(pyfunc).__name__))
        vars(self).setdefault("__qualname__", self._name)
        self.function = self.pyfunc = pyfunc
        self.otypes = _result_dtypes(otypes)
        self.excluded = set(() if excluded is None else excluded)
        self.cache, self.signature = cache, signature
        if doc is not None:
            self.__doc__ = doc
        self._doc, self._fastmath = doc, bool(fastmath)
        self._cores = None if signature is None else Cores("vectorize", signature)

        parameters = constant_parameters(pyfunc) if inspect.isfunction(pyfunc) else {}
        self._constants: set[int | str] = set()
        for position, (name, is_constant) in enumerate(parameters.items()):
            self._constants.update((position, name) if is_constant else ())
        self._plans: dict[int, Plan] = {}
        self._describing = self._specialiser("describe")
        self._fused = self._specialiser("one_result")
        self._kernel = self._specialiser("all_results")

    def _specialiser(self, trace: str) -> _core.Specialiser:
        run = functools.partial(trace_vectorized, trace, self.function)
        return _core.Specialiser(self._name, run, [True], False, self._fastmath, True)

    @scheduled
    def __call__(
        self,
        /,
        *args: Any,
        out: Any = None,
        queue: Queue | None = None,
        depends: Depends = (),
        **keywords: Any,
    ) -> Any:
        """Applies the function to each element of the broadcast operands."""
        if out is None and not keywords and not self.excluded:
            result = _core.apply_again(
                self._describing, self._fused, self._plans, args, self.otypes
            )
            if result is not None:
                return result
        return self._apply(args, keywords, out)

    def _apply(self, args: tuple[Any, ...], keywords: dict[str, Any], out: Any) -> Any:
        values: dict[int | str, Any] = {**dict(enumerate(args)), **keywords}  # type: ignore[dict-item]
        keys = [key for key, value in values.items() if self._is_operand(key, value)]
        outs = out if out is None or isinstance(out, tuple) else (out,)
        given = next((each for each in outs or () if each is not None), None)
        operands = _core.as_operands(tuple(values[key] for key in keys), given)
        if not operands:
            return self.function(*args, **keywords)
        arrays = [x for x in (*operands, given) if isinstance(x, ndarray)]
        device = arrays[0].device if arrays else Device(None)

        if self._cores:

            def run(*parts: Any) -> Any:
                filled = list((values | dict(zip(keys, parts, strict=True))).values())
                named = dict(zip(keywords, filled[len(args) :], strict=True))
                return self.function(*filled[: len(args)], **named)

            inputs = [_core.asarray(x, None, device, None, None, None) for x in operands]
            computed = map_over_outer_axes(self._name, run, self._cores, inputs, self.otypes)
            self._check_count(outs, len(computed))
            return _core.finish_results(self._name, tuple(computed), (None,) * len(computed), outs)

        has_float64 = device.has("float64")
        operands = [_as_numpy_takes(x, has_float64) for x in operands]
        dtypes = {key: x.dtype for key, x in zip(keys, operands, strict=True)}
        arguments = [dtypes[k] if k in dtypes else Static(_frozen(x)) for k, x in values.items()]
        call = Call(tuple(arguments), tuple(keywords), self._otypes(), has_float64)
        results = self._describe(call)
        self._check_count(outs, len(results.each))
        checked = tuple(each.dtype if each.is_checked else None for each in results.each)
        if len(operands) > _core.most_function_operands or results.needs_reports:
            computed = self._launch(call, results, operands, device)
            return _core.finish_results(self._name, tuple(computed), checked, outs)

        requests = tuple((call, results, n) for n in range(len(checked) + results.has_faults))
        plan = Plan((call,), results, requests, checked, copy.copy(self.otypes))
        if not keywords and len(operands) == len(args):
            _core.keep_plan(self._plans, args, plan)
        return _core.apply_function(self._fused, plan, operands, device, outs)

    def _check_count(self, outs: tuple[Any, ...] | None, count: int) -> None:
        if outs is not None and len(outs) != count:
            raise ValueError(f"{self._name}: out must hold {count} arrays, not {len(outs)}")

    def _is_operand(self, key: int | str, value: Any) -> bool:
        if key in self.excluded or key in self._constants:
            return False
        return not (value is None or callable(value) or isinstance(value, str | np.dtype))

    def _otypes(self) -> tuple[np.dtype[Any], ...] | None:
        return None if self.otypes is None else tuple(self.otypes)

    def _describe(self, call: Call) -> Results:
        try:
            results: Results = _core.function_results(self._describing, (call,))
        except KernelError as error:
            error.add_note(
                "striate.vectorize compiles its function. To call it in Python for each element, "
                "on the host, use numpy.vectorize on striate.to_numpy(x)"
            )
            raise
        return results

    def _launch(
        self, call: Call, results: Results, operands: list[Any], device: Device
    ) -> list[ndarray]:
        shape = _core.broadcast_shapes(*(x.shape for x in operands))
        dtypes: list[Any] = [np.int64 if each.is_checked else each.dtype for each in results.each]
        dtypes += [np.int32] * results.has_faults
        outputs = [_core.empty(shape, dtype, device, "C", None) for dtype in dtypes]
        inputs = [
            _core.asarray(x, None, None if isinstance(x, ndarray) else device, None, None, None)
            for x in operands
        ]
        views = [_core.broadcast_to(x, shape)[None] for x in inputs] + [x[None] for x in outputs]
        self._kernel.launch((1, *shape), (call, results), *views)
        return outputs

    @scheduled
    def reduce(
        self,
        x: ArrayLike,
        /,
        axis: Axes | None = None,
        *,
        keepdims: bool = False,
        initial: Number | None = None,
        out: Out = None,
        **scheduling: Unpack[Scheduling],
    ) -> ndarray:
        """Combines the elements along axes, by default all, with a function of two numbers.

        The function must be associative, and give the dtype of its operands. `initial` comes
        first, and is needed if there are no elements.
        """
        array = _core.asarray(_core.as_operands((x,), out)[0], None, None, None, None, None)
        call = Call((array.dtype,) * 2, (), self._otypes(), array.device.has("float64"))
        results = self._describe(call)
        if self._cores or len(results.each) != 1 or results.needs_reports:
            raise KernelError(
                f"{self._name}.reduce: the function must give one number, and cannot have a "
                "signature, print, assert, index a tuple or raise an integer to a variable power"
            )
        # As in a ufunc's reduction, integers wrap and nothing raises.
        result = results.each[0]._replace(is_checked=False)
        request = (call, results._replace(each=(result,), has_faults=False), 0)
        return _core.reduce_with(self._fused, request, array, axis, bool(keepdims), initial, out)

    def __repr__(self) -> str:
        return f"<vectorized {vars(self)['__qualname__']}>"

    def __reduce__(self) -> tuple[Any, ...]:
        from ._language.shipping import reduce_wrapper

        options = {
            name: getattr(self, name) for name in ("otypes", "excluded", "cache", "signature")
        }
        options |= {"doc": self._doc, "fastmath": self._fastmath}
        return reduce_wrapper(self, self.function, options)


@overload
def vectorize(
    pyfunc: Callable[..., Any],
    otypes: str | Iterable[DTypeLike] | None = None,
    doc: str | None = None,
    excluded: Iterable[int | str] | None = None,
    cache: bool = False,
    signature: str | None = None,
    *,
    fastmath: bool = False,
) -> Vectorized: ...
@overload
def vectorize(
    *,
    otypes: str | Iterable[DTypeLike] | None = None,
    doc: str | None = None,
    excluded: Iterable[int | str] | None = None,
    cache: bool = False,
    signature: str | None = None,
    fastmath: bool = False,
) -> Callable[[Callable[..., Any]], Vectorized]: ...
def vectorize(
    pyfunc: Callable[..., Any] | None = None,
    otypes: str | Iterable[DTypeLike] | None = None,
    doc: str | None = None,
    excluded: Iterable[int | str] | None = None,
    cache: bool = False,
    signature: str | None = None,
    *,
    fastmath: bool = False,
) -> Vectorized | Callable[[Callable[..., Any]], Vectorized]:
    """Compiles a function of numbers into an operation that broadcasts and fuses.

    As in NumPy, the function sees Python's numbers. `otypes` has a dtype for each of its results,
    and `excluded` the positions and names of the arguments that it gets whole. With a `signature`
    it is called in Python, on arrays. `cache` has no effect, since no element is computed twice.

    The result also takes `out`, `queue` and `depends`, and its `reduce` method is a reduction.
    """

    def make(function: Callable[..., Any]) -> Vectorized:
        return Vectorized(function, otypes, doc, excluded, cache, signature, fastmath=fastmath)

    return make if pyfunc is None else make(pyfunc)


def _result_dtypes(otypes: str | Iterable[DTypeLike] | None) -> list[np.dtype[Any]] | None:
    if otypes is None:
        return None
    if not isinstance(otypes, Iterable):
        raise ValueError(f"vectorize: otypes must list a dtype for each result, as in [{otypes!r}]")
    if isinstance(otypes, str) and not set(otypes) <= set(np.typecodes["All"]):
        raise ValueError(f"vectorize: {otypes!r} is no string of type codes, such as 'fd'")
    dtypes = [np.dtype(each) for each in otypes]
    for dtype in dtypes:
        if dtype.kind not in "biufc":
            raise TypeError(
                f"vectorize: striate has no arrays of {dtype}; use numpy.vectorize on "
                "striate.to_numpy(x)"
            )
    return [_core.promote_types(dtype, dtype) for dtype in dtypes]


def _as_numpy_takes(operand: Any, has_float64: bool) -> Any:
    """Python's numbers are not weak here: NumPy makes an array of each operand."""
    if isinstance(operand, ndarray | np.generic):
        return operand
    number = np.asarray(operand)
    if number.dtype.kind == "O":
        raise OverflowError(f"vectorize: {operand} does not fit 64 bits; pass it as a float")
    if number.dtype.kind in "fc" and not has_float64:
        number = number.astype("F" if number.dtype.kind == "c" else "f")
    return number[()]


def _frozen(value: Any) -> Any:
    """An argument that is compiled in. Equal lists and arrays become equal tuples."""
    if isinstance(value, ndarray | np.ndarray):
        if value.size > _LARGEST_TABLE:
            raise TypeError(
                f"vectorize: an excluded array may have {_LARGEST_TABLE} elements, not "
                f"{value.size}; use guvectorize or a kernel, which take arrays"
            )
        value = _core.to_numpy(value) if isinstance(value, ndarray) else value
        return tuple(map(_frozen, value)) if value.ndim else value[()]
    return tuple(map(_frozen, value)) if type(value) in (list, tuple) else value
