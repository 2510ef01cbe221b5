"""The examples in numba-cuda."""

# Numba claims to be typed, but its `cuda` module exports no names that mypy can see.
# mypy: allow-untyped-defs, allow-untyped-calls
# mypy: disable-error-code="import-not-found, attr-defined"

import math

from examples.kernels.histogram import BINS
from examples.kernels.histogram import CHUNK as HISTOGRAM_CHUNK
from examples.kernels.matmul import TILE as MATMUL_TILE
from examples.kernels.monte_carlo import POINTS
from examples.kernels.nbody import GROUP as NBODY_GROUP
from examples.kernels.nbody import SOFTENING
from examples.kernels.reduction import CHUNK as REDUCTION_CHUNK
from examples.kernels.reduction import GROUP as REDUCTION_GROUP
from examples.kernels.transpose import ROWS, TILE
from numba import cuda
from numpy import float32, int32

from benchmarks.kernels import numba_helpers

# The shape of a shared array cannot hold arithmetic.
PADDED_TILE = TILE + 1
WARPS = REDUCTION_GROUP // 32

escape_time = cuda.jit(device=True, fastmath=True)(numba_helpers.escape_time)
uniform = cuda.jit(device=True, fastmath=True)(numba_helpers.uniform)


@cuda.jit(fastmath=True)
def saxpy(x, y, a):
    i = cuda.grid(1)
    if i < len(y):
        y[i] += a * x[i]


@cuda.jit
def transpose(source, target):
    tile = cuda.shared.array((TILE, PADDED_TILE), float32)
    height, width = source.shape
    top, left = cuda.blockIdx.y * TILE, cuda.blockIdx.x * TILE
    y, x = cuda.threadIdx.y, cuda.threadIdx.x

    for k in range(0, TILE, ROWS):
        if top + y + k < height and left + x < width:
            tile[y + k, x] = source[top + y + k, left + x]
    cuda.syncthreads()
    for k in range(0, TILE, ROWS):
        if left + y + k < width and top + x < height:
            target[left + y + k, top + x] = tile[x, y + k]


@cuda.jit(fastmath=True)
def matmul(a, b, product):
    tile_a = cuda.shared.array((MATMUL_TILE, MATMUL_TILE), float32)
    tile_b = cuda.shared.array((MATMUL_TILE, MATMUL_TILE), float32)
    height, width = product.shape
    depth = a.shape[1]
    j, i = cuda.grid(2)
    y, x = cuda.threadIdx.y, cuda.threadIdx.x

    total = float32(0)
    for start in range(0, depth, MATMUL_TILE):
        tile_a[y, x] = a[i, start + x] if i < height and start + x < depth else float32(0)
        tile_b[y, x] = b[start + y, j] if start + y < depth and j < width else float32(0)
        cuda.syncthreads()
        for k in range(MATMUL_TILE):
            total += tile_a[y, k] * tile_b[k, x]
        cuda.syncthreads()
    if i < height and j < width:
        product[i, j] = total


@cuda.jit
def histogram(values, counts):
    local_counts = cuda.shared.array(BINS, int32)
    own = cuda.threadIdx.x
    local_counts[own] = 0
    cuda.syncthreads()

    first = cuda.blockIdx.x * HISTOGRAM_CHUNK + own
    for k in range(0, HISTOGRAM_CHUNK, BINS):
        if first + k < len(values):
            cuda.atomic.add(local_counts, values[first + k], 1)
    cuda.syncthreads()
    cuda.atomic.add(counts, own, local_counts[own])


@cuda.jit(device=True)
def warp_sum(x):
    for step in range(5):
        x += cuda.shfl_down_sync(0xFFFFFFFF, x, 16 >> step)
    return x


@cuda.jit
def reduction(values, total):
    warp_sums = cuda.shared.array(WARPS, float32)
    thread = cuda.threadIdx.x
    first = cuda.blockIdx.x * REDUCTION_CHUNK + thread
    own = float32(0)
    for k in range(0, REDUCTION_CHUNK, REDUCTION_GROUP):
        if first + k < len(values):
            own += values[first + k]

    own = warp_sum(own)
    if thread % 32 == 0:
        warp_sums[thread // 32] = own
    cuda.syncthreads()
    if thread < 32:
        subtotal = warp_sum(warp_sums[thread] if thread < WARPS else float32(0))
        if thread == 0:
            cuda.atomic.add(total, 0, subtotal)


@cuda.jit(fastmath=True)
def nbody(bodies, accelerations):
    tile = cuda.shared.array((NBODY_GROUP, 4), float32)
    count = len(bodies)
    i, own = cuda.grid(1), cuda.threadIdx.x
    body = bodies[min(i, count - 1)]
    x, y, z = body[0], body[1], body[2]

    ax, ay, az = float32(0), float32(0), float32(0)
    for start in range(0, count, NBODY_GROUP):
        for column in range(4):
            tile[own, column] = bodies[start + own, column] if start + own < count else float32(0)
        cuda.syncthreads()
        for k in range(NBODY_GROUP):
            dx, dy, dz = tile[k, 0] - x, tile[k, 1] - y, tile[k, 2] - z
            inverse = float32(1) / math.sqrt(dx * dx + dy * dy + dz * dz + float32(SOFTENING))
            scale = tile[k, 3] * inverse * inverse * inverse
            ax, ay, az = ax + dx * scale, ay + dy * scale, az + dz * scale
        cuda.syncthreads()
    if i < count:
        accelerations[i, 0], accelerations[i, 1], accelerations[i, 2] = ax, ay, az


@cuda.jit(fastmath=True)
def mandelbrot(reals, imaginaries, steps):
    j, i = cuda.grid(2)
    if i < steps.shape[0] and j < steps.shape[1]:
        steps[i, j] = escape_time(reals[j], imaginaries[i])


@cuda.jit(fastmath=True)
def monte_carlo(hits, seed):
    i = cuda.grid(1)
    if i >= len(hits):
        return
    inside = 0
    for k in range(POINTS):
        x, y = uniform(seed, 2 * k, i), uniform(seed, 2 * k + 1, i)
        if x * x + y * y < float32(1):
            inside += 1
    hits[i] = inside
