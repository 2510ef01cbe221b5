"""Makes the source of a whole module from a seed."""

import random
from dataclasses import dataclass, replace

from .dependences import long_loop
from .inputs import arguments_function
from .scope import KINDS, Array, Helper, Scope
from .statements import Statements, indented

# Each program is called with both, so that code compiled for the one meets the other.
ARGUMENT_FUNCTIONS = ("arguments", "awkward_arguments")
# One program in so many has unguarded indices, divisions and stores.
RISKY = 4

PRELUDE = """\
import math
import random
from collections import namedtuple

import numpy
import {library} as np
import striate as st
from random_loops.inputs import sample

Settings = namedtuple("Settings", "scale shift")
SCALE, OFFSETS = 0.625, (-1, 0, 2)
TABLE = np.asarray([0.5, -2.0, 1.25, 3.0])


class Box:
    def __init__(self, grid):
        self.grid, self.count, self.rate = grid, 0, 0.2
        self.items, self.table = [0.5] * 70, [[1, 2, 3], [4, 5, 6], [7, 8]]
        random.seed(0)

    def draw(self):
        return random.random()
"""
GLOBALS = (("float", "SCALE"), ("float", "TABLE[p0 % 4]"), ("py", "OFFSETS[p1 % 3]"))
ATTRIBUTES = (("float", "settings.scale"), ("py", "settings.shift"), ("float", "box.rate"))
FIRST_VALUES = {
    "py": {"p0": "1", "p1": "gap"},
    "float": {"f0": "0.0", "f1": "settings.scale"},
    "bool": {"q0": "False"},
    "int": {"k0": "np.int64(2)"},
    "complex": {"c0": "0.5j"},
    "mixed": {"v0": "0"},
    "big": {"big": "2**40 + gap"},
}
# How many programs have variables of these kinds. All have the others.
SHARES = {"int": 0.6, "complex": 0.2, "mixed": 0.3, "big": 0.15}


@dataclass(frozen=True)
class Program:
    seed: int
    body: str
    # Whether it is meant to have a chance of raising.
    risky: bool

    def source(self, library="numpy"):
        return f"{PRELUDE.format(library=library)}\n\n{self.body}"


def generate(seed, attempt=0):
    rng = random.Random(f"{seed}.{attempt}")
    risky = seed % RISKY == RISKY - 1
    statements = Statements(rng, 0.06 if risky else 0)
    arrays = _short_arrays(rng)
    longest = rng.choices((0, 70, 3000, 40_000), (55, 15, 26, 4))[0]
    long_arrays = _long_arrays(rng) if longest else ()

    helpers, parts = [], []
    for number in range(rng.choice((0, 0, 1, 2))):
        helper, lines = _helper(statements, f"helper{number}", arrays, helpers)
        helpers.append(helper)
        parts.append(lines)
    parts.append(_program(statements, arrays, long_arrays, helpers, longest))
    for name in ARGUMENT_FUNCTIONS:
        awkward = name != ARGUMENT_FUNCTIONS[0]
        given = arrays + long_arrays
        parts.append(
            arguments_function(rng, name, given, longest or 12, awkward=awkward, risky=risky)
        )
    return Program(seed, "\n\n\n".join("\n".join(lines) for lines in parts) + "\n", risky)


def _dtype(rng):
    return rng.choices(list(KINDS), (1, 1.5, 2, 3, 2, 6, 1))[0]


def _short_arrays(rng):
    first, second = _dtype(rng), _dtype(rng)
    matrices, whole = rng.choice((first, _dtype(rng))), rng.choice(("float64", "float32"))
    return (
        Array("a", first, ("n",)),
        Array("b", first, ("n",)),
        Array("c", second, ("n",)),
        Array("u", rng.choice((first, second)), ("m",)),
        Array("A", matrices, ("n", "m")),
        Array("B", matrices, ("n", "m")),
        Array("w", whole, ("n",), "whole"),
        Array("W", whole, ("n", "m"), "whole"),
        Array("order", rng.choice(("int64", "int32")), ("n",), "indices"),
    )


def _long_arrays(rng):
    dtype = _dtype(rng)
    return (
        *(Array(name, dtype, ("size",)) for name in "xyz"),
        *(Array(name, dtype, ("rows", "columns")) for name in "GH"),
        Array("counts", rng.choice(("float64", "int64")), ("size",), "whole"),
        Array("pick", rng.choice(("int64", "int32")), ("size",), "indices"),
    )


def _helper(statements, name, arrays, earlier):
    rng = statements.rng
    kind = rng.choice(("float", "float", "py", "bool"))
    helper = Helper(name, kind, ("a", "A"))
    scope = Scope(
        arrays=tuple(array for array in arrays if array.name in helper.arrays),
        variables={"py": ("p0", "p1"), "float": ("f0", "f1"), "bool": ("q0",)},
        readable=GLOBALS,
        indices=(("at", "n"),),
        helpers=tuple(earlier),
        # Only the first may loop, which bounds the time of a chain of calls.
        deepest=0 if earlier else 1,
        result={"float": "f0", "py": "p0", "bool": "q0"}[kind],
        effects=frozenset(rng.choice(((), ("stores",)))),
    )
    body = ["n, m = A.shape", "at, p0, p1, f1, q0 = int(at) % n, p0 % 1009, 2, 0.5, True"]
    body += statements.block(scope, 2)
    if statements.chance(0.4):
        body += [f"if {statements.condition(scope)}:", f"    return {scope.result}"]
    body.append(f"return {statements.number(scope, kind)}")
    return helper, [f"def {name}(a, A, at, f0, p0=3):", *indented(body)]


def _program(statements, arrays, long_arrays, helpers, longest):
    rng, chance = statements.rng, statements.chance
    values = {kind: each for kind, each in FIRST_VALUES.items() if chance(SHARES.get(kind, 1))}
    first = {name: value for each in values.values() for name, value in each.items()}
    is_closure = chance(0.25)
    scope = Scope(
        arrays=(*arrays, Array("t", "float64", ("n",)), Array("box.grid", "float64", ("n",))),
        variables={kind: tuple(each) for kind, each in values.items()},
        readable=GLOBALS + ATTRIBUTES + (("float", "bias"),) * 2 * is_closure,
        helpers=tuple(helpers),
        effects=frozenset(("stores", "objects") if chance(0.2) else ("stores",)),
    )
    # What is left out of the results is dead after the loops.
    kept = [name for name in (*first, "a", "b", "A", "t", "i", "j") if chance(0.8)]
    results = f"rough, {', '.join(kept)}"

    body = ["n, m = A.shape", "t, rough = np.ones(n), np.zeros(n)", "i = j = -1"]
    body += [f"{name} = {value}" for name, value in first.items()]
    if long_arrays:
        body += ["size, (rows, columns) = len(x), G.shape"]
        for _ in range(rng.randint(1, 2)):
            body += long_loop(statements, scope, long_arrays[0].dtype, may_add=longest <= 3000)
    for _ in range(rng.randint(0, 1) if long_arrays else rng.randint(1, 2)):
        if chance(0.2):
            body += statements.assignment(scope)
        body += statements.loop(replace(scope, result=results))
    body.append(f"return {results}{', x, z, H' if long_arrays else ''}")

    parameters = [array.name for array in arrays + long_arrays]
    lines = [
        f"def program({', '.join(parameters)}, gap, settings, box, log, seen):",
        *indented(body),
    ]
    if is_closure:
        outer = ["def enclose(bias):", *indented([*lines, "return program"])]
        return [*outer, "", "", "program = enclose(-0.375)"]
    return lines
