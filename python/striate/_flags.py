"""The class of `ndarray.flags`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from ._core import ndarray, set_writeable

_KEYS = {
    "C": "c_contiguous",
    "C_CONTIGUOUS": "c_contiguous",
    "CONTIGUOUS": "contiguous",
    "F": "f_contiguous",
    "F_CONTIGUOUS": "f_contiguous",
    "FORTRAN": "fortran",
    "W": "writeable",
    "WRITEABLE": "writeable",
    "O": "owndata",
    "OWNDATA": "owndata",
    "A": "aligned",
    "ALIGNED": "aligned",
    "FNC": "fnc",
    "FORC": "forc",
}


@dataclass(slots=True)
class Flags:
    """Facts about an array's layout, as attributes and under NumPy's keys.

    Only `writeable` can be assigned, which changes the array as `setflags` does.
    """

    c_contiguous: bool
    """Whether the elements lie in C's order, with no gaps."""
    f_contiguous: bool
    """Whether the elements lie in Fortran's order, with no gaps."""
    writeable: bool
    """Whether it can be assigned to."""
    owndata: bool
    """Whether it has memory of its own, and is no view."""
    _array: ndarray = field(repr=False, compare=False)

    def __init__(self, facts: Sequence[bool], array: ndarray) -> None:
        for name, given in zip(Flags.__match_args__, (*facts, array), strict=True):
            object.__setattr__(self, name, given)

    def __setattr__(self, name: str, value: object) -> None:
        if name != "writeable":
            raise AttributeError(f"flags: only writeable can be set, not {name}")
        set_writeable(self._array, bool(value))
        object.__setattr__(self, name, bool(value))

    @property
    def contiguous(self) -> bool:
        """Another name for `c_contiguous`."""
        return self.c_contiguous

    @property
    def fortran(self) -> bool:
        """Another name for `f_contiguous`."""
        return self.f_contiguous

    @property
    def aligned(self) -> bool:
        """True, since every array is aligned for its dtype."""
        return True

    @property
    def fnc(self) -> bool:
        """Whether it is contiguous in Fortran's order, and not in C's."""
        return self.f_contiguous and not self.c_contiguous

    @property
    def forc(self) -> bool:
        """Whether it is contiguous in either order."""
        return self.f_contiguous or self.c_contiguous

    def __getitem__(self, key: str) -> bool:
        return bool(getattr(self, _attribute(key)))

    def __setitem__(self, key: str, value: bool) -> None:
        setattr(self, _attribute(key), value)


def _attribute(key: str) -> str:
    if key not in _KEYS:
        raise KeyError(f"unknown flag {key!r}: the flags are {', '.join(_KEYS)}")
    return _KEYS[key]
