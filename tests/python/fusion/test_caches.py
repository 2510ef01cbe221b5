"""Plans and kernels are made once, in a process and across processes."""

import json

import numpy as np
import pytest
from support import assert_all_same, assert_same, counting, run_python, whole_numbers
from workloads import softmax, uniform

import striate as st


@pytest.mark.lazy
def test_changing_scalars_offsets_and_lengths_stop_compiling(device):
    def run(xp, steps):
        x, y = (xp.asarray(whole_numbers(1200, "float32", seed)) for seed in (0, 1))
        totals = []
        for k in steps:
            # Any sixteen steps in a row meet every alignment of the offset and of the length.
            length = 600 + k + k // 4
            y[k : k + length] = x[2 * k : 2 * k + length] * (k / 8) + k
            totals.append(float(xp.sum(x[k : k + length] - k)))
        return totals, y

    run(st, [k for k in range(144) if k // 16 % 2 == 0])
    unseen = [k for k in range(144) if k // 16 % 2 == 1]
    with counting() as count:
        totals, y = run(st, unseen)
    expected_totals, expected_y = run(np, unseen)
    assert totals == expected_totals
    assert_same(y, expected_y)
    assert count.launches >= len(unseen)
    assert count.compiles == 0


def test_repeated_program_stops_planning(device):
    def run(scale):
        st.wait(softmax(st, st.asarray(uniform((40, 50))) * scale))

    run(0.25)
    with counting() as count:
        for step in range(20):
            run(step + 2.5)
    assert (count.launches, count.plans, count.compiles) == (20, 0, 0)


@pytest.mark.lazy
def test_loop_that_never_waits_settles_on_a_few_plans(device):
    def run(xp):
        x, v = xp.asarray(uniform(100, "float64")), xp.asarray(uniform(100, "float64", seed=1))
        for _ in range(5000):
            v = v - 0.01 * (x + 0.1 * v)
            x = x + 0.01 * v
        return {"x": x, "v": v}

    with counting() as count:
        results = run(st)
    assert_all_same(results, run(np))
    assert count.plans <= 10 < count.launches


def test_cached_plan_respects_liveness(device):
    for keep in (False, True, False, True):
        doubled = st.asarray([1, 2, 3]) * 2
        result = doubled + 1
        if not keep:
            del doubled
        assert_same(result, [3, 5, 7])
        if keep:
            assert_same(doubled, [2, 4, 6])


def test_cached_plan_respects_aliasing(device):
    def run(xp, same_array, shift):
        x = xp.asarray(np.arange(12_000))
        y = x if same_array else xp.asarray(np.arange(12_000))
        y[shift : shift + 5000] = x[1000:6000] * 2
        return y

    for same_array in (False, True):
        for shift in (6000, 1000, 1004, 996, 5999, 6000):
            assert_same(run(st, same_array, shift), run(np, same_array, shift), f"shift {shift}")


@pytest.mark.devices("cpu-compiled", "cuda")
def test_disk_cache_serves_a_second_process(device, tmp_path):
    source = """
        import json
        import striate as st

        total = int(st.sum(st.arange(1000) ** 2))
        print(json.dumps([total, st.stats().compiler_runs, st.stats().disk_hits]))
    """
    environment = {"STRIATE_DEVICE": device.filter, "STRIATE_CPU_TIER": "compiled"}
    cold, warm = (
        json.loads(run_python(source, STRIATE_CACHE_DIR=tmp_path, **environment)) for _ in range(2)
    )
    total, kernels = sum(k**2 for k in range(1000)), cold[1]
    assert kernels > 0
    assert cold == [total, kernels, 0]
    assert warm == [total, 0, kernels]
