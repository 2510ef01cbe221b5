"""Records and tagged unions: in arrays, in `Memory`, as host buffers, and in kernels."""

import copy
import operator
import pickle

import numpy as np
import pytest
from support import assert_same, counting

import striate as st

once = pytest.mark.devices("cpu-interpreter")

FIELDS = [("flag", "?"), ("mass", "f8"), ("at", "f4", (2,)), ("cell", [("i", "i2"), ("j", "i4")])]
ALIGNED, PACKED = np.dtype(FIELDS, align=True), np.dtype(FIELDS)
PAIR = np.dtype([("a", "i4"), ("b", "f8")])
MAYBE = st.Union(st.int32, st.float32, None)

layouts = pytest.mark.parametrize("dtype", [ALIGNED, PACKED], ids=["aligned", "packed"])


def particles(dtype, count=6):
    return np.array([(i % 2, i + 0.5, (i, -i), (i, 10 * i)) for i in range(count)], dtype)


def assert_equal_records(actual, expected):
    actual = st.to_numpy(actual) if isinstance(actual, st.ndarray | st.Memory) else actual
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert np.array_equal(actual, expected), (actual, expected)


@st.kernel
def advance(item, p):
    i = item.global_id(0)
    if p[i].flag:
        p[i].mass *= 2
    p[i]["at"][1] += p[i].at[0] + 1
    p[i].cell.j += p[i].cell.i


def advanced(p):
    p = p.copy()
    p["mass"][p["flag"]] *= 2
    p["at"][:, 1] += p["at"][:, 0] + 1
    p["cell"]["j"] += p["cell"]["i"]
    return p


@st.kernel
def rotate(item, values, kinds):
    i = item.global_id(0)
    value = values[i]
    if value is None:
        kinds[i] = 0
        values[i] = np.int32(-1)
    elif isinstance(value, np.int32):
        kinds[i] = 1
        values[i] = np.float32(value) / 2
    else:
        kinds[i] = 2
        values[i] = None


@layouts
def test_records_in_an_array_and_a_memory_share_a_kernel(device, dtype):
    host = particles(dtype)
    x, memory = st.asarray(host), st.Memory(8, dtype)
    st.current_queue().memcpy(memory[1:7], host)
    advance.launch(6, x)
    with counting() as growth:
        advance.launch(6, memory[1:7])
        advance.launch(6, x[::-1])
    assert (growth.compiles, growth.launches) == (0, 2)
    assert_equal_records(memory[1:7], advanced(host))
    assert_equal_records(x, advanced(advanced(host)))
    assert st.device_of(x) == st.device_of(memory) == device


@layouts
def test_structured_numpy_array_is_a_host_buffer(device, dtype):
    host, queue = particles(dtype), st.Queue()
    if device.type != "cpu":
        with pytest.raises(ValueError, match="asarray"):
            advance.launch(6, host, queue=queue)
        return
    expected = host.copy()
    expected[1::2] = advanced(host[1::2])
    advance.launch(3, host[1::2], queue=queue)
    assert_equal_records(host, expected)
    assert st.device_of(host) == st.Device("cpu")


def test_unions_in_an_array_and_a_memory_share_a_kernel(device):
    x, memory = st.asarray([1, 2.5, None], dtype=MAYBE), st.Memory(3, MAYBE)
    memory[:] = [None, 7, 0.25]
    kinds = st.zeros((2, 3), np.int32)
    rotate.launch(3, x, kinds[0])
    with counting() as growth:
        rotate.launch(3, memory, kinds[1])
    assert (growth.compiles, growth.launches) == (0, 1)
    assert kinds.tolist() == [[1, 2, 0], [0, 1, 2]]
    assert (x.tolist(), memory.tolist()) == ([0.5, None, -1], [-1, 3.5, None])


@once
@layouts
def test_record_array_indexes_as_numpy_does(device, dtype):
    host = particles(dtype).reshape(2, 3)
    x = st.asarray(host)
    assert isinstance(x, st.ndarray)
    for name in ("dtype", "shape", "ndim", "size", "itemsize", "nbytes", "strides"):
        assert getattr(x, name) == getattr(host, name), name
    for key in (1, (..., 1), (None, -1, slice(None, None, -2)), (1, 2, ...), slice(0)):
        assert_equal_records(x[key], host[key])
    assert_equal_records(x.T, host.T)
    assert_equal_records(x.reshape(-1, 2), host.reshape(-1, 2))
    assert_equal_records(np.asarray(x), host)
    assert (len(x), x.flags.c_contiguous, x.T.flags.f_contiguous) == (2, True, True)
    with pytest.raises(IndexError, match="too many"):
        x[0, 0, 0]
    with pytest.raises(ValueError, match="'spin'"):
        x["spin"]


@layouts
def test_fields_are_views(device, dtype):
    host = particles(dtype)
    x = st.asarray(host)
    for records in (x, host):
        mass = records["mass"]
        mass *= 2
        records["cell"]["j"][::2] = -1
        records[3]["at"] = 8, 9
    assert_equal_records(x, host)
    assert_same(x["at"] + 1, host["at"] + 1)
    assert x["mass"][2] == host["mass"][2]


@once
def test_unaligned_field_is_passed_in_place_and_loses_no_write(device):
    @st.kernel
    def halve(item, x):
        x[item.global_id(0)] /= 2

    x = st.asarray([(1, 2.0), (3, 4.0)], dtype=PAIR)
    halve.launch(2, x["b"])
    x["a"] = st.asarray(x["b"]) + 5
    assert x.tolist() == [(6, 1.0), (7, 2.0)]
    assert (float(x["b"][1, ...]), x["b"].item(0), x.item(-1)) == (2, 1, (7, 2))
    with pytest.raises(ValueError, match="read-only"):
        st.flip(x["b"])[0] = 0


@once
def test_records_are_made_assigned_and_copied(device):
    x = st.zeros((2, 2), PAIR)
    x[0, 1] = 1, 2.5
    x[1] = [(3, 4), (5, 6)]
    x[0, 0] = x[1, 1]
    expected = [[(5, 6), (1, 2.5)], [(3, 4), (5, 6)]]
    copies = [x.copy(), st.array(x), copy.deepcopy(x), pickle.loads(pickle.dumps(x))]
    copies += [st.asarray(x, order="F"), x.to_device(st.Device("cpu").partition([1])[0])]
    assert (x.tolist(), x[0, 1].item(), st.asarray(x) is x) == (expected, (1, 2.5), True)
    x[...] = 0, 0
    assert [each.tolist() for each in copies] == [expected] * 6
    assert x.tolist() == st.zeros_like(x).tolist() == [[(0, 0)] * 2] * 2
    assert st.empty((2, 3), "i1,f4", order="F").strides == (5, 10)
    assert repr(x[0]) == f"array([(0, 0.), (0, 0.)], dtype={PAIR})"


def test_memcpy_follows_the_strides_of_records(device):
    host, queue = particles(PACKED).reshape(2, 3), st.Queue()
    x, back = st.empty((3, 2), PACKED), np.zeros((3, 2), PACKED)
    queue.memcpy(x, host.T)
    queue.memcpy(back[::-1], x[::-1])
    assert_equal_records(back, host.T)
    with pytest.raises(ValueError, match="both have shape"):
        queue.memcpy(x, np.zeros((3, 2), ALIGNED))


@once
def test_memory_of_records_and_unions(device):
    memory = st.Memory(4, PAIR, kind="shared")
    memory[:] = [(i, i / 2) for i in range(4)]
    memory[-1] = 9, 9.5
    assert isinstance(memory, st.Memory)
    assert (len(memory), memory.nbytes, memory.dtype, memory.kind) == (4, 48, PAIR, "shared")
    assert (memory[1], list(memory[2:])) == ((1, 0.5), [(2, 1), (9, 9.5)])
    assert memory.tobytes() == np.array(memory.tolist(), PAIR).tobytes()
    assert memory[1:].view(np.int32)[0] == 1
    assert memory.view(PAIR, (2, -1))["a"].tolist() == [[0, 1], [2, 9]]
    assert pickle.loads(pickle.dumps(memory[1:3])).tolist() == [(1, 0.5), (2, 1)]

    raw = st.Memory(16)
    raw.view(MAYBE)[:] = [None, 1.5]
    unions = st.Memory.from_array(raw.view(MAYBE))
    other = st.Memory(2, MAYBE)
    st.Queue().memcpy(other, unions)
    assert (other.tolist(), other[0], other.dtype) == ([None, 1.5], None, MAYBE)
    with pytest.raises(ValueError, match="whole number"):
        raw.view(PAIR)
    with pytest.raises(ValueError, match="needs 24 bytes"):
        raw.view(PAIR, 2)


@once
def test_union_chooses_a_member_for_each_value(device):
    def stored(union, *values):
        return [(type(each), each) for each in st.asarray(values, dtype=union).tolist()]

    assert stored(MAYBE, True, 0.1, np.int64(3)) == [(int, 1), (float, np.float32(0.1)), (int, 3)]
    wide = st.Union(bool, "i1", "u8", "f8", "f4")
    assert stored(wide, True, -1, 2**63, 0.1) == [(bool, 1), (int, -1), (int, 2**63), (float, 0.1)]
    assert stored(st.Union("f4", None), 1, None) == [(float, 1), (type(None), None)]
    with pytest.raises(OverflowError, match=str(2**40)):
        stored(MAYBE, 2**40)
    for value in (None, 1j, "one"):
        with pytest.raises(TypeError, match="no member"):
            stored(wide, value)

    with pytest.raises(ValueError, match="copy=False"):
        st.asarray([None], dtype=MAYBE, copy=False)

    x = st.zeros((2, 2), MAYBE)
    x[0], x[1, 1] = None, 2.5
    assert (x[0, 0], x[1, 0], st.to_numpy(x).dtype) == (None, 0, object)
    assert x.T.tolist() == [[None, 0], [None, 2.5]]
    assert st.asarray(np.arange(2, dtype="f4"), dtype=MAYBE).tolist() == [0.0, 1.0]


def test_union_is_a_value():
    assert len({MAYBE, st.Union("i4", "f4", None), pickle.loads(pickle.dumps(MAYBE))}) == 1
    assert st.Union("i4", None) != st.Union("i4", "f8")
    assert (repr(MAYBE), MAYBE.itemsize) == ("Union(int32, float32, None)", 8)
    for members in ((), (None,), ("i4", np.int32)):
        with pytest.raises(ValueError, match="Union"):
            st.Union(*members)
    with pytest.raises(TypeError, match="not supported"):
        st.Union(PAIR, None)


@once
def test_array_functions_refuse_records_and_unions(device):
    for x in (st.zeros(2, PAIR), st.zeros(2, MAYBE), st.Memory(2, PAIR)):
        for function in (st.sin, st.sum, lambda x: st.ones(2) + x, lambda x: st.astype(x, "f4")):
            with pytest.raises(TypeError, match="take numbers"):
                function(x)
        for function in (memoryview, st.from_dlpack):
            with pytest.raises(TypeError, match="cannot be shared"):
                function(x)
    for function in (operator.iadd, operator.mul, operator.eq):
        with pytest.raises(TypeError, match="take numbers"):
            function(st.zeros(2, PAIR), 1)
    for dtype in ("i4,O", "i4,S3", ">i4,f4"):
        with pytest.raises(TypeError, match="not supported"):
            st.zeros(2, dtype)
