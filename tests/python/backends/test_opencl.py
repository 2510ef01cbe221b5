"""What is particular to OpenCL: finding drivers, and devices that offer less than others."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import (
    assert_all_same,
    assert_same,
    assert_within,
    call_of,
    counting,
    run_python,
    whole_numbers,
)
from workloads import ONE_KERNEL, REDUCTION_SHAPES, inputs, uniform

import striate as st

on_opencl = pytest.mark.devices("opencl")

INTEL_RUNTIME = Path(sys.prefix, "lib", "libintelocl.so")


def in_new_process(device, function, **environment):
    """Calls a function of this module where the driver starts afresh, with these variables."""
    run_python(call_of(function), STRIATE_DEVICE=device.filter, **environment)


def on_intels_runtime(function, **environment):
    """Likewise, where there is USM and OpenCL C 3.0."""
    if not INTEL_RUNTIME.exists():
        pytest.skip("Intel's OpenCL runtime is not installed")
    source = f"""
        import striate as st

        st.set_default_device(next(d for d in st.devices("opencl") if "Intel" in d.driver_version))
        {call_of(function)}
    """
    paths = {"LD_LIBRARY_PATH": INTEL_RUNTIME.parent, "OCL_ICD_FILENAMES": INTEL_RUNTIME}
    run_python(source, **paths, **environment)


def is_pocl(device):
    return device.driver_version.startswith("Portable Computing Language")


@pytest.fixture
def pocl(device):
    if not is_pocl(device):
        pytest.skip("it needs PoCL's settings")
    return device


def test_continuous_integration_has_a_device():
    if os.environ.get("CI") != "true" and not st.devices("opencl"):
        pytest.skip("an OpenCL driver is not installed; scripts/setup --tests installs one")
    assert st.Device("opencl").backend == "opencl"


def why_no_device(**environment):
    source = """
        import striate as st

        try:
            st.Device("opencl")
        except st.DeviceError as error:
            print(error)
    """
    return run_python(source, **environment)


def test_missing_driver_names_a_package(tmp_path):
    assert "opencl-icd" in why_no_device(OCL_ICD_VENDORS=tmp_path, OCL_ICD_FILENAMES="")


@on_opencl
def test_unknown_feature_is_named(device):
    assert "'float128'" in why_no_device(STRIATE_OPENCL_DISABLE="svm,float128")


# A platform that fails to list its devices. Each object of a driver starts with a table of entries.
BROKEN_DRIVER = r"""
#include <stdio.h>
#include <string.h>

int clGetPlatformInfo(void* platform, unsigned name, size_t size, char* value, size_t* needed) {
  const char* text = name == 0x0904 ? "cl_khr_icd" : "OpenCL 1.2 broken";
  if (needed) *needed = strlen(text) + 1;
  if (value) snprintf(value, size, "%s", text);
  return 0;
}
static int get_device_ids(void) { return -6; }
static void* table[256] = {[1] = clGetPlatformInfo, [2] = get_device_ids};
static void** platform = table;

int clIcdGetPlatformIDsKHR(unsigned size, void** platforms, unsigned* count) {
  if (count) *count = 1;
  if (platforms) *platforms = &platform;
  return 0;
}
void* clGetExtensionFunctionAddress(const char* name) {
  if (!strcmp(name, "clGetPlatformInfo")) return clGetPlatformInfo;
  return strcmp(name, "clIcdGetPlatformIDsKHR") ? NULL : clIcdGetPlatformIDsKHR;
}
"""


@on_opencl
def test_broken_platform_hides_no_other(pocl, tmp_path):
    library = tmp_path / "libbroken.so"
    command = ["cc", "-shared", "-fPIC", "-Wl,-Bsymbolic", "-xc", "-", "-o", library]
    subprocess.run(command, input=BROKEN_DRIVER, text=True, check=True)
    (tmp_path / "a.icd").write_text(str(library))
    environment = {
        "OCL_ICD_VENDORS": tmp_path,
        "OCL_ICD_FILENAMES": "",
        "OCL_ICD_PLATFORM_SORT": "none",
    }
    assert "clGetDeviceIDs failed" in why_no_device(**environment)

    (tmp_path / "b.icd").write_text("libpocl.so.2")
    (tmp_path / "c.icd").write_text(str(library))
    assert why_no_device(**environment) == ""


@on_opencl
def test_driver_prints_nothing(device, tmp_path):
    source = """
        import os
        import striate as st

        os.dup2(1, 2)
        st.wait(st.var(st.arange(1000, dtype="float16")))
    """
    assert run_python(source, STRIATE_DEVICE=device.filter, STRIATE_CACHE_DIR=tmp_path) == ""


@on_opencl
def test_binaries_come_from_the_disk_cache(device, tmp_path):
    source = """
        import json
        import striate as st

        total = int(st.sum(st.arange(1000) * 3))
        print(json.dumps([total, st.stats().compiler_runs, st.stats().disk_hits]))
    """
    cold, warm = (
        json.loads(
            run_python(
                source,
                STRIATE_DEVICE=device.filter,
                STRIATE_CACHE_DIR=tmp_path,
                POCL_CACHE_DIR=tmp_path / run,
            )
        )
        for run in ("cold", "warm")
    )
    assert (cold, warm) == ([1_498_500, 1, 0], [1_498_500, 0, 1])


@on_opencl
def test_forked_child_is_told_to_spawn(device):
    source = """
        import os
        import sys
        import striate as st

        x = st.ones(1000, dtype="int32")
        st.wait()
        if os.fork() == 0:
            try:
                int(st.sum(x))
            except st.DeviceError as error:
                print("spawn" in str(error), int(st.sum(st.ones(3, device="cpu"))))
            sys.exit()
        print(os.wait()[1], int(st.sum(x)))
    """
    assert run_python(source, STRIATE_DEVICE=device.filter) == "True 3\n0 1000\n"


@on_opencl
def test_exit_while_a_dropped_queue_works(device, tmp_path):
    source = """
        import striate as st

        with st.Queue():
            x = st.var(st.sin(st.arange(3_000_000, dtype="float32")))
            st.flush()
        print("done")
    """
    # With these settings PoCL is still compiling, on its own thread, when the program ends.
    environment = {"POCL_WORK_GROUP_SPECIALIZATION": 1, "POCL_CACHE_DIR": tmp_path}
    assert run_python(source, STRIATE_DEVICE=device.filter, **environment) == "done\n"


def check_pitched_copies():
    queue = st.Queue()
    # Few rows and many, each at every alignment, between two arrays and within one.
    for rows in (3, 50):
        for start, width in ((8, 800), (4, 804), (2, 802), (1, 801)):
            host = np.random.default_rng(start).integers(0, 256, (2 * rows, 2000), np.uint8)
            blank = np.zeros((rows, 1000), np.uint8)
            x, y = st.asarray(host), st.asarray(blank)
            block = np.s_[:rows, start : start + width]
            beside = np.s_[::2, 1000 : 1000 + width]
            queue.memcpy(y[block], x[beside])
            blank[block] = host[beside]
            flat = np.s_[rows * 2000 : rows * (2000 + width)]
            queue.memcpy(x.reshape(-1)[flat].reshape(rows, width), x[block])
            host.reshape(-1)[flat] = host[block].ravel()
            assert_all_same({"between": y, "within": x}, {"between": blank, "within": host})


def check_offsets():
    def run(xp, dtype):
        x = xp.asarray(uniform(140_008, dtype))
        x[70_008:] = x[8:70_008] * 2
        x[1:100] += x[203:302]
        return x

    for dtype in ("float16", "float32"):
        assert_same(run(st, dtype), run(np, dtype), dtype)


def check_argument_limit():
    def run(xp):
        x = xp.asarray(uniform(100))
        chain = x
        for step in range(120):
            chain = chain + step / 8
        return {"chain": chain} | {step: x[step:][:20] * step for step in range(70)}

    results = run(st)
    for kernel in st.explain().kernels:
        parameters = re.search(r"striate_\w+\((.*)\)", kernel.source)[1].split(",")
        # PoCL takes 1,024 bytes, the least that OpenCL allows.
        assert len(parameters) <= 128 or not is_pocl(st.Device())
    assert_all_same(results, run(np))


def check_memory_model():
    check_pitched_copies()
    check_offsets()
    check_argument_limit()


def check_plain_buffers():
    assert not {"shared_memory", "host_memory"} & set(st.Device().capabilities)
    assert " o0" in st.explain(st.ones(3, dtype="int8") + 1).kernels[0].source
    check_memory_model()


@on_opencl
def test_best_memory_model(device):
    check_memory_model()


@on_opencl
def test_without_usm(device):
    in_new_process(device, check_memory_model, STRIATE_OPENCL_DISABLE="usm")


@on_opencl
def test_plain_buffers(device):
    in_new_process(device, check_plain_buffers, STRIATE_OPENCL_DISABLE="usm,svm")


def check_products_that_interleave():
    a, b = whole_numbers((3, 1, 70, 70), "float32"), whole_numbers((2, 70, 70), "float32", 1)
    assert_same(st.asarray(a) @ st.asarray(b) + 0, a @ b + 0)


def test_clblast_on_usm_keeps_what_lies_between_its_results():
    on_intels_runtime(check_products_that_interleave)


@st.kernel
def hand_on(item, values, tickets, total):
    """The item that takes the last ticket sees what all the groups have written."""
    values[item.global_id(0)] = item.global_id(0)
    if st.atomic.add(tickets, 0, 1, order="acq_rel") == values.size - 1:
        for value in values:
            total[0] += value
        st.atomic.max(tickets, 1, st.atomic.load(tickets, 0, scope="system", order="seq_cst"))


def check_fences():
    for dtype in ("int32", "uint64"):
        values, tickets, total = (st.zeros(size, dtype) for size in (1024, 2, 1))
        hand_on.launch(1024, values, tickets, total, group=64)
        assert (total.tolist(), tickets.tolist()) == ([1024 * 1023 // 2], [1024, 1024])
    return hand_on.inspect(1024, values, tickets, total, group=64).source


def test_fences_order_accesses_between_groups(device):
    assert "mem_fence(CLK" not in check_fences()


def check_scopes():
    source = check_fences()
    assert "memory_order_seq_cst, memory_scope_device" in source
    assert "atomic_fetch_add_explicit" in source


def test_fences_and_their_atomics_have_scopes():
    on_intels_runtime(check_scopes)


def check_without_fences():
    with pytest.raises(TypeError, match="no fence that covers more than a group"):
        check_fences()

    @st.kernel
    def count(item, counts, places):
        st.atomic.add(counts, places[item.global_id(0)], 1, order="acq_rel", scope="group")

    counts = st.zeros(2, "int32")
    with pytest.raises(IndexError, match="index 2"):
        count.launch(4, counts, st.asarray([0, 1, 1, 2])).wait()


@on_opencl
def test_fence_that_a_device_lacks_is_refused(device):
    in_new_process(device, check_without_fences, STRIATE_OPENCL_DISABLE="fences")


def check_without_host_atomics():
    @st.kernel(bounds_check=False)
    def count(item, total):
        st.atomic.add(total, 0, 1)

    total = st.zeros(1, "int32")
    count.launch(5, total)
    assert total.tolist() == [5]
    with pytest.raises(TypeError, match="no atomics in memory of kind host"):
        count.launch(5, st.zeros(1, "int32", memory="host")).wait()


def test_atomics_in_memory_that_takes_none_are_refused():
    on_intels_runtime(check_without_host_atomics, STRIATE_OPENCL_DISABLE="host_atomics")


def test_load_keeps_its_value_when_its_element_is_overwritten(device):
    """PoCL 7 would load it again after the barrier."""

    @st.kernel
    def rotate(item, x, y):
        i = item.local_id(0)
        row = st.local_array(64, "int32")
        row[i] = x[i]
        item.barrier()
        from_row, from_x = row[(i + 1) % 64], x[(i + 2) % 64]
        item.barrier()
        row[i], x[i] = from_row, from_x
        item.barrier()
        y[i] = row[i] + 100 * from_x

    host = np.arange(64, dtype=np.int32)
    x, y = st.asarray(host), st.zeros(64, "int32")
    rotate.launch(64, x, y, group=64)
    assert_same(y, np.roll(host, -1) + 100 * np.roll(host, -2))
    assert_same(x, np.roll(host, -2))


def check_without_float64():
    assert not st.Device().has("float64")
    host = uniform((40, 300))
    x = st.asarray(host)
    results = st.std(x, axis=1), st.exp(x.astype("float16")), (x + 1j) * x, x.astype("int64") * 3
    assert not any("double" in kernel.source for kernel in st.explain().kernels)
    assert_within(results[0], host.std(axis=1), 1e-6)
    assert_within(results[1], np.exp(host.astype("float16")), 2**-8)
    assert_same(results[2], (host + 1j) * host)
    assert_same(results[3], host.astype("int64") * 3)
    with pytest.raises(TypeError, match="no float64"):
        x.astype("float64")
    with pytest.raises(TypeError, match="no complex128"):
        st.zeros(3, dtype="complex128")
    with pytest.raises(TypeError, match=r"no float64.*complex64"):
        st.to_numpy(st.exp(x + 1j))
    assert_same(x + 1, host + 1)


@on_opencl
def test_without_float64(device):
    in_new_process(device, check_without_float64, STRIATE_OPENCL_DISABLE="float64")


def check_schedules():
    for name in ("long rows", "few very long rows", "columns", "narrow columns"):
        shape, axis = REDUCTION_SHAPES[name]
        host = uniform(shape)
        x = st.asarray(host)
        mean, position = st.mean(x, axis=axis), st.argmax(x, axis=axis)
        assert_within(mean, host.mean(axis=axis, dtype="float64").astype("float32"), 1e-6, name)
        assert_same(position, host.argmax(axis=axis), name)
    for name in ("blend", "transposed_add"):
        function, shapes = ONE_KERNEL[name]
        hosts = inputs(shapes)
        assert_same(function(st, *map(st.asarray, hosts)), function(np, *hosts), name)


def check_small_groups():
    assert st.Device().max_group_size == 48
    check_schedules()


@on_opencl
def test_small_groups(pocl):
    in_new_process(pocl, check_small_groups, POCL_MAX_WORK_GROUP_SIZE=48)


@on_opencl
def test_unusable_device_says_why(pocl, tmp_path):
    (tmp_path / "pocl.icd").write_text("libpocl.so.2")
    assert "groups of 16" in why_no_device(OCL_ICD_VENDORS=tmp_path, POCL_MAX_WORK_GROUP_SIZE=16)


@on_opencl
def test_default_settings_of_pocl(pocl, tmp_path):
    in_new_process(
        pocl,
        check_schedules,
        POCL_WORK_GROUP_METHOD="loopvec",
        POCL_WORK_GROUP_SPECIALIZATION=1,
        POCL_CACHE_DIR=tmp_path,
        STRIATE_CACHE_DIR=tmp_path,
    )


def local_bytes(kernel):
    arrays = re.findall(r"__local \w(\d+) p\d+\[(\d+)\]", kernel.source)
    return sum(int(bits) // 8 * int(length) for bits, length in arrays)


@on_opencl
def test_reductions_take_turns_with_local_memory(device):
    x = st.asarray(uniform((600, 40), "float64"))
    alone = st.to_numpy(st.var(x * 1, axis=0))
    with counting() as count:
        together = [st.var(x * 2**power, axis=0) for power in range(6)]
        assert all(local_bytes(kernel) <= 32 << 10 for kernel in st.explain().kernels)
    assert count.launches <= 2
    for power, result in enumerate(together):
        assert_same(result, alone * 4**power)


@on_opencl
def test_tiles_fit_in_local_memory(device):
    hosts = [uniform((260, 260), "complex128", seed) for seed in range(5)]
    result = sum((st.asarray(host).T for host in hosts[1:]), st.asarray(hosts[0]))
    (kernel,) = st.explain(result).kernels
    assert 0 < local_bytes(kernel) <= min(48 << 10, device.local_memory_bytes)
    assert_same(result, sum((host.T for host in hosts[1:]), hosts[0]))
