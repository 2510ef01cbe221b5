"""Traces calls. The user's own functions are inlined."""

from __future__ import annotations

import ast
import inspect
import itertools
from types import FunctionType, MethodType
from typing import Any

import numpy as np

from .. import _core
from .._jit import Jit
from . import comprehensions, expressions, library, random_numbers, statements
from .frame import Frame
from .joins import Meeting
from .libraries import is_users
from .outline import outline_of
from .values import Compound, Input, Method, Unsupported, Value, describe

_DEEPEST_CALL = 16
_ITERATORS = (zip, enumerate, reversed, itertools.product, np.ndindex)
_SUSPENDS = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


def is_ufunc(function: Any) -> bool:
    return isinstance(function, np.ufunc | _core.ufunc)


def call(frame: Frame, node: ast.Call) -> Value:
    inputs = frame.trace.inputs
    had_read = frame.has_read
    function = expressions.evaluate(frame, node.func)
    if any(getattr(function, "sample", None) is each for each in _ITERATORS):
        if node not in frame.iterated:
            raise Unsupported(f"{function.sample.__name__} is compiled only in the head of a for")
        frame.iterated.update(node.args)
    if comprehensions.is_fold(function, node):
        return comprehensions.fold(frame, inputs.static(function), node.args[0])
    arguments = expressions.items_of(frame, node.args)
    if any(keyword.arg is None for keyword in node.keywords):
        raise Unsupported("it passes a dict of keywords")
    keywords = {
        str(keyword.arg): expressions.evaluate(frame, keyword.value) for keyword in node.keywords
    }

    function = random_numbers.as_method(frame, function)
    if isinstance(function, Method) and random_numbers.is_generator(function.receiver):
        frame.is_last_step = node is frame.dropped
        return random_numbers.call(frame, node, function, arguments, keywords)
    if isinstance(function, Input) and isinstance(function.sample, MethodType):
        arguments.insert(0, inputs.field(function, "__self__"))
        function = inputs.field(function, "__func__")
    is_jit = isinstance(function, Input) and isinstance(function.sample, Jit)
    if is_jit:
        function = inputs.field(function, "py_func")
    sample = getattr(function, "sample", None)
    if isinstance(sample, FunctionType) and (is_jit or is_users(sample)):
        return inline(frame, node, function, arguments, keywords, may_write=not had_read)
    frame.is_last_step = node is frame.dropped
    if isinstance(function, Method):
        return library.call_method(frame, function, arguments, keywords)
    if isinstance(sample, type) and issubclass(sample, tuple) and hasattr(sample, "_fields"):
        return _named_tuple(frame, inputs.static(function), arguments, keywords)
    return library.call(frame, function, arguments, keywords)


def _named_tuple(
    frame: Frame, kind: Any, arguments: list[Value], keywords: dict[str, Value]
) -> Compound:
    fields = kind._fields
    values = dict(zip(fields, arguments, strict=False)) | keywords
    is_plain = "_fields" in vars(kind) and kind.__init__ is object.__init__
    if not is_plain or set(values) != set(fields) or len(arguments) + len(keywords) != len(fields):
        raise Unsupported(f"it makes a {kind.__name__} in a way that is not compiled")
    return Compound(kind, tuple(values[name] for name in fields))


def _bind(
    frame: Frame, function: Input, arguments: list[Value], keywords: dict[str, Value]
) -> dict[str, Value]:
    inputs, code = frame.trace.inputs, function.sample.__code__
    try:
        bound = inspect.signature(function.sample, follow_wrapped=False).bind(
            *arguments, **keywords
        )
    except TypeError as error:
        raise Unsupported(f"its call of {code.co_name} fails: {error}") from None
    values = dict(bound.arguments)
    for index, (name, parameter) in enumerate(bound.signature.parameters.items()):
        if parameter.kind is parameter.VAR_KEYWORD:
            raise Unsupported(f"{code.co_name} takes a dict of keywords")
        if parameter.kind is parameter.VAR_POSITIONAL:
            values[name] = Compound(tuple, values.get(name, ()))
        elif name not in values and parameter.kind is parameter.KEYWORD_ONLY:
            values[name] = inputs.entry(inputs.field(function, "__kwdefaults__"), name)
        elif name not in values:
            values[name] = inputs.opened(inputs.field(function, "__defaults__")).items[
                index - code.co_argcount
            ]
    return {name: statements.bindable(frame, value) for name, value in values.items()}


def inline(
    frame: Frame,
    node: ast.expr,
    function: Value,
    arguments: list[Value],
    keywords: dict[str, Value],
    *,
    may_write: bool,
) -> Value:
    """After an exit inside a call that writes, Python evaluates again what came before the call in
    its statement. So that must not have read any array."""
    trace, tracer = frame.trace, frame.tracer
    if not isinstance(getattr(function, "sample", None), FunctionType):
        raise Unsupported(f"it calls {describe(function)}")
    code = trace.inputs.static(trace.inputs.field(function, "__code__"))
    outline = outline_of(function.sample)
    if isinstance(outline, str):
        raise Unsupported(f"it calls {code.co_name}, and {outline}")
    if code.co_flags & _SUSPENDS:
        raise Unsupported(f"it calls {code.co_name}, which is a generator")
    if outline in frame.key or len(frame.key) > 2 * _DEEPEST_CALL:
        raise Unsupported(f"it calls {code.co_name}, which is recursive")
    values = _bind(frame, function, arguments, keywords)
    key = (*frame.key, node, outline)
    number = frame.structure.calls[node] if isinstance(node, ast.Call) else 0
    names = tuple(sorted(outline.structure.locals))

    def trace_body() -> Value:
        end = Meeting(trace)
        end.open()
        callee = Frame(
            trace,
            outline,
            names,
            values | trace.attributes.among(frame.values),
            function=function,
            caller=frame,
            call_number=number,
            key=key,
            returns=end,
        )
        handovers = len(trace.notes.handovers)
        if statements.block(callee, outline.structure.body):
            end.arrive(callee.values | {statements.RESULT: None})
        tracer.end()
        if not end.paths and len(trace.notes.handovers) > handovers:
            raise statements.Unreachable(trace.notes.handovers[-1])
        if not end.paths:
            raise Unsupported(f"{code.co_name} never returns")
        changed = set() if trace.in_pure_call else trace.attributes.variables
        ending = end.merge({statements.RESULT, *changed}) or {}
        for name in changed:
            frame.values[name] = frame.values_at[name] = ending[name]
        return ending[statements.RESULT]

    if trace.in_pure_call:
        return trace_body()
    if key not in trace.impure:
        mark = frame.mark()
        trace.in_pure_call = True
        tracer.forbid_effects(True)
        try:
            result = trace_body()
        except _core.UnexpectedEffect:
            mark.go_back()
            trace.impure.add(key)
        else:
            frame.has_read = True
            return result
        finally:
            trace.in_pure_call = False
            tracer.forbid_effects(False)

    assigns = any(isinstance(inner, ast.NamedExpr) for inner in ast.walk(node))
    if not may_write or assigns or frame.is_conditional or trace.pending:
        raise Unsupported(
            f"it calls {code.co_name}, which changes something, in the middle of an expression"
        )
    # Python will not look at the arguments again.
    for inner in ast.walk(node):
        if isinstance(inner, ast.Call):
            frame.finished_calls.pop(frame.structure.calls[inner], None)
    result = frame.finished_calls[number] = trace_body()
    frame.has_read = False
    frame.checkpoint()
    return result
