"""The source of a function that makes a program's arguments, in many layouts."""

import math

import numpy as np
from support import whole_numbers

from .statements import indented


def sample(role, dtype, count, seed, limit=0):
    """What the programs call to fill their memory. Indices lie within `limit`."""
    rng = np.random.default_rng(seed)
    kind = np.dtype(dtype).kind
    if role == "indices":
        if seed % 3 == 0:
            return np.resize(rng.permutation(limit), count).astype(dtype)
        return rng.integers(-limit * (seed % 3 - 1), max(limit, 1), count).astype(dtype)
    values = whole_numbers(count, dtype, seed)
    if role == "whole" or kind == "b":
        return values
    if kind == "u":
        return rng.integers(0, 256, count).astype(dtype)
    if kind in "fc":
        values += rng.random(count) * (rng.random(count) < 0.7)
    if seed % 16 == 0 and count:
        rare = [np.iinfo(dtype).max, np.iinfo(dtype).min] if kind == "i" else [np.nan, np.inf, -0.0]
        values[rng.integers(0, count, len(rare))] = rare
    return values


def extents(rng, longest, *, empty):
    size = rng.randint(longest // 2, longest)
    rows = rng.randint(3, max(3, min(60, size // 4)))
    found = {"n": rng.randint(2, 7), "m": rng.randint(2, 5), "size": size}
    found |= {"rows": rows, "columns": size // rows}
    if empty:
        found[rng.choice(("n", "n", "m", "columns"))] = rng.choice((0, 0, 1))
    return found


def arguments_function(rng, name, arrays, longest, *, awkward, risky):
    """It gives the arguments, and the memory that they are views of.

    `awkward` arguments overlap more, and may be empty or read-only.
    """
    sizes = extents(rng, longest, empty=awkward and rng.random() < 0.12)
    lines, memories, shared = [], [], {}
    for array in arrays:
        shape = [sizes[axis] for axis in array.axes]
        is_long = array.axes[0] not in "nm"
        room = 2 * (sizes["size"] if is_long else 35) + 20
        group = (array.dtype, is_long) if array.role == "data" else array.name
        if group not in shared or rng.random() > (0.45 if awkward else 0.08):
            shared[group] = f"memory{len(memories)}"
            memories.append(shared[group])
            values = f"{array.role!r}, {array.dtype!r}, {room}, {rng.randrange(10**6)}"
            limit = f", {shape[0]}" if array.role == "indices" else ""
            lines.append(f"{shared[group]} = np.asarray(sample({values}{limit}))")
        lines.append(f"{array.name} = {shared[group]}{_layout(rng, shape, awkward)}")
        if array.role == "indices" and risky and shape[0] and rng.random() < 0.25:
            lines.append(f"{array.name}[{rng.randrange(shape[0])}] = {shape[0]}")
    names = [array.name for array in arrays]
    if awkward and rng.random() < 0.1:
        lines.append("b = a")
    if awkward and rng.random() < 0.15:
        lines += ["if np is numpy:", f"    {rng.choice(names)}.flags.writeable = False"]
    scale = rng.choice(("0.75", "-1.25", "numpy.float64(0.3)", "numpy.float32(1.1)"))
    settings = f"Settings({scale}, {rng.randint(-3, 9)})"
    lines.append(f"others = {rng.choice((0, 1, 2, 5, 16))}, {settings}, Box(np.ones({sizes['n']}))")
    lines.append(f"return ({', '.join(names)}, *others, [], {{}}), ({', '.join(memories)},)")
    return [f"def {name}():", *indented(lines)]


def _layout(rng, shape, awkward):
    step = rng.choice((1, 1, 2) if awkward else (1,) * 9 + (2,))
    start = rng.choice((0, 0, 1, 2, 3, 9))
    text = f"[{start}:{start + step * math.prod(shape)}{':2' if step == 2 else ''}]"
    odd = 0.25 if awkward else 0.06
    if len(shape) == 2:
        transposed = rng.random() < odd
        text += f".reshape{tuple(shape[::-1])}.T" if transposed else f".reshape{tuple(shape)}"
    return text + ("[::-1]" if rng.random() < odd else "")
