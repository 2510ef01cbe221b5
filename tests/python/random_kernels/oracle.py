"""Runs a kernel's source as plain Python, on NumPy's scalars.

Each item is a generator, which yields where it must wait for others.
"""

import ast
import functools
import itertools
import operator
import types

import numpy as np
import rules
from support import FLOATS, INTEGERS

SUB_GROUP = 32
OPERATORS = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mult": operator.mul,
    "Div": operator.truediv,
    "FloorDiv": operator.floordiv,
    "Mod": operator.mod,
    "USub": operator.neg,
    "BitAnd": operator.and_,
    "BitOr": operator.or_,
    "BitXor": operator.xor,
    "LShift": operator.lshift,
    "RShift": operator.rshift,
    "Invert": operator.invert,
}
COMBINERS = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "min": min,
    "max": max,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "exchange": lambda old, new: new,
}


def run_on_python(source, extents, group, arguments):
    """Changes the arrays among the arguments. Returns whether an index was out of bounds."""
    faults = []
    arguments = [Array(x, faults) if isinstance(x, np.ndarray) else x for x in arguments]
    counts = [-(-extent // size) for extent, size in zip(extents, group, strict=True)]
    with np.errstate(all="ignore"):
        for group_id in np.ndindex(*counts):
            namespace = {"np": np, "st": _library(faults), "operate": _operate, **OPERATORS}
            namespace["abs"] = functools.partial(_operate, abs)
            exec(_compile(source), namespace)
            items = [Item(extents, group, group_id, own) for own in np.ndindex(*group)]
            kernel = namespace["kernel"]
            _run_group({x.own: kernel(x, *arguments) for x in items if x.is_in_range})
    return bool(faults)


class _AsGenerator(ast.NodeTransformer):
    def visit_FunctionDef(self, node):
        self.generic_visit(node)
        node.decorator_list = []
        node.body += ast.parse("return; yield").body
        return node

    def visit_Call(self, node):
        self.generic_visit(node)
        name = ast.unparse(node.func)
        if name == "item.sub_group.barrier":
            return ast.Constant(None)
        if name.startswith(("item.barrier", "item.group.", "item.sub_group.")):
            request = [ast.Constant(node.lineno), ast.Constant(name), *node.args]
            return ast.Yield(ast.Tuple(request, ast.Load()))
        return ast.YieldFrom(node) if name.startswith("helper") else node

    def visit_BinOp(self, node):
        return self._operation(node.op, node.left, node.right)

    def visit_UnaryOp(self, node):
        if isinstance(node.op, ast.Not):
            return self.generic_visit(node)
        return self._operation(node.op, node.operand)

    def visit_AugAssign(self, node):
        if not isinstance(node.target, ast.Name):
            return self.generic_visit(node)
        old = ast.Name(node.target.id, ast.Load())
        return ast.Assign([node.target], self._operation(node.op, old, node.value))

    def _operation(self, op, *operands):
        operate, function = (ast.Name(x, ast.Load()) for x in ("operate", type(op).__name__))
        return ast.Call(operate, [function, *map(self.visit, operands)], [])


@functools.lru_cache(maxsize=1)
def _compile(source):
    tree = ast.fix_missing_locations(_AsGenerator().visit(ast.parse(source)))
    return compile(tree, "<oracle>", "exec")


def _operate(function, *operands):
    """Python's integers are int64s in a kernel."""
    try:
        result = function(*operands)
    except ZeroDivisionError:
        return 0
    return (result + 2**63) % 2**64 - 2**63 if type(result) is int else result


def _cast(dtype, x):
    return x if type(x) is dtype else rules.astype(np.asarray(x), dtype)[()]


class Array:
    """A bad access is recorded and skipped, and then gives 0."""

    def __init__(self, elements, faults):
        self.elements = elements
        self.faults = faults

    def __len__(self):
        return len(self.elements)

    def __iter__(self):
        return iter(self.elements)

    def __getitem__(self, index):
        if self._is_bad(index):
            return self.elements.dtype.type(0)
        result = self.elements[index]
        return Array(result, self.faults) if result.ndim else result

    def __setitem__(self, index, value):
        if not self._is_bad(index):
            self.elements[index] = _cast(self.elements.dtype.type, value)

    def _is_bad(self, index):
        bad = isinstance(index, int) and not -len(self) <= index < len(self)
        if bad:
            self.faults.append(index)
        return bad


class Item:
    def __init__(self, extents, group, group_id, local_id):
        ids = [g * size + own for g, size, own in zip(group_id, group, local_id, strict=True)]
        self.is_in_range = all(map(operator.lt, ids, extents))
        self.own = int(np.ravel_multi_index(local_id, group))
        self.global_id, self.group_id = ids.__getitem__, group_id.__getitem__
        self.global_linear_id = lambda: int(np.ravel_multi_index(ids, extents))
        self.local_linear_id = lambda: self.own


def _library(faults):
    """What stands for striate in one group."""

    def allocate(length, cast):
        return Array(np.zeros(length, type(cast(0))), faults)

    def update(combine, array, index, *operands):
        old = array[index]
        array[index] = combine(old, *operands)
        return old

    updates = {name + "_" * (name in ("and", "or")): f for name, f in COMBINERS.items()}
    updates["compare_exchange"] = lambda old, expected, new: new if old == expected else old
    return types.SimpleNamespace(
        **{name: functools.partial(_cast, getattr(np, name)) for name in (*INTEGERS, *FLOATS)},
        atomic=types.SimpleNamespace(
            fence=lambda: None, **{k: functools.partial(update, f) for k, f in updates.items()}
        ),
        private_array=allocate,
        local_array=functools.cache(allocate),
    )


def _run_group(items):
    """Serves the earliest collective that any item waits at, and a barrier only after those."""
    waiting, answers = {}, dict.fromkeys(items)
    while answers:
        for own, answer in answers.items():
            try:
                waiting[own] = items[own].send(answer)
            except StopIteration:
                waiting.pop(own, None)
        collectives = [request[:2] for request in waiting.values() if request[1] != "item.barrier"]
        if collectives:
            first = min(collectives)
            answers = _collect({own: x[1:] for own, x in waiting.items() if x[:2] == first})
        else:
            answers = dict.fromkeys(waiting)


def _collect(requests):
    name, sample, combiner = next(iter(requests.values()))
    _, team, kind = name.split(".")
    combine = functools.partial(_operate, COMBINERS[combiner])
    answers = {}
    for _, members in itertools.groupby(requests, lambda own: team == "group" or own // SUB_GROUP):
        members = list(members)
        values = [_identity(combiner, sample), *(requests[own][1] for own in members)]
        totals = list(itertools.accumulate(values, combine))
        results = {"reduce": totals[-1:] * len(members), "inclusive_scan": totals[1:]}
        answers |= zip(members, results.get(kind, totals[:-1]), strict=True)
    return answers


def _identity(combiner, sample):
    info = np.iinfo(type(sample))
    if combiner == "and":
        return ~type(sample)(0)
    return type(sample)({"mul": 1, "min": info.max, "max": info.min}.get(combiner, 0))
