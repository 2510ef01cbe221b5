"""Loops of the kinds that Numba's users write. The same source runs under either compiler.

No program changes its arguments. The sizes make each take about 10 to 30 ms under Numba.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks.programs import Array
from striate import prange

Arguments = tuple[Any, ...]
Generator = np.random.Generator

GROUPS = {
    "serial": "Serial programs",
    "independent": "Programs with temporaries or independent turns",
    "prange": "Programs with prange",
}


@dataclass(frozen=True)
class Program:
    group: str
    run: Callable[..., Any]
    # Takes a generator and one of the two sizes.
    inputs: Callable[[Generator, int], Arguments]
    size: int
    # Plain Python is quick at this size.
    small_size: int


def edit_distance(first: Array, second: Array) -> Any:
    table = np.empty((len(first) + 1, len(second) + 1), np.int32)
    for i in range(len(first) + 1):
        table[i, 0] = i
    for j in range(len(second) + 1):
        table[0, j] = j
    for i in range(1, len(first) + 1):
        for j in range(1, len(second) + 1):
            cost = 0 if first[i - 1] == second[j - 1] else 1
            table[i, j] = min(table[i - 1, j] + 1, table[i, j - 1] + 1, table[i - 1, j - 1] + cost)
    return table[-1, -1]


def time_warp(x: Array, y: Array) -> Any:
    previous, current = np.full(len(y) + 1, np.inf), np.empty(len(y) + 1)
    previous[0] = 0.0
    for i in range(len(x)):
        current[0] = np.inf
        for j in range(len(y)):
            current[j + 1] = abs(x[i] - y[j]) + min(previous[j], previous[j + 1], current[j])
        previous, current = current, previous
    return previous[-1]


def breadth_first(starts: Array, edges: Array) -> Array:
    distance = np.full(len(starts) - 1, -1, np.int32)
    queue = np.zeros(len(distance), np.int32)
    distance[0] = 0
    head, tail = 0, 1
    while head < tail:
        node = queue[head]
        head += 1
        for edge in range(starts[node], starts[node + 1]):
            other = edges[edge]
            if distance[other] < 0:
                distance[other] = distance[node] + 1
                queue[tail] = other
                tail += 1
    return distance


def find_root(parent: Array, node: Any) -> Any:
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node


def components(pairs: Array, nodes: int) -> Array:
    parent = np.arange(nodes)
    for k in range(len(pairs)):
        first = find_root(parent, pairs[k, 0])
        second = find_root(parent, pairs[k, 1])
        if first != second:
            parent[max(first, second)] = min(first, second)
    return parent


def dither(image: Array) -> Array:
    """Floyd and Steinberg's error diffusion."""
    out = image.copy()
    rows, columns = out.shape
    for i in range(rows - 1):
        for j in range(1, columns - 1):
            level = 1.0 if out[i, j] > 0.5 else 0.0
            error = out[i, j] - level
            out[i, j] = level
            out[i, j + 1] += error * 0.4375
            out[i + 1, j - 1] += error * 0.1875
            out[i + 1, j] += error * 0.3125
            out[i + 1, j + 1] += error * 0.0625
    return out


def sift_down(heap: Array, root: int, end: int) -> None:
    while 2 * root + 1 < end:
        child = 2 * root + 1
        if child + 1 < end and heap[child] < heap[child + 1]:
            child += 1
        if heap[root] >= heap[child]:
            return
        heap[root], heap[child] = heap[child], heap[root]
        root = child


def heap_sort(values: Array) -> Array:
    heap = values.copy()
    for root in range(len(heap) // 2 - 1, -1, -1):
        sift_down(heap, root, len(heap))
    for end in range(len(heap) - 1, 0, -1):
        heap[0], heap[end] = heap[end], heap[0]
        sift_down(heap, 0, end)
    return heap


def pendulum(steps: int, dt: float) -> Array:
    """Leapfrog steps on plain numbers."""
    angles = np.empty(steps)
    angle, speed = 1.0, 0.0
    for step in range(steps):
        speed -= dt * (math.sin(angle) + 0.001 * speed)
        angle += dt * speed
        angles[step] = angle
    return angles


def gravity(positions: Array, masses: Array) -> Array:
    pull = np.zeros_like(positions)
    for i in range(len(positions)):
        for j in range(len(positions)):
            if i != j:
                apart = positions[j] - positions[i]
                squared = np.sum(apart * apart) + 0.01
                pull[i] += masses[j] / (squared * math.sqrt(squared)) * apart
    return pull


def lorenz_slope(state: Array) -> Array:
    x, y, z = state[0], state[1], state[2]
    return np.array([10.0 * (y - x), x * (14.0 - z) - y, x * y - 8.0 / 3.0 * z])


def runge_kutta(start: Array, steps: int, dt: float) -> Array:
    path = np.empty((steps, 3))
    state = start.copy()
    for step in range(steps):
        k1 = lorenz_slope(state)
        k2 = lorenz_slope(state + 0.5 * dt * k1)
        k3 = lorenz_slope(state + 0.5 * dt * k2)
        k4 = lorenz_slope(state + dt * k3)
        state = state + dt / 6.0 * (k1 + 2.0 * k2 + 2.0 * k3 + k4)
        path[step] = state
    return path


def viterbi(transitions: Array, evidence: Array) -> tuple[Array, Array]:
    came_from = np.zeros(evidence.shape, np.int64)
    scores = evidence[0].copy()
    for step in range(1, len(evidence)):
        following = np.empty_like(scores)
        for state in range(len(scores)):
            candidates = scores + transitions[:, state]
            best = np.argmax(candidates)
            came_from[step, state] = best
            following[state] = candidates[best] + evidence[step, state]
        scores = following
    return scores, came_from


def local_contrast(image: Array) -> Array:
    rows, columns = image.shape
    out = np.zeros((rows - 4, columns - 4))
    for i in range(rows - 4):
        for j in range(columns - 4):
            window = image[i : i + 5, j : j + 5]
            out[i, j] = np.abs(window - window.mean()).max()
    return out


def sobel(image: Array) -> Array:
    out = np.zeros_like(image)
    for i in range(1, image.shape[0] - 1):
        for j in range(1, image.shape[1] - 1):
            down = across = 0.0
            for k in range(-1, 2):
                weight = 2.0 if k == 0 else 1.0
                down += weight * (image[i + 1, j + k] - image[i - 1, j + k])
                across += weight * (image[i + k, j + 1] - image[i + k, j - 1])
            out[i, j] = math.sqrt(down * down + across * across)
    return out


def escape_times(side: int, limit: int) -> Array:
    counts = np.zeros((side, side), np.int32)
    for i in range(side):
        for j in range(side):
            c = complex(2.6 * j / side - 2.0, 2.4 * i / side - 1.2)
            z, count = 0j, 0
            while count < limit and z.real * z.real + z.imag * z.imag <= 4.0:
                z = z * z + c
                count += 1
            counts[i, j] = count
    return counts


def page_rank(starts: Array, edges: Array, steps: int) -> Array:
    nodes = len(starts) - 1
    rank, following = np.full(nodes, 1.0 / nodes), np.empty(nodes)
    for _ in range(steps):
        for node in range(nodes):
            sources = edges[starts[node] : starts[node + 1]]
            following[node] = 0.15 / nodes + 0.85 * rank[sources].mean()
        rank, following = following, rank
    return rank


def black_scholes(
    price: Array, strike: Array, years: Array, rate: float, volatility: float
) -> tuple[Array, Array]:
    call, put = np.empty_like(price), np.empty_like(price)
    for i in prange(len(price)):
        spread = volatility * math.sqrt(years[i])
        upper = (math.log(price[i] / strike[i]) + rate * years[i]) / spread + 0.5 * spread
        discounted = strike[i] * math.exp(-rate * years[i])
        held = 0.5 + 0.5 * math.erf(upper / math.sqrt(2.0))
        exercised = 0.5 + 0.5 * math.erf((upper - spread) / math.sqrt(2.0))
        call[i] = price[i] * held - discounted * exercised
        put[i] = call[i] - price[i] + discounted
    return call, put


def pairwise_distance(first: Array, second: Array) -> Array:
    distances = np.empty((len(first), len(second)))
    for i in prange(len(first)):
        for j in range(len(second)):
            total = 0.0
            for k in range(first.shape[1]):
                apart = first[i, k] - second[j, k]
                total += apart * apart
            distances[i, j] = np.sqrt(total)
    return distances


def k_means(points: Array, clusters: int, steps: int) -> tuple[Array, Array]:
    centres = points[:clusters].copy()
    labels = np.zeros(len(points), np.int64)
    for _ in range(steps):
        for i in prange(len(points)):
            nearest = np.inf
            for c in range(clusters):
                dx, dy = points[i, 0] - centres[c, 0], points[i, 1] - centres[c, 1]
                distance = math.sqrt(dx * dx + dy * dy)
                if distance < nearest:
                    nearest = distance
                    labels[i] = c
        sums, counts = np.zeros((clusters, 2)), np.zeros(clusters, np.int64)
        for i in range(len(points)):
            sums[labels[i], 0] += points[i, 0]
            sums[labels[i], 1] += points[i, 1]
            counts[labels[i]] += 1
        for c in prange(clusters):
            centres[c, 0] = sums[c, 0] / counts[c]
            centres[c, 1] = sums[c, 1] / counts[c]
    return centres, labels


def l2_norm(points: Array) -> Array:
    lengths = np.empty(len(points))
    for i in prange(len(points)):
        total = 0.0
        for k in range(points.shape[1]):
            total += points[i, k] * points[i, k]
        lengths[i] = np.sqrt(total)
    return lengths


def tiny(x: Array) -> Any:
    """So little work that its time is that of the call."""
    total = 0.0
    for i in range(len(x)):
        total += x[i]
    return total


def _graph(rng: Generator, nodes: int) -> Arguments:
    starts = np.concatenate([[0], np.cumsum(rng.integers(1, 12, nodes))])
    return starts, rng.integers(0, nodes, starts[-1], np.int32)


def _words(rng: Generator, n: int) -> Arguments:
    return rng.integers(0, 4, n, np.uint8), rng.integers(0, 4, n, np.uint8)


def _pairs(rng: Generator, nodes: int) -> Arguments:
    return rng.integers(0, nodes, (nodes, 2)), nodes


def _options(rng: Generator, n: int) -> Arguments:
    return rng.uniform(10, 50, n), rng.uniform(10, 50, n), rng.uniform(1, 2, n), 0.1, 0.2


def _image(rng: Generator, side: int) -> Arguments:
    return (rng.random((side, side)),)


PROGRAMS = {
    program.run.__name__: program
    for program in (
        Program("serial", edit_distance, _words, 2500, 30),
        Program("serial", time_warp, lambda rng, n: (rng.random(n), rng.random(n)), 3500, 30),
        Program("serial", breadth_first, _graph, 400_000, 200),
        Program("serial", components, _pairs, 900_000, 200),
        Program("serial", dither, _image, 1900, 20),
        Program("serial", heap_sort, lambda rng, n: (rng.random(n),), 160_000, 200),
        Program("serial", pendulum, lambda _, n: (n, 0.001), 1_100_000, 500),
        Program(
            "independent", gravity, lambda rng, n: (rng.random((n, 3)), rng.random(n)), 380, 12
        ),
        Program("independent", runge_kutta, lambda rng, n: (rng.random(3), n, 0.001), 100_000, 50),
        Program(
            "independent",
            viterbi,
            lambda rng, n: (rng.random((32, 32)), rng.random((n, 32))),
            8000,
            6,
        ),
        Program("independent", local_contrast, _image, 460, 14),
        Program("independent", sobel, _image, 1800, 16),
        Program("independent", escape_times, lambda _, n: (n, 100), 500, 16),
        Program("independent", page_rank, lambda rng, n: (*_graph(rng, n), 10), 45_000, 30),
        Program("prange", black_scholes, _options, 600_000, 200),
        Program("prange", pairwise_distance, lambda rng, n: tuple(rng.random((2, n, 3))), 2500, 20),
        Program("prange", k_means, lambda rng, n: (rng.random((n, 2)), 10, 10), 100_000, 40),
        Program("prange", l2_norm, lambda rng, n: (rng.random((n, 8)),), 3_000_000, 100),
    )
}
