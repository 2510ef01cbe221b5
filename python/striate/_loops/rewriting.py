"""Rewrites a function's tree, so that its loops offer their turns to compiled code.

Compiled code may stop at any statement of a loop, and Python must go on from there in the same
frame. So each such statement is numbered, and `_jit_at` has the number to go on from, or 0. A
statement before that one is skipped, and a loop or branch around it is entered with no test.
"""

from __future__ import annotations

import ast
import copy
import textwrap
from typing import Any

from .._language.syntax import inner_blocks
from .structure import BROKE, FINISHED, RETURNED, SCOPES, LoopNode, Structure


def _glue(place: ast.AST, text: str, **parts: Any) -> list[ast.stmt]:
    """Statements at the first line of `place`. A name in `parts` stands for its node or block."""
    tree = ast.parse(textwrap.dedent(text))
    for node in ast.walk(tree):
        if hasattr(node, "lineno"):
            vars(node).update(lineno=place.lineno, end_lineno=place.lineno)  # type: ignore[attr-defined]
            vars(node).update(col_offset=-1, end_col_offset=-1)

    class Filler(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> Any:
            return parts.get(node.id, node)

        def visit_Expr(self, node: ast.Expr) -> Any:
            block = parts.get(getattr(node.value, "id", ""))
            return self.generic_visit(node) if block is None else block

    filled: ast.Module = Filler().visit(tree)
    return filled.body


def _expression(place: ast.AST, text: str, **parts: Any) -> ast.expr:
    statement: Any = _glue(place, f"_ = {text}", **parts)[0]
    value: ast.expr = statement.value
    return value


def _assignments(names: tuple[str, ...] | list[str], first: int) -> str:
    return "".join(
        f"if _jit_state[{i}] is not _jit_ABSENT: {name} = _jit_state[{i}]\n"
        for i, name in enumerate(names, first)
    )


class Rewriter:
    """`rewritten` has the functions of those calls that may lead to more loops."""

    def __init__(self, structure: Structure, rewritten: set[ast.expr]) -> None:
        self._structure = structure
        self._rewritten = rewritten

    def function(self, *, resumed: bool) -> ast.FunctionDef:
        """With `resumed`, it takes the state of a call that compiled code has begun."""
        structure = self._structure
        node = structure.definition.node
        start = "_jit_at = 0; _jit_calls = ()" if structure.loops else ""
        if resumed:
            start = _assignments(sorted(structure.locals), 2) + (
                "_jit_at, _jit_resume = _jit_state[:2]\n"
                "_jit_calls = _jit_resume.calls; _jit_state = None"
            )
        result: Any = _glue(
            node, f"def function({structure.receiver or '_jit_none'}, _jit_state): pass"
        )[0]
        ast.copy_location(result, node)
        if not resumed:
            result.args = node.args
        result.body = [
            *structure.declarations,
            *_glue(node, start),
            *self._block(structure.body, resumed),
        ]
        function: ast.FunctionDef = result
        return function

    def turn(self, loop: LoopNode, variables: list[str], cells: list[str]) -> ast.FunctionDef:
        """A function that finishes one turn of a loop, for a frame that has not been rewritten.

        It takes a dict of the variables, and leaves them there. "_jit_how" is then `FINISHED` if
        the loop goes on, `BROKE` after a `break`, and absent after a `return`.
        """
        structure = self._structure
        names = sorted(structure.declared - structure.cells)
        text = "\n    ".join(
            [
                "def function(_jit_values, _jit_at, _jit_resume):",
                *(f"global {name}" for name in names),
                *(f"nonlocal {name}" for name in cells),
                *(f"if {x!r} in _jit_values: {x} = _jit_values.pop({x!r})" for x in variables),
                "_jit_calls = _jit_resume.calls",
                "try:",
                "    for _jit_item in (None,): TURN",
                f"    else: _jit_how = {FINISHED}; return",
                f"    _jit_how = {BROKE}",
                "finally: _jit_values.update(_jit_locals())",
            ]
        )
        function: Any = _glue(loop, text, TURN=self._block(loop.body, True))[0]
        return function  # type: ignore[no-any-return]

    def _block(self, block: list[ast.stmt], guarded: bool) -> list[ast.stmt]:
        return [each for node in block for each in self._statement(node, guarded)]

    def _statement(self, node: ast.stmt, guarded: bool) -> list[ast.stmt]:
        first, last = self._structure.spans[node]
        if isinstance(node, ast.For | ast.While):
            own = self._loop(node, guarded)
        elif isinstance(node, ast.If) and guarded:
            test = _expression(
                node,
                f"_jit_at <= {self._structure.spans[node.body[-1]].last} if _jit_at else TEST",
                TEST=self._with_calls(node.test, True),
            )
            branch = ast.If(test, self._block(node.body, True), self._block(node.orelse, True))
            own = [
                *_glue(node, f"if _jit_at == {first}: _jit_at = 0"),
                ast.copy_location(branch, node),
            ]
        else:
            is_declaration = isinstance(node, ast.Global | ast.Nonlocal)
            own = _glue(node, "pass") if is_declaration else [self._with_calls(node, guarded)]
            if guarded:
                own = [*_glue(node, "_jit_at = 0"), *own]
        return _glue(node, f"if _jit_at <= {last}: OWN", OWN=own) if guarded else own

    def _with_calls(self, node: Any, guarded: bool) -> Any:
        """A copy, with its calls and any blocks in it rewritten."""
        if not isinstance(node, ast.AST) or isinstance(node, SCOPES):
            return node
        # Compiled code never stops inside a `try` or the like.
        guarded = guarded and not (isinstance(node, ast.stmt) and inner_blocks(node))
        result: Any = copy.copy(node)
        for field, value in ast.iter_fields(node):
            if not isinstance(value, list):
                setattr(result, field, self._with_calls(value, guarded))
            elif value and isinstance(value[0], ast.stmt):
                setattr(result, field, self._block(value, False))
            else:
                setattr(result, field, [self._with_calls(each, guarded) for each in value])
        if not isinstance(node, ast.Call):
            return result
        if node.func in self._rewritten:
            result.func = _expression(node, "_jit_callee(FUNCTION)", FUNCTION=result.func)
        if not guarded:
            return result
        number = self._structure.calls[node]
        made = f"_jit_calls.pop({number})() if _jit_calls and {number} in _jit_calls else CALL"
        return _expression(node, made, CALL=result)

    def _items(self, node: Any, guarded: bool) -> Any:
        """`zip` and the like give sequences that compiled code can walk."""
        result = self._with_calls(node, guarded)
        if not isinstance(node, ast.Call) or getattr(node.func, "id", "") == "range":
            return result
        call = result.orelse if guarded else result
        call.func = _expression(node, "_jit_sequence(FUNCTION)", FUNCTION=call.func)
        if getattr(node.func, "id", "") in ("enumerate", "zip"):
            call.args = [self._items(each, guarded) for each in node.args]
        return result

    def _loop(self, node: LoopNode, guarded: bool) -> list[ast.stmt]:
        structure = self._structure
        first = structure.spans[node].first
        turns = f"_jit_turns{first}"
        if isinstance(node, ast.For):
            begin = f"_jit_at = 0; {turns} = _jit_loop{first}.over(ITEMS)"
            parts = {"ITEMS": self._items(node.iter, guarded)}
            target = ast.copy_location(
                ast.Assign([node.target], _expression(node, "_jit_item")), node.target
            )
            top = _glue(node, "if not _jit_at: TARGET", TARGET=[self._with_calls(target, False)])
        else:
            begin = f"_jit_at = 0; {turns} = _jit_loop{first}.endless()"
            parts = {}
            test = f"""
                if _jit_at <= {first + 1}:
                    _jit_at = 0
                    if not TEST:
                        {turns}.finish()
                        continue
            """
            top = _glue(node, test, TEST=self._with_calls(node.test, True))
        if guarded:
            begin = f"if _jit_at <= {first}: {begin}\nelse: {turns} = _jit_resume.turns({first})"
        loop: Any = _glue(
            node,
            f"for _jit_item in {turns}:\n if _jit_item is _jit_ENTER: OFFER\n TURN",
            OFFER=_glue(node, self._offer(node, turns)),
            TURN=[*top, *self._block(node.body, True)],
        )[0]
        loop.orelse = self._block(node.orelse, guarded)
        # An iterator that a `break` leaves is closed at once.
        return [*_glue(node, begin, **parts), loop, *_glue(node, f"{turns} = None")]

    def _offer(self, node: LoopNode, turns: str) -> str:
        given, cells, assigned = self._structure.variables(node)
        bound = self._structure.always_bound
        unsure = [name for name in given if name not in bound]
        arguments = [name if name in bound else f"_jit_{unsure.index(name)}" for name in given]
        if cells:
            arguments.append(f"lambda: ({', '.join(cells)})")
        fetch = "".join(
            f"try: _jit_{i} = {name}\nexcept NameError: _jit_{i} = _jit_ABSENT\n"
            for i, name in enumerate(unsure)
        )
        forget = "".join(f"_jit_{i} = None\n" for i in range(len(unsure)))
        ending = f"""
            if _jit_state[0] < 0:
                if _jit_state[0] == {RETURNED}: return _jit_state[1]
                _jit_item = _jit_state[0]
                _jit_state = None
                if _jit_item == {BROKE}: break
                continue
            _jit_resume = _jit_state[1]
            _jit_calls = _jit_resume.begin({turns})
            _jit_at = _jit_state[0]
            _jit_state = None
        """
        return (
            f"{fetch}_jit_state = {turns}.run({', '.join(arguments)})\n{forget}"
            f"if _jit_state is None: continue\n{_assignments(assigned, 2)}{textwrap.dedent(ending)}"
        )
