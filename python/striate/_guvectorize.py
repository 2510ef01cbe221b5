"""Generalised ufuncs: users' functions of core axes, which broadcast over the others."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, Unpack

import numpy as np

from . import _core
from ._core import Device, ndarray, scheduled
from ._core_axes import Cores
from ._kernels import Kernel, require_function
from ._language import Helper, Item
from ._types import ArrayLike, DTypeLike, Scheduling

__all__ = ["guvectorize"]


def _for_each(item: Item, function: Any, arrays: Any) -> None:
    index = item.global_id()
    cores: Any = ()
    for array in arrays:
        cores = (*cores, array[index])
    function(*cores)


class Generalized:
    """A function of the last axes of its arrays, which broadcasts over the others."""

    def __init__(
        self,
        function: Callable[..., Any],
        signature: str,
        dtype: DTypeLike | Sequence[DTypeLike] | None,
        fastmath: bool,
    ) -> None:
        require_function("guvectorize", function)
        functools.update_wrapper(self, function)
        self._function = Helper(function)
        self._name = function.__name__
        self._cores = Cores("guvectorize", signature)
        self.signature = self._cores.text
        self._inputs, self._outputs = self._cores.inputs, self._cores.outputs
        self._dtypes: Any = dtype if isinstance(dtype, list | tuple) else [dtype] * self.nout
        if len(self._dtypes) != self.nout:
            raise ValueError(f"guvectorize: got {len(self._dtypes)} dtypes for {self.nout} outputs")
        self._fastmath = fastmath
        self._kernel = Kernel(_renamed_copy(_for_each, self._name), fastmath=fastmath)

    @property
    def nin(self) -> int:
        """The number of inputs."""
        return len(self._inputs)

    @property
    def nout(self) -> int:
        """The number of outputs."""
        return len(self._outputs)

    @scheduled
    def __call__(
        self,
        *operands: ArrayLike,
        out: ndarray | tuple[ndarray | None, ...] | None = None,
        **scheduling: Unpack[Scheduling],
    ) -> Any:
        """The output, or a tuple of them. Outputs may also follow the inputs."""
        given = self._given_outputs(operands, out)
        arrays = [x for x in (*operands, *given) if isinstance(x, ndarray | _core.Memory)]
        device = arrays[0].device if arrays else None
        inputs, common = _as_arrays(operands[: self.nin], device)
        outer, sizes = self._match_shapes(inputs, given)

        outputs = []
        for output, core, dtype in zip(given, self._outputs, self._dtypes, strict=True):
            shape = (*outer, *(sizes[name] for name in core))
            if output is None:
                dtype = common if dtype is None else dtype
                output = _core.empty(shape, dtype, inputs[0].device, "C", None)
            elif output.shape != shape:
                raise ValueError(f"{self._name}: out has shape {output.shape}, not {shape}")
            outputs.append(output)
        self._launch(outer, inputs, outputs)

        results = [
            output[()] if output.ndim == 0 and own is None else output
            for output, own in zip(outputs, given, strict=True)
        ]
        return results[0] if self.nout == 1 else tuple(results)

    def __repr__(self) -> str:
        return f"<generalized {self._name} {self.signature}>"

    def __reduce__(self) -> tuple[Any, ...]:
        from ._language.shipping import reduce_wrapper

        options = {"signature": self.signature, "dtype": self._dtypes, "fastmath": self._fastmath}
        return reduce_wrapper(self, self._function.function, options)

    def _given_outputs(self, operands: tuple[Any, ...], out: Any) -> tuple[ndarray | None, ...]:
        if len(operands) not in (self.nin, self.nin + self.nout):
            raise TypeError(
                f"{self._name}: takes {self.nin} or, with outputs, {self.nin + self.nout} "
                f"positional arguments, but got {len(operands)}"
            )
        if out is None:
            out = operands[self.nin :] or (None,) * self.nout
        elif len(operands) > self.nin:
            raise TypeError(f"{self._name}: out was given twice")
        given = out if isinstance(out, tuple) else (out,)
        if len(given) != self.nout:
            raise ValueError(f"{self._name}: out must hold {self.nout} arrays, not {len(given)}")
        for output in given:
            if not isinstance(output, ndarray | None):
                raise TypeError(f"out must be a striate array, not {type(output).__name__}")
            if _core.is_value(output):
                raise TypeError("out is a scalar result, which never changes: use asarray(out)")
        return given

    def _match_shapes(
        self, inputs: list[ndarray], given: tuple[ndarray | None, ...]
    ) -> tuple[tuple[int, ...], dict[str, int]]:
        """The broadcast shape of the outer axes, and the length of each core axis."""
        cores = self._inputs + self._outputs
        sizes = {name: int(name) for core in cores for name in core if name.isdigit()}
        outer = [
            self._cores.outer_shape(self._name, position, array.shape, sizes)
            for position, array in enumerate((*inputs, *given))
            if array is not None
        ]
        if unknown := [name for core in self._outputs for name in core if name not in sizes]:
            raise ValueError(f"{self._name}: no input gives the length of {unknown[0]}: pass out")
        return _core.broadcast_shapes(*outer), sizes

    def _launch(
        self, outer: tuple[int, ...], inputs: list[ndarray], outputs: list[ndarray]
    ) -> None:
        views = []
        for array, core in zip(inputs, self._inputs, strict=True):
            # As in NumPy, the inputs are read as they were before any output was written.
            if any(_core.may_share_memory(array, output) for output in outputs):
                array = array.copy("K")
            views.append(_core.broadcast_to(array, outer + array.shape[array.ndim - len(core) :]))
        for array, core in zip(outputs, self._outputs, strict=True):
            views.append(array if core else array[..., None])
        arrays = tuple(view if outer else view[None] for view in views)
        self._kernel.launch(outer or (1,), self._function, arrays)


def guvectorize(
    signature: str,
    /,
    *,
    dtype: DTypeLike | Sequence[DTypeLike] | None = None,
    fastmath: bool = False,
) -> Callable[[Callable[..., Any]], Generalized]:
    """Makes a generalised ufunc, with a signature of core axes such as "(n),(n)->()".

    The function takes the inputs and then the outputs, which it fills. An input with no core axes
    is a number, and such an output is an array of one element: `total[0] = ...`. `dtype` is that
    of new outputs, or a list with one for each; by default it is the inputs' `result_type`.
    """
    if not isinstance(signature, str):
        raise TypeError("guvectorize: give a signature first, as in @guvectorize('(n)->()')")
    return functools.partial(Generalized, signature=signature, dtype=dtype, fastmath=fastmath)


def _as_arrays(
    operands: tuple[Any, ...], device: Device | None
) -> tuple[list[ndarray], np.dtype[Any]]:
    """The operands, and their common dtype, which Python's numbers of its kind take."""

    def convert(x: Any, dtype: np.dtype[Any] | None) -> ndarray:
        return _core.to_array(x, dtype, None if isinstance(x, _core.Memory) else device)

    mixed = [x if type(x) in (bool, int, float, complex) else convert(x, None) for x in operands]
    common = _core.result_type(*mixed)
    kind = type(common.type(0).item())
    return [convert(x, common if type(x) is kind else None) for x in mixed], common


def _renamed_copy(function: Any, name: str) -> Any:
    """Copies a function under another name, so that errors give that name for its kernel."""
    return type(function)(function.__code__, function.__globals__, name)
