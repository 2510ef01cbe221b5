"""Random kernels that have no races, so that every device must give one result.

An item writes only its own rows and its private array. A group's tile changes only between two
barriers, and each table takes one commutative atomic operation. Where paths meet with different
types in a variable, it is multiplied by a one of their promotion, which plain Python can follow.
"""

import itertools
import math
import random
from dataclasses import dataclass, replace

import numpy as np
from support import FLOATS, INTEGERS

from .expressions import SHORTEST, WEAK, Expressions, Name, Scope, convert

GROUPS = ((1,), (3,), (4,), (8,), (16,), (17,), (32,), (40,), (64,), (2, 4), (3, 5), (2, 16))
ATOMIC_DTYPES = ("int32", "int64", "uint32", "uint64")
ATOMICS = ("add", "sub", "min", "max", "and_", "or_", "xor")
COMBINERS = ("add", "mul", "min", "max", "and", "or", "xor")
# The length of an item's row in each output, and of a table.
COLUMNS = 6


@dataclass(frozen=True)
class Statement:
    """Lines that stand or fall together, and the blocks that they own."""

    head: str
    body: tuple["Statement", ...] | None = None
    orelse: tuple["Statement", ...] = ()
    # The lines that end the body, and those that follow the whole statement.
    last: str = ""
    after: str = ""


@dataclass(frozen=True)
class Program:
    """Its arguments are inputs `x0`... and outputs `y0`... of `dtypes`, `table`, `lock` and `n`."""

    seed: int
    dtypes: tuple[str, ...]
    table_dtype: str
    masked: bool
    group: tuple[int, ...]
    ranges: tuple[tuple[int, ...], ...]
    body: tuple[Statement, ...]


@dataclass(frozen=True)
class Place:
    """What a statement may do."""

    scope: Scope
    variables: tuple[Name, ...]
    depth: int = 0
    # Whether all the items that have not returned get here together.
    together: bool = True
    # Whether they part only at ifs, under which collectives may stand.
    collects: bool = False
    # Whether it is in a loop that some items may leave early, or that only all may.
    may_part: bool = False
    may_break: bool = False
    # The type of the helper that it is in.
    result: str | None = None


def generate(seed, *, locks=True):
    """`locks` is for devices on which items can wait for each other."""
    return _Generator(seed, locks).program()


class _Generator:
    def __init__(self, seed, locks):
        self.seed = seed
        self.rng = rng = random.Random(seed)
        self.table_dtype = rng.choice(ATOMIC_DTYPES)
        self.dtypes = (self.table_dtype, rng.choice(INTEGERS), rng.choice((*INTEGERS, *FLOATS * 3)))
        self.expressions = Expressions(rng, self.dtypes)
        self.cooperates = rng.random() < 0.5
        self.masked = self.cooperates and rng.random() < 0.3
        self.has_tile = self.cooperates and not self.masked
        self.atomic = rng.choice(ATOMICS)
        self.group = rng.choice(GROUPS)
        self.numbers = itertools.count()
        self.locks = locks and rng.random() < 0.5

    def program(self):
        place, body = self._prologue()
        for _ in range(self.rng.randint(0, 2)):
            helper, definition = self._helper(place)
            body.append(definition)
            place = _with(place, helpers=(*place.scope.helpers, helper))
        if self.rng.random() < 0.5:
            body.append(self._generic_helper(place))
            helpers = [Name("helper", type) for type in self.dtypes]
            place = _with(place, helpers=(*place.scope.helpers, *helpers))
        place = _with(place, risky=self.rng.random() < 0.3)
        body += self._block(place, self.rng.randint(2, 6))
        body += [self._show(variable) for variable in place.variables]
        ranges = tuple(self._range() for _ in range(2))
        options = (self.dtypes, self.table_dtype, self.masked, self.group, ranges)
        return Program(self.seed, *options, tuple(body))

    def _range(self):
        if self.has_tile:
            return tuple(extent * self.rng.randint(1, 2) for extent in self.group)
        return tuple(self.rng.randint(1, extent + 4) for extent in self.group)

    def _prologue(self):
        rng, number = self.rng, self.expressions.number
        linear = "global_id(0)" if len(self.group) == 1 else "global_linear_id()"
        body = [Statement(f"i, own = item.{linear}, item.local_linear_id()")]
        numbers = [Name(x, WEAK) for x in ("i", "i", "own", "item.global_id(-1)")]
        numbers += [Name(x, WEAK, True) for x in ("n", "item.group_id(0)", "len(x0)")]
        arrays = [Name(f"x{n}", dtype, True) for n, dtype in enumerate(self.dtypes)]
        scope = Scope(tuple(numbers), tuple(arrays))

        dtype = rng.choice(self.dtypes)
        fill = f"for k in range({SHORTEST}):\n    mine[k] = {convert('i + k', WEAK, dtype)}"
        body.append(Statement(f"mine = st.private_array({SHORTEST}, st.{dtype})\n{fill}"))
        arrays.append(Name("mine", dtype))
        if self.has_tile:
            tile = f"tile = st.local_array({math.prod(self.group)}, st.{self.table_dtype})"
            fill = f"tile[own] = {number(scope, self.table_dtype, 1)}"
            body.append(Statement(f"{tile}\n{fill}\nitem.barrier()"))
            arrays.append(Name("tile", self.table_dtype, True))

        variables = [Name("a", WEAK), Name("b", WEAK), Name("u", WEAK, True)]
        variables += [Name(f"v{n}", dtype) for n, dtype in enumerate(self.dtypes)]
        body += [Statement(f"{x.text} = {self._value(scope, x, 1)}") for x in variables]
        return Place(Scope((*numbers, *variables * 2), tuple(arrays)), tuple(variables)), body

    def _helper(self, place):
        helper = Name(self._fresh("helper"), self.expressions.any_type())
        parameter = Name("p", helper.type)
        inside = replace(place, variables=(parameter,), depth=1, together=False, result=helper.type)
        inside = _with(inside, numbers=(*place.scope.numbers, *[parameter] * 4))
        body = self._block(inside, self.rng.randint(1, 3))
        return helper, Statement(f"def {helper.text}(p):", body, last=self._return(inside))

    def _generic_helper(self, place):
        """Each call has variables of its own argument's type."""
        change = Statement(f"if {self.expressions.condition(place.scope)}:\n    p = p * p")
        return Statement("def helper(p):", (change,), last="return p + p")

    def _show(self, variable):
        value = variable.text
        if variable.type == WEAK:
            value = f"st.int64({value} ^ {value} >> 32)"
        number = self.dtypes.index(variable.type) if variable.type in self.dtypes else 0
        return Statement(f"y{number}[i, {next(self.numbers) % COLUMNS}] = {value}")

    def _fresh(self, prefix):
        return f"{prefix}{next(self.numbers)}"

    def _value(self, scope, variable, depth=2):
        if variable.type == WEAK and self.rng.random() < 0.2:
            return str(self.rng.randint(-1, 6))
        scope = scope.uniform() if variable.uniform else scope
        return self.expressions.number(scope, variable.type, depth)

    def _block(self, place, length):
        forms = 3 * [self._assignment] + 2 * [self._store] + [self._update, self._atomic]
        if place.depth < 3:
            forms += 3 * [self._if] + [self._for, self._for, self._while, self._guarded_load]
            forms += [self._retyping, self._retyping]
        if place.depth > 0:
            forms += 2 * [self._jump]
        if self.cooperates and (place.together or place.collects):
            forms += 2 * [self._collective]
        if self.cooperates and not place.together:
            forms += 2 * [self._meeting]
        if self.has_tile and place.together:
            forms += 3 * [self._exchange]
        if self.locks:
            forms += [self._locked]
        return tuple(self.rng.choice(forms)(place) for _ in range(length))

    def _inner(self, place):
        return self._block(replace(place, depth=place.depth + 1), self.rng.randint(1, 3))

    def _variable(self, place):
        return self.rng.choice([x for x in place.variables if place.together or not x.uniform])

    def _assignment(self, place):
        variable = self._variable(place)
        if self.rng.random() < 0.1 and place.result is None:
            return Statement(f"a, b = b, {self.expressions.number(place.scope, WEAK)}")
        return Statement(f"{variable.text} = {self._value(place.scope, variable)}")

    def _update(self, place):
        variable = self._variable(place)
        scope = place.scope.uniform() if variable.uniform else place.scope
        value = self.rng.choice(("1", "3", self.expressions.number(scope, variable.type, 1)))
        return Statement(f"{variable.text} {self.rng.choice(('+=', '+=', '-='))} {value}")

    def _retyping(self, place):
        """A name has one type before a branch or loop, another on one way out, and then a third."""
        rng, expressions = self.rng, self.expressions
        name = self._fresh("r")
        first, second = (rng.choice(self.dtypes) for _ in range(2))
        met, third = np.result_type(first, second).name, expressions.any_type()
        variable = Name(name, first)
        inside = _with(place, numbers=(*place.scope.numbers, *[variable] * 6))
        inside = replace(inside, variables=(*place.variables, variable))
        form = rng.choice((self._if, self._for, self._while))
        statement = form(inside)

        # A bad index would end a `while`.
        scope = replace(inside.scope, risky=False)
        last = f"{name} = {expressions.number(scope, second, 1)}"
        if form != self._if:
            test = expressions.condition(scope.uniform() if self.cooperates else scope)
            last = f"if {test}:\n    {last}\n    break"
        a, b = (self._variable(replace(place, together=False)) for _ in range(2))
        after = (
            statement.after,
            f"{a.text} = {convert(f'({name} * st.{met}(1))', met, a.type)}",
            f"{name} = {expressions.number(place.scope, third, 1)}",
            f"{b.text} += {convert(f'({name} * {name})', third, b.type)}",
        )
        head = f"{name} = {expressions.number(place.scope, first, 1)}\n{statement.head}"
        return replace(statement, head=head, last=last, after="\n".join(filter(None, after)))

    def _locked(self, place):
        """A spin lock that all the items want, so that they stop and resume at odd moments."""
        take = "while st.atomic.compare_exchange(lock, 0, 0, 1) != 0:\n    pass"
        # A helper might want the lock too.
        change = self._update(_with(replace(place, together=False), helpers=())).head
        meets = self.cooperates and place.together and self.rng.random() < 0.8
        after = "item.barrier()" if meets else ""
        count = "st.atomic.fence()\nlock[1] += 1\nst.atomic.fence()"
        return Statement(f"{take}\n{change}\n{count}\nst.atomic.exchange(lock, 0, 0)", after=after)

    def _store(self, place):
        rng, expressions = self.rng, self.expressions
        number = rng.randrange(len(self.dtypes))
        array = rng.choice(("mine", f"y{number}[i]", f"y{number}[i]"))
        type = rng.choice((self.dtypes[number], *self.dtypes))
        value = expressions.number(place.scope, type)
        target = f"{array}[{expressions.index(place.scope, array)}]"
        return Statement(f"{target} {rng.choice(('=', '+='))} {value}")

    def _atomic(self, place):
        rng, expressions = self.rng, self.expressions
        value = expressions.number(place.scope, self.table_dtype, 1)
        if rng.random() < 0.6 or place.result:
            index = expressions.index(place.scope, "table")
            return Statement(f"st.atomic.{self.atomic}(table, {index}, {value})")
        kind = rng.choice((*ATOMICS, "exchange", "compare_exchange"))
        operands = f"v0, {value}" if kind == "compare_exchange" else value
        return Statement(f"v0 = st.atomic.{kind}(y0, (i, own % {COLUMNS}), {operands})")

    def _guarded_load(self, place):
        """A condition that proves an index, or just fails to."""
        rng = self.rng
        variable, array = self._variable(replace(place, together=False)), rng.randrange(3)
        position = rng.choice([x.text for x in place.scope.numbers if x.type == WEAK])
        low, shift, margin = 0, rng.randint(-1, 1), 0
        if place.scope.risky:
            low, margin = rng.randint(-1, 0), rng.randint(-1, 1)
        test = f"{position} >= {low} and {position} < len(x{array}) - {shift + margin}"
        element = convert(f"x{array}[{position} + {shift}]", self.dtypes[array], variable.type)
        return Statement(f"if {test}:\n    {variable.text} = {element}")

    def _if(self, place):
        scope, inside, after = place.scope, place, ""
        if self.rng.random() < 0.3:
            scope = scope.uniform()
        else:
            inside = replace(place, together=False, may_break=place.may_part)
            if place.together and self.cooperates and self.rng.random() < 0.4:
                # The barrier tells the oracle that the items which skip the if must wait.
                inside, after = replace(inside, collects=True), "item.barrier()"
        orelse = self._inner(inside) if self.rng.random() < 0.5 else ()
        head = f"if {self.expressions.condition(scope)}:"
        return Statement(head, self._inner(inside), orelse, after=after)

    def _jump(self, place):
        jumps = [self._return(place)] + 2 * ["break", "continue"] * place.may_break
        jump = self.rng.choice(jumps)
        if self.rng.random() < 0.15:
            return Statement(jump)
        parts = place.may_part or jump.startswith("return")
        scope = place.scope if parts and self.rng.random() < 0.8 else place.scope.uniform()
        return Statement(f"if {self.expressions.condition(scope)}:\n    {jump}")

    def _return(self, place):
        if place.result is None:
            return "return"
        return f"return {self.expressions.number(place.scope, place.result)}"

    def _loop(self, place):
        """The scope of a loop's header, and the place inside it."""
        together = place.together and self.rng.random() < (0.7 if self.cooperates else 0.3)
        scope = place.scope.uniform() if together or self.rng.random() < 0.3 else place.scope
        inside = replace(place, together=together, collects=False, may_break=True)
        return scope, replace(inside, may_part=not together)

    def _for(self, place):
        rng = self.rng
        scope, inside = self._loop(place)
        a, b = (self.expressions.number(scope, WEAK, 1) for _ in range(2))
        array, step = rng.randrange(3), rng.choice((1, 2, 3, -1, -2))
        type, elements = rng.choice(
            [
                (WEAK, f"range({rng.randint(0, 4)})"),
                (WEAK, f"range({a} % 5)"),
                (WEAK, f"range({a} % 9 - 2, {b} % 9 - 2, {step})"),
                (WEAK, f"range({a} % 7, len(x{array}), 8 + {b} % 9)"),
                (WEAK, f"range({a} % 4, {b} % 4, {a} % 2 * 2 - 1)"),
                (WEAK, f"reversed(range({a} % 4))"),
                (WEAK, f"({a}, {b})"),
                (self.dtypes[array], f"x{array}[{a}:{b}:{step}][:3]"),
            ]
        )
        element = Name(self._fresh("e"), type, inside.together)
        inside = _with(inside, numbers=(*place.scope.numbers, *[element] * 4))
        head = f"for {element.text} in {elements}:"
        return Statement(head, self._inner(inside), self._loop_else(place, inside))

    def _while(self, place):
        # A bad index would end the loop, which Python cannot follow.
        scope, inside = self._loop(_with(place, risky=False))
        count = Name(self._fresh("w"), WEAK, inside.together)
        inside = _with(inside, numbers=(*place.scope.numbers, *[count] * 4))
        test = f"{count.text} < {self.expressions.number(scope, WEAK, 1)} % 5"
        if self.rng.random() < 0.5:
            test += f" and {self.expressions.condition(scope, 1)}"
        start, step = f"{count.text} = 0", f"    {count.text} += 1"
        if self.rng.random() < 0.3:
            head = f"{start}\nwhile True:\n    if not ({test}):\n        break\n{step}"
            return Statement(head, self._inner(inside))
        head = f"{start}\nwhile {test}:\n{step}"
        return Statement(head, self._inner(inside), self._loop_else(place, inside))

    def _loop_else(self, place, inside):
        if self.rng.random() < 0.85:
            return ()
        if not inside.together:
            place = replace(place, together=False, collects=False, may_break=place.may_part)
        return self._inner(place)

    def _collective(self, place):
        rng = self.rng
        variable = rng.choice([x for x in place.variables if x.type[0] != "f"])
        team, kind = rng.choice(("group", "sub_group")), "reduce"
        if variable.uniform and place.together:
            team = "group"
        elif variable.uniform:
            variable = place.variables[0]
        else:
            kind = rng.choice(("reduce", "inclusive_scan", "exclusive_scan"))
        value = self.expressions.number(place.scope, variable.type, 1)
        return Statement(
            f"{variable.text} = item.{team}.{kind}({value}, {rng.choice(COMBINERS)!r})"
        )

    def _meeting(self, place):
        """It changes no result, but every branch and loop around it must then run under a mask."""
        return Statement("item.sub_group.barrier()")

    def _exchange(self, place):
        rng, expressions = self.rng, self.expressions
        value, index = self._fresh("t"), self._fresh("t")
        position = rng.choice(("own", "-1 - own", "(own + u % 9) % len(tile)"))
        change = f"tile[{index}] = {value}"
        if rng.random() < 0.3:
            position = expressions.index(place.scope, "tile")
            change = f"st.atomic.{rng.choice(ATOMICS)}(tile, {index}, {value})"
        first = (
            f"{value}, {index} = {expressions.number(place.scope, self.table_dtype)}, {position}"
        )
        return Statement(f"{first}\nitem.barrier()\n{change}\nitem.barrier()")


def _with(place, **changes):
    return replace(place, scope=replace(place.scope, **changes))
