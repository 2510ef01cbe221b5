"""Python's operators, attributes and subscripts on values."""

from __future__ import annotations

import ast
import enum
import functools
import operator
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numpy as np

from . import parallel, scalars, strict, views
from .arrays import Array, NumberArray, PackedArray, RecordArray, is_row, part_of
from .frame import static_attribute
from .numbers import (
    Condition,
    as_number,
    cast,
    dtype_of,
    every,
    holds,
    negate,
    some,
    truth,
    type_of,
)
from .sequences import pick, size
from .values import Method, Number, Trace, Traced, Value, Variant, describe, is_number, is_static

_OPERATORS: dict[type[ast.AST], tuple[str, Callable[..., Any]]] = {
    ast.Add: ("add", operator.add),
    ast.Sub: ("subtract", operator.sub),
    ast.Mult: ("multiply", operator.mul),
    ast.Div: ("divide", operator.truediv),
    ast.FloorDiv: ("floor_divide", operator.floordiv),
    ast.Mod: ("remainder", operator.mod),
    ast.Pow: ("pow", operator.pow),
    ast.LShift: ("bitwise_left_shift", operator.lshift),
    ast.RShift: ("bitwise_right_shift", operator.rshift),
    ast.BitAnd: ("bitwise_and", operator.and_),
    ast.BitOr: ("bitwise_or", operator.or_),
    ast.BitXor: ("bitwise_xor", operator.xor),
    ast.USub: ("negative", operator.neg),
    ast.UAdd: ("positive", operator.pos),
    ast.Invert: ("bitwise_invert", operator.invert),
    ast.Eq: ("equal", operator.eq),
    ast.NotEq: ("not_equal", operator.ne),
    ast.Lt: ("less", operator.lt),
    ast.LtE: ("less_equal", operator.le),
    ast.Gt: ("greater", operator.gt),
    ast.GtE: ("greater_equal", operator.ge),
}
# The functions of the `operator` module, as the syntax that they stand for.
SYNTAX = {function: kind for kind, (_, function) in _OPERATORS.items()} | {
    operator.matmul: ast.MatMult
}
_MIRRORED = {"eq": "eq", "ne": "ne", "lt": "gt", "gt": "lt", "le": "ge", "ge": "le"}


def operate(trace: Trace, kind: type[ast.AST], *operands: Value) -> Value:
    if (result := _overloaded(trace, kind, operands)) is not NotImplemented:
        return result
    if any(map(is_row, operands)):
        from . import rows

        return rows.operate(trace, kind, *operands)
    if kind not in _OPERATORS:
        trace.fail("`@` takes arrays")
    op, static = _OPERATORS[kind]
    if trace.dialect and all(is_number(x) or isinstance(x, Traced) for x in operands):
        return trace.dialect.operate(trace, op, operands)
    tuples = [x for x in operands if isinstance(x, tuple)]
    rearranges = tuples and not any(isinstance(x, Traced) for x in operands)
    if is_static(operands) or (rearranges and kind in (ast.Add, ast.Mult)):
        return trace.fold(static, *operands)
    if kind in (ast.Eq, ast.NotEq) and len(tuples) == 2:
        equal = _equal_tuples(trace, *tuples)
        return equal if kind is ast.Eq else negate(trace, equal)
    if trace.python_float:
        operands = _as_python_takes(trace, kind, operands)
    return strict.operate(trace, op, *operands)


def _overloaded(trace: Trace, kind: type[ast.AST], operands: tuple[Value, ...]) -> Value:
    """Calls a named tuple's own method for an operator. NotImplemented if there is none."""
    if not any(isinstance(x, tuple) for x in operands):
        return NotImplemented
    from .calls import call

    name = (_OPERATORS[kind][1] if kind in _OPERATORS else operator.matmul).__name__.rstrip("_")
    attempts = [(name, operands), (_MIRRORED.get(name, "r" + name), operands[::-1])]
    for stem, arguments in attempts[: len(operands)]:
        method = getattr(type(arguments[0]), f"__{stem}__", None)
        is_own = isinstance(arguments[0], tuple) and isinstance(method, FunctionType)
        if is_own and (result := call(trace, method, list(arguments), {})) is not NotImplemented:
            return result
    if kind is ast.NotEq and (equal := _overloaded(trace, ast.Eq, operands)) is not NotImplemented:
        return negate(trace, truth(trace, equal))
    return NotImplemented


def _as_python_takes(
    trace: Trace, kind: type[ast.AST], operands: tuple[Value, ...]
) -> tuple[Value, ...]:
    """Adjusts the operands of `~` and `**`, where Python's numbers differ from NumPy's.

    Only a vectorized function has Python's numbers.
    """
    last = as_number(trace, operands[-1])
    if not isinstance(last, Number):
        return operands
    if kind is ast.Invert and type_of(trace, last) is bool:
        return (cast(trace, last, np.int64, weak=True),)
    if kind is ast.Pow and dtype_of(trace, last).kind == "i":
        # An integer's negative power would be a float, so the kernel reports it.
        trace.needs_reports |= dtype_of(trace, operands[0]).kind in "biu"
    return operands


def _equal_tuples(trace: Trace, a: tuple[Value, ...], b: tuple[Value, ...]) -> Condition:
    if len(a) != len(b):
        return False
    equal = (truth(trace, operate(trace, ast.Eq, *pair)) for pair in zip(a, b, strict=True))
    return every(trace, equal)


def compare(trace: Trace, kind: type[ast.AST], left: Value, right: Value) -> Value:
    if kind in (ast.Is, ast.IsNot):
        result = _identical(trace, left, right)
    elif kind in (ast.In, ast.NotIn):
        result = _contains(trace, right, left)
    else:
        return operate(trace, kind, left, right)
    return result if kind in (ast.Is, ast.In) else negate(trace, result)


def _identical(trace: Trace, left: Value, right: Value) -> Condition:
    if left is None or right is None:
        return holds(trace, right if left is None else left, lambda value: value is None)
    if isinstance(left, Traced) or isinstance(right, Traced):
        trace.fail("`is` compares only with None in a kernel: use ==")
    return left is right


def _contains(trace: Trace, container: Value, value: Value) -> Condition:
    if is_static((container, value)):
        return bool(trace.fold(operator.contains, container, value))
    if not isinstance(container, tuple | set | frozenset):
        trace.fail(f"`in` needs a tuple in a kernel, not {describe(container)}")
    equal = (truth(trace, operate(trace, ast.Eq, value, element)) for element in container)
    return some(trace, equal)


def subscript(trace: Trace, owner: Value, index: Value) -> Value:
    if isinstance(owner, Array):
        return part_of(owner, index).read()
    if isinstance(owner, Traced):
        trace.fail(f"cannot index {describe(owner)}")
    if isinstance(owner, tuple) and isinstance(index, Traced):
        return pick(trace, owner, as_number(trace, index))
    if not isinstance(owner, tuple | dict | str | bytes | range | enum.EnumType):
        trace.fail(f"cannot index {describe(owner)}: pass an array as an argument")
    return trace.fold(operator.getitem, owner, index)


def attribute(trace: Trace, owner: Value, name: str) -> Value:
    if isinstance(owner, tuple) and isinstance(found := getattr(type(owner), name, None), property):
        from .calls import call

        return call(trace, found.fget, [owner], {})
    if isinstance(owner, parallel.Handle):
        return parallel.attribute(trace, owner, name)
    if isinstance(owner, Array):
        return _array_attribute(trace, owner, name)
    if isinstance(owner, Number | Variant) and name in scalars.PROPERTIES:
        return scalars.PROPERTIES[name](trace, owner)
    if isinstance(owner, Number | Variant) and name in scalars.METHODS:
        return Method(scalars.METHODS[name], owner)
    if isinstance(owner, Traced):
        trace.fail(f"{describe(owner)} has no attribute '{name}' in a kernel")
    return static_attribute(trace, owner, name)


def _array_attribute(trace: Trace, array: Array, name: str) -> Value:
    # A record's fields hide these names. An array's do not, and can be reached with a string.
    has_field = isinstance(array, RecordArray) and name in array.fields
    if not (has_field and array.ndim == 0):
        if name in ("shape", "ndim"):
            return getattr(array, name)
        if name == "size":
            return size(trace, array.shape)
        if name == "T":
            return array.transpose()
    if isinstance(array, RecordArray):
        return array.field(name).read()
    if isinstance(array, NumberArray | PackedArray) and name in ("dtype", "itemsize"):
        return array.dtype if name == "dtype" else array.dtype.itemsize
    if isinstance(array, NumberArray) and name == "view":
        return Method(views.view, array)
    is_strided = isinstance(array, NumberArray) and (
        trace.dialect or trace.tracer.may_have_gaps(array.view)
    )
    if is_strided and name in ("reshape", "ravel"):
        return Method(getattr(views, name), array)
    from . import rows

    if isinstance(array, NumberArray) and name in ("real", "imag"):
        return rows.part(trace, array, imaginary=name == "imag")
    if isinstance(array, NumberArray | PackedArray) and rows.has_method(name):
        return Method(functools.partial(rows.call_method, name), array)
    trace.fail(f"{describe(array)} has no attribute '{name}' in a kernel")
