"""Python goes on from the middle of a compiled loop as if it had run all of it."""

import sys
import types
import typing

import numpy as np
import pytest

import striate as st

from .harness import LONG, agree, agree_on, floats


def test_handler_sees_the_variables_of_the_turn_that_failed_among_threads():
    def gather(x, indices, out):
        last = -1.0
        try:
            for i in range(len(indices)):
                last = x[i] * 2
                out[i] = last + x[indices[i]]
        except IndexError:
            return i, last
        return None

    indices = np.arange(LONG)
    indices[LONG - 1000] = LONG
    assert agree(gather, floats(LONG), indices, np.zeros(LONG)).values["result[0]"] == LONG - 1000


def test_list_that_changes_while_an_inner_loop_walks_it():
    def walk(x, items):
        total = 0.0
        for i in range(len(x)):
            for item in items:
                total += item * x[i]
                if len(items) < 6:
                    items.append(1.5)
        for i in range(len(x)):
            for k, item in enumerate(items):
                total += item * k
                if i == 2 and k == 0:
                    items.pop()
        return total

    agree(walk, floats(5), [1.0, 2.0])


class Fixed(typing.NamedTuple):
    values: np.ndarray


class Watched:
    def __init__(self):
        self.stored, self.writes = np.zeros(5), 0

    @property
    def values(self):
        return self.stored

    @values.setter
    def values(self, new):
        self.writes += 1


@pytest.mark.parametrize(
    ("make", "error"),
    [
        (Watched, None),
        (lambda: types.SimpleNamespace(values=np.zeros(5)), None),
        (lambda: Fixed(np.zeros(5)), "AttributeError"),
    ],
)
def test_update_of_an_attribute_also_assigns_it(make, error):
    def update(owner):
        for _ in range(3):
            owner.values += 1

    outcome = agree_on(update, lambda: (make(),))
    assert (outcome.error and outcome.error[0]) == error


def factorial(n):
    product = 1
    for k in range(1, n + 1):
        product *= k
    return product


def test_exit_in_a_callee_after_a_store_of_the_same_statement():
    def count(x, y):
        for i in range(len(x)):
            x[i] = y[factorial(i) % len(y)] = x[i] + 1

    agree(count, np.zeros(30), np.zeros(7))


def bump(x, i):
    x[i] += 1
    return factorial(i) % 1000


def test_named_expression_in_the_arguments_of_a_call_that_writes():
    def advance(x):
        k = total = 0
        for _ in range(len(x) - 1):
            total += bump(x, k := k + 1)
        return k, total

    agree(advance, np.zeros(30))


def test_value_read_before_a_call_that_overwrites_it():
    def add(x):
        total = 0.0
        for i in range(len(x)):
            total += x[i] + bump(x, i)
            total += (x[i : i + 1] * 2 + bump(x, i))[0]
        return total

    agree(add, np.zeros(30))


class Base:
    def scale(self):
        return 3


class Derived(Base):
    def step(self, x, i):
        x[i] += 1
        if i % 4 == 3:
            x[i] *= super().scale()


def test_super_in_a_method_that_python_finishes():
    def run(model, x):
        for i in range(len(x)):
            model.step(x, i)

    agree(run, Derived(), floats(10))


def test_property_that_is_replaced_between_calls():
    class Model:
        rate = property(lambda self: 2.0)

    def total(model):
        result = 0.0
        for i in range(10):
            result += i * model.rate
        return result

    compiled = st.jit(total)
    assert compiled(Model()) == 90
    Model.rate = property(lambda self: 3.0)
    assert compiled(Model()) == 135


def test_generator_is_closed_when_its_loop_is_left():
    def numbers():
        try:
            yield from range(10)
        finally:
            print("closed")

    def first():
        for i in numbers():
            if i == 3:
                break
        print("after")

    assert agree(first).printed == "closed\nafter\n"


def test_more_temporaries_than_there_are_blocks(tmp_path, monkeypatch):
    names = [f"t{k}" for k in range(70)]
    made = "".join(f"        {name} = x * {k} + i\n" for k, name in enumerate(names))
    used = " + ".join(f"{name}[i]" for name in names)
    (tmp_path / "many_temporaries.py").write_text(
        f"def many(x, out):\n    for i in range(len(x)):\n{made}        out[i] = {used}\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "many_temporaries", raising=False)
    agree(__import__("many_temporaries").many, floats(20), np.zeros(20))


def test_element_as_the_target_of_a_loop():
    def fill(x, y):
        for k in range(len(x)):
            for x[k] in y:
                y[0] += x[k]

    agree(fill, floats(4), floats(3))


def test_inner_definitions_keep_their_qualified_names():
    def outer():
        for _ in range(2):

            def inner():
                pass

            class Inner:
                pass

        return inner.__qualname__, Inner.__qualname__

    agree(outer)


def test_iterators_cannot_be_reversed():
    def backwards(x):
        for _ in reversed(enumerate(x)):
            x[0] = 1

    with pytest.raises(TypeError, match="'enumerate' object is not reversible"):
        st.jit(backwards)(floats(4))
