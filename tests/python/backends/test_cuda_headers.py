"""A `RawKernel` finds CUDA's headers, in NVIDIA's wheels or a toolkit. No GPU is needed."""

import mocks
import pytest
from support import call_of, run_python, searched_first

import striate as st
from backends.test_cuda_source import nvrtc  # noqa: F401

pytestmark = pytest.mark.usefixtures("nvrtc")

SOURCE = """
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cub/block/block_reduce.cuh>
#include <cuda/std/complex>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <curand_kernel.h>
#include <mma.h>

extern "C" __global__ void total(float* x) {
    using Reduce = cub::BlockReduce<float, 32>;
    __shared__ Reduce::TempStorage scratch;
    const auto rank = cooperative_groups::this_thread_block().thread_rank();
    curandStatePhilox4_32_10_t state;
    curand_init(1, rank, 0, &state);
    const cuda::std::complex<float> z(__half2float(__float2half(x[rank])), curand_uniform(&state));
    x[rank] = Reduce(scratch).Sum(norm(z));
}
"""


def compile_with_headers():
    x = st.empty(32, "float32")
    before = st.stats().compiler_runs
    st.RawKernel(SOURCE, "total").launch((32,), x, group=(32,)).wait()
    assert st.stats().compiler_runs > before
    with pytest.raises(st.KernelError, match=r"(?s)absent\.h.*striate\[cuda\].*-I<folder>"):
        st.RawKernel("#include <absent.h>\n" + SOURCE, "total").launch((32,), x, group=(32,))


def test_headers_are_found_and_a_missing_one_is_explained(tmp_path):
    # The driver is a mock, which tells only a kernel's largest group. NVRTC is real.
    driver = mocks.cuda_driver(without=["cuFuncGetAttribute", "cuFuncGetParamInfo"])
    driver += mocks.function("cuFuncGetAttribute", "OUT(int, a0) = (int)a1 == 0 ? 1024 : 0;")
    mocks.build(tmp_path / "libcuda.so.1", driver)
    run_python(
        call_of(compile_with_headers),
        LD_LIBRARY_PATH=searched_first("LD_LIBRARY_PATH", tmp_path),
        STRIATE_DEVICE="cuda",
        STRIATE_CACHE_DIR=tmp_path,
    )
