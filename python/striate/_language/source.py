"""Finds a function's syntax tree: in its source if that is current, and else in its bytecode."""

import __future__

import ast
import dis
import functools
import inspect
import linecache
import tokenize
import warnings
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any, TypeAlias

from ..accelerate._marks import plain_code
from .liveness import Liveness
from .syntax import assigned_names, makes_none

FunctionNode: TypeAlias = ast.FunctionDef | ast.Lambda

# How a method call is compiled depends on the module's imports, which are not recompiled here.
_UNCOMPARED = {"EXTENDED_ARG", "NOP", "PUSH_NULL"}
_PLACED_BY_IMPORTS = {"CALL", "CALL_KW", "LOAD_ATTR", "LOAD_METHOD", "PRECALL"}
# The attribute that holds the text of an unpickled function, whose file may be absent.
RECEIVED = "_striate_excerpts"

# A file, and the lines of one function in it.
Excerpt: TypeAlias = tuple[str, tuple[str, ...]]


class Definition:
    """A function's syntax tree, and what is worked out from it once."""

    def __init__(self, node: FunctionNode, file: str, lines: list[str]) -> None:
        self.node = node
        self.file = file
        self.lines = lines
        self.name = getattr(node, "name", "<lambda>")
        self.body: list[ast.stmt] = (
            [ast.copy_location(ast.Return(node.body), node.body)]
            if isinstance(node, ast.Lambda)
            else node.body
        )
        self.locals = assigned_names(self.body)
        self.liveness = Liveness(self.body)
        self.makes_none = makes_none(self.body)
        self._nested: dict[FunctionNode, Definition] = {}

    def nested(self, node: FunctionNode) -> "Definition":
        if node not in self._nested:
            self._nested[node] = Definition(node, self.file, self.lines)
        return self._nested[node]

    def location(self, node: Any) -> tuple[str, int, str, int, int]:
        """File, line, the line's text, and the characters of it that the node covers."""
        text = self.lines[node.lineno - 1].rstrip() if self.lines else ""
        start = node.col_offset
        end = node.end_col_offset if node.end_lineno == node.lineno else len(text.encode())
        if not text.isascii():
            start, end = (len(text.encode()[:x].decode(errors="ignore")) for x in (start, end))
        return self.file, node.lineno, text, start, end


def definition_of(function: FunctionType) -> Definition:
    """The function's tree. Raises SyntaxError if it has no source and cannot be decompiled."""
    code = plain_code(function.__code__)
    linecache.lazycache(code.co_filename, function.__globals__)
    # Code objects compare equal across files.
    return _definition_of(code, code.co_filename, vars(function).get(RECEIVED, ()))


def excerpt(definition: Definition, first: int) -> Excerpt:
    """A function's own text from line `first`, in its columns. It must have source."""
    node: Any = definition.node
    lines = [line.encode() for line in definition.lines[first - 1 : node.end_lineno]]
    if isinstance(node, ast.Lambda):
        lines[-1] = lines[-1][: node.end_col_offset] + b")\n"
        lines[0] = b" " * node.col_offset + lines[0][node.col_offset :]
    return definition.file, tuple(line.decode() for line in lines)


def _at_original_lines(text: tuple[str, ...], code: CodeType) -> list[str]:
    """Pads an excerpt so that it parses, and lies on the lines that it had in its file."""
    lines = ["\n"] * (code.co_firstlineno - 1) + list(text)
    if code.co_name == "<lambda>":
        # The excerpt of a lambda ends with a closing bracket. The opening one goes at the very
        # start, where the lambda itself cannot begin.
        lines[0] = "(" + (lines[0][1:] or "\n")
    return lines


@functools.lru_cache(maxsize=1024)
def _definition_of(code: CodeType, file: str, received: tuple[Excerpt, ...]) -> Definition:
    # The cached text may be older than the code, and the file newer.
    for refresh in (False, True):
        if refresh:
            linecache.checkcache(file)
        lines = linecache.getlines(file)
        if node := _find_node(code, lines):
            return Definition(node, file, lines)
    for origin, text in received:
        lines = _at_original_lines(text, code)
        if node := _find_node(code, lines):
            return Definition(node, origin, lines)

    from .bytecode import decompile

    return Definition(decompile(code), file, [])


def _find_node(code: CodeType, lines: list[str]) -> FunctionNode | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return next((node for node in _candidates(code, lines) if _matches(node, code)), None)
    except (SyntaxError, tokenize.TokenError):
        return None


def _candidates(code: CodeType, lines: list[str]) -> Iterator[FunctionNode]:
    first = code.co_firstlineno
    if first > len(lines):
        return
    if code.co_name == "<lambda>":
        nodes = ast.walk(ast.parse("".join(lines)))
        yield from (node for node in nodes if isinstance(node, ast.Lambda) and node.lineno == first)
        return
    # Parsing only the function is quicker. It keeps its lines and columns.
    text = "".join(inspect.getblock(lines[first - 1 :]))
    indented = text[:1].isspace()
    tree = ast.parse("\n" * (first - 1 - indented) + "if True:\n" * indented + text)
    node = next((node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)), None)
    if node:
        yield node


def _matches(node: FunctionNode, code: CodeType) -> bool:
    """Whether the node compiles to this code."""
    module = ast.parse(f"def outer({', '.join(code.co_freevars)}): pass")
    outer: Any = module.body[0]
    outer.body = [ast.copy_location(ast.Expr(node), node) if isinstance(node, ast.Lambda) else node]
    if isinstance(node, ast.FunctionDef) and node.name not in code.co_freevars:
        outer.body.insert(0, ast.copy_location(ast.Global([node.name]), outer))
    flags = code.co_flags & __future__.annotations.compiler_flag
    compiled = compile(module, code.co_filename, "exec", flags=flags, dont_inherit=True)
    rebuilt = _inner_code(_inner_code(compiled)[0])[-1]
    if _parameters(rebuilt) != _parameters(code):
        return False
    ours, theirs = list(_instructions(rebuilt)), list(_instructions(code))
    if not any(str(value).startswith("@py") for _, value, _ in theirs):
        return ours == theirs

    # pytest has rewritten the assertions into longer code, which uses what the originals did.
    asserts = [child for child in ast.walk(node) if isinstance(child, ast.Assert)]
    rewritten = {n for child in asserts for n in range(child.lineno, (child.end_lineno or 0) + 1)}

    def operands(instructions: list[tuple[str, Any, Any]], *, inside: bool) -> set[Any]:
        return {
            value if inside else (value, place)
            for _, value, place in instructions
            if value not in (None, "None") and (place.lineno in rewritten) == inside
        }

    same_elsewhere = operands(ours, inside=False) == operands(theirs, inside=False)
    return same_elsewhere and operands(ours, inside=True) <= operands(theirs, inside=True)


def _inner_code(code: CodeType) -> list[CodeType]:
    return [constant for constant in code.co_consts if isinstance(constant, CodeType)]


def _parameters(code: CodeType) -> tuple[Any, ...]:
    count = code.co_argcount + code.co_kwonlyargcount
    return code.co_argcount, code.co_posonlyargcount, code.co_varnames[:count]


def _instructions(code: CodeType) -> Iterator[tuple[str, Any, Any]]:
    """Each instruction's name, operand and place in the source, without counts and jump targets."""
    for instruction in dis.get_instructions(code):
        name, value, place = instruction.opname, instruction.argval, instruction.positions
        if name in _PLACED_BY_IMPORTS and place:
            place = dis.Positions(place.end_lineno)
        if name == "KW_NAMES":
            yield name, code.co_consts[instruction.arg or 0], dis.Positions()
        elif isinstance(value, CodeType):
            yield from _instructions(value)
        elif instruction.opcode in dis.hasconst:
            yield name, repr(value), place
        elif name in ("BINARY_OP", "COMPARE_OP"):
            yield name, instruction.argrepr.removeprefix("bool(").removesuffix(")"), place
        elif name not in _UNCOMPARED:
            named = isinstance(value, str | tuple) or name in ("LOAD_SMALL_INT", "IS_OP")
            yield name.replace("LOAD_METHOD", "LOAD_ATTR"), value if named else None, place
