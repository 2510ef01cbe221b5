"""Turns single bytecode instructions into statements, each of which names its result."""

from __future__ import annotations

import ast
import dis
import itertools
import sys
from collections.abc import Callable
from types import CodeType
from typing import Any, NoReturn, TypeAlias, TypeVar

_Node = TypeVar("_Node", bound=ast.AST)
# Names and constants; the list that a call's arguments are gathered in; or one of the markers.
Stack: TypeAlias = tuple[Any, ...]

_NULL = "null"
_ITERATOR = "iterator"
_ASSERTION = "assertion"

_BINARY = {
    "+": ast.Add,
    "-": ast.Sub,
    "*": ast.Mult,
    "/": ast.Div,
    "//": ast.FloorDiv,
    "%": ast.Mod,
    "**": ast.Pow,
    "<<": ast.LShift,
    ">>": ast.RShift,
    "@": ast.MatMult,
    "&": ast.BitAnd,
    "|": ast.BitOr,
    "^": ast.BitXor,
}
_COMPARISONS = {
    "==": ast.Eq,
    "!=": ast.NotEq,
    "<": ast.Lt,
    "<=": ast.LtE,
    ">": ast.Gt,
    ">=": ast.GtE,
}
_UNARY = {
    "UNARY_NEGATIVE": ast.USub,
    "UNARY_POSITIVE": ast.UAdd,
    "INTRINSIC_UNARY_POSITIVE": ast.UAdd,
    "UNARY_INVERT": ast.Invert,
    "UNARY_NOT": ast.Not,
}
_NO_EFFECT = {
    *("RESUME", "NOP", "NOT_TAKEN", "PRECALL", "COPY_FREE_VARS", "MAKE_CELL", "GET_ITER"),
    *("TO_BOOL", "CONVERT_VALUE", "END_FOR"),
}
_LOADS = ("LOAD_FAST", "LOAD_FAST_CHECK", "LOAD_FAST_BORROW", "LOAD_DEREF", "LOAD_CLOSURE")
_DOUBLE_LOADS = ("LOAD_FAST_LOAD_FAST", "LOAD_FAST_BORROW_LOAD_FAST_BORROW")


class StackMachine:
    """Runs instructions on a stack of syntax. Each result gets a temporary."""

    def __init__(self, code: CodeType, decompile: Callable[[CodeType], ast.FunctionDef]) -> None:
        self._code = code
        self._decompile = decompile
        self._place = self._start = (code.co_firstlineno, code.co_firstlineno, 0, 0)
        self._counter = itertools.count()
        self._keywords: tuple[str, ...] = ()
        self._stack: list[Any] = []
        self._body: list[ast.stmt] = []

    def refuse(self, subject: str) -> NoReturn:
        place = (self._code.co_filename, self._place[0], 0, "")
        raise SyntaxError(f"{subject} not supported in a kernel", place)

    def at(self, node: _Node, *, first: bool = False) -> _Node:
        """Places a node at the current instruction, or at the function's first line."""
        fields = ("lineno", "end_lineno", "col_offset", "end_col_offset")
        vars(node).update(zip(fields, self._start if first else self._place, strict=True))
        return node

    def set(self, name: str, value: Any) -> ast.stmt:
        node = value if isinstance(value, ast.expr) else self.at(ast.Constant(value))
        return self.at(ast.Assign([self._target(name)], node))

    def when_equal(self, name: str, value: int, body: list[ast.stmt]) -> ast.If:
        test = ast.Compare(self._name(name), [ast.Eq()], [self.at(ast.Constant(value))])
        return self.at(ast.If(self.at(test), body, []))

    def spill(self, stack: Stack, target: int, body: list[ast.stmt]) -> Stack:
        """Moves the stack into names that all paths to `target` agree on."""

        def move(entry: Any, name: str) -> Any:
            if isinstance(entry, list):
                return [move(element, f"{name}.{n}") for n, element in enumerate(entry)]
            if isinstance(entry, ast.Starred):
                return self.at(ast.Starred(move(entry.value, name), ast.Load()))
            if isinstance(entry, str):
                return entry
            body.append(self.set(name, entry))
            return self._name(name)

        return tuple(move(list(stack), f".at{target}"))

    def branch(self, instruction: dis.Instruction, stack: Stack) -> tuple[ast.If, Stack, Stack]:
        """An `if` whose body is the path that does not jump, and the stacks of both paths."""
        self._move_to(instruction)
        name, test = instruction.opname, stack[-1]
        if name.endswith("NONE"):
            operator = ast.Is() if name.endswith("NOT_NONE") else ast.IsNot()
            test = self.at(ast.Compare(test, [operator], [self.at(ast.Constant(None))]))
        elif "IF_TRUE" in name:
            test = self.at(ast.UnaryOp(ast.Not(), test))
        elif "IF_FALSE" not in name:
            self.refuse(f"the instruction {name} is")
        jumping = stack if name.endswith("OR_POP") else stack[:-1]
        return self.at(ast.If(test, [], [])), stack[:-1], jumping

    def iterate(self, instruction: dis.Instruction, stack: Stack) -> tuple[ast.For, Stack, Stack]:
        """A `for`, and the stacks in its body and once it is exhausted."""
        self._move_to(instruction)
        element = self._fresh()
        node = self.at(ast.For(self._target(element), self._operand(stack[-1]), [], []))
        inside = (*stack[:-1], _ITERATOR)
        # From 3.13 on, an instruction after END_FOR removes the iterator.
        after = inside if sys.version_info >= (3, 13) else stack[:-1]
        return node, (*inside, self._name(element)), after

    def execute(self, instruction: dis.Instruction, stack: Stack, body: list[ast.stmt]) -> Stack:
        self._move_to(instruction)
        self._stack, self._body = list(stack), body
        name = instruction.argrepr if "INTRINSIC" in instruction.opname else instruction.opname
        groups = (self._variables, self._shuffles, self._operators, self._builders, self._calls)
        if name not in _NO_EFFECT and not any(group(name, instruction) for group in groups):
            self.refuse(f"this syntax (the instruction {name}) is")
        return tuple(self._stack)

    def _move_to(self, instruction: dis.Instruction) -> None:
        line, end_line, column, end_column = instruction.positions or (None,) * 4
        if line:
            self._place = (line, end_line or line, column or 0, end_column or 0)

    def _fresh(self) -> str:
        return f".{next(self._counter)}"

    def _name(self, name: str) -> ast.Name:
        return self.at(ast.Name(name, ast.Load()))

    def _target(self, name: str) -> ast.Name:
        return self.at(ast.Name(name, ast.Store()))

    def _operand(self, entry: Any) -> Any:
        return self.at(ast.List(entry, ast.Load())) if isinstance(entry, list) else entry

    def _pop(self, count: int) -> list[Any]:
        return [self._operand(self._stack.pop()) for _ in range(count)][::-1]

    def _push(self, node: ast.expr) -> None:
        name = self._fresh()
        self._body.append(self.set(name, self.at(node)))
        self._stack.append(self._name(name))

    def _store(self, target: ast.expr) -> None:
        self._body.append(self.at(ast.Assign([self.at(target)], *self._pop(1))))

    def _variables(self, name: str, instruction: dis.Instruction) -> bool:
        value = instruction.argval
        if name in ("LOAD_CONST", "LOAD_SMALL_INT"):
            self._stack.append(self.at(ast.Constant(value)))
        elif name in _LOADS or name in _DOUBLE_LOADS:
            for variable in value if name in _DOUBLE_LOADS else [value]:
                self._push(self._name(variable))
        elif name == "LOAD_GLOBAL":
            self._stack += [_NULL] * ((instruction.arg or 0) & 1)
            self._push(self._name(value))
        elif name == "STORE_DEREF" and value in self._code.co_freevars:
            self.refuse("`nonlocal` is")
        elif name in ("STORE_FAST", "STORE_DEREF"):
            self._store(self._target(value))
        elif name == "STORE_FAST_STORE_FAST":
            for variable in value:
                self._store(self._target(variable))
        elif name == "STORE_FAST_LOAD_FAST":
            self._store(self._target(value[0]))
            self._push(self._name(value[1]))
        elif name in ("LOAD_ATTR", "LOAD_METHOD"):
            (owner,) = self._pop(1)
            flagged = sys.version_info >= (3, 12) and (instruction.arg or 0) & 1
            self._stack += [_NULL] * bool(name == "LOAD_METHOD" or flagged)
            self._push(ast.Attribute(owner, value, ast.Load()))
        elif name == "STORE_ATTR":
            self._store(ast.Attribute(self._pop(1)[0], value, ast.Store()))
        else:
            return False
        return True

    def _shuffles(self, name: str, instruction: dis.Instruction) -> bool:
        stack, count = self._stack, instruction.arg or 0
        if name in ("POP_TOP", "POP_ITER"):
            stack.pop()
        elif name == "PUSH_NULL":
            stack.append(_NULL)
        elif name == "COPY":
            stack.append(stack[-count])
        elif name == "SWAP":
            stack[-1], stack[-count] = stack[-count], stack[-1]
        elif name in ("UNPACK_SEQUENCE", "UNPACK_EX"):
            before, after = (count, -1) if name == "UNPACK_SEQUENCE" else divmod(count, 256)[::-1]
            names = [self._fresh() for _ in range(before + 1 + after)]
            targets: list[ast.expr] = [self._target(element) for element in names]
            if after >= 0:
                targets[before] = self.at(ast.Starred(targets[before], ast.Store()))
            self._store(ast.Tuple(targets, ast.Store()))
            stack.extend(self._name(element) for element in reversed(names))
        else:
            return False
        return True

    def _operators(self, name: str, instruction: dis.Instruction) -> bool:
        if name in _UNARY:
            self._push(ast.UnaryOp(_UNARY[name](), *self._pop(1)))
        elif name in ("BINARY_SUBSCR", "BINARY_SLICE") or instruction.argrepr == "[]":
            self._push(self._subscript(name, ast.Load()))
        elif name in ("STORE_SUBSCR", "STORE_SLICE"):
            self._store(self._subscript(name, ast.Store()))
        elif name == "BINARY_OP":
            left, right = self._pop(2)
            operation = _BINARY[instruction.argrepr.rstrip("=")]()
            if instruction.argrepr.endswith("="):
                self._push(left)
                target = self._target(self._stack[-1].id)
                self._body.append(self.at(ast.AugAssign(target, operation, right)))
            else:
                self._push(ast.BinOp(left, operation, right))
        elif name in ("COMPARE_OP", "IS_OP", "CONTAINS_OP"):
            left, right = self._pop(2)
            pairs = {"IS_OP": (ast.Is, ast.IsNot), "CONTAINS_OP": (ast.In, ast.NotIn)}
            value = instruction.argval
            operator = pairs[name][value] if name in pairs else _COMPARISONS[value]
            self._push(ast.Compare(left, [operator()], [right]))
        else:
            return False
        return True

    def _subscript(self, name: str, context: ast.expr_context) -> ast.expr:
        index = self.at(ast.Slice(*self._pop(2))) if "SLICE" in name else self._pop(1)[0]
        return ast.Subscript(self._pop(1)[0], index, context)

    def _builders(self, name: str, instruction: dis.Instruction) -> bool:
        count = instruction.arg or 0
        if name == "BUILD_TUPLE":
            self._push(ast.Tuple(self._pop(count), ast.Load()))
        elif name == "BUILD_SLICE":
            self._push(ast.Slice(*self._pop(count)))
        elif name == "BUILD_LIST":
            self._stack.append(self._pop(count))
        elif name in ("LIST_APPEND", "LIST_EXTEND"):
            (element,) = self._pop(1)
            if name == "LIST_EXTEND":
                element = self.at(ast.Starred(element, ast.Load()))
            self._stack[-1] = [*self._stack[-1], element]
        elif name.endswith("LIST_TO_TUPLE"):
            self._push(ast.Tuple(self._stack.pop(), ast.Load()))
        elif name in ("FORMAT_VALUE", "FORMAT_SIMPLE", "FORMAT_WITH_SPEC"):
            if name == "FORMAT_WITH_SPEC" or count & 4:
                self.refuse("a format specification is")
            self._push(ast.JoinedStr([self.at(ast.FormattedValue(self._pop(1)[0], -1, None))]))
        elif name == "BUILD_STRING":
            pieces = [self.at(ast.FormattedValue(piece, -1, None)) for piece in self._pop(count)]
            self._push(ast.JoinedStr([*pieces]))
        elif name == "MAKE_FUNCTION":
            function = self._decompile(self._pop(1)[0].value)
            function.name = self._fresh()
            self._body.append(function)
            for flag in (8, 4, 2, 1):
                if count & flag:
                    self._drop_attribute(flag)
            self._stack.append(self._name(function.name))
        elif name == "SET_FUNCTION_ATTRIBUTE":
            del self._stack[-2]
            self._stack.append(_NULL)
            self._drop_attribute(count)
        else:
            return False
        return True

    def _drop_attribute(self, flag: int) -> None:
        """Drops a nested function's closure or annotations. It finds names in its parent."""
        if flag < 4:
            self.refuse("without source text, a default in a nested function is")
        self._stack.pop()

    def _calls(self, name: str, instruction: dis.Instruction) -> bool:
        count = instruction.arg or 0
        if name == "KW_NAMES":
            self._keywords = self._code.co_consts[count]
        elif name in ("CALL", "CALL_KW"):
            names = self._pop(1)[0].value if name == "CALL_KW" else self._keywords
            self._keywords = ()
            entries = [entry for entry in self._pop(count + 2) if entry is not _NULL]
            function, *arguments = entries[: len(entries) - len(names)]
            values = entries[len(entries) - len(names) :]
            keywords = [ast.keyword(*pair) for pair in zip(names, values, strict=True)]
            if function is _ASSERTION:
                self._stack += [_ASSERTION, *arguments]
            else:
                self._push(ast.Call(function, arguments, keywords))
        elif name == "CALL_FUNCTION_EX" and not count:
            popped = self._pop(4 if sys.version_info >= (3, 14) else 3)
            function, packed = (entry for entry in popped if entry is not _NULL)
            self._push(ast.Call(function, [self.at(ast.Starred(packed, ast.Load()))], []))
        elif name == "LOAD_ASSERTION_ERROR" or (name == "LOAD_COMMON_CONSTANT" and not count):
            self._stack.append(_ASSERTION)
        elif name == "RAISE_VARARGS" and _ASSERTION in self._stack:
            message = None if self._stack[-1] is _ASSERTION else self._stack.pop()
            self._stack.pop()
            self._body.append(self.at(ast.Assert(self.at(ast.Constant(False)), message)))
        elif name == "RAISE_VARARGS" and count == 1:
            self._body.append(self.at(ast.Raise(self._pop(1)[0], None)))
        elif name in ("RETURN_VALUE", "RETURN_CONST"):
            constant = self.at(ast.Constant(instruction.argval))
            value = constant if name == "RETURN_CONST" else self._pop(1)[0]
            nothing = isinstance(value, ast.Constant) and value.value is None
            self._body.append(self.at(ast.Return(None if nothing else value)))
        else:
            return False
        return True
