"""Expressions of slices and whole arrays, and their reductions.

A sum may be reordered, so it gets integers or small whole numbers. `+ 0` after an operation takes
away the sign of a zero, where that depends on the order.
"""

from dataclasses import dataclass

from .scalars import COMPARISONS, Scalars, fill

# `{kind}` is an array, and `{a_kind}` a number.
FORMS = {
    "bool": (
        "({float} {compare} {a_float})",
        "({int} {compare} {int})",
        "({float} {compare} {float})",
        "({bool} & {bool})",
        "({bool} | {bool})",
        "(~{bool})",
    ),
    "byte": ("({byte} + {byte})", "({byte} * 3)", "({byte} >> 1)", "({byte} - {a_byte})"),
    "int": (
        "({int} + {int})",
        "({int} - {a_small})",
        "({int} * {int})",
        "({int} % 7)",
        "({int} // {a_divisor})",
        "({int} + {byte})",
        "({int} * {bool})",
        "np.maximum({int}, {int})",
        "np.where({bool}, {int}, {a_small})",
        "{int}.astype(np.int32)",
        "(-{int})",
    ),
    "float": (
        *["({float} + {float})", "({float} - {a_float})", "({a_factor} * {float})"] * 2,
        "({float} * {float})",
        "({float} - {int})",
        "({float} / (np.abs({float}) + 1))",
        "({int} / 4)",
        "np.sqrt(abs({float}))",
        "(np.minimum({float}, {a_float}) + 0)",
        "np.where({bool}, {float}, {float})",
        "{float}.astype(np.float32)",
        "{float}.copy()",
        "{complex}.real",
        "np.full_like({float}, {a_float})",
        "np.zeros_like({float})",
        "np.ones_like({float})",
    ),
    "complex": ("({complex} + {complex})", "({complex} - {float})", "({float} * 1j)"),
}
# `{whole}` is a vector of small whole numbers, and `{some}` is a vector that is not empty.
REDUCTIONS = {
    "bool": ("{bool}.any()", "{bool}.all()", "np.any({float})", "np.all({int})"),
    "py": ("len({float})", "{int}.size", "{float}.shape[0]", "int({some_float}.argmax())"),
    "byte": ("{some_byte}.max()", "np.min({some_byte})", "({byte} @ {byte})"),
    "int": (
        "{int}.sum()",
        "np.sum({bool})",
        "{int}.prod()",
        "np.dot({int}, {int})",
        "{some_int}.min()",
        "np.argmin({some_float})",
        "{some_int}.argmax()",
        "{int}[{bool}].sum()",
    ),
    "float": (
        "({whole}.sum() + 0)",
        "(np.sum({whole} * {bool}) + 0)",
        "({whole}[{bool}].sum() + 0)",
        "({whole}[:4].prod() + 0)",
        "({some_whole}.mean() + 0)",
        "(np.dot({whole}, {whole}) + 0)",
        "({whole} @ {whole} + 0)",
        "np.linalg.norm({whole})",
        "({some_float}.max() + 0)",
        "(np.min({some_float}) + 0)",
    ),
    "complex": ("(({whole} + 1j * {whole}).sum() + 0)",),
}
DTYPES = {"bool": "bool", "byte": "np.uint8", "int": "np.int64", "float": "np.float64"}


@dataclass(frozen=True)
class Window:
    """Slices of one axis that all have the same length."""

    axis: str
    slices: tuple[str, ...] = ("", "", "", "[:]", "[::-1]")


class Arrays(Scalars):
    def number(self, scope, kind, depth=2):
        if kind in REDUCTIONS and depth > 0 and scope.find(role="whole") and self.chance(0.1):
            return self.reduction(scope, kind)
        return super().number(scope, kind, depth)

    def reduction(self, scope, kind):
        if kind == "float" and self.chance(0.15):
            return self.rng.choice(
                (
                    f"({self.matrix(scope, 'whole')}.sum() + 0)",
                    f"({self.matrix(scope, kind)}.max() + 0)",
                )
            )
        form = self.rng.choice(REDUCTIONS[kind])
        filled = "some_" in form and not self.chance(self.risk * 5)
        window = self.window(scope, self.rng.choice("nnm"), filled=filled)
        return fill(form, lambda name: self.vector(scope, name.removeprefix("some_"), window, 1))

    def window(self, scope, axis, *, filled=False):
        options = [Window(axis).slices] * 2 + [("[::2]", "[::-2]"), ("[:3]", "[-3:]")]
        if not filled:
            options += [("[1:]", "[:-1]", "[:0:-1]", "[-2::-1]")] * 2
        for i in scope.counters(axis):
            options += [(f"[{i}:]", f"[:{axis} - {i}]"), (f"[:{i} + 1]", f"[{i}::-1]")]
            options += [(f"[{i}:{i} + 2]",)]
            if not filled:
                options += [(f"[:{i}]", f"[{axis} - {i}:]")]
        return Window(axis, self.rng.choice(options))

    def view(self, scope, array, window):
        """A vector that can be written through."""
        part = self.rng.choice(window.slices)
        if len(array.axes) == 1:
            return array.name + part
        inner = part[1:-1] or ":"
        if array.axes[1] == window.axis:
            row = self.index(scope, array.axes[0])
            return array.name + self.rng.choice((f"[{row}]{part}", f"[{row}, {inner}]"))
        column = self.index(scope, array.axes[1])
        return array.name + self.rng.choice((f"[{inner}, {column}]", f".T[{column}]{part}"))

    def vector(self, scope, kind, window, depth=2):
        def leaf(kind):
            return self.vector_leaf(scope, kind, window)

        return self._elementwise(scope, kind, leaf, depth)

    def matrix(self, scope, kind, depth=1):
        """Its shape is (n, m)."""
        return self._elementwise(scope, kind, lambda kind: self.matrix_leaf(scope, kind), depth)

    def _elementwise(self, scope, kind, leaf, depth):
        if kind == "compare":
            return self.rng.choice(COMPARISONS)
        if kind.startswith("a_"):
            return self.number(scope, kind.removeprefix("a_"), 0)
        if depth <= 0 or self.chance(0.35):
            return leaf(kind)
        forms = FORMS.get(kind, ("({whole} - {whole})", "({whole} * 2)", "np.abs({whole})"))
        return fill(
            self.rng.choice(forms), lambda name: self._elementwise(scope, name, leaf, depth - 1)
        )

    def vector_leaf(self, scope, kind, window):
        pick, axis = self.rng.choice, window.axis
        if kind == "whole":
            return self.view(scope, pick(scope.find(role="whole", axis=axis)), window)
        if self.chance(0.12) and (made := self.made_vector(scope, kind, axis)):
            return made + pick(window.slices)
        if arrays := scope.find(kind=kind, axis=axis):
            return self.view(scope, pick(arrays), window)
        array = pick(scope.find(axis=axis))
        return self.convert(self.view(scope, array, window), array.kind, kind)

    def made_vector(self, scope, kind, axis):
        """A new vector as long as the axis: filled, gathered, or reduced from a matrix."""
        pick = self.rng.choice
        along, other = (1, "m") if axis == "n" else (0, "n")
        dtype = DTYPES.get(kind, "complex")
        forms = [f"np.zeros({axis}, {dtype})", f"np.ones({axis}, dtype={dtype})"]
        forms += [f"np.full({axis}, {self.number(scope, kind, 0)})"]
        for indices in scope.find(role="indices", axis=axis):
            for array in scope.find(kind=kind, axis=axis):
                forms += [f"{self.view(scope, array, Window(axis))}[{indices.name}]"]
        if not scope.find(role="whole"):
            return pick(forms)
        if kind == "bool":
            forms += [f"{self.matrix(scope, kind)}.{name}(axis={along})" for name in ("any", "all")]
        if kind == "int":
            forms += [f"np.arange({axis})", f"{self.matrix(scope, kind)}.sum(axis={along})"]
            forms += [f"np.argmax({self.matrix(scope, 'float')}, axis={along})"]
        if kind == "float":
            whole = self.matrix(scope, "whole")
            factor = self.vector(scope, "whole", Window(other), 0)
            forms += [f"({whole}.{name}(axis={along}) + 0)" for name in ("sum", "mean")]
            forms += [f"(np.min({self.matrix(scope, kind)}, axis={along - 2}) + 0)"]
            forms += [f"({whole} @ {factor} + 0)" if along else f"(np.dot({factor}, {whole}) + 0)"]
        return pick(forms)

    def matrix_leaf(self, scope, kind):
        pick = self.rng.choice
        flip = pick(("", "", "", "[::-1]", "[:, ::-1]"))
        if kind == "whole":
            (whole,) = (each.name for each in scope.find(role="whole") if len(each.axes) == 2)
            return pick((whole + flip,) * 5 + (f"({whole} @ ({whole}.T @ {whole} % 3) % 5 + 0)",))
        array = pick([each for each in scope.find() if len(each.axes) == 2])
        plain = self.convert(array.name + flip, array.kind, kind)
        if kind not in ("int", "float") or self.chance(0.6):
            return plain
        column, row = (self.vector(scope, kind, Window(axis, ("",)), 0) for axis in "nm")
        return pick(
            (
                f"np.outer({column}, {row})",
                f"({column}[:, None] + {row})",
                f"({plain} - {row}[np.newaxis, :])",
                f"({plain} - ({plain}.max(axis={pick('01')}, keepdims=True) + 0))",
            )
        )

    def convert(self, text, kind, wanted):
        """No float becomes an integer, since a cast of one that is too large is undefined."""
        if kind == wanted:
            return text
        if kind == "complex":
            return self.convert(f"{text}.imag", "float", wanted)
        if wanted == "bool":
            return f"({text} > 1)"
        if kind == "float" and wanted in ("int", "byte"):
            text = f"({text} > 0)"
        return f"{text}.astype({DTYPES.get(wanted, 'np.complex128')})"
