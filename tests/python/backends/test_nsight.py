"""What a tool such as Nsight sees: the names of entry points, and NVTX ranges."""

import re
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
from support import assert_same, run_python

import striate as st

with_source = pytest.mark.devices("cpu-simt", "cuda", "opencl")

# NVIDIA's own header lays out what the tool is given.
TOOL = r"""
    #define NVTX_NO_IMPL
    #include <nvtx3/nvToolsExt.h>
    #include <stdio.h>
    #include <string.h>

    static void* create(const char* name) { return strdup(name); }
    static int push(const char* domain, const nvtxEventAttributes_t* range) {
      const int valid = range->version == NVTX_VERSION && range->size == sizeof *range &&
                        range->messageType == NVTX_MESSAGE_TYPE_ASCII;
      return dprintf(1, "%s@%s[", domain, valid ? range->message.ascii : "invalid");
    }
    static int pop(const char* domain) { return dprintf(1, "]\n"); }

    int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table) {
      const NvtxExportTableCallbacks* callbacks = get_table(NVTX_ETID_CALLBACKS);
      NvtxFunctionTable slots;
      callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE2, &slots, NULL);
      *slots[NVTX_CBID_CORE2_DomainCreateA] = (NvtxFunctionPointer)create;
      *slots[NVTX_CBID_CORE2_DomainRangePushEx] = (NvtxFunctionPointer)push;
      *slots[NVTX_CBID_CORE2_DomainRangePop] = (NvtxFunctionPointer)pop;
      return 1;
    }
"""

PROGRAM = """
    import numpy as np

    import striate as st

    @st.kernel
    def halve(item, x):
        x[item.global_id(0), 0] /= 2

    x = st.asarray(np.ones((400, 400), "float32"))
    st.wait(st.exp(x) + 1)
    with st.profile() as profile:
        halve.launch(400, x)
    # With no host memory, a queue's first kernel also uploads the buffer for its reports.
    first = [] if x.device.has("host_memory") else ["upload"]
    assert [each.name for each in profile.activities] == [*first, "halve"]
    st.to_numpy(x @ x)
"""


def entry_points(sources):
    return [name for source in sources for name in re.findall(r"\b(striate\w*)\(", source)]


def explained(x):
    return entry_points(kernel.source for kernel in st.explain(x).kernels)


@with_source
def test_fused_kernel_is_named_after_its_operations(device):
    x = st.asarray(np.ones((400, 300), "float32"))
    assert explained(st.exp(x * 3) + 1) == ["striate_elementwise_multiply_exp_add"]
    assert explained(st.sum(abs(x), axis=1)) == ["striate_row_reduction_abs_sum"]


@with_source
def test_primitive_is_named_after_its_method(device):
    st.sort(st.ones(9, "float32"))
    assert "striate_bitonic_sort" in entry_points(st._core.primitive_sources(device))


@with_source
@pytest.mark.parametrize(
    ("name", "ending"),
    [
        ('a"); int b(); //\n', "_a_int_b"),
        ("größe", "_gr_e"),
        ("長さ", ""),
        ("x" * 999, "_" + "x" * 75),
    ],
    ids=["code", "accents", "no ASCII", "long"],
)
def test_any_name_of_a_function_gives_an_identifier(device, name, ending):
    def twice(x):
        return 2 * x

    twice.__name__ = name
    host = np.arange(5, dtype="float32")
    result = st.vectorize(twice)(st.asarray(host))
    assert explained(result) == [f"striate_elementwise{ending}"]
    assert_same(result, 2 * host)


@pytest.fixture(scope="module")
def tool(tmp_path_factory):
    """A library that attaches as Nsight's does, and prints each range."""
    roots = [Path(entry, "nvidia", wheel) for entry in sys.path for wheel in ("cu13", "nvtx")]
    roots = [
        root for root in (*roots, Path("/usr/local/cuda")) if (root / "include/nvtx3").is_dir()
    ]
    if not roots:
        pytest.skip("NVTX is not installed")
    library = tmp_path_factory.mktemp("tool") / "tool.so"
    command = ["cc", "-shared", "-fPIC", f"-I{roots[0]}/include", "-xc", "-", "-o", library]
    subprocess.run(command, input=TOOL, text=True, check=True)
    return library


@pytest.mark.devices("cpu-interpreter", "cuda", "opencl")
def test_tool_gets_a_range_for_each_task_before_in_and_after_a_profile(device, tool, tmp_path):
    program = tmp_path / "program.py"
    program.write_text(textwrap.dedent(PROGRAM))
    source = f"import runpy; runpy.run_path({str(program)!r})"
    output = run_python(source, STRIATE_DEVICE=device.filter, NVTX_INJECTION64_PATH=tool)
    ranges = [re.fullmatch(r"striate@(.*)\[\]", line)[1] for line in output.splitlines()]
    work = [name for name in ranges if name not in ("upload", "download", "copy")]
    assert work == ["elementwise: exp, add", "halve", "matrix product"]
    if device.backend != "cpu":
        assert {"upload", "download"} <= set(ranges)


def test_tool_that_cannot_be_loaded_is_ignored(tmp_path):
    source = "import striate as st; print(st.ones(100_000).sum())"
    assert run_python(source, NVTX_INJECTION64_PATH=tmp_path / "absent.so") == "100000.0\n"
