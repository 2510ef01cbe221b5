"""NVIDIA's libraries are found in its wheels and toolkits, as a stand-in for NVRTC shows."""

import subprocess
import sys

import pytest
from support import run_python

# Its cubin is the path that it was loaded from.
STAND_IN = """
    #define _GNU_SOURCE
    #include <dlfcn.h>
    #include <string.h>

    static const char* path(void) {
      Dl_info info;
      dladdr(path, &info);
      return info.dli_fname;
    }
    int nvrtcVersion(int* major, int* minor) { return *major = 12, *minor = 0; }
    int nvrtcGetNumSupportedArchs(int* count) { return *count = 2, 0; }
    int nvrtcGetSupportedArchs(int* all) { return all[0] = 70, all[1] = 90, 0; }
    int nvrtcGetCUBINSize(void* program, size_t* size) { return *size = strlen(path()), 0; }
    int nvrtcGetCUBIN(void* program, char* to) { return memcpy(to, path(), strlen(path())), 0; }
"""
IDLE_FUNCTIONS = """
    GetErrorString CreateProgram DestroyProgram CompileProgram AddNameExpression GetLoweredName
    GetProgramLogSize GetProgramLog GetPTXSize GetPTX
"""
WHEELS = {12: "nvidia/cuda_nvrtc/lib", 13: "nvidia/cu13/lib"}
# CUDA 13 cannot serve Volta.
ARCHITECTURES = {12: 70, 13: 90}
each_release = pytest.mark.parametrize("release", [12, 13])


@pytest.fixture(scope="module")
def stand_in(tmp_path_factory):
    source = STAND_IN + "".join(
        f"int nvrtc{name}() {{ return 0; }}" for name in IDLE_FUNCTIONS.split()
    )
    library = tmp_path_factory.mktemp("nvrtc") / "stand_in.so"
    command = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", library]
    subprocess.run(command, input=source, text=True, check=True)
    return library.read_bytes()


@pytest.fixture
def install(stand_in, tmp_path):
    def copy(folder, release):
        library = tmp_path / folder / f"libnvrtc.so.{release}"
        library.parent.mkdir(parents=True, exist_ok=True)
        library.write_bytes(stand_in)
        return str(library)

    return copy


def chosen(packages, architecture, **environment):
    """The library that a new process uses, if `packages` has its only wheels of NVIDIA's."""
    source = f"""
        import os, sys
        import numpy
        from importlib.util import find_spec, module_from_spec

        spec = find_spec("striate")
        sys.path[:] = [path for path in sys.path if not os.path.isdir(path + "/nvidia")]
        sys.path.append({str(packages)!r})
        st = sys.modules["striate"] = module_from_spec(spec)
        spec.loader.exec_module(st)
        print(st._core.compile_cuda("", {architecture}).decode(), end="")
    """
    return run_python(source, STRIATE_DEVICE="cpu", **environment)


@each_release
def test_wheel_comes_before_a_toolkit(install, tmp_path, release):
    install("toolkit/lib64", 13)
    library = install(WHEELS[release], release)
    assert chosen(tmp_path, 90, CUDA_HOME=tmp_path / "toolkit") == library


@each_release
def test_newest_wheel_that_serves_the_device_is_chosen(install, tmp_path, release):
    libraries = {each: install(folder, each) for each, folder in WHEELS.items()}
    assert chosen(tmp_path, ARCHITECTURES[release]) == libraries[release]


@each_release
def test_toolkit_on_the_loaders_path(install, tmp_path, release):
    library = install("lib64", release)
    assert chosen(tmp_path, ARCHITECTURES[release], LD_LIBRARY_PATH=tmp_path / "lib64") == library


@each_release
@pytest.mark.parametrize("variable", ["CUDA_HOME", "CUDA_PATH"])
def test_toolkit_that_a_variable_names(install, tmp_path, release, variable):
    if any(map(is_loadable, range(12, release + 1))):
        pytest.skip("the loader finds this machine's own toolkit first")
    library = install("lib64", release)
    variables = {"CUDA_HOME": "", variable: tmp_path}
    assert chosen(tmp_path, ARCHITECTURES[release], **variables) == library


def is_loadable(release):
    # This process may have loaded a wheel's library, which then answers to the same name.
    source = f"import ctypes; ctypes.CDLL('libnvrtc.so.{release}')"
    return subprocess.run([sys.executable, "-c", source], capture_output=True).returncode == 0
