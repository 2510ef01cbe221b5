"""Loops for each way that a region is laid over a device. They take either library's arrays."""

import math

import numpy as np

import striate as st

from .harness import floats

# For each program: its arguments, and the most launches that it may take.
CASES = {}


def case(make_arguments, launches):
    def register(function):
        CASES[function] = (make_arguments, launches)
        return function

    return register


def whole(*shape, high=9, seed=0):
    """Floats whose sums are exact, in any order."""
    return np.random.default_rng(seed).integers(0, high, shape).astype(float)


@case(lambda: (floats(1000), floats(1000, seed=1)), 1)
def elements(x, y):
    for i in range(len(x)):
        y[i] += 2 * x[i] if x[i] > 0 else math.sqrt(-x[i])


@case(lambda: (floats(37, 50), np.zeros((37, 50))), 6)
def time_steps(a, b):
    for _ in range(6):
        b[1:-1, 1:-1] = 0.25 * (a[:-2, 1:-1] + a[2:, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:])
        a, b = b, a
    return a


@case(lambda: (floats(9, 20, 33), np.zeros((33, 20, 9))), 1)
def perfect_nest(a, out):
    for i in range(a.shape[0]):
        for j in range(1, a.shape[1]):
            for k in range(a.shape[2]):
                out[k, j, i] = a[i, j, k] - a[i, j - 1, k]


@case(lambda: (floats(70), np.zeros((70, 70))), 1)
def triangle(x, out):
    for i in range(len(x)):
        first = x[i]
        for j in range(i + 1, len(x)):
            out[i, j] = first - x[j]


@case(lambda: (whole(40_000),), 3)
def folds(x):
    total, count, top, found = 0.0, 0, -1.0, False
    for i in st.prange(len(x)):
        total += x[i]
        count += i * int(x[i])
        top = max(top, x[i])
        if x[i] == 8:
            found = True
    return total, count, top, found


@case(lambda: (whole(60, 70) + 1j * whole(60, 70, seed=1),), 2)
def fold_of_a_nest(a):
    total = np.complex128(0)
    for i in st.prange(a.shape[0]):
        for j in st.prange(a.shape[1]):
            total += a[i, j]
    return total


@case(lambda: (whole(50, 300), np.zeros((50, 300))), 1)
def rows_in_teams(a, out):
    for i in range(len(a)):
        shifted = a[i] - a[i].max()
        out[i] = shifted * shifted.sum()
        out[i, 0] = shifted[-1]


@case(lambda: (whole(300, 200), whole(200, seed=1)), 2)
def teams_that_fold(a, x):
    total = np.float64(0)
    for i in st.prange(len(a)):
        total += abs(a[i] @ x - 3000)
    return total


@case(
    lambda: (np.arange(0, 4001, 40), whole(4000, high=90).astype(int), whole(4000), whole(100)), 2
)
def sparse_product(starts, columns, values, x):
    for _ in range(1):
        y = x * 0
        for i in range(len(starts) - 1):
            y[i] = values[starts[i] : starts[i + 1]] @ x[columns[starts[i] : starts[i + 1]]]
    return y


@case(lambda: (floats(90, 3), np.zeros((90, 3))), 1)
def particles(p, force):
    for i in range(len(p)):
        for j in range(len(p)):
            d = p[i] - p[j]
            force[i] += d / (1 + d[0] * d[0] + d[1] * d[1])


@case(lambda: (floats(200, 6), np.zeros(200), 5), 1)
def rebound_temporaries(y0, out, steps):
    for i in st.prange(len(y0)):
        y = y0[i].copy()
        for _ in range(steps):
            y = y + 0.5 * y[::-1]
        out[i] = y[2]


@case(lambda: (whole(5000, high=20).astype(int), whole(5000), np.zeros(20), np.zeros(20, int)), 6)
def histogram(bins, weights, sums, counts):
    for i in st.prange(len(bins)):
        sums[bins[i]] += weights[i]
        counts[bins[i]] += 1


@case(lambda: (floats(300) * 2 - 1 + 1j * floats(300, seed=1), np.zeros(300, np.int32)), 1)
def escape_times(c, out):
    for i in range(len(c)):
        x, y, n = 0.0, 0.0, 0
        while x * x + y * y < 4 and n < 50:
            x, y, n = x * x - y * y + c[i].real, 2 * x * y + c[i].imag, n + 1
        out[i] = n


@case(lambda: (floats(100), np.zeros(100)), 2)
def last_turn_leaves_a_value(x, out):
    for i in range(len(x)):
        last = x[i] * 2
        out[i] = last
    return last, i


@case(lambda: (whole(40, 40) + 500 * np.eye(40),), 3 * 40)
def elimination(a):
    for k in range(len(a)):
        a[k + 1 :, k] /= a[k, k]
        for i in range(k + 1, len(a)):
            a[i, k + 1 :] -= a[i, k] * a[k, k + 1 :]


@case(lambda: (whole(1000, high=200),), 4 * 9)
def until_it_converges(x):
    steps = 0
    while x.max() > 1:
        x *= 0.5
        steps += 1
    return steps


@case(lambda: (whole(64, 64, high=2), whole(64, 64, high=2, seed=1)), 20)
def library_products(a, b):
    for _ in range(3):
        b = a @ b - 1
    return b


@case(lambda: (whole(200), whole(200, seed=1).astype(bool)), 1)
def recurrence(x, restarts):
    total = np.float64(0)
    for i in range(1, len(x)):
        total = x[i] if restarts[i] else total + x[i - 1]
        x[i] = total
    return total, restarts[0]


@case(lambda: (whole(6, 20_000),), 6 * 3)
def few_long_rows(a):
    for i in range(len(a)):
        a[i] -= a[i].sum()


@case(lambda: (whole(40, 64).astype(int), np.zeros(40, int), 3), 1)
def powers_that_a_team_shares(a, out, n):
    for i in range(len(a)):
        total = 0
        for _ in range(n):
            total += (a[i, 0] ** n + a[i] ** 2).sum()
        out[i] = total


@case(lambda: (whole(200, 300) * (1 + 1j), whole(200, 300, seed=1), np.zeros(3, complex)), 40)
def large_masks(a, b, out):
    for i in range(len(out)):
        picked = a[b > 4 * i]
        picked = picked[picked.real != 3]
        columns = b.T[a.T.real > i]
        out[i] = picked.sum() + len(picked) + columns[7]
