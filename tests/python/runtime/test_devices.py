"""Choosing a device, and moving arrays between devices."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import assert_same, run_python

import striate as st

CAPABILITIES = (
    *("float64", "atomic64", "shared_memory", "host_memory"),
    *("pinning", "ipc", "sub_devices", "grid_barrier"),
)


def test_cpu_is_always_there():
    cpu = st.Device("cpu")
    assert cpu in st.devices()
    assert (cpu.backend, cpu.type, cpu.filter) == ("cpu", "cpu", "cpu")


def test_each_device_is_selected_by_its_filter():
    assert [st.Device(device.filter) for device in st.devices()] == list(st.devices())
    assert len(set(st.devices())) == len(st.devices())


def test_commas_separate_alternatives():
    assert st.Device("cuda:999,cpu") == st.Device("cpu")


def test_absent_device_is_named():
    with pytest.raises(st.DeviceError, match="cuda:999"):
        st.Device("cuda:999")
    with pytest.raises(st.DeviceError, match="cuda:999"):
        st.zeros(3, device="cuda:999")


def test_malformed_filter_is_named():
    with pytest.raises(ValueError, match="abacus"):
        st.Device("abacus")


def test_default_device_is_restored_after_a_block(device):
    with st.default_device("cpu"):
        assert st.zeros(1).device == st.Device("cpu")
    assert st.zeros(1).device == device


def test_results_stay_on_the_device_of_their_operands(device):
    x = st.ones(3)
    with st.default_device("cpu"):
        results = x + 1, st.add(x, [1, 2, 3]), st.sum(x), st.zeros_like(x), x[1:]
    assert {result.device for result in results} == {device}


def test_copies_between_devices(device):
    x = (st.arange(6, device="cpu") * 2)[::-1].to_device(device)
    assert x.device == device
    assert_same((x + 1).to_device("cpu"), [11, 9, 7, 5, 3, 1])


def test_environment_chooses_the_default():
    source = "import striate as st; print(st.zeros(1).device.filter)"
    assert run_python(source, STRIATE_DEVICE="cuda:999,cpu") == "cpu\n"


def test_filter_parts_are_optional(device):
    backend, kind = device.backend, device.type
    assert st.Device(f"{backend}:{device.index}") == device
    assert st.devices(backend) == tuple(d for d in st.devices() if d.backend == backend)
    alike = st.devices(f"{backend}:{kind}")
    assert alike == tuple(d for d in st.devices(backend) if d.type == kind)
    assert st.Device(f"{backend}:{kind}:{alike.index(device)}") == device
    assert st.devices("gpu") == tuple(d for d in st.devices() if d.type == "gpu")


def test_listing_follows_the_alternatives_and_repeats_nothing(device):
    expected = tuple(dict.fromkeys([device, st.Device("cpu")]))
    assert st.devices(f"{device},cuda:999,cpu,{device}") == expected
    assert st.devices("cuda:999") == ()


@pytest.mark.parametrize("capability", CAPABILITIES)
def test_listing_by_capability(capability):
    having = tuple(d for d in st.devices() if capability in d.capabilities)
    assert having == tuple(d for d in st.devices() if d.has(capability))
    assert st.devices(has=capability) == st.devices(has=iter([capability])) == having
    assert set(st.devices(lacks=capability)) == set(st.devices()) - set(having)
    assert st.devices(has=capability, lacks=[capability]) == ()


def test_selection_prefers_a_gpu():
    assert st.select_device() == (*st.devices("gpu"), *st.devices())[0]
    assert st.select_device("cpu", has=["float64", "pinning"], lacks="ipc") == st.Device("cpu")


def test_failed_selection_names_the_request():
    with pytest.raises(st.DeviceError, match="ipc"):
        st.select_device("cpu", has="ipc")
    for ask in (st.Device("cpu").has, lambda name: st.devices(lacks=name)):
        with pytest.raises(ValueError, match=r"teleport.*float64"):
            ask("teleport")
    with pytest.raises(TypeError, match="int"):
        st.devices(0)


def test_properties_and_limits(device):
    assert device.name
    assert device.architecture
    assert {type(device.vendor), type(device.driver_version)} == {str}
    assert device.type in ("cpu", "gpu", "accelerator")
    assert set(device.capabilities) <= set(CAPABILITIES)
    assert min(device.compute_units, device.max_group_size, device.local_memory_bytes) >= 1
    assert min(device.clock_mhz, device.cache_bytes) >= 0
    assert 0 <= device.sub_group_size <= device.max_group_size
    assert 0 < device.max_allocation_bytes <= device.memory_bytes
    assert device.parent is None
    with pytest.raises(AttributeError):
        device.name = "another"


def test_free_memory(device):
    free = device.free_memory
    assert (free is None and device.backend == "opencl") or 0 < free <= device.memory_bytes


def test_device_pickles(device):
    assert pickle.loads(pickle.dumps(device)) == device


def test_device_of_anything_that_has_one(device):
    ours = st.ones(2), st.Memory(2), st.Queue(), device
    assert {st.device_of(obj) for obj in ours} == {device}
    foreign = np.ones(2), b"ab", bytearray(2)
    assert {st.device_of(obj) for obj in foreign} == {st.Device("cpu")}
    with pytest.raises(TypeError, match="list"):
        st.device_of([1, 2])


@pytest.mark.devices("cuda")
def test_device_of_a_cupy_array(device):
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Device(device.index):
        assert st.device_of(cupy.empty(2)) == device


def test_default_device_block_is_for_one_thread():
    outside = st.Device()
    (part,) = st.Device("cpu").partition([1])
    with st.default_device(part), ThreadPoolExecutor(1) as thread:
        assert (st.Device(), thread.submit(st.Device).result()) == (part, outside)


@pytest.mark.parametrize("other", st.devices(), ids=str)
def test_two_devices_in_one_process(device, other):
    host = np.arange(24, dtype=np.int32).reshape(4, 6)
    there = (st.asarray(host) * 2).T[::-1].to_device(other)
    assert there.device == other
    assert_same((there + 1).to_device(device), (host * 2).T[::-1] + 1)


@pytest.mark.parametrize("other", st.devices(), ids=str)
def test_peer_access(device, other):
    assert device.can_access_peer(other.filter) == (other in device.peers)
    if other not in device.peers:
        with pytest.raises(st.DeviceError, match=other.filter):
            device.enable_peer_access(other)
        return
    for change in (device.enable_peer_access, device.disable_peer_access):
        change(other)
        change(other)
        assert_same(st.arange(5, device=other).to_device(device), np.arange(5))


@pytest.fixture
def divisible(device):
    if not device.has("sub_devices") or device.compute_units < 2:
        pytest.skip("the device does not divide")
    return device


def test_equal_parts(divisible):
    parts = divisible.partition(2)
    half = divisible.compute_units // 2
    assert [(part.compute_units, part.parent) for part in parts] == [(half, divisible)] * 2
    assert parts == divisible.partition([half, half])
    assert len({*parts, divisible}) == 3
    assert not set(parts) & set(st.devices())
    assert [st.Device(part.filter) for part in parts] == list(pickle.loads(pickle.dumps(parts)))


def test_parts_by_count(divisible):
    counts = [divisible.compute_units - 1, 1]
    assert [part.compute_units for part in divisible.partition(counts)] == counts


def test_sub_devices_compute_and_exchange(divisible):
    first, second = divisible.partition(2)
    x = st.arange(100_000, dtype="int64", device=first) * 2
    y = st.add(x.to_device(second), 1, queue=st.Queue(second))
    assert (x.device, y.device) == (first, second)
    assert_same(st.sum(y.to_device(divisible)), np.int64(100_000**2))
    with pytest.raises(ValueError, match="to_device"):
        x + y


def test_impossible_partitions(divisible):
    units = divisible.compute_units
    for parts in (0, -1, units + 1, [], [0, 1], [units, 1]):
        with pytest.raises(ValueError, match=str(units)):
            divisible.partition(parts)
    with pytest.raises(TypeError, match="float"):
        divisible.partition(1.5)


@pytest.mark.devices("cuda")
def test_device_that_does_not_divide(device):
    with pytest.raises(st.DeviceError, match="sub-devices"):
        device.partition(2)


MAIN = """
    import runpy
    runpy.run_module("striate", run_name="__main__")
"""


def test_command_lists_the_devices_and_the_default():
    text = run_python(MAIN, STRIATE_DEVICE="cpu")
    for device in st.devices():
        assert f"\n{device.filter}: {device.name}\n" in text
        assert ", ".join(device.capabilities) in text
    assert text.endswith("The default device is cpu.\n")


def test_command_says_what_a_missing_back_end_needs(tmp_path):
    hidden = {"CUDA_VISIBLE_DEVICES": "", "OCL_ICD_VENDORS": tmp_path, "OCL_ICD_FILENAMES": ""}
    text = run_python(MAIN, STRIATE_DEVICE="cpu", **hidden)
    cuda, opencl = text.split("\ncuda is missing: ")[1].split("\nopencl is missing: ")
    assert "install" in cuda or "CUDA_VISIBLE_DEVICES" in cuda
    assert "install" in opencl.lower()
