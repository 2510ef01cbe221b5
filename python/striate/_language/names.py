"""The signatures and documentation of the names that kernels use. `parallel` implements them."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, Generic, Literal, ParamSpec, TypeAlias, TypeVar

import numpy as np

from .._types import DTypeLike

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")

Order: TypeAlias = Literal["relaxed", "acquire", "release", "acq_rel", "seq_cst"]
Scope: TypeAlias = Literal["group", "device", "system"]
Combiner: TypeAlias = str | Callable[..., Any]


class Helper(Generic[_Parameters, _Result]):
    """A function that kernels can call. Outside a kernel it runs as plain Python."""

    def __init__(self, function: Callable[_Parameters, _Result]) -> None:
        functools.update_wrapper(self, function)
        self.function = function

    def __call__(self, *args: _Parameters.args, **kwargs: _Parameters.kwargs) -> _Result:
        return self.function(*args, **kwargs)

    def __repr__(self) -> str:
        return f"<kernel function {vars(self)['__qualname__']}>"

    def __reduce__(self) -> tuple[Any, ...]:
        from .shipping import reduce_wrapper

        return reduce_wrapper(self, self.function, {})


class Constant:
    """Annotates a parameter whose value the kernel is compiled for: `n: st.Constant`."""

    def __class_getitem__(cls, kind: object) -> type[Constant]:
        return cls


def _outside_kernel_error(name: str) -> RuntimeError:
    return RuntimeError(f"{name} works only inside a kernel: call it from a @striate.kernel")


class Team:
    """Items that compute together. All of them that have not returned must make the same call.

    `op` is "add", "mul", "min", "max", "and", "or" or "xor", or the function that does that.
    """

    def reduce(self, x: Any, op: Combiner = "add") -> Any:
        """`op` over the `x` of every item."""
        raise _outside_kernel_error("reduce")

    def inclusive_scan(self, x: Any, op: Combiner = "add") -> Any:
        """`op` over the `x` of this item and those before it."""
        raise _outside_kernel_error("inclusive_scan")

    def exclusive_scan(self, x: Any, op: Combiner = "add") -> Any:
        """`op` over the `x` of the items before this one; its identity for the first."""
        raise _outside_kernel_error("exclusive_scan")

    def any(self, condition: Any) -> bool:
        """Whether the condition holds in any item."""
        raise _outside_kernel_error("any")

    def all(self, condition: Any) -> bool:
        """Whether the condition holds in every item."""
        raise _outside_kernel_error("all")


class SubGroup(Team):
    """A run of 32 items of a group, in C order. The last of a group may be shorter."""

    id: int
    """Its number in the group."""
    local_id: int
    """This item's number in it."""
    size: int
    """The items in a full sub-group."""

    def shuffle(self, x: Any, source: int) -> Any:
        """The `x` of the item whose `local_id` is `source`."""
        raise _outside_kernel_error("shuffle")

    def shuffle_up(self, x: Any, distance: int) -> Any:
        """The `x` of the item `distance` before this one, or its own if there is none."""
        raise _outside_kernel_error("shuffle_up")

    def shuffle_down(self, x: Any, distance: int) -> Any:
        """The `x` of the item `distance` after this one, or its own if there is none."""
        raise _outside_kernel_error("shuffle_down")

    def shuffle_xor(self, x: Any, mask: int) -> Any:
        """The `x` of the item `local_id ^ mask`, or its own if there is none."""
        raise _outside_kernel_error("shuffle_xor")

    def barrier(self) -> None:
        """Waits for the sub-group's other items, and makes their writes visible."""
        raise _outside_kernel_error("barrier")

    def ballot(self, condition: Any) -> np.uint32:
        """A bit for each item in which the condition holds."""
        raise _outside_kernel_error("ballot")


class Item:
    """A kernel's first parameter: one index of the range. The last axis is the fastest.

    Without an axis, the ids and sizes are tuples with an entry for each.
    """

    group: Team
    """Its group, for reductions, scans and votes."""
    sub_group: SubGroup
    """Its run of 32 items, for those and for shuffles."""
    ndim: int
    """The axes of the range."""

    def global_id(self, axis: int | None = None) -> Any:
        """Its index in the range."""
        raise _outside_kernel_error("global_id")

    def local_id(self, axis: int | None = None) -> Any:
        """Its index in its group."""
        raise _outside_kernel_error("local_id")

    def group_id(self, axis: int | None = None) -> Any:
        """The index of its group."""
        raise _outside_kernel_error("group_id")

    def global_size(self, axis: int | None = None) -> Any:
        """The extent of the range."""
        raise _outside_kernel_error("global_size")

    def local_size(self, axis: int | None = None) -> Any:
        """The extent of a group."""
        raise _outside_kernel_error("local_size")

    def group_count(self, axis: int | None = None) -> Any:
        """The number of groups."""
        raise _outside_kernel_error("group_count")

    def global_linear_id(self) -> int:
        """Its number in the range, in C order."""
        raise _outside_kernel_error("global_linear_id")

    def local_linear_id(self) -> int:
        """Its number in its group, in C order."""
        raise _outside_kernel_error("local_linear_id")

    def barrier(self) -> None:
        """Waits for the group's other items, and makes their writes visible."""
        raise _outside_kernel_error("barrier")

    def grid_barrier(self) -> None:
        """Waits for every item of the launch, on a device that can run them all at once."""
        raise _outside_kernel_error("grid_barrier")


def _atomic_update_stub(name: str, effect: str) -> Callable[..., Any]:
    def update(
        array: Any, index: Any, value: Any, *, order: Order = "relaxed", scope: Scope = "device"
    ) -> Any:
        raise _outside_kernel_error(f"atomic.{name}")

    update.__name__ = name
    update.__qualname__ = f"atomic.{name}"
    update.__doc__ = f"Sets `array[index]` to {effect}."
    return staticmethod(update)


class atomic:
    """Indivisible operations on an element of a passed or local array. They give its old value."""

    add = _atomic_update_stub("add", "its sum with the value")
    sub = _atomic_update_stub("sub", "itself minus the value")
    min = _atomic_update_stub("min", "the smaller of itself and the value")
    max = _atomic_update_stub("max", "the larger of itself and the value")
    and_ = _atomic_update_stub("and_", "`itself & value`")
    or_ = _atomic_update_stub("or_", "`itself | value`")
    xor = _atomic_update_stub("xor", "`itself ^ value`")
    exchange = _atomic_update_stub("exchange", "the value")
    store = _atomic_update_stub("store", "the value, and gives nothing")

    @staticmethod
    def compare_exchange(
        array: Any,
        index: Any,
        expected: Any,
        value: Any,
        *,
        order: Order = "relaxed",
        scope: Scope = "device",
    ) -> Any:
        """Sets `array[index]` to the value if it has the bits of `expected`."""
        raise _outside_kernel_error("atomic.compare_exchange")

    @staticmethod
    def load(array: Any, index: Any, *, order: Order = "relaxed", scope: Scope = "device") -> Any:
        """Reads `array[index]`."""
        raise _outside_kernel_error("atomic.load")

    @staticmethod
    def fence(scope: Scope = "device") -> None:
        """Orders this item's earlier accesses before its later ones, as seen within the scope."""
        raise _outside_kernel_error("atomic.fence")


def local_array(shape: Any, dtype: DTypeLike) -> Any:
    """An array that a group's items share. Its shape may come from arguments and sizes."""
    raise _outside_kernel_error("local_array")


def private_array(shape: Any, dtype: DTypeLike) -> Any:
    """An array of this item's own. Like a local array, it starts with undefined contents."""
    raise _outside_kernel_error("private_array")


def popcount(x: Any) -> Any:
    """The number of set bits in an integer."""
    raise _outside_kernel_error("popcount")


def clz(x: Any) -> Any:
    """The number of zeros above an integer's highest set bit."""
    raise _outside_kernel_error("clz")


def fma(a: Any, b: Any, c: Any) -> Any:
    """a * b + c, rounded once."""
    raise _outside_kernel_error("fma")


def random_bits(seed: Any, counter: Any, stream: Any = 0, dtype: DTypeLike = np.uint32) -> Any:
    """Random bits that depend on the three integers alone, on every device: Philox4x32-10."""
    raise _outside_kernel_error("random_bits")


def random_uniform(seed: Any, counter: Any, stream: Any = 0, dtype: DTypeLike = np.float64) -> Any:
    """A number in [0, 1), made from `random_bits`."""
    raise _outside_kernel_error("random_uniform")


def random_normal(seed: Any, counter: Any, stream: Any = 0, dtype: DTypeLike = np.float64) -> Any:
    """A standard normal number, made from `random_bits`."""
    raise _outside_kernel_error("random_normal")
