"""Runs programs on NumPy, and refuses any step whose result striate does not promise."""

import ast
import contextlib
import functools
import re

import numpy as np
import rules

from .samples import sample
from .sums import Estimate, Unspecified, checked_mean, checked_prod, checked_spread, checked_sum

OPERATORS = {
    ast.Add: "add",
    ast.Sub: "subtract",
    ast.Mult: "multiply",
    ast.Div: "divide",
    ast.FloorDiv: "floor_divide",
    ast.Mod: "remainder",
    ast.Pow: "pow",
    ast.BitAnd: "bitwise_and",
    ast.BitOr: "bitwise_or",
    ast.BitXor: "bitwise_xor",
    ast.LShift: "bitwise_left_shift",
    ast.RShift: "bitwise_right_shift",
    ast.USub: "negative",
    ast.Invert: "bitwise_invert",
}
# What `_CallsForOperators` may change. Walking a tree takes longer than running it.
REWRITTEN = re.compile(r"[+*/%&|^~]|<<|>>|-(?!\d)|[\w)\]] *-|\] =|\.event")
PLACE = {"lineno": 1, "col_offset": 0}
RULES = ("astype", "maximum", "minimum", "clip", "max", "min", "ptp")
SUMS = {
    "sum": checked_sum,
    "prod": checked_prod,
    "mean": checked_mean,
    "var": functools.partial(checked_spread, np.var),
    "std": functools.partial(checked_spread, np.std),
}
# What NumPy raises for a step that makes no sense, such as a shift of floats.
REFUSALS = (
    Unspecified,
    TypeError,
    ValueError,
    IndexError,
    OverflowError,
    AttributeError,
    NameError,
)


class Oracle:
    """The variables of one run. If not `strict`, only their shapes and dtypes mean anything."""

    def __init__(self, strict):
        self.variables = {}
        self._globals = {"np": np, "sample": sample, "xp": _Namespace(strict)}
        self._globals |= {"exported": _view, "imported": _view}

    def run(self, statement):
        with np.errstate(all="ignore"):
            exec(_compile(statement, "exec"), self._globals, self.variables)

    def evaluate(self, expression, operands):
        with np.errstate(all="ignore"):
            return eval(_compile(expression, "eval"), self._globals, operands)


@functools.lru_cache(maxsize=2**15)
def _compile(source, mode):
    if REWRITTEN.search(source) is None:
        return compile(source, "<oracle>", mode)
    return compile(_CallsForOperators().visit(ast.parse(source, mode=mode)), "<oracle>", mode)


class _CallsForOperators(ast.NodeTransformer):
    """Sends operators and stores through `_Namespace`.

    That also stops NumPy from reusing a large temporary, which would change the result's layout.
    """

    def visit_Name(self, node):
        return node

    visit_Constant = visit_Slice = visit_Name

    def visit_BinOp(self, node):
        self.generic_visit(node)
        return _call(OPERATORS[type(node.op)], node.left, node.right)

    def visit_UnaryOp(self, node):
        self.generic_visit(node)
        if isinstance(node.operand, ast.Constant):
            return node
        return _call(OPERATORS[type(node.op)], node.operand)

    def visit_Attribute(self, node):
        self.generic_visit(node)
        return _call("event", node.value) if node.attr == "event" else node

    def visit_Assign(self, node):
        self.generic_visit(node)
        if isinstance(target := node.targets[0], ast.Subscript):
            node.value = _call("stored", target.value, node.value)
        return node

    def visit_AugAssign(self, node):
        target = ast.unparse(node.target)
        update = f"xp.updated(xp.{OPERATORS[type(node.op)]}, {target}, {ast.unparse(node.value)})"
        return self.visit(ast.parse(f"{target} = {update}").body[0])


def _call(name, *arguments):
    function = ast.Attribute(ast.Name("xp", ast.Load(), **PLACE), name, ast.Load(), **PLACE)
    return ast.Call(function, list(arguments), [], **PLACE)


def _view(array, protocol=None):
    """What any exchange amounts to."""
    if not isinstance(array, np.ndarray):
        raise Unspecified("a scalar result is never shared")
    return array[...]


class _Finished(contextlib.nullcontext):
    """A queue or an event. NumPy does all its work at once."""

    def wait(self):
        pass

    def barrier(self, depends):
        return self

    def memcpy(self, destination, source, depends=()):
        if (_view(destination).shape, destination.dtype) != (_view(source).shape, source.dtype):
            raise Unspecified("not a copy of elements")
        np.copyto(destination, source.copy())
        return self


class _Namespace:
    """What `xp` means to the oracle."""

    def __init__(self, strict):
        self._strict = strict

    def __getattr__(self, name):
        return functools.partial(self._call, name)

    def _call(self, name, *operands, out=None, queue=None, depends=(), memory=None, **options):
        if any(isinstance(operand, Estimate) for operand in operands):
            raise Unspecified("a result that is only known roughly has no exact consumers")
        _require_stable(name, operands)
        function = getattr(np, name)
        if self._strict:
            _require_exact(name, operands)
            function = getattr(rules, name) if name in RULES else SUMS.get(name, function)
        result = function(*operands, **options)
        if out is None:
            return result
        # In a reduction, NumPy would also take the dtype to compute in from `out`.
        if "axis" in options and (result.dtype, result.shape) != (out.dtype, out.shape):
            raise Unspecified("the output differs from the result")
        if np.broadcast_shapes(result.shape, out.shape) != out.shape:
            raise ValueError("the output is too small")
        np.copyto(out, result, casting="same_kind")
        return out

    def stored(self, target, value):
        """A copy, since NumPy misses some overlaps on one axis, as in `a[::2] = a[1:6]`."""
        if isinstance(value, int | float | complex) and not isinstance(value, np.generic):
            return value
        if value.dtype.kind == "c" and target.dtype.kind != "c":
            raise Unspecified("discards the imaginary part")
        if isinstance(value, np.generic) and target.dtype.kind == "i":
            np.empty(1, target.dtype)[0] = value  # It refuses a scalar that does not fit.
        return rules.astype(value, target.dtype)

    def updated(self, function, target, value):
        return function(target, value, out=target if isinstance(target, np.ndarray) else None)

    def to_numpy(self, x):
        return self._call("array", x, order="C")

    def flush(self, *arrays):
        """NumPy has finished already."""

    wait = explain = Device = flush

    def event(self, _):
        return _Finished()

    Queue = event

    def borrow(self, array):
        return contextlib.nullcontext(_view(array))


def _require_stable(name, operands):
    """Refuses what has changed between releases of NumPy 2."""
    if name in ("where", "clip"):
        values = operands[1:] if name == "where" else operands
        for literal in (value for value in values if type(value) is int):
            np.asarray(literal, np.result_type(*values))
    if name == "pow" and operands[0].dtype == bool:
        raise Unspecified("the dtype of a power of booleans")


def _require_exact(name, operands):
    arrays = [np.asarray(x) for x in operands if isinstance(x, np.ndarray | np.number | complex)]
    if name in ("signbit", "copysign") and np.isnan(operands[-1]).any():
        raise Unspecified("the sign of NaN")
    if name == "reciprocal" and operands[0].dtype.kind in "biu" and not np.all(operands[0]):
        raise Unspecified("an infinity cast to an integer")
    if name == "pow" and operands[1] != 2 and np.result_type(*operands).kind not in "iu":
        raise Unspecified("a rounded power")
    if all(array.dtype.kind != "c" for array in arrays):
        return
    if name in ("divide", "reciprocal", "sqrt", "abs", "sign", "pow"):
        raise Unspecified("a rounded complex function")
    parts = (part for operand in operands for part in (np.real(operand), np.imag(operand)))
    if name in ("multiply", "square") and not all(map(_has_exact_products, parts)):
        raise Unspecified("a complex product that NumPy may contract")
    if name in RULES[1:] and any(np.any(np.isnan(x) | (np.signbit(x) & (x == 0))) for x in parts):
        raise Unspecified("a tie between complex numbers that differ")


def _has_exact_products(x):
    x = np.asarray(x, np.float64)
    return np.all((np.abs(x) < 128) & (x * 16 % 1 == 0))
