"""Random expressions of a wanted type: a dtype's name, or "int" for Python's weak integers."""

from dataclasses import dataclass

import numpy as np
from support import INTEGERS

WEAK = "int"
# Products of these with ids cross the limits at which the tracer changes its arithmetic.
LARGE = (2**15, 2**27 + 1, 2**30, 2**31 - 1, 2**31, 2**32 + 1, 2**61 - 1)
# Every array but a tile has at least this many elements.
SHORTEST = 4
COMPARISONS = ("<", "<=", ">", ">=", "<", ">=", "==", "!=")


@dataclass(frozen=True)
class Name:
    """A variable, an array that may be read anywhere, or a helper of one number."""

    text: str
    type: str
    # Whether it is the same for all the items of a group.
    uniform: bool = False


@dataclass(frozen=True)
class Scope:
    """What an expression may use."""

    numbers: tuple[Name, ...] = ()
    arrays: tuple[Name, ...] = ()
    helpers: tuple[Name, ...] = ()
    # Whether an index may be out of bounds.
    risky: bool = False

    def uniform(self):
        numbers, arrays = ([x for x in xs if x.uniform] for xs in (self.numbers, self.arrays))
        return Scope(tuple(numbers), tuple(arrays), (), self.risky)


class Expressions:
    """Python refuses some arithmetic on constants that a device does, such as `1 // 0`.

    So a divisor is a literal or involves `len`, and a weak integer is made small or strong before
    it meets a narrow type.
    """

    def __init__(self, rng, dtypes):
        self.rng = rng
        self.dtypes = dtypes

    def number(self, scope, type, depth=2):
        if depth == 0 or self.rng.random() < 0.15:
            return self._leaf(scope, type)
        forms = [self._conditional, self._extreme, self._unary, self._cast, self._element]
        forms += 2 * [self._call] + 5 * [self._weak_binary if type == WEAK else self._binary]
        return self.rng.choice(forms)(scope, type, depth - 1)

    def condition(self, scope, depth=2):
        rng = self.rng
        choice = rng.random() if depth > 0 else 1
        if choice < 0.25:
            a, b = (self.condition(scope, depth - 1) for _ in range(2))
            return f"({a} {rng.choice(('and', 'or', 'and', 'or', '&', '|', '^'))} {b})"
        if choice < 0.3:
            return f"(not {self.condition(scope, depth - 1)})"
        if choice < 0.4:
            chain = [self._weak_operand(scope, 0), self._leaf(scope, WEAK), self._length(scope)]
            return "({} <= {} < {})".format(*chain)
        if choice < 0.55:
            return f"({self.number(scope, WEAK, 1)} % {rng.randint(2, 5)} == {rng.randint(0, 1)})"
        a, b = (rng.choice((WEAK, WEAK, self.any_type())) for _ in range(2))
        if WEAK in (a, b) and not {a, b} <= {WEAK, *INTEGERS}:
            a = b = b if a == WEAK else a
        right = str(rng.randint(-2, 12)) if rng.random() < 0.4 else self.number(scope, b, 1)
        return f"({self.number(scope, a, min(depth, 1))} {rng.choice(COMPARISONS)} {right})"

    def index(self, scope, array, depth=1):
        position = self.number(scope, WEAK, depth)
        choice = self.rng.random()
        if scope.risky and choice < 0.2:
            return position
        if choice > 0.9 or array == "tile":
            return f"{position} % len({array})" + self.rng.choice(("", f" - len({array})"))
        # The tracer can prove these. A check costs a compiler more than all the rest of a line.
        return f"{position} % {SHORTEST}" + self.rng.choice(("", "", f" - {SHORTEST}"))

    def any_type(self):
        return self.rng.choice((WEAK, *self.dtypes))

    def _leaf(self, scope, type):
        names = [x.text for x in scope.numbers if x.type == type]
        if names and (type == WEAK or self.rng.random() < 0.8):
            return self.rng.choice(names)
        return self._element(scope, type, 0)

    def _length(self, scope):
        return f"len({self.rng.choice([x.text for x in scope.arrays if x.text[0] == 'x'])})"

    def _element(self, scope, type, depth):
        array = self.rng.choice([x for x in scope.arrays if x.type == type] or scope.arrays)
        element = f"{array.text}[{self.index(scope, array.text, depth)}]"
        return convert(element, array.type, type)

    def _cast(self, scope, type, depth):
        if self.rng.random() < 0.2:
            return convert(self.condition(scope, depth), "bool", type)
        source = self.any_type()
        return convert(self.number(scope, source, depth), source, type)

    def _call(self, scope, type, depth):
        if not scope.helpers:
            return self._cast(scope, type, depth)
        helper = self.rng.choice(scope.helpers)
        call = f"{helper.text}({self.number(scope, helper.type, depth)})"
        return convert(call, helper.type, type)

    def _conditional(self, scope, type, depth):
        a, b = (self.number(scope, type, depth) for _ in range(2))
        return f"({a} if {self.condition(scope, depth)} else {b})"

    def _extreme(self, scope, type, depth):
        other = self._weak_operand(scope, depth) if type == WEAK else self._leaf(scope, type)
        return f"{self.rng.choice(('min', 'max'))}({self.number(scope, type, depth)}, {other})"

    def _unary(self, scope, type, depth):
        forms = ("(-{})", "abs({})", "np.sqrt({})" if type[0] == "f" else "(~{})")
        return self.rng.choice(forms).format(self.number(scope, type, depth))

    def _weak_operand(self, scope, depth):
        if self.rng.random() < 0.5:
            return str(self.rng.randint(-3, 9))
        return self.number(scope, WEAK, depth)

    def _weak_binary(self, scope, type, depth):
        rng = self.rng
        left = self.number(scope, WEAK, depth)
        operator = rng.choice(("+", "+", "-", "-", "*", "//", "%", "&", "|", "^", "<<", ">>"))
        if operator in ("//", "%"):
            traced = f"({self._leaf(scope, WEAK)} % {self._length(scope)})"
            right = rng.choice((rng.randint(1, 9), -rng.randint(1, 3), traced, self._length(scope)))
        elif operator in ("<<", ">>"):
            right = rng.choice((rng.randint(0, 5), f"({self._leaf(scope, WEAK)} & 7)"))
        elif rng.random() < 0.15:
            right = f"({left} % {self._length(scope)} * {rng.choice(LARGE)})"
        else:
            right = self._weak_operand(scope, depth)
        return f"({left} {operator} {right})"

    def _binary(self, scope, type, depth):
        rng = self.rng
        operators = ["+", "-", "*", "+", "-", "*", "//", "%"]
        operators += ["/"] if type[0] == "f" else ["&", "|", "^", "<<", ">>"]
        choice = rng.random()
        if choice < 0.25:
            other = str(rng.choice((0.1, -2.5, 3, 0.0)) if type[0] == "f" else rng.randint(0, 9))
        elif choice < 0.4:
            other = f"({self.number(scope, WEAK, depth)} % 100)"
        else:
            narrower = [x for x in self.dtypes if np.result_type(x, type) == type]
            other = self.number(scope, rng.choice(narrower), depth)
        operands = [self.number(scope, type, depth), other]
        rng.shuffle(operands)
        return f"({operands[0]} {rng.choice(operators)} {operands[1]})"


def convert(text, source, type):
    if source == type:
        return text
    if type == WEAK:
        return f"int({convert(text, source, 'int64') if source[0] in 'fu' else text})"
    if source == WEAK and type != "int64":
        text = f"st.int64({text})"
    return f"st.{type}({text})"
