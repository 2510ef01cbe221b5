"""Draws from NumPy's generators and Python's, with their own streams and states."""

from __future__ import annotations

import ast
import ctypes
import functools
import importlib
import random
from collections.abc import Callable
from types import BuiltinMethodType, MethodType
from typing import Any

import numpy as np

from .. import _core
from . import array_functions, calls, expressions, library
from .frame import Context, Frame
from .values import Compound, Input, Method, Number, Tensor, Unsupported, Value

Draw = _core.LoopDraw

_BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")
_REAL, _WHOLE = np.dtype(np.float64), np.dtype(np.int64)
# NumPy refuses a mean near 2^63, and so Python gets any that is beyond this.
_GREATEST_MEAN = 1e18


def is_generator(value: Value) -> bool:
    return isinstance(value, Input) and _is_kind(type(value.sample))


def _is_kind(kind: type) -> bool:
    return kind is random.Random or (
        str(kind.__module__).startswith("numpy.random.")
        and kind in (np.random.Generator, np.random.RandomState)
    )


@functools.cache
def _address(name: str) -> int:
    """Of one of the functions of `numpy/random/distributions.h`, found as NumPy's manual does."""
    library = ctypes.CDLL(importlib.import_module("numpy.random._generator").__file__)
    if not hasattr(library, name):
        raise Unsupported(f"this NumPy does not export {name}")
    return ctypes.cast(getattr(library, name), ctypes.c_void_p).value or 0


class _Source(Context):
    """A generator, in the statement at hand."""

    def __init__(self, frame: Frame, owner: Input) -> None:
        super().__init__(frame.trace)
        self.frame = frame
        self._owner = self._bits = owner
        self.is_legacy = type(owner.sample) is not np.random.Generator
        if type(owner.sample) is not random.Random:
            self._bits = self.trace.inputs.field(owner, "_bit_generator")
            kind = type(self._bits.sample)
            if not any(kind is getattr(np.random, name) for name in _BIT_GENERATORS):
                raise Unsupported(f"the bit generator {kind.__name__} is not compiled")

    def draw(
        self, kind: Draw, dtype: np.dtype, size: Value, *parameters: Number, function: str = ""
    ) -> Any:
        """One of Python's numbers, or with a size an array."""
        frame, trace, tracer = self.frame, self.trace, self.tracer
        frame.has_read = True
        frame.trace.use_objects()
        frame.trace.learn(frame.trace.learnt.drawing, frame.trace.place)
        address = trace.inputs.constant(_address(function)) if function else tracer.constant(0)
        first, second, *_ = (*parameters, tracer.constant(0), tracer.constant(0))
        codes = (kind.value, self._bits.path, self._owner.path)
        words = [*map(tracer.constant, codes), address, first, second]
        if size is None:
            return tracer.draw(words, dtype, None, False)
        shape = tracer.new_shape(array_functions.integers(frame, size))
        if not shape:
            raise Unsupported("it draws an array that has no axes")
        trace.inputs.libraries.add("numpy")
        return tracer.draw(words, dtype, shape, kind is Draw.permutation)

    def real(self, value: Value, test: str = "", bound: float = 0.0) -> Number:
        """A parameter. Python gets the statement if it is not finite, or fails the test."""
        number = self._number(value)
        x = self.tracer.to_python(number, _REAL)
        self.tracer.require(self.tracer.math("isfinite", [x]))
        if test:
            self.require(test, x, bound)
        return x

    def whole(self, value: Value) -> Number:
        return self.tracer.to_index(self._number(value))

    def require(self, test: str, a: Value, b: Value) -> None:
        self.tracer.require(self.trace.operate(test, a, b))

    def _number(self, value: Value) -> Number:
        if isinstance(value, Tensor):
            raise Unsupported("it draws with an array of parameters")
        is_default = type(value) in (int, float) and abs(value) < 2**63
        return self.tracer.constant(value) if is_default else self.trace.number(value)

    def below(self, count: Number, size: Value = None) -> Any:
        self.require("greater", count, 0)
        if self._bits is self._owner:
            return self.draw(Draw.python_below, _WHOLE, size, count)
        greatest = self.trace.operate("subtract", count, 1)
        masks = self.tracer.constant(int(self.is_legacy))
        return self.draw(
            Draw.bounded, _WHOLE, size, greatest, masks, function="random_bounded_uint64_fill"
        )


def _dimensions(extents: tuple[Value, ...]) -> Value:
    return Compound(tuple, extents) if extents else None


def _random(source: _Source, size: Value = None) -> Value:
    return source.draw(Draw.unit, _REAL, size)


def _uniform(source: _Source, low: Value = 0.0, high: Value = 1.0, size: Value = None) -> Value:
    start = source.real(low)
    width = source.real(source.trace.operate("subtract", source.real(high), start), "greater")
    return source.draw(Draw.real2, _REAL, size, start, width, function="random_uniform")


def _standard_normal(source: _Source, size: Value = None) -> Value:
    if source.is_legacy:
        return source.draw(Draw.legacy_gauss, _REAL, size)
    return source.draw(Draw.real0, _REAL, size, function="random_standard_normal")


def _scale(source: _Source, value: Value) -> Number:
    """NumPy refuses -0.0 too."""
    scale = source.real(value)
    source.require("greater", source.tracer.math("copysign", [source.real(1.0), scale]), 0)
    return scale


def _normal(source: _Source, loc: Value = 0.0, scale: Value = 1.0, size: Value = None) -> Value:
    centre, spread = source.real(loc), _scale(source, scale)
    if not source.is_legacy:
        return source.draw(Draw.real2, _REAL, size, centre, spread, function="random_normal")
    operate = source.trace.operate
    return operate("add", centre, operate("multiply", spread, _standard_normal(source, size)))


def _lognormal(source: _Source, mean: Value = 0.0, sigma: Value = 1.0, size: Value = None) -> Value:
    if source.is_legacy:
        return source.tracer.math("exp", [source.trace.number(_normal(source, mean, sigma, size))])
    parameters = source.real(mean), _scale(source, sigma)
    return source.draw(Draw.real2, _REAL, size, *parameters, function="random_lognormal")


def _standard_exponential(source: _Source, size: Value = None) -> Value:
    if source.is_legacy:
        return source.draw(Draw.legacy_exponential, _REAL, size)
    return source.draw(Draw.real0, _REAL, size, function="random_standard_exponential")


def _exponential(source: _Source, scale: Value = 1.0, size: Value = None) -> Value:
    factor = _scale(source, scale)
    return source.trace.operate("multiply", factor, _standard_exponential(source, size))


def _poisson(source: _Source, lam: Value = 1.0, size: Value = None) -> Value:
    mean = _scale(source, lam)
    source.require("less", mean, _GREATEST_MEAN)
    return source.draw(Draw.whole1, _WHOLE, size, mean, function="random_poisson")


def _probability(source: _Source, p: Value, test: str) -> Number:
    chance = source.real(p, test)
    source.require("less_equal", chance, 1)
    return chance


def _binomial(source: _Source, n: Value, p: Value, size: Value = None) -> Value:
    count, chance = source.whole(n), _probability(source, p, "greater_equal")
    source.require("greater_equal", count, 0)
    return source.draw(Draw.binomial, _WHOLE, size, chance, count, function="random_binomial")


def _geometric(source: _Source, p: Value, size: Value = None) -> Value:
    chance = _probability(source, p, "greater")
    return source.draw(Draw.whole1, _WHOLE, size, chance, function="random_geometric")


def _positive(name: str, source: _Source, size: Value, *values: Value) -> Value:
    """A distribution whose parameters must be positive."""
    parameters = [source.real(each, "greater") for each in values]
    kind = (Draw.real0, Draw.real1, Draw.real2)[len(values)]
    return source.draw(kind, _REAL, size, *parameters, function=f"random_{name}")


def _located(
    name: str, source: _Source, loc: Value = 0.0, scale: Value = 1.0, size: Value = None
) -> Value:
    parameters = source.real(loc), _scale(source, scale)
    return source.draw(Draw.real2, _REAL, size, *parameters, function=f"random_{name}")


def _between(source: _Source, low: Value, high: Value, size: Value, extra: int = 0) -> Value:
    operate = source.trace.operate
    start, stop = (source.whole(each) for each in ((0, low) if high is None else (low, high)))
    count = operate("add", operate("subtract", stop, start), extra)
    return operate("add", start, source.below(count, size))


def _randint(source: _Source, low: Value, high: Value = None, size: Value = None) -> Value:
    return _between(source, low, high, size)


def _integers(
    source: _Source, low: Value, high: Value = None, size: Value = None, *, endpoint: Value = None
) -> Value:
    result = _between(source, low, high, size, int(array_functions.flag(source.frame, endpoint)))
    return result if size is not None else source.tracer.to_scalar(result, _WHOLE, True)


def _population(source: _Source, a: Value) -> tuple[Tensor | None, Number]:
    """An array and its length, or just a count."""
    x = expressions.operand(source.frame, a)
    if isinstance(x, Number):
        return None, source.whole(x)
    if not x.ndim:
        raise Unsupported("it draws from an array that has no axes")
    source.trace.inputs.libraries.add("numpy")
    x = source.tracer.stored(x)
    return x, x.shape[0]


def _choice(source: _Source, a: Value, size: Value = None) -> Value:
    items, count = _population(source, a)
    if items is not None and items.ndim > 1:
        raise Unsupported("it chooses among rows")
    positions = source.below(count, size)
    return positions if items is None else source.tracer.get_item(items, [positions])


def _permutation(source: _Source, x: Value) -> Value:
    items, count = _population(source, x)
    positions = source.draw(Draw.permutation, _WHOLE, count, function="random_interval")
    if items is not None and items.ndim > 1:
        raise Unsupported("it permutes rows")
    return positions if items is None else source.tracer.get_item(items, [positions])


def _shuffle(source: _Source, x: Value) -> None:
    if not isinstance(x, Tensor) or not source.frame.is_last_step:
        raise Unsupported("shuffle is compiled only for an array, in a statement of its own")
    items = source.tracer.stored(x)
    source.tracer.set_item(items, [...], _permutation(source, items))


def _python_choice(source: _Source, seq: Value) -> Value:
    """Python 3.11.0 tests the truth of an array here, and so takes only other sequences."""
    items = expressions.unpacked(source.frame, seq) if not isinstance(seq, Tensor) else ()
    if not items:
        raise Unsupported("it chooses from an array, or from nothing")
    return expressions.pick(source.frame, items, source.below(source.tracer.constant(len(items))))


def _python_gauss(source: _Source, mu: Value = 0.0, sigma: Value = 1.0) -> Value:
    operate = source.trace.operate
    centre, spread = (x if type(x) is float else source.trace.number(x) for x in (mu, sigma))
    return operate(
        "add", centre, operate("multiply", source.draw(Draw.python_gauss, _REAL, None), spread)
    )


def _python_bits(source: _Source, k: Value, /) -> Value:
    count = source.whole(k)
    source.require("greater", count, 0)
    source.require("less", count, 64)
    return source.draw(Draw.python_bits, _WHOLE, None, count)


def _python_randint(source: _Source, a: Value, b: Value) -> Value:
    # It adds 1 to `b` in that number's own type.
    return _between(source, a, source.trace.operate("add", source.trace.number(b), 1), None)


_partial = functools.partial
_Handlers = dict[str, Callable[..., Value]]
_NUMPYS: _Handlers = {
    "random": _random,
    "uniform": _uniform,
    "standard_normal": _standard_normal,
    "normal": _normal,
    "lognormal": _lognormal,
    "standard_exponential": _standard_exponential,
    "exponential": _exponential,
    "poisson": _poisson,
    "laplace": _partial(_located, "laplace"),
    "choice": _choice,
    "permutation": _permutation,
    "shuffle": _shuffle,
}
_LEGACY: _Handlers = {
    **_NUMPYS,
    "random_sample": _random,
    "rand": lambda source, /, *extents: _random(source, _dimensions(extents)),
    "randn": lambda source, /, *extents: _standard_normal(source, _dimensions(extents)),
    "randint": _randint,
}
_GENERATORS: _Handlers = {
    **_NUMPYS,
    "integers": _integers,
    "binomial": _binomial,
    "geometric": _geometric,
    "gamma": lambda source, shape, scale=1.0, size=None: _positive(
        "gamma", source, size, shape, scale
    ),
    "beta": lambda source, a, b, size=None: _positive("beta", source, size, a, b),
    "chisquare": lambda source, df, size=None: _positive("chisquare", source, size, df),
    "standard_t": lambda source, df, size=None: _positive("standard_t", source, size, df),
    "standard_cauchy": lambda source, size=None: _positive("standard_cauchy", source, size),
}
_PYTHONS: _Handlers = {
    "random": lambda source, /: _random(source),
    "getrandbits": _python_bits,
    "randrange": lambda source, start, stop=None: _between(source, start, stop, None),
    "randint": _python_randint,
    "choice": _python_choice,
    "gauss": _python_gauss,
}
# These are plain arithmetic on `random()`, and are read as the user's own functions are.
_READ_AS_SOURCE = (
    *("uniform", "expovariate", "normalvariate", "lognormvariate", "gammavariate", "betavariate"),
    *("paretovariate", "weibullvariate", "vonmisesvariate"),
)


def _handlers_of(kind: type) -> _Handlers:
    if kind is random.Random:
        return _PYTHONS
    return _GENERATORS if kind is np.random.Generator else _LEGACY


def has_method(owner: Input, name: str) -> bool:
    kind = type(owner.sample)
    is_known = name in _handlers_of(kind) or (kind is random.Random and name in _READ_AS_SOURCE)
    return is_known and name not in getattr(owner.sample, "__dict__", ())


def as_method(frame: Frame, function: Value) -> Value:
    """A `Method` for a generator's bound method, such as `np.random.rand`. Others stay."""
    sample, inputs = getattr(function, "sample", None), frame.trace.inputs
    if not isinstance(sample, MethodType | BuiltinMethodType) or not _is_kind(
        type(sample.__self__)
    ):
        return function
    inputs.static(
        inputs.field(function, "__func__") if isinstance(sample, MethodType) else function
    )
    owner = inputs.field(function, "__self__")
    own = getattr(sample.__self__, sample.__name__, None)
    return (
        Method(owner, sample.__name__)
        if has_method(owner, sample.__name__) and own == sample
        else function
    )


def call(
    frame: Frame, node: ast.Call, method: Method, arguments: list[Value], keywords: dict[str, Value]
) -> Value:
    owner, name, inputs = method.receiver, method.name, frame.trace.inputs
    if handler := _handlers_of(type(owner.sample)).get(name):
        return library.run(_Source(frame, owner), name, handler, arguments, keywords)
    function = inputs.field(inputs.constant(random.Random), name)
    return calls.inline(frame, node, function, [owner, *arguments], keywords, may_write=False)
