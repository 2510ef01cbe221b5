"""Adds members that are written in Python to the types of `_core`."""

from collections.abc import Mapping


def add_members(cls: type, members: Mapping[str, object]) -> None:
    for name, member in members.items():
        setattr(cls, name, member)
