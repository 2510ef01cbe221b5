"""What `ndarray.flags` gives."""

from dataclasses import dataclass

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


@dataclass(frozen=True, slots=True)
class Flags:
    """Facts about an array's layout, as attributes and under NumPy's keys."""

    c_contiguous: bool
    """Whether the elements lie in C's order, with no gaps."""
    f_contiguous: bool
    """Whether the elements lie in Fortran's order, with no gaps."""
    writeable: bool
    """Whether it can be assigned to."""
    owndata: bool
    """Whether it is all of some memory of striate's, as a reshaped view may be too."""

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
        if key not in _KEYS:
            raise KeyError(f"unknown flag {key!r}: the flags are {', '.join(_KEYS)}")
        return bool(getattr(self, _KEYS[key]))
