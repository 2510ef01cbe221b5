"""Traces a vectorized function, to find its results' dtypes or to compute them.

NumPy's `vectorize` calls its function once on NumPy's scalars, to learn the dtypes of its results,
and then on Python's numbers. These traces do the same.
"""

from __future__ import annotations

from collections.abc import Iterable
from types import FunctionType
from typing import Any

import numpy as np

from .._core import Tracer
from . import calls, strict
from .arrays import NumberArray
from .dependencies import Dependencies
from .frame import adopt
from .joins import Slot
from .numbers import apply, as_number, as_python, cast, dtype_of, for_device, handle, negate, some
from .parameters import Call, Result, Results, Static
from .values import Fault, Trace, Value

_INT64 = np.iinfo(np.int64)


def describe(tracer: Tracer, function: Any, call: Call) -> Dependencies:
    """Finds the function's `Results`. The tracer's one argument stands for every operand."""
    trace = _new_trace(tracer, function, call, is_kernel=False, has_faults=True)
    unknown = trace.number(tracer.argument(0)[1])
    operands = [cast(trace, unknown, x) for x in call.arguments if not isinstance(x, Static)]
    runs = [_call_function(trace, function, call, each) for each in _as_python(trace, operands)]
    needs_reports = trace.needs_reports
    with trace.ignoring_faults():
        samples = [] if call.otypes else _call_function(trace, function, call, operands)
    dtypes = call.otypes or [for_device(trace, dtype_of(trace, x)) for x in samples]
    if len(runs[0]) != len(dtypes):
        trace.fail(f"it gives {len(runs[0])} results, but otypes has {len(dtypes)}")
    each = tuple(_result(trace, *parts) for parts in zip(dtypes, *runs, strict=True))
    for values in runs:
        _all_converted(trace, values, each)
    trace.dependencies.results = Results(each, needs_reports, trace.has_faults)
    tracer.set_result(unknown.handle)
    return trace.dependencies


def one_result(
    tracer: Tracer, function: Any, call: Call, results: Results, position: int
) -> Dependencies:
    """Traces the result at `position` as a scalar function, which can fuse with other work."""
    trace = _new_trace(tracer, function, call, is_kernel=False, has_faults=results.has_faults)
    operands = [trace.number(tracer.argument(index)[1]) for index in range(_operand_count(call))]
    tracer.set_result(handle(trace, _compute(trace, function, call, results, operands)[position]))
    return trace.dependencies


def all_results(tracer: Tracer, function: Any, call: Call, results: Results) -> Dependencies:
    """Traces a kernel that takes the operands and then the outputs, all shaped as its range."""
    trace = _new_trace(tracer, function, call, is_kernel=True, has_faults=results.has_faults)
    index = tuple(trace.number(tracer.position("global_id", a)) for a in range(tracer.rank()))

    def element(position: int) -> Any:
        return NumberArray(trace, tracer.argument(position)[1]).select(index)

    count = _operand_count(call)
    operands = [element(position).read() for position in range(count)]
    for position, value in enumerate(_compute(trace, function, call, results, operands), count):
        element(position).assign(value)
    return trace.dependencies


def _new_trace(
    tracer: Tracer, function: Any, call: Call, *, is_kernel: bool, has_faults: bool
) -> Trace:
    real = np.float64 if call.has_float64 else np.float32
    trace = Trace(tracer, is_kernel=is_kernel, python_float=real)
    if isinstance(function, FunctionType):
        code = function.__code__
        tracer.locate(code.co_filename, code.co_firstlineno, "", 0, 0)
    if has_faults:
        trace.status = trace.variable("status")
        tracer.assign(trace.status, handle(trace, np.int32(0)))
    return trace


def _operand_count(call: Call) -> int:
    return sum(not isinstance(argument, Static) for argument in call.arguments)


def _as_python(trace: Trace, operands: list[Value]) -> list[list[Value]]:
    """Lists of the operands as Python's numbers. If any are uint64, a second has those as int64."""
    plain = [as_python(trace, x) for x in operands]
    if not any(_is_uint64(trace, x) for x in plain):
        return [plain]
    signed = [cast(trace, x, np.int64, weak=True) if _is_uint64(trace, x) else x for x in plain]
    return [plain, signed]


def _is_uint64(trace: Trace, value: Value) -> bool:
    return bool(dtype_of(trace, value) == np.uint64)


def _compute(
    trace: Trace, function: Any, call: Call, results: Results, operands: list[Value]
) -> tuple[Value, ...]:
    """The results, and then the status if there is one."""
    tracer, slot = trace.tracer, Slot(trace, trace.key(function))

    def run(numbers: list[Value]) -> tuple[Value, ...]:
        return _all_converted(trace, _call_function(trace, function, call, numbers), results.each)

    def run_if(condition: Value, numbers: list[Value]) -> None:
        tracer.begin_if(handle(trace, condition))
        with trace.block():
            if trace.status is not None:
                tracer.assign(trace.status, handle(trace, np.int32(0)))
            slot.put(run(numbers))
        tracer.end_if()

    def status() -> tuple[Value, ...]:
        return () if trace.status is None else (trace.number(tracer.read(trace.status)),)

    plain, *signed = _as_python(trace, operands)
    if not signed:
        return *run(plain), *status()
    # The version with int64s is tried first, since only it allows negative values. The one with
    # uint64s runs where an operand is too large for it, or where it overflows.
    tests = (apply(trace, "greater", x, _INT64.max) for x in operands if _is_uint64(trace, x))
    large = some(trace, tests)
    run_if(negate(trace, large), signed[0])
    overflows = (apply(trace, "equal", x, Fault.OVERFLOW) for x in status())
    run_if(some(trace, (large, *overflows)), plain)
    return *slot.get(), *status()


def _call_function(
    trace: Trace, function: Any, call: Call, operands: Iterable[Value]
) -> list[Value]:
    rest = iter(operands)
    values = [
        adopt(trace, x.value, "an excluded argument") if isinstance(x, Static) else next(rest)
        for x in call.arguments
    ]
    split = len(values) - len(call.keywords)
    keywords = dict(zip(call.keywords, values[split:], strict=True))
    result = calls.call(trace, function, values[:split], keywords)
    return [as_number(trace, x) for x in (result if isinstance(result, tuple) else [result])]


def _result(trace: Trace, dtype: np.dtype[Any], *values: Value) -> Result:
    found = [dtype_of(trace, value) for value in values]
    if found[0].kind == "c" and dtype.kind not in "bc":
        trace.fail(f"cannot convert a complex result to {dtype}: use its real part or abs")
    # The range check works on int64s, which cannot hold a uint64. A fault in the status covers that
    # dtype instead.
    if dtype.kind not in "iu" or dtype == np.uint64:
        return Result(dtype, False)
    return Result(dtype, not all(np.can_cast(each, dtype) for each in found))


def _all_converted(trace: Trace, values: list[Value], each: Iterable[Result]) -> tuple[Value, ...]:
    return tuple(_converted(trace, *pair) for pair in zip(values, each, strict=True))


def _converted(trace: Trace, value: Value, result: Result) -> Value:
    """Converts a value to the result's dtype, or to the int64 whose range is checked later.

    The largest int64 stands for any value that is out of range, and the smallest for NaN.
    """
    value = trace.number(handle(trace, value))
    if result.dtype == np.uint64:
        strict.check_fits(trace, value, result.dtype)
    if not result.is_checked:
        return cast(trace, value, result.dtype)
    kind = dtype_of(trace, value).kind
    if kind == "u":
        value = apply(trace, "minimum", cast(trace, value, np.uint64), _INT64.max)
    whole = cast(trace, value, np.int64)
    if kind != "f":
        return whole
    whole = apply(trace, "where", apply(trace, "equal", whole, _INT64.min), _INT64.max, whole)
    return apply(trace, "where", apply(trace, "isnan", value), _INT64.min, whole)
