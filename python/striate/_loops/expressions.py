"""Traces expressions."""

from __future__ import annotations

import ast
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from . import calls, comprehensions, lists, random_numbers, statements
from .frame import Context, Frame
from .inputs import MOST_ITEMS
from .joins import Meeting
from .values import (
    ABSENT,
    Compound,
    Either,
    Input,
    Method,
    Number,
    Tensor,
    Unsupported,
    Value,
    describe,
)

OPERATORS: dict[type, str] = {
    ast.Add: "add",
    ast.Sub: "subtract",
    ast.Mult: "multiply",
    ast.Div: "divide",
    ast.FloorDiv: "floor_divide",
    ast.Mod: "remainder",
    ast.Pow: "pow",
    ast.LShift: "bitwise_left_shift",
    ast.RShift: "bitwise_right_shift",
    ast.BitAnd: "bitwise_and",
    ast.BitOr: "bitwise_or",
    ast.BitXor: "bitwise_xor",
    ast.USub: "negative",
    ast.UAdd: "positive",
    ast.Invert: "bitwise_invert",
    ast.Eq: "equal",
    ast.NotEq: "not_equal",
    ast.Lt: "less",
    ast.LtE: "less_equal",
    ast.Gt: "greater",
    ast.GtE: "greater_equal",
}
_CHOSEN = ".chosen"
_MOST_UNPACKED = 16


def raw(frame: Frame, node: ast.expr) -> Value:
    """The value of an expression. That of a call or a conditional may be an `Either`."""
    if type(node) not in _EXPRESSIONS:
        raise Unsupported(
            f"{_UNSUPPORTED.get(type(node), 'this kind of expression')} is not compiled"
        )
    return _EXPRESSIONS[type(node)](frame, node)


def evaluate(frame: Frame, node: ast.expr) -> Value:
    return frame.trace.resolved(raw(frame, node))


def calls_in(node: ast.AST) -> bool:
    return any(isinstance(each, ast.Call) for each in ast.walk(node))


def operand(frame: Context, value: Value, dtype: np.dtype | None = None) -> Number | Tensor:
    """A number or an array, as NumPy makes one of an operand."""
    value = frame.trace.inputs.opened(frame.trace.resolved(value))
    if isinstance(value, Compound) and issubclass(value.kind, tuple | list):
        return frame.tracer.from_items([operand(frame, each, dtype) for each in value.items], dtype)
    if not isinstance(value, Number | Tensor):
        raise Unsupported(f"it computes with {describe(value)}")
    return value


def same_kind(frame: Frame, new: Tensor, old: Tensor) -> Tensor:
    """The result of an in-place operator on a copy."""
    if not np.can_cast(new.dtype, old.dtype, "same_kind") or new.ndim != old.ndim:
        raise Unsupported("its result does not fit the array that it updates")
    return new


def unpacked(frame: Context, value: Value, count: int | None = None) -> tuple[Value, ...]:
    """The items of a sequence whose length is known."""
    value = frame.trace.inputs.opened(frame.trace.resolved(value))
    if isinstance(frame, Frame) and lists.is_list(value):
        frame.has_read = True
        return lists.items(frame.trace, value, count)
    if isinstance(value, Tensor) and value.ndim:
        array = frame.tracer.stored(value)
        length = array.shape[0].known
        if length is None or length > _MOST_UNPACKED:
            raise Unsupported("it unpacks an array that is not known to be short")
        frame.has_read = True
        items = tuple(frame.tracer.item_at(array, frame.tracer.constant(i)) for i in range(length))
    elif isinstance(value, Compound) and issubclass(value.kind, tuple | list):
        items = value.items
    else:
        raise Unsupported(f"it unpacks {describe(value)}")
    if count not in (None, len(items)):
        raise Unsupported(f"it unpacks {len(items)} values into {count}")
    return items


def truth(frame: Context, value: Value) -> Number:
    if isinstance(frame, Frame) and lists.stays(frame.trace, value):
        frame.has_read = True
        return frame.tracer.truth(lists.length(frame.trace, value))
    value = frame.trace.inputs.opened(value)
    if isinstance(value, Compound) and issubclass(value.kind, tuple | list):
        return frame.tracer.constant(bool(value.items))
    if value is None or isinstance(value, str):
        return frame.tracer.constant(bool(value))
    return frame.tracer.truth(frame.trace.number(value))


def choice(
    frame: Frame,
    holds: Number,
    yes: Callable[[], Value],
    no: Callable[[], Value],
    *,
    at_any_cost: bool = False,
) -> Value:
    if holds.known is not None:
        return yes() if holds.known else no()
    tracer, end = frame.tracer, Meeting(frame.trace)
    was_conditional, frame.is_conditional = frame.is_conditional, True
    tracer.begin_if(holds)
    end.arrive({_CHOSEN: frame.trace.kept(yes())})
    tracer.begin_else()
    end.arrive({_CHOSEN: frame.trace.kept(no())})
    frame.is_conditional = was_conditional
    values = end.select(holds, [_CHOSEN], at_any_cost=at_any_cost) if tracer.is_idle() else None
    (tracer.cancel if values else tracer.end)()
    return (values or end.merge([_CHOSEN]) or {})[_CHOSEN]


def _short_circuit(
    frame: Frame, is_and: bool, parts: list[Callable[[], Value]], *, is_test: bool
) -> Value:
    """`and` or `or`. For a test, the parts give truth values."""
    first = parts[0]()
    if len(parts) == 1:
        return first
    first = frame.trace.resolved(first)
    arms = [
        lambda: _short_circuit(frame, is_and, parts[1:], is_test=is_test),
        lambda: frame.tracer.constant(not is_and) if is_test else first,
    ]
    return choice(
        frame, truth(frame, first), *(arms if is_and else arms[::-1]), at_any_cost=is_test
    )


def condition(frame: Frame, node: ast.expr) -> Number:
    """Whether an expression is true."""
    if isinstance(node, ast.BoolOp):
        parts: list[Any] = [lambda each=each: condition(frame, each) for each in node.values]
        return truth(
            frame, _short_circuit(frame, isinstance(node.op, ast.And), parts, is_test=True)
        )
    if isinstance(node, ast.Compare):
        return truth(frame, frame.trace.resolved(_compare(frame, node, is_test=True)))
    return truth(frame, evaluate(frame, node))


def _boolean(frame: Frame, node: ast.BoolOp) -> Value:
    parts: list[Any] = [lambda each=each: raw(frame, each) for each in node.values]
    return _short_circuit(frame, isinstance(node.op, ast.And), parts, is_test=False)


def is_none(frame: Frame, value: Value) -> Number:
    trace = frame.trace
    if not isinstance(value, Either):
        return frame.tracer.constant(trace.resolved(value) is None)
    codes = {id(each): code for code, each in value.choices.items()}
    if id(ABSENT) in codes:
        frame.tracer.require(frame.tracer.negation(trace.has_code(value, codes[id(ABSENT)])))
    return trace.has_code(value, codes.get(id(None), -1))


def _comparison(frame: Frame, op: ast.cmpop, a: Value, b: Value) -> Value:
    tracer, inputs = frame.tracer, frame.trace.inputs
    if isinstance(op, ast.In | ast.NotIn):
        if isinstance(b, Tensor):
            raise Unsupported("it looks for a value in an array")
        tests: list[Any] = [
            lambda each=each: truth(frame, _comparison(frame, ast.Eq(), a, each))
            for each in unpacked(frame, b)
        ]
        if any(
            isinstance(a, Number) and dtype.kind in "fc" for dtype, _ in getattr(a, "types", ())
        ):
            # Python would also find a NaN by its identity.
            tracer.require(frame.trace.operate("equal", a, a))
        found = (
            truth(frame, _short_circuit(frame, False, tests, is_test=True))
            if tests
            else tracer.constant(False)
        )
        return found if isinstance(op, ast.In) else tracer.negation(found)
    if isinstance(op, ast.Is | ast.IsNot):
        if b is not None:
            raise Unsupported("it compares identities")
        return is_none(frame, a) if isinstance(op, ast.Is) else tracer.negation(is_none(frame, a))
    a, b = frame.trace.resolved(a), frame.trace.resolved(b)
    if isinstance(op, ast.Eq | ast.NotEq) and all(
        type(getattr(x, "sample", x)) is str for x in (a, b)
    ):
        return tracer.constant((inputs.static(a) == inputs.static(b)) == isinstance(op, ast.Eq))
    return operate(frame, op, a, b)


def _compare(frame: Frame, node: ast.Compare, *, is_test: bool = False) -> Value:
    is_identity = isinstance(node.ops[0], ast.Is | ast.IsNot) and isinstance(node.left, ast.Name)
    sides = [frame.look_up(getattr(node.left, "id", "")) if is_identity else raw(frame, node.left)]

    def compare_next() -> Value:
        index = len(sides) - 1
        sides.append(raw(frame, node.comparators[index]))
        result = _comparison(frame, node.ops[index], *sides[-2:])
        return truth(frame, result) if is_test else result

    return _short_circuit(frame, True, [compare_next] * len(node.ops), is_test=is_test)


def operate(frame: Context, op: ast.AST, *values: Value) -> Value:
    if not any(isinstance(each, Tensor) for each in values):
        return frame.tracer.apply(
            OPERATORS.get(type(op), "@ of numbers"), [*map(frame.trace.number, values)], True
        )
    frame.has_read = True
    operands: list[Any] = [operand(frame, each) for each in values]
    if not isinstance(op, ast.MatMult):
        return frame.tracer.apply(OPERATORS[type(op)], operands, True)
    if not all(isinstance(each, Tensor) for each in operands):
        raise Unsupported("it takes a number for a matrix")
    return frame.tracer.matmul(*operands)


def _unary(frame: Frame, node: ast.UnaryOp) -> Value:
    if isinstance(node.op, ast.Not):
        return frame.tracer.negation(condition(frame, node.operand))
    return operate(frame, node.op, evaluate(frame, node.operand))


def _constant(frame: Frame, node: ast.Constant) -> Value:
    value: Any = node.value
    is_number = isinstance(value, float | complex) or (isinstance(value, int) and value < 2**63)
    return frame.tracer.constant(value) if is_number else value


def items_of(frame: Frame, nodes: list[ast.expr]) -> list[Value]:
    """The values of a display's items or a call's arguments."""
    values: list[Value] = []
    for node in nodes:
        if isinstance(node, ast.Starred):
            values += unpacked(frame, evaluate(frame, node.value))
        else:
            values.append(evaluate(frame, node))
    return values


def _slice(frame: Frame, node: ast.Slice) -> Compound:
    return Compound(
        slice, tuple(each and evaluate(frame, each) for each in (node.lower, node.upper, node.step))
    )


def subscripts(frame: Context, key: Value) -> list[Any]:
    """An array's subscripts, as the tracer takes them."""
    trace = frame.trace
    key = trace.inputs.opened(key)
    found: list[Any] = []
    for item in key.items if isinstance(key, Compound) and issubclass(key.kind, tuple) else [key]:
        each = trace.inputs.opened(trace.resolved(item))
        if isinstance(each, Compound) and each.kind is slice:
            found.append([None if part is None else trace.number(part) for part in each.items])
        else:
            found.append(each if each is None or each is ... else operand(frame, each))
    return found


def pick(frame: Frame, items: tuple[Value, ...], position: Number, first: int = 0) -> Value:
    if len(items) == 1:
        return items[0]
    half = len(items) // 2
    return choice(
        frame,
        frame.trace.operate("less", position, first + half),
        lambda: pick(frame, items[:half], position, first),
        lambda: pick(frame, items[half:], position, first + half),
    )


def indexed(frame: Frame, node: ast.expr, *, is_target: bool = False) -> Value:
    """The value of what stands before a subscript."""
    if isinstance(node, ast.Subscript):
        return frame.trace.resolved(_subscript(frame, node, "stored" if is_target else "read"))
    return evaluate(frame, node)


def _subscript(frame: Frame, node: ast.Subscript, use: str = "") -> Value:
    """If the result is only indexed again, `use` says whether its item is "read" or "stored"."""
    trace = frame.trace
    whole = indexed(frame, node.value, is_target=use == "stored")
    rows = lists.rows_in(whole)
    stays = lists.stays(trace, whole) or (
        rows and not isinstance(node.slice, ast.Constant | ast.Slice)
    )
    if rows and use == "read" and sum(map(len, rows)) <= MOST_ITEMS and not trace.learnt.changed:
        # A small table is read ahead, so that the loop may be parallel.
        table = trace.inputs.opened(whole)
        if isinstance(table, Compound):
            whole, stays = Compound(list, tuple(map(trace.inputs.opened, table.items))), False
    if stays:
        position = frame.tracer.to_index(trace.number(evaluate(frame, node.slice)))
        frame.has_read = True
        return lists.item(trace, lists.inside(whole, position), is_indexed=bool(use))
    if isinstance(whole, Input) and type(whole.sample) is dict:
        name = evaluate(frame, node.slice)
        if type(getattr(name, "sample", name)) is not str:
            raise Unsupported("it indexes a dict with what is not a string")
        return trace.inputs.lookup(whole, trace.inputs.static(name))
    whole = trace.inputs.opened(whole)
    if isinstance(whole, Tensor):
        key = subscripts(frame, evaluate(frame, node.slice))
        frame.has_read = True
        return frame.tracer.get_item(whole, key)
    if (
        not isinstance(whole, Compound)
        or not issubclass(whole.kind, tuple | list)
        or not whole.items
    ):
        raise Unsupported(f"it indexes {describe(whole)}")
    index = evaluate(frame, node.slice)
    if isinstance(index, Compound) and index.kind is slice:
        part = slice(*(None if each is None else trace.integer(each) for each in index.items))
        if part.step == 0:
            raise Unsupported("a slice has a step of 0")
        return Compound(list if whole.kind is list else tuple, whole.items[part])
    return pick(
        frame,
        whole.items,
        frame.tracer.locate(trace.number(index), frame.tracer.constant(len(whole.items))),
    )


def _array_attribute(frame: Frame, array: Tensor, name: str) -> Value:
    tracer = frame.tracer
    if name in ("shape", "size"):
        shape = tracer.dense(array).shape
        size = tracer.constant(1)
        for length in shape:
            size = tracer.stepped(tracer.constant(0), size, length)
        return size if name == "size" else Compound(tuple, tuple(shape))
    if name in ("ndim", "itemsize"):
        return tracer.constant(array.ndim if name == "ndim" else array.dtype.itemsize)
    if name == "T":
        return tracer.transposed(array, list(reversed(range(array.ndim))))
    return array.dtype if name == "dtype" else Method(array, name)


def _attribute(frame: Frame, node: ast.Attribute) -> Value:
    owner, name = evaluate(frame, node.value), node.attr
    if isinstance(owner, Number | Tensor) and name in ("real", "imag"):
        return frame.tracer.part(owner, name == "imag")
    if isinstance(owner, Tensor):
        return _array_attribute(frame, owner, name)
    is_of_ufunc = calls.is_ufunc(getattr(owner, "sample", None)) and name == "outer"
    if isinstance(owner, Number) or is_of_ufunc:
        return Method(owner, name)
    if lists.is_list(owner) and name in lists.METHODS:
        return Method(owner, name)
    if random_numbers.is_generator(owner) and random_numbers.has_method(owner, name):
        return Method(owner, name)
    if isinstance(owner, Compound) and name in getattr(owner.kind, "_fields", ()):
        return owner.items[getattr(owner.kind, "_fields", ()).index(name)]
    if not isinstance(owner, Input) or isinstance(owner.sample, list | dict | set | str):
        raise Unsupported(f"it uses .{name} of {describe(owner)}")
    value = frame.trace.attributes.read(frame, owner, name)
    if isinstance(getattr(value, "sample", None), property) and not isinstance(
        owner.sample, type | ModuleType
    ):
        return calls.inline(
            frame, node, frame.trace.inputs.field(value, "fget"), [owner], {}, may_write=False
        )
    return value


def _named(frame: Frame, node: ast.NamedExpr) -> Value:
    if frame.is_conditional or node.target.id not in frame.handed_back:
        raise Unsupported("it assigns inside a conditional expression")
    value = frame.values[node.target.id] = statements.bindable(frame, evaluate(frame, node.value))
    return value


_EXPRESSIONS: dict[type, Callable[[Frame, Any], Value]] = {
    ast.Constant: _constant,
    ast.Name: lambda frame, node: frame.trace.resolved(frame.look_up(node.id)),
    ast.Attribute: _attribute,
    ast.Subscript: _subscript,
    ast.Slice: _slice,
    ast.Tuple: lambda frame, node: Compound(tuple, tuple(items_of(frame, node.elts))),
    ast.List: lambda frame, node: Compound(list, tuple(items_of(frame, node.elts))),
    ast.BinOp: lambda frame, node: operate(
        frame, node.op, *items_of(frame, [node.left, node.right])
    ),
    ast.UnaryOp: _unary,
    ast.BoolOp: _boolean,
    ast.Compare: _compare,
    ast.IfExp: lambda frame, node: choice(
        frame,
        condition(frame, node.test),
        lambda: raw(frame, node.body),
        lambda: raw(frame, node.orelse),
    ),
    ast.NamedExpr: _named,
    ast.ListComp: lambda frame, node: comprehensions.unrolled(frame, node),
    ast.Call: lambda frame, node: calls.call(frame, node),
}
_UNSUPPORTED: dict[Any, str] = {
    **dict.fromkeys((ast.SetComp, ast.DictComp, ast.GeneratorExp), "this comprehension"),
    **dict.fromkeys((ast.Yield, ast.YieldFrom), "yield"),
    ast.JoinedStr: "an f-string",
    ast.Lambda: "a lambda",
    ast.Dict: "a dict",
    ast.Set: "a set",
}
