"""A driver or a vendor's library that is missing, too old or failing says so, and harms nothing.

Each test starts a process that finds mocks first, so those of CUDA need no GPU.
"""

import contextlib
import ctypes
import shutil
from concurrent.futures import ThreadPoolExecutor

import mocks
import numpy as np
import pytest
from support import assert_same, call_of, run_python, searched_first

import striate as st

on_opencl = pytest.mark.devices("opencl")

DRIVER, NVRTC, LOADER = "libcuda.so.1", "libnvrtc.so.13", "libOpenCL.so.1"
# The first folder in which striate looks for wheels' libraries.
WHEEL = "nvidia/cu13/lib"
CUDA_OUT_OF_MEMORY, CUDA_NOT_READY, CUDA_UNKNOWN_ERROR, CL_OUT_OF_RESOURCES = 2, 600, 999, -5


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mocks")
    sources = {DRIVER: mocks.cuda_driver(), NVRTC: mocks.nvrtc(), "hider": mocks.HIDER, "empty": ""}
    return {name: mocks.build(folder / name, source) for name, source in sources.items()}


@pytest.fixture
def libraries(tmp_path):
    """A folder that is searched before all others."""
    (tmp_path / WHEEL).mkdir(parents=True)
    return tmp_path / WHEEL


@pytest.fixture
def mock_cuda(built, libraries):
    for name in (DRIVER, NVRTC):
        shutil.copy(built[name], libraries)


@pytest.fixture
def run(built, libraries, tmp_path):
    """Calls a function of this module in a new process, and gives what it prints."""

    def run(function, *arguments, absent=None, **environment):
        for name, first in (("LD_LIBRARY_PATH", libraries), ("PYTHONPATH", tmp_path)):
            environment[name] = searched_first(name, first)
        if absent:
            environment |= {"LD_PRELOAD": built["hider"], "MOCK_ABSENT": absent}
        source = call_of(function, *arguments)
        return run_python(source, STRIATE_DEVICE="", STRIATE_CACHE_DIR=tmp_path, **environment)

    return run


def explain_absence(backend):
    with pytest.raises(st.DeviceError) as caught:
        st.Device(backend)
    print(caught.value)
    assert not st.devices(backend) and st.Device().backend != backend
    assert int(st.sum(st.arange(5, device="cpu"))) == 10


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"absent": "libcuda"}, "driver is missing"),
        ({"MOCK_VERSION": 11080}, "supports CUDA 11.8, and striate needs 12.0"),
        ({"cuInit": 100}, "CUDA_VISIBLE_DEVICES"),
        ({"cuInit": 803}, "did not start: out of order (CUDA_ERROR_MOCK). Check that nvidia-smi"),
        ({"cuInit": 803, "cuGetErrorName": 1}, "did not start: error 803"),
        ({"MOCK_DEVICES": 0}, "lists no GPU"),
        ({"cuDeviceGetAttribute": CUDA_UNKNOWN_ERROR}, "cuDeviceGetAttribute failed"),
        ({"absent": "libnvrtc"}, "pip install nvidia-cuda-nvrtc"),
        ({"MOCK_ARCHITECTURE": 100}, "compute capability 9.0 is too old"),
    ],
    ids=lambda value: "+".join(value) if isinstance(value, dict) else "",
)
def test_cuda_that_cannot_start_says_why(mock_cuda, run, settings, message):
    assert message in run(explain_absence, "cuda", **settings)


def test_cuda_driver_that_lacks_a_function(mock_cuda, run, libraries):
    mocks.build(libraries / DRIVER, mocks.cuda_driver(without=["cuIpcOpenMemHandle_v2"]))
    assert "cuIpcOpenMemHandle_v2: install a newer version" in run(explain_absence, "cuda")


def test_opencl_loader_that_is_missing_or_old(run, built, libraries):
    assert "ocl-icd-libopencl1" in run(explain_absence, "opencl", absent="libOpenCL")
    shutil.copy(built["empty"], libraries / LOADER)
    assert "loader is too old" in run(explain_absence, "opencl")


def fail_each_call(filter, library, statuses):
    st.set_default_device(filter)
    host = np.arange(100, dtype=np.int32)
    earlier = st.asarray(host)
    st.wait()
    for count, (name, status) in enumerate(statuses.items(), 1):

        def work(count=count):
            """It needs new memory, a new queue and a new kernel."""
            st.trim()
            with st.Queue() as queue:
                x = st.asarray(host) + earlier
                for _ in range(count):
                    x = x ^ earlier
                queue.barrier().wait()
                return st.to_numpy(x)

        with mocks.failing(library, name, status):
            with pytest.raises((st.DeviceError, MemoryError)) as caught:
                work()
            print(name, caught.type.__name__)
        result = work()
        assert_same(earlier, host, f"after {name}")
        if st.Device().name != "Mock":
            assert_same(result, 2 * host ^ host * (count % 2), f"after {name}")


def test_each_failing_call_of_cuda_is_reported(mock_cuda, run):
    calls = """
        cuCtxGetCurrent cuStreamCreate cuMemAlloc_v2 cuMemcpyAsync cuModuleLoadData
        cuModuleGetFunction cuLaunchKernel cuEventRecord
    """
    statuses = dict.fromkeys(calls.split(), CUDA_UNKNOWN_ERROR)
    assert run(fail_each_call, "cuda", DRIVER, statuses).count("DeviceError") == len(statuses)
    assert "MemoryError" in run(
        fail_each_call, "cuda", DRIVER, {"cuMemAlloc_v2": CUDA_OUT_OF_MEMORY}
    )


def count_loading_threads():
    last = ctypes.c_int.in_dll(ctypes.CDLL(DRIVER), "loading_thread")
    x = st.asarray(np.arange(100.0), device="cuda")
    seen = set()
    for function in (st.sin, st.cos, st.exp):
        last.value = 0
        with ThreadPoolExecutor(1) as pool:
            pool.submit(lambda function=function: st.to_numpy(function(x))).result()
        assert last.value != 0
        seen.add(last.value)
    print(len(seen))


def test_one_thread_loads_the_modules_of_all(mock_cuda, run):
    """The real driver loses memory for each thread that does."""
    assert int(run(count_loading_threads)) == 1


def test_each_failing_call_of_nvrtc_is_reported(mock_cuda, run, libraries):
    statuses = dict.fromkeys(("nvrtcCreateProgram", "nvrtcCompileProgram", "nvrtcGetCUBIN"), 11)
    output = run(fail_each_call, "cuda", str(libraries / NVRTC), statuses)
    assert output.count("DeviceError") == len(statuses)


@on_opencl
def test_each_failing_call_of_opencl_is_reported(device, run, libraries):
    mocks.build(libraries / LOADER, mocks.opencl_loader())
    calls = """
        clCreateCommandQueue clCreateBuffer clEnqueueWriteBuffer clCreateProgramWithSource
        clBuildProgram clCreateKernel clSetKernelArg clEnqueueNDRangeKernel clEnqueueReadBuffer
        clEnqueueMarkerWithWaitList clFlush clGetEventInfo
    """
    statuses = dict.fromkeys(calls.split(), CL_OUT_OF_RESOURCES)
    output = run(fail_each_call, device.filter, LOADER, statuses, STRIATE_OPENCL_DISABLE="usm,svm")
    assert "clCreateBuffer MemoryError" in output
    assert output.count("DeviceError") == len(statuses) - 1


def use_library(filter, expression):
    host = np.eye(80, dtype=np.float32)
    a = st.asarray(host, device=filter)
    for _ in range(2):
        with pytest.raises((st.DeviceError, MemoryError)) as caught:
            st.to_numpy(eval(expression, {"a": a, "st": st}))
    print(caught.type.__name__, caught.value)
    assert_same(a, host)


TOOLKIT = {
    "cublas": ("libcublas.so.13", "a @ a", "cublasCreate_v2", 3),
    "cusolver": ("libcusolver.so.12", "st.linalg.qr(a, 'r')", "cusolverDnCreate", 2),
    "cufft": ("libcufft.so.12", "st.fft.fft(a)", "cufftCreate", 2),
}


@pytest.mark.parametrize("name", TOOLKIT)
def test_library_of_cuda_that_is_missing_old_or_failing(mock_cuda, run, built, libraries, name):
    file, expression, create, out_of_memory = TOOLKIT[name]
    assert f"pip install nvidia-{name}" in run(use_library, "cuda", expression, absent=name)
    shutil.copy(built["empty"], libraries / file)
    assert "install a newer version" in run(use_library, "cuda", expression)
    functions = {create, "cublasSgemm_v2", *mocks.declared("cufft.cpp", "cufft")}
    mocks.build(libraries / file, "".join(map(mocks.function, functions)))
    assert f"{create} failed" in run(use_library, "cuda", expression, **{create: 7})
    assert "MemoryError" in run(use_library, "cuda", expression, **{create: out_of_memory})


def crowd_each_call(filter, driver, calls):
    """Each call finds no memory until the pool gives back its free block."""
    st.set_default_device(filter)
    host = np.eye(80, dtype=np.float32)
    for library, name, status, expression in calls:
        st.wait(st.ones(1 << 26, "int8"))
        with mocks.failing(library, name, status, crowded=driver), st.Queue():
            result = st.to_numpy(eval(expression, {"a": st.asarray(host), "st": st}))
        if st.Device().name != "Mock":
            assert_same(result, eval(expression, {"a": host, "st": np}), name)


def install_toolkit(libraries, **bodies):
    functions = """
        cublasCreate_v2 cublasSetStream_v2 cublasSetWorkspace_v2 cublasSgemm_v2 cusolverDnCreate
        cusolverDnSetStream cusolverDnDestroyParams cusolverDnSgeqrf_bufferSize cusolverDnSgeqrf
    """
    names = {*functions.split(), *mocks.declared("cufft.cpp", "cufft")}
    source = "".join(mocks.function(name, bodies.get(name, "")) for name in names)
    for file, *_ in TOOLKIT.values():
        mocks.build(libraries / file, source)


def test_pool_makes_way_for_cuda_and_its_libraries(mock_cuda, run, libraries):
    install_toolkit(libraries)
    cublas, cusolver, cufft = (str(libraries / file) for file, *_ in TOOLKIT.values())
    # Handles and plans that lack memory say "not initialized" and "internal error".
    calls = [
        (DRIVER, "cuStreamCreate", CUDA_OUT_OF_MEMORY, "a"),
        (DRIVER, "cuModuleLoadData", CUDA_OUT_OF_MEMORY, "st.sin(a)"),
        (DRIVER, "cuLaunchKernel", CUDA_OUT_OF_MEMORY, "st.sin(a)"),
        (cublas, "cublasCreate_v2", 1, "a @ a"),
        (cublas, "cublasSgemm_v2", 3, "a @ a"),
        (cusolver, "cusolverDnCreate", 7, "st.linalg.qr(a, 'r')"),
        (cufft, "cufftMakePlanMany64", 5, "st.fft.fft(a)"),
        (cufft, "cufftExecC2C", 2, "st.fft.fft(a)"),
    ]
    run(crowd_each_call, "cuda", DRIVER, calls)


@on_opencl
def test_pool_makes_way_for_opencl(device, run, libraries):
    mocks.build(libraries / LOADER, mocks.opencl_loader())
    calls = [
        (LOADER, "clCreateCommandQueue", CL_OUT_OF_RESOURCES, "a"),
        (LOADER, "clBuildProgram", CL_OUT_OF_RESOURCES, "a * a + a"),
        (LOADER, "clEnqueueNDRangeKernel", CL_OUT_OF_RESOURCES, "a * a + a"),
        (LOADER, "clEnqueueWriteBuffer", CL_OUT_OF_RESOURCES, "a"),
    ]
    run(crowd_each_call, device.filter, LOADER, calls, STRIATE_OPENCL_DISABLE="usm,svm")


def print_scratch_of_busy_queues(expression):
    a = st.asarray(np.eye(80, dtype=np.float32), device="cuda")
    st.wait()
    with mocks.failing(DRIVER, "cuEventQuery", CUDA_NOT_READY):
        queues = [st.Queue(a.device) for _ in range(3)]
        for queue in 2 * queues:
            with queue:
                eval(expression, {"a": a, "st": st})
                st.flush()
    ctypes.CDLL(None).fflush(None)


@pytest.mark.parametrize(
    ("name", "function", "scratch"),
    [("cublas", "cublasSetWorkspace_v2", "a1"), ("cusolver", "cusolverDnSgeqrf", "a0")],
)
def test_queues_that_overlap_share_no_scratch(mock_cuda, run, libraries, name, function, scratch):
    bodies = {
        "cusolverDnCreate": "OUT(void*, a0) = malloc(1);",
        function: f'printf("%ld ", {scratch});',
    }
    install_toolkit(libraries, **bodies)
    used = run(print_scratch_of_busy_queues, TOOLKIT[name][1]).split()
    assert len(set(used)) == 3 and used[:3] == used[3:]


def test_size_that_cusolver_refuses_goes_to_the_portable_kernels(mock_cuda, run, libraries):
    install_toolkit(libraries)
    refusal = {"cusolverDnSgeqrf_bufferSize": 3, "cusolverDnSgeqrf": 3}
    kernels = run(print_kernels, "cuda", TOOLKIT["cusolver"][1], **refusal)
    assert "qr" in kernels and "factorisation" not in kernels


def print_kernels(filter, expression):
    a = st.asarray(np.eye(80, dtype=np.float32), device=filter)
    with st.profile() as profile:
        st.to_numpy(eval(expression, {"a": a, "st": st}))
    print([row.name for row in profile.rows])


def launch_in_parts(filter):
    @st.kernel
    def mark_the_end(item, x, count):
        if item.global_id(0) >= count - 3:
            x[count - 1 - item.global_id(0)] = item.global_id(0)

    x, count = st.zeros(3, "int64", device=filter), 2**32 + 3
    mark_the_end.launch(count, x, count, group=256)
    assert x.tolist() == [count - 1, count - 2, count - 3]


@on_opencl
def test_launch_of_more_items_than_rocm_takes(device, run, libraries):
    # To save time it drops the parts that are whole, in which the kernel does nothing.
    rocm = "if (OUT(long, a4) >> 32) return -63; if (OUT(long, a4) >= 1 << 30) return 0;"
    mocks.build(libraries / LOADER, mocks.opencl_loader(clEnqueueNDRangeKernel=rocm))
    run(launch_in_parts, device.filter)


def multiply_views_of_one_block(filter):
    x = st.asarray(np.ones((140, 70), "float32"), device=filter)
    st.wait(*[st.matmul(x[:70], x[70:], queue=st.Queue(x.device)) for _ in range(2)])


@on_opencl
def test_clblast_gets_one_buffer_over_a_block_of_svm(device, run, libraries):
    once = """
        static long hosts[64], count;
        for (long i = 0; i < count; ++i) if (a3 == hosts[i]) abort();
        if (a3) hosts[count++] = a3;"""
    mocks.build(libraries / LOADER, mocks.opencl_loader(clCreateBuffer=once))
    # The real CLBlast needs more of a loader than the mock has.
    mocks.build(libraries / "libclblast.so.1", mocks.function("CLBlastSgemm", 'printf("called ");'))
    output = run(multiply_views_of_one_block, device.filter, STRIATE_OPENCL_DISABLE="usm")
    assert output.count("called") == 2


def test_openblas_that_is_missing_or_old(run, built, libraries):
    assert "pip install scipy-openblas32" in run(use_library, "cpu", "a @ a", absent="openblas")
    shutil.copy(built["empty"], libraries / "libscipy_openblas.so")
    assert "install a newer version" in run(use_library, "cpu", "a @ a")


@on_opencl
def test_clblast_that_is_missing_old_or_failing(device, run, built, libraries):
    arguments = (use_library, device.filter, "a @ a")
    assert "install libclblast1" in run(*arguments, absent="clblast")
    shutil.copy(built["empty"], libraries / "libclblast.so.1")
    assert "install a newer version" in run(*arguments)
    mocks.build(libraries / "libclblast.so.1", mocks.function("CLBlastSgemm"))
    assert "failed with status -5" in run(*arguments, CLBlastSgemm=CL_OUT_OF_RESOURCES)


def test_library_that_cannot_be_loaded_is_not_called_missing(mock_cuda, run, libraries):
    mocks.build(libraries / "libcublas.so.13", "void gone(void); void call(void) { gone(); }")
    message = run(use_library, "cuda", "a @ a", absent="cublas", MOCK_KEPT=libraries)
    assert "libcublas.so.13 is installed, but cannot be loaded" in message and "gone" in message


def compile_loops():
    from loops.device_programs import CASES, large_masks, library_products, until_it_converges

    # The mock's kernels do nothing, so these might read wild counts, or never end. The last
    # needs cuBLAS.
    left_out = (large_masks, until_it_converges, library_products)
    for program in (each for each in CASES if each not in left_out):
        arguments = [st.asarray(x, device="cuda") if np.ndim(x) else x for x in CASES[program][0]()]
        # The results must be the zeros of new memory. They may say that a variable is unbound.
        st.trim()
        with st.profile() as profile, contextlib.suppress(UnboundLocalError):
            st.jit(program)(*arguments)
        print(
            program.__name__,
            any(each.name == "loop" and each.compiled for each in profile.activities),
        )


def test_kernels_of_compiled_loops_compile_for_cuda(built, libraries, run):
    pytest.importorskip("nvidia.cu13")
    shutil.copy(built[DRIVER], libraries)
    lines = run(compile_loops, STRIATE_LOOPS="device").splitlines()
    assert lines and [line for line in lines if not line.endswith("True")] == []
