"""The `Philox` bit generator: how seeds become its state, and how that is saved and restored."""

from __future__ import annotations

import operator
import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, SupportsIndex, TypeAlias, Unpack

import numpy as np

from .. import _core
from .._core import ndarray, scheduled
from .._library.arguments import object_count
from .._types import Scheduling
from ._arguments import Size

if TYPE_CHECKING:
    from .._core.random import Engine, _Fields

Seed: TypeAlias = (
    "SupportsIndex | Sequence[Any] | np.ndarray[Any, Any] | np.random.SeedSequence"
    " | np.random.BitGenerator | np.random.Generator | np.random.RandomState | None"
)

_NAME = "Philox4x32-10"
_FIELD_BITS = {"key": 64, "stream": 32, "counter": 64, "spawned": 64}


class Philox:
    """The state of Philox4x32-10. Generators that are made from one share it.

    NumPy's class of this name is Philox4x64, and gives other numbers.
    """

    __module__ = "striate.random"

    # The seed sequence, if it was given one. Both can spawn, so they share the count of children.
    _sequence: np.random.SeedSequence | None = None

    def __init__(self, seed: Seed = None) -> None:
        self._engine = _core.random.create(seeded(seed))
        if isinstance(seed, np.random.SeedSequence):
            self._sequence = seed

    @classmethod
    def _of(cls, engine: Engine) -> Philox:
        self = cls.__new__(cls)
        self._engine = engine
        return self

    @property
    def state(self) -> dict[str, Any]:
        """A name and four integers, which JSON can hold. Assign it to go back to that point."""
        fields = dict(zip(_FIELD_BITS, self._engine.state(), strict=True))
        if self._sequence is not None:
            fields["spawned"] = self._sequence.n_children_spawned
        return {"bit_generator": _NAME} | fields

    @state.setter
    def state(self, state: Mapping[str, Any]) -> None:
        fields = _fields_of(state)
        if (fields[:2], fields[3]) != (self._engine.state()[:2], self.state["spawned"]):
            self._sequence = None
        self._engine.set_state(fields)

    def spawn(self, n_children: SupportsIndex) -> list[Philox]:
        """New ones, independent of this one, of each other and of its earlier children."""
        count = object_count("spawn", n_children)
        if self._sequence is None or count < 0:
            return [self._of(child) for child in self._engine.spawn(count)]
        return [Philox(child) for child in self._sequence.spawn(count)]

    @scheduled
    def random_raw(self, size: Size = None, **scheduling: Unpack[Scheduling]) -> ndarray:
        """The next blocks, each as two uint64."""
        return self._engine.bits(size)

    def __getstate__(self) -> dict[str, Any]:
        return self.state

    def __setstate__(self, state: Mapping[str, Any]) -> None:
        self._engine = _core.random.create(_fields_of(state))


def is_numpys(seed: object, *classes: str) -> bool:
    """Whether the seed is of one of these classes of `numpy.random`, without importing that."""
    module = sys.modules.get("numpy.random")
    return module is not None and any(isinstance(seed, getattr(module, each)) for each in classes)


def bit_generator_of(seed: Any) -> Philox | np.random.BitGenerator:
    """A bit generator as it is, or a new one from a seed."""
    return seed if isinstance(seed, Philox) or is_numpys(seed, "BitGenerator") else Philox(seed)


def _fields_of(state: Mapping[str, Any]) -> _Fields:
    if not isinstance(state, Mapping):
        raise TypeError(f"a state must be a dict, not {type(state).__name__}")
    if state.get("bit_generator") != _NAME:
        raise ValueError(f"the state must be of {_NAME}, not of {state.get('bit_generator')}")
    for name, bits in _FIELD_BITS.items():
        if name not in state or not 0 <= operator.index(state[name]) < 2**bits:
            raise ValueError(f"the state needs a {name!r} from 0 to 2**{bits} - 1")
    key, stream, counter, spawned = (operator.index(state[name]) for name in _FIELD_BITS)
    return key, stream, counter, spawned


def seeded(seed: Any) -> _Fields:
    """The state that a seed names. One of NumPy's generators gives a seed by drawing it."""
    if seed is None:
        return _core.random.unpredictable()
    if isinstance(seed, int | list | tuple):
        return _core.random.seeded(_words(seed), ())
    if isinstance(seed, np.random.SeedSequence):
        if any(number >> 64 for number in seed.spawn_key):
            raise ValueError(f"the numbers of a spawn_key must fit 64 bits: {seed.spawn_key}")
        return _core.random.seeded(_words(seed.entropy), seed.spawn_key)
    if isinstance(seed, np.random.bit_generator.ISeedSequence):
        seed = seed.generate_state(4)
    elif isinstance(seed, np.random.BitGenerator):
        seed = seed.random_raw(2)
    elif isinstance(seed, np.random.Generator | np.random.RandomState):
        seed = int.from_bytes(seed.bytes(16), "little")
    return _core.random.seeded(_words(seed), ())


def _words(seed: Any) -> list[int]:
    """Each integer as its 32-bit words, the lowest first."""
    if isinstance(seed, ndarray | np.ndarray):
        seed = seed.tolist()
    if isinstance(seed, Sequence) and not isinstance(seed, str | bytes):
        return [word for item in seed for word in _words(item)]
    if not isinstance(seed, SupportsIndex):
        raise TypeError(f"a seed must be an integer or a sequence of them, not {seed!r}")
    number = operator.index(seed)
    if number < 0:
        raise ValueError(f"a seed must be at least 0, not {number}")
    return [number >> shift & 0xFFFFFFFF for shift in range(0, number.bit_length() or 1, 32)]
