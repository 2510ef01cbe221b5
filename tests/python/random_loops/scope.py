"""What a statement of a random program may use.

Every value has a kind, which says what can be done with it without an exception. A "py" is
Python's int, and a "byte" is a uint8. An "int" is signed and an "int", "float" or "complex" may be
either Python's or NumPy's.
"""

from dataclasses import dataclass, field, replace

KINDS = {
    "bool": "bool",
    "uint8": "byte",
    "int32": "int",
    "int64": "int",
    "float32": "float",
    "float64": "float",
    "complex128": "complex",
}


@dataclass(frozen=True)
class Array:
    name: str
    dtype: str
    # The variables that hold its extents.
    axes: tuple[str, ...]
    # "data" is written. The others never are: "whole" holds small whole numbers, whose sums are
    # exact in any order, and "indices" holds indices along its own axis.
    role: str = "data"

    @property
    def kind(self):
        return KINDS[self.dtype]


@dataclass(frozen=True)
class Helper:
    name: str
    kind: str
    # It takes these arrays, an index along n, a float and a Python int.
    arrays: tuple[str, ...]


@dataclass(frozen=True)
class Scope:
    arrays: tuple[Array, ...]
    # Names by kind. A "mixed" variable changes its type, and a "big" one passes 64 bits.
    variables: dict[str, tuple[str, ...]]
    # Pairs of a kind and an expression, such as a global or an attribute, that is only read.
    readable: tuple[tuple[str, str], ...] = ()
    # Pairs of a variable and the axis within which it lies.
    indices: tuple[tuple[str, str], ...] = ()
    helpers: tuple[Helper, ...] = ()
    # How many loops are around the statement, and how many may be.
    depth: int = 0
    deepest: int = 3
    # What `return` gives. Empty where the statement must not leave its loop.
    result: str = ""
    # Which of "stores" and "objects" are allowed.
    effects: frozenset[str] = field(default_factory=frozenset)

    def inside_loop(self, indices=(), readable=()):
        return replace(
            self,
            depth=self.depth + 1,
            indices=(*self.indices, *indices),
            readable=(*self.readable, *readable),
        )

    def find(self, *, kind=None, role="data", axis=None):
        return [
            array
            for array in self.arrays
            if array.role == role and kind in (None, array.kind) and axis in (None, *array.axes)
        ]

    def counters(self, axis):
        return [name for name, its_axis in self.indices if its_axis == axis]
