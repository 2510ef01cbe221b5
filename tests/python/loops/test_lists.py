"""Loops that read, change and walk Python's lists."""

import copy
import signal
import threading

import numpy as np
import pytest

import striate as st

from .harness import LONG, agree, agree_on, compiles, explained, floats, in_new_process

ITEMS = {
    "floats": floats(100).tolist(),
    "integers": list(range(-50, 50)),
    "mixed": [0, 1.5, True, 2j] * 25,
    "NumPy's": list(floats(100)),
    "narrow": [np.float32(0.5), np.int8(3)] * 50,
    "short": [1, 2.5, 3],
}


def smooths(items):
    for i in range(1, len(items)):
        items[i] += items[i - 1] + items[-i]
    return i


def walks(items):
    total = 0
    for item in items:
        total = total + item
        for other in items:
            total = total - other * 0
    return total, item, other


@pytest.mark.parametrize("function", [smooths, walks])
@pytest.mark.parametrize("kind", ITEMS)
def test_items_keep_their_types(function, kind):
    if kind == "integers" and function is smooths:
        agree(function, [2**55] * 100)
    compiles(function, ITEMS[kind])


@pytest.mark.parametrize("function", [smooths, walks])
@pytest.mark.parametrize("stranger", [2**70, "text", None, [1], np.ones(2)], ids=repr)
def test_python_gets_an_item_of_another_kind(function, stranger):
    agree_on(function, lambda: ([1] * 70 + [copy.copy(stranger)] + [1] * 300,))


def test_one_function_meets_lists_of_several_types():
    compiled = st.jit(walks)
    for kind in ("floats", "integers", "floats", "NumPy's"):
        assert compiled.explain(ITEMS[kind]).exits == 0
        agree(walks, ITEMS[kind], compiled=compiled)


def swaps(items, other):
    for i in range(len(items)):
        items[i], other[2 * i] = other[i], items[i]


def test_a_bad_index_leaves_the_stores_before_it():
    agree(swaps, list(range(80)), [0.5] * 80, raises=IndexError)
    agree(swaps, list(range(80)), (0.5,) * 80, raises=TypeError)


def copies_forward(source, target):
    for i in range(len(source) - 1):
        target[i + 1] = source[i] + source[0]


@pytest.mark.parametrize("length", [4, 100])
def test_one_list_under_two_names(length):
    compiled = st.jit(strict=True)(copies_forward)
    for count in (2, 1, 2):
        agree_on(
            copies_forward,
            lambda count=count: ([[1] * length for _ in range(count)] * 2)[:2],
            compiled=compiled,
        )


def fills_a_table(table, first):
    for i in range(1, len(table)):
        row = table[-i]
        for j in range(len(row)):
            row[j] = table[i - 1][j] + first[j]
            if i == 3 and j == 1:
                print(row is table[-3], row)


def test_rows_that_are_one_list():
    def arguments():
        row = [1, 2, 3]
        return [row, [4, 5, 6], row, [7.5, 8, 9], row], row

    agree_on(fills_a_table, arguments)
    assert explained(fills_a_table, *arguments()).loops[0].compiled


def relaxes(edges, distance):
    for _ in range(3):
        for u in range(len(edges)):
            for v, weight in edges[u]:
                distance[v] = min(distance[v], distance[u] + weight)


def test_tuples_in_lists_are_unpacked():
    edges = [[((u * k) % 30, 0.5 * k) for k in range(u % 4 + 1)] for u in range(30)]
    edges[0].append((7, 1.0))
    compiles(relaxes, edges, [0] + [float("inf")] * 29)
    edges[5].append((1, 2, 3))
    agree(relaxes, edges, [0] * 30, raises=ValueError)


def pairs(a, b, x):
    total = 0
    for i, item in enumerate(a, 1):
        b[i % len(b)] += item
        for j, (p, q) in enumerate(zip(b, x)):  # noqa: B905
            total += j * p - q
    return total + sum(p * 2 > q for p, q in zip(a, b, strict=False)), i, item


def test_zip_and_enumerate():
    compiles(pairs, list(range(80)), [0.5] * 70, floats(75))
    agree(pairs, [1] * 70 + [2**70, 3] * 9, [1] * 70, floats(75))
    agree(pairs, [1] * 70 + [None], [1] * 70, floats(75), raises=TypeError)


def counts_while_it_grows(items, other):
    for i, (item, _) in enumerate(zip(items, other, strict=False)):
        if item % 9 == 0:
            items.insert(i + 1, 1)
        other[-1] += item * i
        other[min(i + 1, len(other) - 1)] += 1


def unpacks_rows(rows, out):
    for _ in range(2):
        for i, (a, b) in enumerate(rows):
            out[i] += a - b
        for a, b in (rows[0], rows[-1]):
            out[0] += a * b


def test_enumerate_follows_a_changing_list():
    agree(counts_while_it_grows, list(range(100)), [0] * 105)
    agree(unpacks_rows, [[1, 2]] * 70 + [[2**70, 1]], [0] * 71)
    agree(unpacks_rows, [[1, 2]] * 70 + [[1]], [0] * 71, raises=ValueError)


def grows_meanwhile(items):
    for item in items:
        if item % 7 == 0 and item < 500:
            items.append(item + 91)


def shrinks_meanwhile(items):
    seen = 0
    for item in items:
        seen += item
        if item % 9 == 0:
            del items[0]
    return seen


def grows_inside(items):
    for _ in range(2):
        grows_meanwhile(items)


@pytest.mark.parametrize("function", [grows_meanwhile, shrinks_meanwhile, grows_inside])
def test_a_list_that_changes_under_its_loop(function):
    agree(function, list(range(100)))


def drains(stack, out):
    for i in range(len(out)):
        out[i] = stack.pop() + out[3 * i]


def test_pop_happens_once_and_only_if_python_does_it():
    agree(drains, list(range(20)), np.zeros(10), raises=IndexError)
    agree(drains, [1, 2], np.zeros(30), raises=IndexError)


def records(x, log):
    y = x * 2
    for i in range(5):
        log.append(y)
        log.append(y + i)
        y += 1


def test_an_array_in_a_list_stays_the_same_array():
    agree(records, floats(3), [])


def bins(cells, x):
    for i in range(len(x)):
        cells[int(abs(x[i]) * 10)].append(i)


def test_append_to_a_list_in_a_list():
    compiles(bins, [[] for _ in range(10)], floats(200))


def test_a_growing_list_needs_no_further_variants():
    @st.jit(strict=True)
    def extends(items):
        for i in range(2):
            items.append(len(items) + i)

    items = []
    for _ in range(100):
        assert extends.explain(items).loops[0].compiled
    assert items[-2:] == [198, 200]


KERNEL = [[1, 2, 1], [0, 0, 0], [-1, -2, -1]]


def filters(x, out):
    for i in range(len(x)):
        out[i] = KERNEL[i % 3][(i + 1) % 3] * x[i]


def test_a_small_table_leaves_the_loop_parallel():
    assert compiles(filters, floats(LONG), np.zeros(LONG)).loops[0].parallel


def keeps_a_display(x):
    for i in range(len(x)):
        pair = [x[i], 1]
        same = pair
        if i == 4:
            same[0] = 7
        x[i] = pair[0]


def test_a_new_list_with_two_names():
    agree(keeps_a_display, floats(9))


def on_a_device(x, log):
    for i in range(50):
        x += 1
        if i == 20:
            log.append(i)


@pytest.mark.devices("cpu-simt")
def test_a_loop_on_a_device_leaves_lists_to_python(device):
    x, log = st.zeros(LONG), []
    report = st.jit(on_a_device).explain(x, log)
    assert (report.loops[0].compiled, report.exits) == (True, 1)
    assert (log, x[0]) == ([20], 50)


def spins(items):
    while items[-1] == 0:
        items[0] += 1


def other_threads_and_signals():
    items = [0] * 100
    threading.Timer(0.3, items.append, [1]).start()
    st.jit(strict=True)(spins)(items)
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.5)
    try:
        st.jit(strict=True)(spins)([0] * 100)
    except KeyboardInterrupt:
        print("interrupted")


def test_other_threads_run_and_ctrl_c_ends_the_loop():
    assert "interrupted" in in_new_process(other_threads_and_signals)
