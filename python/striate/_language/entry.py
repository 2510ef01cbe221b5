"""The start of a trace: turns a launch's parameters into values, and runs the function."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from .._core import Tracer
from . import calls, statements
from .arrays import Array, NumberArray, PackedArray, RecordArray, UnionArray
from .captures import Captures
from .dependencies import Dependencies
from .frame import Closure, Frame, adopt
from .names import Helper
from .parallel import ITEM
from .parameters import Group, Packed, Parameter, Plain, Records, Static
from .values import Trace, Value, like_tuple


def run_kernel(
    tracer: Tracer, function: Any, parameters: Sequence[Parameter], captures: Captures | None
) -> Dependencies:
    trace = Trace(tracer, is_kernel=True)
    if captures is None:
        allow_captures(trace, Captures(), Group(()))
    else:
        allow_captures(trace, captures, parameters[0])
        parameters = parameters[1:]
    closure = kernel_closure(trace, function)
    arguments = [ITEM, *argument_values(trace, closure, parameters, 1)]
    statements.run_function(Frame(trace, closure, calls.bind(trace, closure, arguments, {}), None))
    return trace.dependencies


def allow_captures(trace: Trace, captures: Captures, hidden: Parameter) -> None:
    assert isinstance(hidden, Group)
    pairs = zip(hidden.parameters, captures.found, strict=False)
    passed = [parameter_value(trace, parameter, name) for parameter, (name, _) in pairs]
    trace.capture = functools.partial(captures.find, passed)


def kernel_closure(trace: Trace, function: Any) -> Closure:
    closure = calls.closure_of(
        trace, function.function if isinstance(function, Helper) else function
    )
    trace.tracer.locate(*closure.definition.location(closure.definition.node))
    return closure


def argument_values(
    trace: Trace, closure: Closure, parameters: Sequence[Parameter], first: int
) -> list[Value]:
    """The values of the function's parameters from position `first` on."""
    signature = closure.definition.node.args
    names = [argument.arg for argument in (*signature.posonlyargs, *signature.args)][first:]
    rest = signature.vararg.arg if signature.vararg else "arguments"
    names += [f"{rest}[{index}]" for index in range(len(parameters) - len(names))]
    return [parameter_value(trace, *pair) for pair in zip(parameters, names, strict=False)]


def parameter_value(trace: Trace, parameter: Parameter, name: str) -> Value:
    if isinstance(parameter, Static):
        return adopt(trace, parameter.value, name)
    if isinstance(parameter, Group):
        elements = [
            parameter_value(trace, each, f"{name}[{index}]")
            for index, each in enumerate(parameter.parameters)
        ]
        return like_tuple(parameter.kind, elements)
    if isinstance(parameter, Plain):
        is_array, argument = trace.tracer.argument(parameter.index)
        if not is_array:
            return trace.number(argument)
        trace.tracer.name(argument, name)
        return NumberArray(trace, argument)
    if isinstance(parameter, Packed):
        return PackedArray(parameter_value(trace, Plain(parameter.index), name), parameter.dtype)
    if isinstance(parameter, Records):
        fields: dict[str, Array] = {
            field: parameter_value(trace, each, f"{name}.{field}")
            for field, each in parameter.fields.items()
        }
        fewest = min(field.ndim for field in fields.values())
        return RecordArray(trace, fields, fewest if parameter.ndim is None else parameter.ndim)
    trace.has_optionals = True
    alternatives = {
        dtype: None if payload is None else parameter_value(trace, payload, name)
        for dtype, payload in parameter.alternatives
    }
    return UnionArray(parameter_value(trace, parameter.tag, name), alternatives)
