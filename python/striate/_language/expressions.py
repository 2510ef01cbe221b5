"""Evaluates the expressions of a kernel, to static values or to the tracer's."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Callable
from typing import Any, NoReturn, TypeAlias

import numpy as np

from . import calls, operators, statements, text
from .arrays import Array, is_row
from .frame import Frame, available
from .joins import Join, Slot
from .numbers import Condition, apply, both, dtype_of, either, narrowed, negate, settled, truth
from .parallel import ITEM, POSITIONS
from .sequences import unpack
from .syntax import assigned_names
from .values import Method, Narrowing, Number, Value, Variant, is_number, is_static

_Evaluator: TypeAlias = Callable[[Frame, ast.expr], Value]

_UNSUPPORTED = {
    "List": "a list: use a tuple or an array",
    "Dict": "a dict",
    "Set": "a set",
    **dict.fromkeys(("ListComp", "SetComp", "DictComp"), "this comprehension: use a loop"),
    **dict.fromkeys(("Yield", "YieldFrom"), "`yield`"),
    **dict.fromkeys(("Try", "TryStar"), "`try`"),
    **dict.fromkeys(("Import", "ImportFrom"), "`import`: import outside the kernel"),
    "Match": "`match`: use `if`",
    "Delete": "`del`",
    "ClassDef": "`class`",
}


def refuse(frame: Frame, node: ast.AST) -> NoReturn:
    kind = type(node).__name__
    subject, colon, remedy = _UNSUPPORTED.get(kind, f"`{kind.lower()}`").partition(":")
    frame.fail(node, f"{subject} is not supported in a kernel{colon}{remedy}")


def evaluate(frame: Frame, node: ast.expr) -> Value:
    return _EVALUATORS.get(type(node), refuse)(frame, node)


def iterable(frame: Frame, node: ast.expr) -> Value:
    """Evaluates what is only iterated or searched, where a list or a set acts as a tuple."""
    if isinstance(node, ast.ListComp | ast.GeneratorExp):
        return tuple(_comprehend(frame, node.elt, node.generators))
    return _tuple(frame, node) if isinstance(node, ast.List | ast.Set) else evaluate(frame, node)


def array_like(frame: Frame, node: ast.expr) -> Value:
    """Evaluates what becomes an array, where lists at any depth act as tuples."""
    if isinstance(node, ast.List | ast.Tuple):
        return tuple(_elements(frame, node.elts, array_like))
    if isinstance(node, ast.ListComp):
        return tuple(_comprehend(frame, node.elt, node.generators, array_like))
    return evaluate(frame, node)


def index(frame: Frame, owner: Value, node: ast.expr) -> Value:
    """Evaluates a subscript. In that of an array, a list gives positions."""
    if not isinstance(owner, Array):
        return evaluate(frame, node)
    key = array_like(frame, node)
    return (key,) if isinstance(node, ast.List | ast.ListComp) else key


def _comprehend(
    frame: Frame,
    element: ast.expr,
    clauses: list[ast.comprehension],
    value_of: _Evaluator = evaluate,
) -> list[Value]:
    """Unrolls a comprehension, whose length must be static."""
    if not clauses:
        return [value_of(frame, element)]
    clause, *inner = clauses
    source = iterable(frame, clause.iter)
    frame.locate(clause.iter)
    values, names = [], frame.names
    frame.names = dict(names)
    for value in unpack(frame.trace, source):
        statements.assign(frame, clause.target, value)
        tests = [condition(frame, test) for test in clause.ifs]
        if not all(isinstance(test, bool) for test in tests):
            frame.trace.fail("a comprehension's condition must be a constant: use a loop")
        if all(tests):
            values += _comprehend(frame, element, inner, value_of)
    frame.names = names
    return values


def condition(frame: Frame, node: ast.expr) -> Condition:
    """Evaluates an expression for its truth alone, so `and` and `or` need not give an operand."""
    if isinstance(node, ast.BoolOp):
        result: Condition = _boolean(frame, node, node.values, condition)
        return result
    value = evaluate(frame, node)
    frame.locate(node)
    return truth(frame.trace, value)


def annotation(frame: Frame, node: ast.expr) -> Value:
    """What an annotation names, if it could be a dtype. Python never evaluates these."""
    root = node
    while isinstance(root, ast.Attribute):
        root = root.value
    return evaluate(frame, node) if isinstance(root, ast.Name) and frame.knows(root.id) else None


def _name(frame: Frame, node: ast.Name) -> Value:
    value = frame.names.get(node.id)
    if type(value) is Number:
        return value
    frame.locate(node)
    return frame.lookup(node.id)


def _tuple(frame: Frame, node: ast.Tuple | ast.List | ast.Set) -> tuple[Value, ...]:
    return tuple(_elements(frame, node.elts))


def _elements(frame: Frame, nodes: list[ast.expr], value_of: _Evaluator = evaluate) -> list[Value]:
    values: list[Value] = []
    for node in nodes:
        if isinstance(node, ast.Starred):
            packed = iterable(frame, node.value)
            frame.locate(node)
            values += unpack(frame.trace, packed)
        else:
            values.append(value_of(frame, node))
    return values


def _slice(frame: Frame, node: ast.Slice) -> slice:
    return slice(*(part and evaluate(frame, part) for part in (node.lower, node.upper, node.step)))


def _attribute(frame: Frame, node: ast.Attribute) -> Value:
    owner = evaluate(frame, node.value)
    frame.locate(node)
    return operators.attribute(frame.trace, owner, node.attr)


def _subscript(frame: Frame, node: ast.Subscript) -> Value:
    owner = evaluate(frame, node.value)
    key = index(frame, owner, node.slice)
    frame.locate(node)
    return operators.subscript(frame.trace, owner, key)


def _unary(frame: Frame, node: ast.UnaryOp) -> Value:
    if isinstance(node.op, ast.Not):
        return negate(frame.trace, condition(frame, node.operand))
    operand = evaluate(frame, node.operand)
    frame.locate(node)
    return operators.operate(frame.trace, type(node.op), operand)


def _binary(frame: Frame, node: ast.BinOp) -> Value:
    left, right = evaluate(frame, node.left), evaluate(frame, node.right)
    frame.locate(node)
    return operators.operate(frame.trace, type(node.op), left, right)


def _call(frame: Frame, node: ast.Call) -> Value:
    function = evaluate(frame, node.func)
    takes_lists = any(isinstance(each, ast.List | ast.ListComp) for each in node.args) and (
        is_row(function.receiver) if isinstance(function, Method) else calls.takes_arrays(function)
    )
    arguments = _elements(frame, node.args, array_like if takes_lists else evaluate)
    keywords: dict[str, Value] = {}
    for keyword in node.keywords:
        value = evaluate(frame, keyword.value)
        if not keyword.arg and not isinstance(value, dict):
            frame.fail(keyword.value, "`**` needs a dict")
        keywords |= {keyword.arg: value} if keyword.arg else value
    frame.locate(node)
    frame.trace.call = node
    depth = len(frame.trace.callers)
    try:
        return calls.call(frame.trace, function, arguments, keywords)
    except TypeError as error:
        if len(frame.trace.callers) > depth and frame.is_users:
            error.add_note(f"called from {frame.closure.definition.file}:{node.lineno}")
        raise


def _formatted(frame: Frame, node: ast.FormattedValue) -> Value:
    value = evaluate(frame, node.value)
    if not is_static(value):
        if node.format_spec:
            frame.fail(node, "a format specification is not supported in a kernel")
        return value
    convert = {"r": repr, "s": str, "a": ascii}.get(chr(max(node.conversion, 0)))
    specification = evaluate(frame, node.format_spec) if node.format_spec else ""
    return frame.trace.fold(format, convert(value) if convert else value, specification)


def _walrus(frame: Frame, node: ast.NamedExpr) -> Value:
    value = evaluate(frame, node.value)
    statements.assign(frame, node.target, value)
    return value


def _is_pure(frame: Frame, node: ast.AST) -> bool:
    """Whether an expression cannot fault, and so may be evaluated where Python would skip it."""
    negates = isinstance(node, ast.UnaryOp) and not isinstance(node.operand, ast.Constant)
    if frame.trace.status is not None and (negates or isinstance(node, ast.BinOp | ast.Call)):
        return False
    if isinstance(node, ast.Name) and isinstance(frame.names.get(node.id), Variant):
        # It may hold None.
        return False
    if frame.trace.dialect and isinstance(
        getattr(node, "op", None), ast.Div | ast.FloorDiv | ast.Mod
    ):
        return False
    if isinstance(node, ast.BinOp | ast.UnaryOp | ast.Compare):
        # The shapes of arrays may not match.
        names = [child.id for child in ast.iter_child_nodes(node) if isinstance(child, ast.Name)]
        if any(is_row(frame.names.get(name)) for name in names):
            return False
    if isinstance(node, ast.Subscript):
        if not (isinstance(node.value, ast.Attribute) and node.value.attr == "shape"):
            return False
        return isinstance(node.slice, ast.Constant) and _is_pure(frame, node.value)
    if isinstance(node, ast.Call):
        if not _is_pure_function(frame, node.func):
            return False
    elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.Pow):
        return isinstance(node.right, ast.Constant) and _is_pure(frame, node.left)
    elif isinstance(node, ast.NamedExpr):
        return False
    return all(_is_pure(frame, child) for child in ast.iter_child_nodes(node))


def _is_pure_function(frame: Frame, node: ast.expr) -> bool:
    if isinstance(node, ast.Attribute):
        is_item = isinstance(node.value, ast.Name) and frame.names.get(node.value.id) is ITEM
        return is_item and node.attr in POSITIONS
    if not (isinstance(node, ast.Name) and node.id in ("len", "abs", "min", "max")):
        return False
    return evaluate(frame, node) is getattr(builtins, node.id)


def _choose(
    frame: Frame,
    node: ast.expr,
    test: Number,
    arms: tuple[Callable[[], Value], Callable[[], Value]],
    *,
    eager: bool,
) -> Value:
    """The first arm's value where the test holds, and the second's elsewhere."""
    trace, tracer = frame.trace, frame.trace.tracer
    narrowings = (test.if_true, test.if_false)
    if eager:
        values = [_assuming(frame, *pair) for pair in zip(narrowings, arms, strict=True)]
        frame.locate(node)
        if all(map(is_number, values)):
            return apply(trace, "where", test, *(settled(trace, x) for x in values))
        arms = (lambda: values[0], lambda: values[1])
    slot = Slot(trace, trace.key(node))
    # Only `:=` assigns in an expression.
    join = Join(trace, trace.key(node), sorted(assigned_names([node])))
    tracer.begin_if(test.handle)
    for arm, narrowing, end in zip(
        arms, narrowings, (tracer.begin_else, tracer.end_if), strict=True
    ):
        with frame.block(narrowing):
            slot.put(arm())
            join.arrive(frame.names)
        end()
    frame.names |= join.merged()
    frame.locate(node)
    return available(trace, slot.get())


def _assuming(frame: Frame, narrowing: Narrowing, compute: Callable[[], Value]) -> Value:
    with frame.trace.assuming(narrowing):
        return narrowed(frame.trace, compute())


def _conditional(frame: Frame, node: ast.IfExp) -> Value:
    test = condition(frame, node.test)
    if isinstance(test, bool):
        return evaluate(frame, node.body if test else node.orelse)
    arms = (lambda: evaluate(frame, node.body), lambda: evaluate(frame, node.orelse))
    eager = _is_pure(frame, node.body) and _is_pure(frame, node.orelse)
    return _choose(frame, node, test, arms, eager=eager)


def _short_circuit(
    frame: Frame, node: ast.expr, left: Value, right: Callable[[], Value], *, eager: bool
) -> Value:
    """`left and right()`, or for an `or` node `left or right()`.

    The result for bools is a logical operation on `left`, from which the tracer learns bounds.
    """
    trace = frame.trace
    is_or = isinstance(node, ast.BoolOp) and isinstance(node.op, ast.Or)
    frame.locate(node)
    test = truth(trace, left)
    if isinstance(test, bool):
        return left if test == is_or else right()
    combine = either if is_or else both
    if eager:
        value = _assuming(frame, test.if_false if is_or else test.if_true, right)
        if test is left and _is_bool(frame, value):
            return combine(trace, test, truth(trace, value))
    arms = (lambda: left, (lambda: value) if eager else right)
    result = _choose(frame, node, test, arms if is_or else arms[::-1], eager=eager)
    if test is left and _is_bool(frame, result):
        return combine(trace, test, truth(trace, result))
    return result


def _is_bool(frame: Frame, value: Value) -> bool:
    if isinstance(value, Number):
        return dtype_of(frame.trace, value).kind == "b"
    return isinstance(value, bool | np.bool_)


def _boolean(
    frame: Frame,
    node: ast.BoolOp,
    operands: list[ast.expr],
    value_of: _Evaluator,
) -> Value:
    first, *rest = operands
    left = value_of(frame, first)
    if not rest:
        return left
    eager = not is_static(left) and all(_is_pure(frame, operand) for operand in rest)
    return _short_circuit(
        frame, node, left, lambda: _boolean(frame, node, rest, value_of), eager=eager
    )


def _comparison(frame: Frame, node: ast.Compare, left: Value, position: int) -> Value:
    kind = type(node.ops[position])
    right = (iterable if kind in (ast.In, ast.NotIn) else evaluate)(
        frame, node.comparators[position]
    )
    frame.locate(node)
    result = operators.compare(frame.trace, kind, left, right)
    rest = node.comparators[position + 1 :]
    if not rest:
        return result
    eager = all(_is_pure(frame, operand) for operand in rest)
    return _short_circuit(
        frame, node, result, lambda: _comparison(frame, node, right, position + 1), eager=eager
    )


_EVALUATORS: dict[type[ast.expr], Callable[[Frame, Any], Value]] = {
    ast.Constant: lambda frame, node: node.value,
    ast.Name: _name,
    ast.Tuple: _tuple,
    ast.Slice: _slice,
    ast.Attribute: _attribute,
    ast.Subscript: _subscript,
    ast.UnaryOp: _unary,
    ast.BinOp: _binary,
    ast.BoolOp: lambda frame, node: _boolean(frame, node, node.values, evaluate),
    ast.Compare: lambda frame, node: _comparison(frame, node, evaluate(frame, node.left), 0),
    ast.GeneratorExp: iterable,
    ast.IfExp: _conditional,
    ast.Call: _call,
    ast.Lambda: lambda frame, node: calls.define(frame, node),
    ast.NamedExpr: _walrus,
    ast.JoinedStr: lambda frame, node: text.joined(frame.trace, _elements(frame, node.values)),
    ast.FormattedValue: _formatted,
}
