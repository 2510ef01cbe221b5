"""Makes a script's loops count their turns, so that the hot ones can be compiled."""

from __future__ import annotations

import ast
import inspect
from types import CodeType, FrameType
from typing import Any, NamedTuple

from .._core import accelerate as core
from .._core import loop_observer
from ._expressions import call_of, has_slice, placeholder
from ._linking import CELLS
from ._names import Names

# Costs are nanoseconds of Python's time, guessed from the source.
_COSTS: dict[type, int] = {ast.Subscript: 60, ast.Call: 80, ast.BinOp: 30, ast.AugAssign: 30}
_SLICE_COST = 300
# A loop that costs less in all is not looked at.
_FIRST_DUE = 30_000_000
NEVER = 2**63 - 1

_SUSPENDS = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
_NEVER_COMPILED = (
    *(ast.AsyncFor, ast.AsyncFunctionDef, ast.AsyncWith, ast.Await, ast.ClassDef, ast.Del),
    *(ast.FunctionDef, ast.Import, ast.ImportFrom, ast.Match),
)
_RARELY_COMPILED: dict[type, str] = {
    ast.Dict: "a dict",
    ast.JoinedStr: "an f-string",
    ast.Lambda: "a lambda",
    ast.Try: "a try statement",
    ast.With: "a with statement",
    ast.ListComp: "a list comprehension",
}
_INTROSPECTION = {"breakpoint", "dir", "eval", "exec", "globals", "locals", "super", "vars"}
_SNAPSHOTS = {"eval", "exec", "f_locals", "locals", "vars"}
_SEQUENCES = {"enumerate", "reversed", "zip"}


class Site(core.Site):
    """One loop of a script.

    `place` has its line, its column and its last line. `tree` is a pickle of the loop, if it is at
    a module's level. `outlook` is for `_estimates.due`.
    """

    def __init__(
        self, weight: int, may_leave: bool, place: tuple[int, ...], tree: bytes, outlook: Any
    ) -> None:
        super().__init__(weight, may_leave, _FIRST_DUE if weight else NEVER)
        self.place = place
        self.tree = tree
        self.outlook = outlook
        self.hot: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        """It is never hot in another process, which may lack the source."""
        return Site, (0, False, self.place, b"", None)

    def run(self, frame: FrameType, position: int, cells: Any, *head: Any) -> int | tuple[Any, ...]:
        """Gives the number of turns that it has done, or a tuple if the loop has ended."""
        if outlook := self.outlook:
            from ._estimates import due

            self.outlook = None
            variables = dict(frame.f_locals)
            if frame.f_locals is not frame.f_globals:
                core.assign(frame, {})
            size, called, doubt = outlook
            names = frame.f_globals | variables
            self.due, doubt = due(size, called, doubt, names, variables.values())
            self.tell(frame, doubt or "it is too short to repay compiling")
            return 0
        from ._hot import offer

        return offer(self, frame, position, cells, head)

    def tell(self, frame: FrameType, reason: str) -> None:
        """Tells a report why the loop is left to Python for now."""
        if refusals := getattr(loop_observer.get(), "refuse", None):
            refusals(frame.f_code.co_filename, self.place[0], self.place[2], reason)

    @staticmethod
    def iterator(position: int, cells: Any, *head: Any) -> Any:
        from ._hot import rest_of

        return iter(rest_of(head, position))


def _turn_nodes(nodes: list[Any]) -> list[ast.AST]:
    """The nodes that a turn runs, without the bodies of the loops in it."""
    for node in nodes:
        if isinstance(node, ast.For | ast.While):
            nodes += [node.iter if isinstance(node, ast.For) else node.test, *node.orelse]
        else:
            nodes += ast.iter_child_nodes(node)
    return nodes


def _outlook(loop: ast.For | ast.While, inside: list[ast.AST]) -> tuple[Any, ...]:
    """Its size, the names in the calls that every turn makes, and why it may be declined."""
    nodes: list[ast.AST] = [loop]
    for node in nodes:
        nodes += [node.test] if isinstance(node, ast.If) else ast.iter_child_nodes(node)
    callees = (node.func for node in nodes if isinstance(node, ast.Call))
    parts = (each for callee in callees for each in ast.walk(callee))
    called = {getattr(each, "attr", "") or getattr(each, "id", "") for each in parts}
    size = sum(isinstance(each, (*_COSTS, ast.Compare, ast.stmt)) for each in inside)
    doubts = (f"it has {_RARELY_COMPILED[type(x)]}" for x in nodes if type(x) in _RARELY_COMPILED)
    return size, sorted(called), next(doubts, "")


def _cost(node: ast.AST) -> int:
    is_slice = isinstance(node, ast.Subscript) and has_slice(node)
    return _SLICE_COST if is_slice else _COSTS.get(type(node), 5 * isinstance(node, ast.expr))


class Description(NamedTuple):
    """What is known of a loop before its inside is rewritten."""

    fields: tuple[Any, ...]
    cells: list[str]
    # Whether its head is a call of `zip` or the like.
    has_parts: bool
    breaks: bool
    returns: bool

    def counted(self, node: ast.For | ast.While, number: int) -> ast.stmt:
        first: Any = node.iter if isinstance(node, ast.For) else node.test
        place = ast.copy_location(ast.Pass(), first)

        def parsed(text: str) -> Any:
            statement = ast.parse(text).body[0]
            for each in ast.walk(statement):
                ast.copy_location(each, place)
            return statement

        cells = f"lambda {CELLS}: ({', '.join(self.cells)})" if self.cells else "None"
        arguments = [placeholder(str(number), first), parsed(cells).value]
        if isinstance(node, ast.While):
            loop = ast.copy_location(parsed("for () in _:\n if not _: break"), node)
            loop.body[0].test.operand = node.test
            loop.body += node.body
        else:
            loop = node
            arguments += [first.func, *first.args] if self.has_parts else [first]
        loop.iter = call_of("counted", first, *arguments)
        if self.returns or self.breaks:
            ending = parsed("match _:\n case 0: pass\n case 2: return _")
            ending.subject = call_of("how_it_ended", first)
            ending.cases[0].body = loop.orelse or ending.cases[0].body
            ending.cases[1].body[0].value = call_of(
                "returned", first, call_of("take_result", first)
            )
            ending.cases = ending.cases[: 1 + self.returns]
            loop.orelse = [ending]
        return loop  # type: ignore[no-any-return]


class Scope:
    """A module, a class or a function, with the code that plain Python makes of it."""

    def __init__(self, node: Any, code: CodeType | None) -> None:
        self._node = node
        self._code = code
        self.name: str = getattr(node, "name", "")
        # The targets of its loops over ranges so far.
        self.counters: set[str] = set()

    def inner(self, node: Any) -> Scope:
        line = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
        constants = self._code.co_consts if self._code else ()
        codes = (each for each in constants if isinstance(each, CodeType))
        place = (getattr(node, "name", None), line)
        return Scope(node, next((x for x in codes if (x.co_name, x.co_firstlineno) == place), None))

    def describe(self, node: ast.For | ast.While, names: Names) -> Description | None:
        """None for a loop that is never compiled."""
        head = node.iter if isinstance(node, ast.For) else None
        called = names.built_in(head.func) if isinstance(head, ast.Call) else ""
        if called == "range" and isinstance(node, ast.For):
            self.counters.add(getattr(node.target, "id", ""))
        code = self._code
        if code is None or isinstance(self._node, ast.ClassDef) or code.co_flags & _SUSPENDS:
            return None
        # Before Python 3.13, reading a frame's variables changes the dict that these gave.
        if self._node is not None and not _SNAPSHOTS.isdisjoint(code.co_names):
            return None
        if isinstance(node, ast.While) and node.orelse:
            return None
        inside = list(ast.walk(node))
        mentioned = {each.id for each in inside if isinstance(each, ast.Name)}
        if any(isinstance(each, _NEVER_COMPILED) for each in inside):
            return None
        if _INTROSPECTION & mentioned - set(code.co_varnames):
            return None

        turn = _turn_nodes([*node.body] if head else [node.test, *node.body])  # type: ignore[union-attr]
        breaks = any(isinstance(each, ast.Break) for each in turn)
        returns = any(isinstance(each, ast.Return) for each in inside)
        tree = b""
        if self._node is None:
            import pickle

            tree = pickle.dumps(node)
        has_parts = (
            isinstance(head, ast.Call)
            and called in _SEQUENCES
            and bool(head.args)
            and not head.keywords
            and not any(isinstance(each, ast.Starred) for each in head.args)
        )
        return Description(
            (
                20 + sum(map(_cost, turn)),
                breaks or returns,
                (node.lineno, node.col_offset, node.end_lineno),
                tree,
                _outlook(node, inside),
            ),
            sorted(mentioned & {*code.co_cellvars, *code.co_freevars}),
            has_parts,
            breaks,
            returns,
        )
