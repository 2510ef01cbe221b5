"""Loops that assign attributes."""

import dataclasses
import threading
import types

import numpy as np
import pytest

import striate as st

from .harness import LONG, agree, agree_on, compiles, explained, floats


class Rod:
    def __init__(self, n=50):
        self.u, self.spare = floats(n), np.zeros(n)
        self.t, self.dt, self.steps = 0, 0.25, 0

    @property
    def is_late(self):
        return self.t > 3

    def step(self):
        for i in range(1, len(self.u) - 1):
            self.spare[i] = self.u[i] + self.dt * (self.u[i - 1] - 2 * self.u[i] + self.u[i + 1])
        self.u, self.spare = self.spare, self.u
        self.t += self.dt
        if self.steps % 3 == 2:
            self.dt *= 0.9
            return
        self.last = self.u[1]

    def run(self):
        while not self.is_late and self.steps < 100:
            self.step()
            self.steps += 1


def test_methods_assign_numbers_and_swap_arrays():
    compiles(Rod.run, Rod())


def renews(rod, count):
    first = rod.u
    for _ in range(count):
        rod.u = rod.u * 0.5 + rod.spare
        rod.spare = rod.u[::-1]
    return first


@pytest.mark.parametrize("count", [0, 1, 5])
def test_attributes_take_new_arrays_and_views(count):
    agree(renews, Rod(), count)
    compiles(renews, Rod(), count + 1)


def test_loops_under_an_assigned_attribute_are_still_parallel():
    report = compiles(Rod.run, Rod(LONG))
    assert [loop.parallel for loop in report.loops if loop.function.endswith("step")] == [True]


def fails_halfway(state, x):
    for i in range(20):
        state.count += 1
        state.total, x[i] = state.total + x[0], state.count


def test_an_error_leaves_the_assignments_before_it():
    state = types.SimpleNamespace(count=0, total=0.0)
    agree(fails_halfway, state, floats(9), raises=IndexError)


def notes(state, i):
    state.seen += 1
    if i % 7 == 6:
        print(state.seen, state.big)
        state.seen *= 2
    state.big *= 1000


def calls_python(state):
    for i in range(30):
        notes(state, i)


def test_python_sees_and_changes_attributes_in_a_rare_branch():
    report = explained(calls_python, types.SimpleNamespace(seen=0, big=1))
    assert report.loops[0].compiled


def transfers(a, b, holder):
    for _ in range(10):
        a.balance -= 1
        b.balance += 2 * a.balance + holder.account.balance


@pytest.mark.parametrize("which", [(0, 1, 2), (0, 0, 1), (0, 1, 1), (1, 1, 1)])
def test_one_object_under_several_names(which):
    compiled = st.jit(strict=True)(transfers)

    def arguments(choice):
        accounts = [types.SimpleNamespace(balance=10 * n) for n in range(3)]
        a, b, held = (accounts[n] for n in choice)
        return a, b, types.SimpleNamespace(account=held)

    for choice in ((0, 1, 0), which):
        agree_on(transfers, lambda choice=choice: arguments(choice), compiled=compiled)


@dataclasses.dataclass(slots=True)
class Body:
    x: float
    v: float


def moves(bodies):
    for _ in range(25):
        for body in bodies:
            body.v -= 0.1 * body.x
            body.x += 0.1 * body.v
    return [dataclasses.astuple(body) for body in bodies]


def test_slots_of_the_objects_in_a_list():
    compiles(moves, [Body(n, 1.0) for n in range(5)])


class Logged:
    def __init__(self):
        self.log = []

    def __setattr__(self, name, value):
        vars(self)[name] = value
        self.log.append(name)


class Clamped:
    held = 0

    @property
    def value(self):
        return self.held

    @value.setter
    def value(self, value):
        self.held = min(value, 3)


@dataclasses.dataclass(frozen=True)
class Frozen:
    value: int = 0


def counts(target):
    for i in range(9):
        target.value = i


def test_setters_are_called():
    agree(counts, Logged())
    agree(counts, Clamped())
    agree(counts, Frozen(), raises=dataclasses.FrozenInstanceError)


class Counter:
    value = 5

    def bump(self):
        self.value += 1
        return self.value


def reads_around_a_call(counter, out):
    for i in range(len(out)):
        out[i] = counter.value + counter.bump()


def increments(counter):
    for _ in range(9):
        counter.bump()
    return type(counter).value


def test_an_attribute_that_starts_as_the_classs():
    compiles(increments, Counter())
    agree(reads_around_a_call, Counter(), np.zeros(5))


def test_another_threads_assignment_is_kept():
    @st.jit(strict=True)
    def spins(state, started):
        turns = 0
        while state.runs:
            started[0] = 1
            turns += 1
            if turns == 10**10:
                state.runs = False
        return turns

    def stops():
        while not started[0]:
            pass
        state.runs = False

    state, started = types.SimpleNamespace(runs=True), np.zeros(1)
    thread = threading.Thread(target=stops, daemon=True)
    thread.start()
    assert spins(state, started) < 10**10
    thread.join()
