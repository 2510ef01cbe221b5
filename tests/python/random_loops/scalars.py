"""Expressions that give one number, whose bits Python and NumPy define."""

import re

from .scope import Scope

COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")

# `{kind}` stands for a further expression. Each form is as likely as the others of its kind.
FORMS = {
    "bool": (
        *["({float} {compare} {float})", "({int} {compare} {int})", "({py} {compare} {py})"] * 2,
        "({real} {compare} {real})",
        "({py} % 3 == 0)",
        "(-2 <= {real} < {real})",
        "({bool} and {bool})",
        "({bool} or {bool})",
        "({bool} & {bool})",
        "({bool} ^ {bool})",
        "(not {real})",
        "bool({real})",
        "math.isnan({float})",
        "({complex} == {complex})",
    ),
    "py": (
        *["({py} + {py})", "({py} - {py})", "({py} * {py})"] * 2,
        "({py} // {divisor})",
        "({py} % {divisor})",
        "divmod({py}, {divisor})[1]",
        "({py} & {py})",
        "({py} | {py})",
        "({py} ^ {py})",
        "({py} << {py} % 5)",
        "({py} >> {py} % 70)",
        "({py}) ** 2",
        "(-{py})",
        "(~{py})",
        "abs({py})",
        "min({py}, {py})",
        "max({py}, {py}, 2)",
        "int({int})",
        "int({byte})",
        "int({bool})",
        "int({bounded})",
        "round({bounded})",
        "math.floor({bounded})",
        "math.ceil({bounded})",
        "({py} if {bool} else {py})",
        "({py} or {py})",
    ),
    "int": (
        *["({int} + {int})", "({int} - {small})", "({int} * {int})"] * 2,
        "({int} // {divisor})",
        "({int} % {divisor})",
        "(np.int64({int}) // {int})",
        "({int} & {int})",
        "({int} ^ {small})",
        "({int} >> 1)",
        "({int} << 3)",
        "({int} + {bool})",
        "(np.int32({small}) - {byte})",
        "(-{int})",
        "abs({int})",
        "min({int}, {int})",
        "max({int}, {small})",
        "({int} if {bool} else {int})",
    ),
    "byte": (
        "({byte} + {byte})",
        "({byte} - 77)",
        "({byte} * {byte})",
        "({byte} // {byte})",
        "({byte} >> 2)",
        "({byte} ^ {byte})",
        "(~{byte})",
        "max({byte}, {byte})",
    ),
    "float": (
        *["({float} + {real})", "({real} - {float})", "({float} * {factor})"] * 3,
        "({float} * {float})",
        "({float} * {factor} + {float})",
        "({real} / (abs({float}) + 1))",
        "({int} / {divisor})",
        "({py} / {divisor})",
        "({float} // 0.75)",
        "({float} % -2.5)",
        "(-{float})",
        "abs({float})",
        "min({float}, {float})",
        "max({float}, {float})",
        "float({real})",
        "np.float32({float})",
        "np.sqrt(abs({float}))",
        "np.floor({float})",
        "math.sqrt(abs({real}) + 0.0)",
        "math.log(abs({float}) + 0.5)",
        "math.sin({bounded})",
        "math.exp({bounded})",
        "math.atan2({float}, {real})",
        # The sign of a NaN is unspecified, and a bounded number is never one.
        "math.copysign({real}, {bounded})",
        "({complex}).real",
        "({complex}).imag",
        "({float} if {bool} else {float})",
    ),
    "complex": (
        "({complex} + {complex})",
        "({complex} - {float})",
        "({complex} * 0.5j)",
        "({complex} * {factor})",
        "complex({float}, {float})",
        "(-{complex})",
    ),
}
# These raise for some values.
HAZARDS = {
    "py": ("({py} // {py})", "({py} % ({py} - 2))", "(1 << {py} % 9 - 1)", "int({float} * 1e306)"),
    "int": ("({int} + {py} * 2**29)", "({int} * {py} ** 9)"),
    "byte": ("({byte} + {py})",),
    "float": (
        "math.sqrt({float} + 3)",
        "math.log({py} + 2)",
        "math.exp({float} * 150)",
        "math.acos({float} / 4)",
        "(1.5 / {py})",
        "(float({float}) % {py})",
    ),
}
LITERALS = {
    "bool": ("True", "False"),
    "py": ("0", "1", "2", "3", "7", "-1", "-5", "n", "m"),
    "int": ("np.int32(3)", "np.int64(-2)", "5"),
    "byte": ("np.uint8(3)", "np.uint8(200)"),
    "float": ("0.0", "0.1", "0.5", "1.0", "-1.5", "3.25", "math.pi"),
    "complex": ("1j", "(0.5 - 2j)"),
}


def fill(form, make):
    """Replaces each `{name}` with a new `make(name)`."""
    return re.sub(r"\{(\w+)\}", lambda match: make(match[1]), form)


class Scalars:
    def __init__(self, rng, risk):
        self.rng = rng
        # How often an expression is left unguarded.
        self.risk = risk

    def chance(self, probability):
        return self.rng.random() < probability

    def number(self, scope: Scope, kind, depth=2):
        pick = self.rng.choice
        match kind:
            case "compare":
                return pick(COMPARISONS)
            case "factor":
                return pick(("0.5", "-0.25", "0.3", "0.9"))
            case "real":
                if scope.variables.get("mixed") and self.chance(0.15):
                    return pick(scope.variables["mixed"])
                return self.number(scope, pick(("float", "float", "int", "py")), depth)
            case "small":
                return pick((self.index(scope, "n"), f"({self.number(scope, 'py', depth)} % 50)"))
            case "divisor":
                return pick(("2", "3", "-4", f"({self.number(scope, 'py', 0)} % 5 + 1)"))
            case "bounded":
                return f"min(9.5, max(-9.5, float({self.number(scope, 'float', depth)})))"
        if kind in HAZARDS and self.chance(self.risk):
            return self.expand(scope, pick(HAZARDS[kind]), 0)
        if depth <= 0 or self.chance(0.2):
            return self.leaf(scope, kind)
        helpers = [helper for helper in scope.helpers if helper.kind == kind]
        if helpers and self.chance(0.25):
            return self.call(scope, pick(helpers))
        return self.expand(scope, pick(FORMS[kind]), depth - 1)

    def expand(self, scope, form, depth=1):
        return fill(form, lambda kind: self.number(scope, kind, depth))

    def call(self, scope, helper):
        keyword = self.rng.choice(("", "", "p0="))
        numbers = self.expand(scope, f"{{float}}, {keyword}{{py}}", 0)
        return f"{helper.name}({', '.join(helper.arrays)}, {self.index(scope, 'n')}, {numbers})"

    def leaf(self, scope, kind):
        arrays = scope.find(kind=kind) * 3 + scope.find(kind=kind, role="whole")
        if arrays and self.chance(0.6):
            return self.element(scope, self.rng.choice(arrays))
        names = [*scope.variables.get(kind, ())]
        names += [text for its_kind, text in scope.readable if its_kind == kind]
        if kind == "py":
            names += [name for name, _ in scope.indices] * 2
        return self.rng.choice(names if names and self.chance(0.75) else LITERALS[kind])

    def element(self, scope, array):
        indices = [self.index(scope, axis) for axis in array.axes]
        if len(indices) == 2 and self.chance(0.15):
            row, column = indices
            return array.name + self.rng.choice((f"[{row}][{column}]", f".T[{column}, {row}]"))
        return f"{array.name}[{', '.join(indices)}]"

    def index(self, scope, axis):
        """It is within the axis, perhaps counted from the end, unless it is a hazard."""
        pick = self.rng.choice
        counters = scope.counters(axis)
        if not counters or self.chance(0.08):
            return pick(("0", "-1", f"({pick(scope.variables['py'])} % {axis})", f"({axis} // 2)"))
        i = pick(counters)
        if self.chance(self.risk):
            return pick((f"({i} + 1)", f"(2 * {i})", f"(-2 - {i})", f"({i} + {pick(counters)})"))
        if self.chance(0.65):
            return i
        forms = [f"({i} - 1)", f"({i} - {axis})", f"({axis} - 1 - {i})", f"({i} // 2)"]
        forms += [f"(({i} + 1) % {axis})", f"min({i} + 1, {axis} - 1)", f"({i} - {pick(counters)})"]
        forms += [f"{each.name}[{i}]" for each in scope.find(role="indices", axis=axis)] * 2
        return pick(forms)
