"""What the host remembers of an array, its elements and a mask's count, never outlives a write."""

import numpy as np
import pytest
from support import DTYPES, assert_same, counting, special_values, whole_numbers

import striate as st

on_gpus = pytest.mark.devices("cuda", "opencl")


@st.kernel
def add_one(item, x):
    x[item.global_id(0)] += 1


WRITES = {
    "an element": lambda x: x.__setitem__(3, 4),
    "in place": lambda x: x.__iadd__(1),
    "another view": lambda x: x[::-1].reshape(2, -1).__iadd__(1),
    "by index": lambda x: x.__setitem__([3], 4),
    "by mask": lambda x: x.__setitem__(x > 1, (x + 1)[x > 1]),
    "a copy": lambda x: x.device.default_queue.memcpy(x, np.arange(1, 9)),
    "another queue": lambda x: st.add(x, 1, out=x, queue=st.Queue(x.device)),
    "a kernel": lambda x: add_one.launch(x.shape, x),
}


@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
def test_an_element_is_read_again_after_a_write(device, write):
    x = st.asarray(np.arange(8))
    earlier = x[3]
    assert (int(x[3]), int(x[3, ...])) == (3, 3)
    write(x)
    assert (int(x[3]), int(x[3, ...]), int(earlier)) == (4, 4, 3)


@pytest.mark.parametrize("dtype", DTYPES)
def test_elements_on_both_sides_of_a_page(device, dtype):
    host = np.resize(special_values(dtype), 9001)
    x = st.asarray(host)
    for i in [0, 255, 256, 511, 512, 1023, 1024, 4095, 4096, 9000, 1]:
        assert_same(x[i], host[i], f"element {i}")
        assert_same(x[i : i + 1], host[i : i + 1], f"slice {i}")


@on_gpus
def test_reading_an_unchanged_array_neither_cuts_the_tape_nor_copies_again(device):
    starts, total = st.asarray(np.arange(40)), st.asarray(np.zeros(8))
    with st.profile() as profile, counting() as count:
        for i in range(40):
            total += int(starts[i])
    assert count.launches == 1
    assert sum(row.calls for row in profile.rows if row.name == "download") == 1
    assert_same(total, np.full(8, 780.0))


def test_a_mask_is_counted_again_after_a_write(device):
    host, chosen = np.arange(3000), whole_numbers(3000, "bool")
    x, mask = st.asarray(host), st.asarray(chosen)
    for part in (slice(None), slice(1, None), slice(None, -1), slice(None)):
        assert_same(x[part][mask[part]], host[part][chosen[part]])
    mask[:100] = chosen[:100] = True
    assert_same(x[mask], host[chosen])


def test_a_mask_that_others_can_write_is_counted_every_time():
    chosen = np.array([True, False, False])
    x, mask = st.arange(3, device="cpu"), st.from_dlpack(chosen)
    assert_same(x[mask], np.array([0]))
    chosen[2] = True
    assert_same(x[mask], np.array([0, 2]))


@pytest.mark.parametrize("length", [5, 1024, 70_001, 2**20 + 1])
def test_an_update_through_a_mask_counts_it_once(device, length):
    host, chosen = whole_numbers(length, "complex64"), whole_numbers(length, "bool", seed=1)
    x, mask = st.asarray(host), st.asarray(chosen)
    with counting() as first:
        selected = x[mask]
    with counting() as second:
        x[mask] = selected
    assert second.launches == 1 < first.launches
    x[mask] = x[mask] * 2
    host[chosen] *= 2
    assert_same(x, host)
