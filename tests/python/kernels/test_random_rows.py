"""Random kernels that name, swap, update and combine rows, against plain Python."""

import random

import numpy as np
import pytest

import striate as st

from .test_rows import LONG, SHORT, as_python, numbers

ITEMS = 9
NAMES = ("a", "b", "c")


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)

    def one_of(self, *forms):
        """Fills each `{kind}` of a form by the method of that name."""
        return self.random.choice(forms).format_map(self)

    def __getitem__(self, kind):
        return getattr(self, kind)()

    def name(self):
        return self.random.choice(NAMES)

    def view(self):
        return self.one_of(*["{name}"] * 4, "{name}[::-1]", "p[i]", "q[i]", "m[i, (i + k) % 2]")

    def number(self):
        return self.one_of("i", "k", "3", "{view}[1]", "{view}[(i + k) % 3]", "{row}.sum()")

    def row(self):
        return self.one_of(
            *["{view}"] * 4,
            "({view} - {row})",
            "({row} * {view}[0] + 1)",
            "np.maximum({view}, {row})",
            "({view} if {test} else {row})",
            "np.full(n, k)",
            "m[i].sum(axis=0)",
            "either({view}, {row}, i + k)",
        )

    def test(self):
        return self.one_of("(i + k) % 2", "i > 4", "{view}[0] % 3 == 0", "n > 2")

    def simple(self):
        return self.one_of(
            *["{name} = {row}"] * 3,
            "{name}, {name} = {name}, {row}",
            "a, b = b, a",
            "{name} += {row}",
            "{view}[:] = {row}",
            "{view}[1:] -= {row}[:-1]",
            "{view}[{number} % 3] = {number}",
            "{view}[{view} % 2 == 0] = {number}",
            "out[i] += {row}",
        )

    def block(self, depth, in_loop):
        lines = []
        for _ in range(self.random.randint(1, 3) + 2 * (depth == 0)):
            kind = self.random.choice("sssifj" if depth < 3 else "s")
            if kind == "i":
                lines += [f"if {self.test()}:", *self.inner(depth, in_loop)]
                lines += ["else:", *self.inner(depth, in_loop)] * self.random.randrange(2)
            elif kind == "f":
                lines += [self.one_of("for k in range(i % 4):", "for k in range(2):")]
                lines += self.inner(depth, True)
            elif kind == "j" and in_loop:
                lines += [self.one_of("if {test}: break", "if {test}: continue")]
            else:
                lines.append(self.simple())
        return lines

    def inner(self, depth, in_loop):
        return ["    " + line for line in self.block(depth + 1, in_loop)]

    def source(self):
        lines = [
            "i, k, n = item.global_id(0), 0, p.shape[1]",
            self.one_of("a, b, c = p[i], q[i] * 1, p[i] + q[i]", "a = b = c = q[i] + 1"),
            *self.block(0, False),
            "out[i] += a + 3 * b + 7 * c",
        ]
        return "\n    ".join(["def program(item, p, q, m, out):", *lines]) + "\n"


def either(x, y, choice):
    if choice % 3:
        return x
    return y + 1


def is_right(seed, folder):
    """False if the kernel is refused for the one reason that the manual gives."""
    source, path = Writer(seed).source(), folder / f"rows_{seed}.py"
    path.write_text(source)
    namespace = {"np": np, "either": either}
    exec(compile(source, path, "exec"), namespace)
    length = LONG // 2 if seed % 3 == 0 else SHORT
    shapes = [(ITEMS, length), (ITEMS, length), (ITEMS, 2, length), (ITEMS, length)]
    expected = [numbers(*shape, dtype="int64", seed=n) for n, shape in enumerate(shapes)]
    actual = [st.asarray(x) for x in expected]
    with np.errstate(over="ignore"):
        as_python(namespace["program"], ITEMS, *expected)
    try:
        st.kernel(namespace["program"]).launch(ITEMS, *actual).wait()
    except st.KernelError as error:
        if "give one of them a copy" not in str(error):
            raise AssertionError(f"seed {seed}:\n{source}") from error
        return False
    for found, wanted in zip(actual, expected, strict=True):
        assert np.array_equal(st.to_numpy(found), wanted), f"seed {seed}:\n{source}"
    return True


@pytest.mark.devices("cpu-interpreter", "cpu-compiled", "cpu-simt", "cuda", "opencl")
@pytest.mark.programs(interpreted=60, compiled=4)
def test_results_are_pythons(device, seeds, tmp_path):
    compiled = [is_right(seed, tmp_path) for seed in seeds]
    assert any(compiled) or len(seeds) == 1
