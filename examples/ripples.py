"""An ordinary NumPy script. Run it with `python`, and then with `python -m striate`.

Waves pass through two slits, and a plain Python loop then traces rays through the wall's shadow.
"""

import time

import numpy as np

SIZE, STEPS, RAYS = 600, 1000, 4000

start = time.perf_counter()
y, x = np.mgrid[-1 : 1 : SIZE * 1j, -1 : 1 : SIZE * 1j]
is_wall = (abs(x + 0.3) < 0.01) & (abs(abs(y) - 0.15) > 0.03)
damping = 1 - 0.1 * np.clip(np.maximum(abs(x), abs(y)) * 10 - 9, 0, 1) ** 2
source = np.exp(-((x + 0.6) ** 2 + y**2) / 1e-4)

height, speed, brightness = (np.zeros((SIZE, SIZE)) for _ in range(3))
for step in range(STEPS):
    around = height[2:, 1:-1] + height[:-2, 1:-1] + height[1:-1, 2:] + height[1:-1, :-2]
    speed[1:-1, 1:-1] += 0.4 * (around - 4 * height[1:-1, 1:-1])
    speed = speed * damping + source * np.sin(0.2 * step)
    height = np.where(is_wall, 0, height + speed)
    brightness += height**2

totals = np.zeros(RAYS)
for ray, angle in enumerate(np.random.default_rng(0).uniform(-0.7, 0.7, RAYS)):
    slope = np.tan(angle)
    for column in range(SIZE // 2, SIZE):
        totals[ray] += brightness[int(SIZE / 2 + slope * (column - SIZE // 2)), column]

print(f"Light along a ray: {totals.mean():.6g} on average, and at most {totals.max():.6g}")
print(f"That took {time.perf_counter() - start:.2f} s.")
