"""Tagged unions, as an element type."""

from __future__ import annotations

from typing import Any, final

import numpy as np

from . import _core

__all__ = ["Union"]

# For each of Python's types of number, the kinds of dtype that can hold it, best first.
_HOLDERS = {bool: ("b", "iu", "f", "c"), int: ("iu", "f", "c"), float: ("f", "c"), complex: ("c",)}


@final
class Union:
    """An element type that holds a number of one of several dtypes, or None if that is a member.

    A NumPy scalar is stored as its own dtype if that is a member. Any other number is stored as
    the first member of its kind, which an integer must fit, or failing that of the next kind.
    `zeros` gives the first member.

    In memory the number comes first, and then one byte with the position of its member. The
    element is padded to a multiple of the largest member's size.
    """

    __slots__ = ("_layout", "_members")

    def __init__(self, *members: np.dtype[Any] | type | str | None) -> None:
        self._members = tuple(None if each is None else _core.dtype_in(each) for each in members)
        numbers = {str(tag): each for tag, each in enumerate(self._members) if each is not None}
        if not numbers:
            raise ValueError("Union: give at least one dtype")
        if len(set(self._names())) != len(members):
            raise ValueError(f"Union: the members must differ, but are {', '.join(self._names())}")
        width = max(dtype.itemsize for dtype in numbers.values())
        self._layout = np.dtype(
            {
                "names": [*numbers, "tag"],
                "formats": [*numbers.values(), np.uint8],
                "offsets": [*(0 for _ in numbers), width],
                "itemsize": 2 * width,
            }
        )

    @property
    def members(self) -> tuple[np.dtype[Any] | None, ...]:
        """The dtypes, and None, in the order of their tags."""
        return self._members

    @property
    def itemsize(self) -> int:
        """The bytes in one element."""
        return self._layout.itemsize

    # NumPy takes None for float64, so members are compared by name.
    def __eq__(self, other: object) -> bool:
        return isinstance(other, Union) and self._names() == other._names()

    def __hash__(self) -> int:
        return hash(self._names())

    def __repr__(self) -> str:
        return f"Union({', '.join(self._names())})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Union, self._members

    def _names(self) -> tuple[str, ...]:
        return tuple(map(str, self._members))


def layout_of(union: Union) -> np.dtype[Any]:
    """A record with the same bytes. It has "tag", and a field named after each number's tag."""
    return union._layout


def encode(union: Union, values: Any) -> np.ndarray[Any, Any]:
    """Records of the union's layout, for a value or nested sequences of them."""
    typed = isinstance(values, np.ndarray | np.generic)
    items = np.asarray(values) if typed else np.array(values, dtype=object)
    records = np.zeros(items.shape, layout_of(union))
    tags = {name: tag for tag, name in enumerate(union._names())}
    if str(items.dtype) in tags:
        records["tag"] = tag = tags[str(items.dtype)]
        records[str(tag)] = items
        return records
    for index, item in np.ndenumerate(items):
        records["tag"][index] = tag = _tag_for(union, tags, item)
        if item is not None:
            records[str(tag)][index] = item
    return records


def decode(union: Union, records: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    """An array of Python's numbers and None."""
    tags = records["tag"]
    if np.any(tags >= len(union.members)):
        raise ValueError(f"an element of {union} has the tag {tags.max()}: write it before reading")
    values = np.full(records.shape, None, dtype=object)
    for tag, member in enumerate(union.members):
        if member is not None:
            values[tags == tag] = records[str(tag)][tags == tag]
    return values


def _tag_for(union: Union, tags: dict[str, int], item: Any) -> int:
    if isinstance(item, np.generic):
        if item.dtype.name in tags:
            return tags[item.dtype.name]
        item = item.item()
    if item is None and "None" in tags:
        return tags["None"]
    for kinds in next((kinds for kind, kinds in _HOLDERS.items() if isinstance(item, kind)), ()):
        members = [each for each in union.members if each is not None and each.kind in kinds]
        if not members:
            continue
        if kinds != "iu":
            return tags[members[0].name]
        for member in members:
            if np.iinfo(member).min <= item <= np.iinfo(member).max:
                return tags[member.name]
        raise OverflowError(f"{item} is out of bounds for every integer member of {union}")
    raise TypeError(f"{union} has no member for the {type(item).__name__} {item!r}")
