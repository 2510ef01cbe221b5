"""Stand-ins for drivers and vendors' libraries, which a test can make old, absent or failing."""

import contextlib
import ctypes
import re
import subprocess
from pathlib import Path

BACKENDS = Path(__file__).parents[2] / "src" / "backends"

# No function of these libraries has more parameters, and the first ones are integers or pointers.
PARAMETERS = ", ".join(f"long a{number}" for number in range(14))
ARGUMENTS = PARAMETERS.replace("long ", "")
PRELUDE = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define OUT(type, address) (*(type*)(address))

/* `failing` sets these in a running process. Before that, the environment gives a status. */
char failing_function[64];
int failing_status, failures, loading_thread;
/* A driver's live allocation of 64 MiB or more, and where another library finds that. */
long large_block, *failing_while;

static int injected(const char* function) {
  if (strcmp(function, failing_function) == 0 && (!failing_while || *failing_while))
    return ++failures, failing_status;
  return atoi(getenv(function) ?: "0");
}
"""
# Memory is the host's, and kernels do nothing.
CUDA_BODIES = {
    "cuGetErrorName": 'OUT(char*, a1) = "CUDA_ERROR_MOCK";',
    "cuGetErrorString": 'OUT(char*, a1) = "out of order";',
    "cuDriverGetVersion": 'OUT(int, a0) = atoi(getenv("MOCK_VERSION") ?: "13000");',
    "cuDeviceGetCount": 'OUT(int, a0) = atoi(getenv("MOCK_DEVICES") ?: "1");',
    "cuDeviceGet": "OUT(int, a0) = a1;",
    "cuDeviceGetName": 'strcpy((char*)a0, "Mock");',
    "cuDeviceTotalMem_v2": "OUT(long, a0) = 1 << 30;",
    "cuDeviceGetAttribute": """
        static const int values[200] = {[1] = 1024, [8] = 49152, [10] = 32, [11] = 1 << 30,
                                        [16] = 4, [19] = 1, [75] = 9};
        OUT(int, a0) = values[(int)a1];""",
    "cuDevicePrimaryCtxRetain": "OUT(long, a0) = 8;",
    "cuMemGetInfo_v2": "OUT(long, a0) = OUT(long, a1) = 1 << 30;",
    "cuMemAlloc_v2": """
        OUT(void*, a0) = aligned_alloc(256, a1 + 255 & -256);
        /* No kernel runs, so this is what the host reads as their results. */
        if (a1 <= 1 << 20) memset(OUT(void*, a0), 0, a1);
        if (a1 >= 1 << 26) large_block = OUT(long, a0);""",
    "cuMemHostAlloc": "OUT(void*, a0) = aligned_alloc(256, a1 + 255 & -256);",
    "cuMemFree_v2": "free((void*)a0); if (a0 == large_block) large_block = 0;",
    "cuMemFreeHost": "free((void*)a0);",
    "cuMemcpyAsync": "memcpy((void*)a0, (void*)a1, a2);",
    "cuModuleLoadData": "loading_thread = gettid();",
    "cuStreamCreate": "static long last; OUT(long, a0) = last += 16;",
    "cuFuncGetAttribute": "OUT(int, a0) = (int)a1 == 0 ? 1024 : 0;",
}
NVRTC_BODIES = {
    "nvrtcGetErrorString": 'return (long)"NVRTC_ERROR_MOCK";',
    "nvrtcVersion": "OUT(int, a0) = 13, OUT(int, a1) = 0;",
    "nvrtcGetNumSupportedArchs": "OUT(int, a0) = 1;",
    "nvrtcGetSupportedArchs": 'OUT(int, a0) = atoi(getenv("MOCK_ARCHITECTURE") ?: "90");',
}
# These see the real function's `result`.
OPENCL_BODIES = {
    "clCreateBuffer": "if (a2 >= 1 << 26) large_block = result;",
    "clReleaseMemObject": "if (a0 == large_block) large_block = 0;",
}
# Preloaded, it makes the loader miss every library whose path has $MOCK_ABSENT, but for those
# in the folder $MOCK_KEPT.
HIDER = """
static __thread char error[4096];
static char* (*real_dlerror)(void);

/* Looking it up later would clear the error that it is to give. */
__attribute__((constructor)) static void start(void) { real_dlerror = dlsym(RTLD_NEXT, "dlerror"); }

void* dlopen(const char* path, int flags) {
  error[0] = 0;
  const char* kept = getenv("MOCK_KEPT");
  if (!path || !strstr(path, getenv("MOCK_ABSENT")) || (kept && strstr(path, kept)))
    return ((void* (*)(const char*, int))dlsym(RTLD_NEXT, "dlopen"))(path, flags);
  snprintf(error, sizeof error, "%s: cannot open shared object file: %s", path, strerror(ENOENT));
  return 0;
}
char* dlerror(void) { return error[0] ? error : real_dlerror(); }
"""


def build(path, source=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    command = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", path]
    subprocess.run(command, input=PRELUDE + source, text=True, check=True)
    return path


def function(name, body="", failure="return status;"):
    """One that succeeds, unless a status has been injected for it."""
    return f"""long {name}({PARAMETERS}) {{
        const int status = injected("{name}");
        if (status) {{ {failure} }}
        {body}
        return 0;
    }}\n"""


def declared(file, prefix):
    """The functions that one of the CUDA back end's files looks up."""
    return set(re.findall(rf'"({prefix}[A-Z]\w+)"}}', (BACKENDS / "cuda" / file).read_text()))


def cuda_driver(without=()):
    names = declared("driver.h", "cu") | {"cuCtxSynchronize"}
    return "".join(function(x, CUDA_BODIES.get(x, "")) for x in names.difference(without))


def nvrtc():
    return "".join(function(x, NVRTC_BODIES.get(x, "")) for x in declared("nvrtc.cpp", "nvrtc"))


def opencl_functions():
    """The result, name and parameters of each function that the back end asks the loader for."""
    used = re.findall(r"_FUNCTION\((cl\w+)\);", (BACKENDS / "opencl" / "api.h").read_text())
    command = ["cc", "-E", "-P", "-DCL_TARGET_OPENCL_VERSION=300", "-xc", "-"]
    header = subprocess.check_output(command, input="#include <CL/cl.h>", text=True)
    # The parameters of a callback would be counted with those of its function.
    header = re.sub(r"\(\s*\*\s*\w+\)\s*\([^()]*\)", "", header)
    found = re.findall(r"(\w+[\s*]+)(cl[A-Z]\w+)\(([^()]*)\)", header)
    return [(result.strip(), name, rest.split(",")) for result, name, rest in found if name in used]


def opencl_loader(without=(), **first):
    """It passes calls on to the system's loader, which this process has loaded.

    A keyword gives statements that the function of its name begins with.
    """
    real = re.search(r"/\S*/libOpenCL\.so\S*", Path("/proc/self/maps").read_text())[0]
    source = ""
    for result, name, parameters in opencl_functions():
        if name in without:
            continue
        failure = "return status;" if result == "cl_int" else "return 0;"
        if parameters[-1].endswith("errcode_ret"):
            last = len(parameters) - 1
            failure = f"if (a{last}) OUT(int, a{last}) = status; {failure}"
        address = f'dlsym(dlopen("{real}", RTLD_NOW | RTLD_DEEPBIND), "{name}")'
        call = f"const long result = ((long (*)({PARAMETERS})){address})({ARGUMENTS});"
        body = f"{first.get(name, '')} {call} {OPENCL_BODIES.get(name, '')} return result;"
        source += function(name, body, failure)
    return source


@contextlib.contextmanager
def failing(library, name, status, crowded=None):
    """Makes a mock's function fail in this process, and requires that it was called.

    With the mock driver `crowded`, it fails only for as long as that holds a large block.
    """
    mock = ctypes.CDLL(library)
    ctypes.c_void_p.in_dll(mock, "failing_while").value = crowded and ctypes.addressof(
        ctypes.c_long.in_dll(ctypes.CDLL(crowded), "large_block")
    )
    chosen = (ctypes.c_char * 64).in_dll(mock, "failing_function")
    failures = ctypes.c_int.in_dll(mock, "failures")
    ctypes.c_int.in_dll(mock, "failing_status").value = status
    failures.value, chosen.value = 0, name.encode()
    try:
        yield
    finally:
        chosen.value = b""
    assert failures.value > 0, f"{name} was never called"
