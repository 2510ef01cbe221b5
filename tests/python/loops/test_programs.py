"""Small programs of the kinds that scientists write, in their own style. All must compile whole."""

import bisect
import cmath
import math
import random

import numpy as np
import pytest

from .harness import compiles, floats

PROGRAMS = {}
EVERYTHING = ("result", *(f"result[{n}]" for n in range(4)))


def program(*arguments, rough=()):
    def register(function):
        PROGRAMS[function.__name__] = (function, arguments, rough)
        return function

    return register


@program(floats(40))
def advection(u):
    for _ in range(20):
        u = u - 0.25 * (np.roll(u, -1) - np.roll(u, 1))
    return u


@program(floats(12, 10) > 0.3)
def life(board):
    for _ in range(5):
        count = sum(
            np.roll(np.roll(board, i, 0), j, 1) for i in (-1, 0, 1) for j in (-1, 0, 1) if i or j
        )
        board = (count == 3) | (board & (count == 2))
    return board


@program(floats(9, 6, 5))
def lattice_streaming(f):
    cx, cy = np.array([0, 1, 0, -1, 0, 1, -1, -1, 1]), np.array([0, 0, 1, 0, -1, 1, 1, -1, -1])
    for _ in range(4):
        for k in range(9):
            f[k] = np.roll(f[k], (cx[k], cy[k]), axis=(0, 1))
    return f


@program(np.array([0.1, 0.02, 1.0]), rough=EVERYTHING)
def gillespie(rates):
    rng = np.random.default_rng(0)
    changes = np.array([[1, 0], [-1, 1], [0, -1]])
    state, t, times = np.array([50, 10]), 0.0, [0.0]
    while t < 2 and state.all():
        propensities = rates * np.array([state[0], state[0] * state[1], state[1]])
        edges = np.cumsum(propensities)
        t += rng.exponential(1 / edges[-1])
        state += changes[np.searchsorted(edges, rng.random() * edges[-1])]
        times.append(t)
    return state, times


@program(floats(14, 12))
def median_filter(image):
    out = np.zeros_like(image)
    for i in range(1, image.shape[0] - 1):
        for j in range(1, image.shape[1] - 1):
            window = image[i - 1 : i + 2, j - 1 : j + 2]
            out[i, j] = np.sort(window.flatten())[4] + np.median(window)
    return out


@program(floats(30, 2), floats(5, 2, seed=1))
def nearest_neighbours(points, queries):
    found = np.empty((len(queries), 3), np.int64)
    for n, query in enumerate(queries):
        found[n] = np.argsort(((points - query) ** 2).sum(axis=1), kind="stable")[:3]
    return found


@program(np.array([0.5, 1.0, 2.0]), rough=EVERYTHING)
def quadrature(widths):
    areas = np.zeros(len(widths))
    for n, width in enumerate(widths):
        x = np.linspace(0, width, 50)
        y = x * x
        areas[n] = np.sum(np.diff(x) * (y[1:] + y[:-1]) / 2) + np.interp(0.3, x, y)
    return areas


@program([3, 4, 5, 9] * 20, [4.0, 5.5, 7.0, 8.0] * 20, 70)
def knapsack(weights, values, capacity):
    best = [0] * (capacity + 1)
    for i in range(len(weights)):
        for c in range(capacity, weights[i] - 1, -1):
            best[c] = max(best[c], best[c - weights[i]] + values[i])
    return best


@program(300)
def sieve(n):
    is_prime, primes = [True] * (n + 1), []
    for p in range(2, n + 1):
        if is_prime[p]:
            primes.append(p)
            for multiple in range(p * p, n + 1, p):
                is_prime[multiple] = False
    return primes


@program([1, 3, 2, 5] * 20, [3, 2, 1, 5, 2] * 15)
def common_subsequence(a, b):
    table = [[0] * (len(b) + 1) for _ in range(len(a) + 1)]
    for i in range(1, len(a) + 1):
        for j in range(1, len(b) + 1):
            if a[i - 1] == b[j - 1]:
                table[i][j] = table[i - 1][j - 1] + 1
            else:
                table[i][j] = max(table[i - 1][j], table[i][j - 1])
    return table[-1][-1]


@program([[(i * 7 + 1) % 90, (i * i) % 90] for i in range(90)])
def depths(neighbours):
    depth, stack = [-1] * len(neighbours), [0]
    depth[0] = 0
    while stack:
        node = stack.pop()
        for other in neighbours[node]:
            if depth[other] < 0:
                depth[other] = depth[node] + 1
                stack.append(other)
    return depth


@program(floats(100).tolist())
def insertion_sort(items):
    for i in range(1, len(items)):
        j = i
        while j > 0 and items[j - 1] > items[j]:
            items[j - 1], items[j] = items[j], items[j - 1]
            j -= 1


def lorenz(y):
    return np.array([10 * (y[1] - y[0]), y[0] * (28 - y[2]) - y[1], y[0] * y[1] - 8 / 3 * y[2]])


@program(np.ones(3))
def trajectory(y):
    path, peaks = [], []
    for step in range(50):
        y = y + 0.01 * lorenz(y + 0.005 * lorenz(y))
        path.append(y.copy())
        peaks.append((step, y.max()))
    return path, peaks


@program(floats(8, 3), rough=EVERYTHING)
def periodic_pairs(positions):
    box, energy, shells = 0.7, 0.0, np.zeros(10, np.int64)
    for i in range(len(positions)):
        for j in range(i):
            d = positions[i] - positions[j]
            d -= box * np.round(d / box)
            r = np.sqrt(np.sum(d**2))
            energy += 4 * (r**-12 - r**-6)
            shells[int(r // 0.1) % 10] += 1
        positions[i] %= box
    return energy, shells


@program(12)
def number_theory(n):
    total = 0
    for a in range(1, n):
        total += pow(a, 10**9 + 5, 10**9 + 7) + math.isqrt(a**5) + a.bit_length()
        total += math.factorial(a) // math.comb(n, a) % 7 + (-a) // 4 + divmod(a, -3)[1]
        total ^= (a * 2654435761 % 2**32).bit_count()
    return total


@program(floats(30), rough=EVERYTHING)
def likelihoods(x):
    total = 0.0
    for value in x:
        if not math.isclose(value, 0.1) and not np.isclose(value, 0.2):
            total += math.lgamma(value + 2) + math.gamma(value + 1) + math.log(value + 1, 2)
            total += round(value, 2) + np.round(value, 1) + np.sign(value)
    return total


@program(16, rough=EVERYTHING)
def fourier(n):
    out = np.zeros(n, complex)
    for k in range(n):
        for t in range(n):
            out[k] += cmath.exp(-2j * math.pi * k * t / n) * (t + 1) ** 2
        out[k] += np.angle(out[k] + 1j)
    return out


@program(floats(20, 2), rough=EVERYTHING)
def k_means(points):
    centres = points[:3].copy()
    for _ in range(10):
        labels = np.argmin(np.linalg.norm(points[:, None] - centres, axis=2), axis=1)
        moved = np.empty_like(centres)
        for k in range(3):
            moved[k] = points[labels == k].mean(axis=0)
        if np.allclose(moved, centres):
            break
        centres = moved
    return centres


@program(floats(6, 6) + np.eye(6))
def pivoting(a):
    n = len(a)
    for k in range(n - 1):
        pivot = k + np.argmax(np.abs(a[k:, k]))
        a[[k, pivot]] = a[[pivot, k]]
        for i in range(k + 1, n):
            a[i, k:] -= a[i, k] / a[k, k] * a[k, k:]


@program(floats(25), rough=EVERYTHING)
def kalman(readings):
    x, p = np.zeros(2), np.eye(2)
    f, h = np.array([[1, 0.1], [0, 1]]), np.array([[1.0, 0]])
    traces = np.zeros(len(readings))
    for n, z in enumerate(readings):
        x, p = f @ x, f @ p @ f.T + np.diag([0.01, 0.02])
        gain = p @ h.T / (h @ p @ h.T + 0.5)
        x, p = x + gain @ (z - h @ x), (np.eye(2) - gain @ h) @ p
        traces[n] = np.trace(p) + np.diag(p)[0]
    return x, traces


@program(floats(10, 20))
def crossings(signals):
    first = np.full(len(signals), -1)
    for n in range(len(signals)):
        above = np.where(signals[n] > 0.6)[0]
        if above.size > 0:
            first[n] = above[0] + np.nonzero(signals[n] < 0)[0].size
    return first


@program(np.sort(floats(50)), floats(20, seed=1))
def binning(edges, samples):
    counts = np.zeros(len(edges) + 1, np.int64)
    for x in samples:
        counts[bisect.bisect(edges, x)] += 1
        counts[np.searchsorted(edges, x, side="right")] += all(x > e for e in (0.1, 0.2))
    return counts


@program(floats(7, 7))
def local_peaks(z):
    count = 0
    for i, j in np.ndindex(5, 5):
        around = [z[i + di, j + dj] for di, dj in ((0, 1), (1, 0), (2, 1), (1, 2))]
        count += z[i + 1, j + 1] > max(around)
    return count


@program(floats(20))
def random_walks(out):
    random.seed(1)
    for walker in range(len(out)):
        x = y = 0
        for _ in range(50):
            dx, dy = random.choice([(0, 1), (1, 0), (0, -1), (-1, 0)])
            x, y = x + dx, y + dy
        out[walker] = math.hypot(x, y) + float("inf") * (x > 50 or 1)


@program({"rate": 0.1, "limit": 5.0}, floats(9))
def settings_in_a_dict(settings, x):
    for i in range(len(x)):
        x[i] += settings["rate"] * x[i] * (1 - x[i] / settings["limit"])


@program(floats(6, 3))
def stacks(rows):
    out = np.zeros((len(rows), 2, 3))
    for n, row in enumerate(rows):
        out[n] = np.stack([row, np.minimum(row, 0.2)])
        out[n, 0] += np.append(row[1:], 1.0) + np.ptp(row) + np.inner(row, row > 0)
    return out


@pytest.mark.parametrize("name", PROGRAMS)
def test_program_compiles(name):
    function, arguments, rough = PROGRAMS[name]
    compiles(function, *arguments, rough=rough)
