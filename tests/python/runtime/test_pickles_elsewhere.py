"""A pickle opens where its device is absent, unusable or less able."""

import multiprocessing
import pickle

import mocks
import numpy as np
import pytest
from support import assert_same, run_python, searched_first

import striate as st

RECORD = np.dtype([("a", "i4"), ("b", "f8")])


def belongings(device):
    with st.default_device(device):
        return {
            "array": st.arange(6.0).reshape(2, 3),
            "empty": st.zeros(0),
            "value": st.arange(4)[3],
            "records": st.asarray(np.array([(1, 0.5)], RECORD)),
            "memory": st.Memory.from_array(st.arange(3, dtype="int16")),
            "generator": st.random.default_rng(3, device=device),
            "legacy": st.random.RandomState(3, device=device),
            "numpy's": st.random.Generator(st.random.PCG64(3), device),
        }, device


def check_on_cpu(loaded):
    things, device = loaded
    assert {device, *(each.device for each in things.values())} == {st.Device("cpu")}
    assert_same(things["array"], np.arange(6.0).reshape(2, 3))
    assert things["value"] == 3 and st.isscalar(things["value"])
    assert (things["records"].tolist(), things["memory"].tolist()) == ([(1, 0.5)], [0, 1, 2])
    for name in ("generator", "legacy"):
        assert_same(things[name].random(3), st.random.default_rng(3, device="cpu").random(3))
    assert_same(things["numpy's"].random(3), np.random.default_rng(3).random(3))
    return True


def load_elsewhere(folder, value, check, **environment):
    (folder / "saved").write_bytes(pickle.dumps(value))
    source = f"""
        import pickle, numpy as np, striate as st, runtime.test_pickles_elsewhere as tests
        loaded = pickle.load(open({str(folder / "saved")!r}, "rb"))
        assert {check}
    """
    run_python(source, **environment)


def test_a_device_that_is_present_is_kept(device):
    saved = pickle.dumps(belongings(device))
    with st.default_device("cpu"):
        things, loaded = pickle.loads(saved)
    assert {loaded, *(each.device for each in things.values())} == {device}


@pytest.mark.devices("opencl", "cuda")
def test_an_absent_device_gives_way_to_the_default_one(device, tmp_path):
    hidden = {"OCL_ICD_VENDORS": tmp_path, "OCL_ICD_FILENAMES": "", "CUDA_VISIBLE_DEVICES": ""}
    check = "tests.check_on_cpu(loaded)"
    load_elsewhere(tmp_path, belongings(device), check, STRIATE_DEVICE="", **hidden)


def test_an_absent_sub_device_gives_way_to_the_default_one(tmp_path):
    (part,) = st.Device("cpu").partition([1])
    load_elsewhere(tmp_path, belongings(part), "tests.check_on_cpu(loaded)", STRIATE_DEVICE="cpu")


@pytest.mark.devices("opencl")
def test_the_default_device_may_lack_float64_or_the_kind_of_memory(device, tmp_path):
    (part,) = st.Device("cpu").partition([1])
    arrays = [st.ones(2, dtype, device=part, memory="shared") for dtype in ("f4", "f8", "c16")]
    expected = [(device.filter, "device", [1, 1]), *[("cpu", "shared", [1, 1])] * 2]
    check = f"[(x.device.filter, x.memory_kind, x.tolist()) for x in loaded] == {expected}"
    lacking = {"STRIATE_DEVICE": device.filter, "STRIATE_OPENCL_DISABLE": "float64,svm,usm"}
    load_elsewhere(tmp_path, arrays, check, **lacking)


def send_to_a_forked_pool():
    """The child inherits a default device that it cannot use either."""
    sent = belongings(st.Device())
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.map_async(check_on_cpu, [sent]).get(60) == [True]


@pytest.mark.devices("opencl", "cuda")
def test_a_forked_pool_gets_its_arguments_on_the_cpu(device):
    source = "import runtime.test_pickles_elsewhere as tests; tests.send_to_a_forked_pool()"
    run_python(source, STRIATE_DEVICE=device.filter)


def test_a_forked_child_knows_that_it_cannot_use_cuda(tmp_path):
    mocks.build(tmp_path / "libcuda.so.1", mocks.cuda_driver())
    mocks.build(tmp_path / "nvidia/cu13/lib/libnvrtc.so.13", mocks.nvrtc())
    source = """
        import multiprocessing, operator, striate as st
        sent = [st.asarray([1, 2]), st.zeros(0), st.random.default_rng(device="cuda")]
        with multiprocessing.get_context("fork").Pool(1) as pool:
            print(*pool.map_async(operator.attrgetter("device.filter"), sent).get(60))
    """
    paths = {name: searched_first(name, tmp_path) for name in ("LD_LIBRARY_PATH", "PYTHONPATH")}
    assert run_python(source, STRIATE_DEVICE="cuda", **paths) == "cpu cpu cpu\n"
