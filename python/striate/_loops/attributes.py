"""The attributes that a region assigns. Each is a variable of all its frames until an exit."""

from __future__ import annotations

import inspect
import types
from typing import TYPE_CHECKING, NamedTuple

from .. import _core
from .values import Input, Unsupported, Value, describe

if TYPE_CHECKING:
    from .frame import Frame, Trace


class Attribute(NamedTuple):
    owner: Input
    name: str
    variable: str
    # The variable that says whether it has been assigned. If not, another thread may have done so.
    flag: str


class Attributes:
    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self.carried: list[Attribute] = []
        self.variables: set[str] = set()

    def begin(self) -> dict[str, Value]:
        """Starts a trace, and gives the first values of the variables."""
        inputs = self._trace.inputs
        values: dict[str, Value] = {}
        for number, (route, name) in enumerate(self._trace.learnt.attributes):
            owner = inputs.follow(route)
            if not self._find(owner, name):
                self.carried.append(Attribute(owner, name, f".{number}", f".{number} is set"))
                values[self.carried[-1].variable] = inputs.field(owner, name)
                values[self.carried[-1].flag] = self._trace.tracer.constant(False)
        self.variables = set(values)
        return values

    def among(self, values: dict[str, Value]) -> dict[str, Value]:
        return {name: values[name] for name in self.variables}

    def _find(self, owner: Input, name: str) -> Attribute | None:
        are_identical = self._trace.inputs.are_identical
        return next(
            (x for x in self.carried if x.name == name and are_identical(x.owner, owner)), None
        )

    def read(self, frame: Frame, owner: Input, name: str) -> Value:
        if found := self._find(owner, name):
            frame.has_read = True
            return self._trace.resolved(frame.values[found.variable])
        return self._trace.inputs.attribute(owner, name)

    def assign(self, frame: Frame, owner: Value, name: str, value: Value) -> None:
        require_plain(owner, name)
        if self._trace.in_pure_call:
            raise _core.UnexpectedEffect
        if found := self._find(owner, name):
            frame.values[found.variable] = value
            frame.values[found.flag] = frame.tracer.constant(True)
        else:
            self._trace.learn(self._trace.learnt.attributes, (owner.route, name))


def require_plain(owner: Value, name: str) -> None:
    """Assigning the attribute must do nothing else, and reading it must give the same object."""
    sample = owner.sample if isinstance(owner, Input) else None
    kind = type(sample)
    found = inspect.getattr_static(kind, name, None)
    if isinstance(found, types.MemberDescriptorType):
        has_place = "__slots__" in vars(found.__objclass__)
    else:
        has_place = (
            hasattr(sample, "__dict__")
            and not hasattr(type(found), "__get__")
            and not hasattr(type(found), "__set__")
        )
    methods = (kind.__setattr__, kind.__getattribute__)
    is_plain = all(
        getattr(x, "__objclass__", None) in (object, types.SimpleNamespace) for x in methods
    )
    if not has_place or not is_plain or hasattr(kind, "__getattr__"):
        raise Unsupported(f"it assigns .{name} of {describe(owner)}, which is no plain attribute")


def require_own(owner: Value, name: str) -> None:
    """Assigning the attribute the object that it has already must do nothing."""
    require_plain(owner, name)
    is_slot = isinstance(
        inspect.getattr_static(type(owner.sample), name, None), types.MemberDescriptorType
    )
    if not is_slot and name not in vars(owner.sample):
        raise Unsupported(f"it updates .{name}, which belongs to a class")
