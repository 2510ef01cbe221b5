"""Other people's projects build against an installed striate."""

import subprocess
import sys
from pathlib import Path

import pytest
from support import run_python, searched_first

ROOT = Path(__file__).parents[3]


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True, timeout=1200, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def build(example, folder, definition):
    run("cmake", "-S", ROOT / "examples" / example, "-B", folder, "-G", "Ninja", definition)
    run("cmake", "--build", folder)


@pytest.mark.skipif(not (ROOT / "build").is_dir(), reason="there is no build to install")
def test_program_finds_the_installed_library(tmp_path):
    run("cmake", "--install", ROOT / "build", "--component", "cpp", "--prefix", tmp_path / "first")
    prefix = (tmp_path / "first").rename(tmp_path / "moved here")
    build("cpp", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    assert run(tmp_path / "build/softmax").endswith("[0.5, 0.5, 0, 0]]\nkernels: 1\n")


def test_extension_shares_the_packages_arrays(tmp_path):
    pytest.importorskip("nanobind")
    build("extension", tmp_path, f"-DPython_EXECUTABLE={sys.executable}")
    run_python(
        """
        import ctypes

        import signals

        import numpy as np
        import pytest
        from support import assert_same, counting

        import striate as st

        for device in st.devices():
            x = st.asarray([-3.0, 0.5, 2.0], device=device)
            with counting() as count:
                y = signals.soft_threshold(x * 2, 1) + 1
            assert (type(y), y.device, count.launches) == (st.ndarray, device, 1)
            assert_same(y, np.array([-4.0, 1.0, 4.0]))

        for device in st.devices("cuda")[:1]:
            fill = ctypes.CDLL("libcuda.so.1").cuMemsetD32Async
            fill.argtypes = [ctypes.c_uint64, ctypes.c_uint, ctypes.c_size_t, ctypes.c_void_p]
            with st.Queue(device):
                x = st.ones(1 << 20, "int32", device=device) * 7
                before = x + 1
                address, stream = signals.launch_arguments(x)
                assert fill(address, 3, x.size, stream) == 0
                assert_same(x * before, np.full(x.size, 24, "int32"))

        x = st.ones(4, device="cpu") * 3
        assert ctypes.c_double.from_address(signals.launch_arguments(x)[0]).value == 3

        x = st.ones(4, device="cpu") * 7
        before = x + 1
        signals.count_into(x)
        assert_same(x * before + signals.ramp(4), np.arange(4.0) * 9)
        with pytest.raises(ValueError, match="host can write"):
            signals.count_into(x[0])
        with pytest.raises(TypeError, match="sign"):
            signals.soft_threshold(x > 0, 1)
        with pytest.raises(TypeError, match="striate.ndarray"):
            signals.soft_threshold([1.0], 1)
        """,
        PYTHONPATH=searched_first("PYTHONPATH", tmp_path),
    )
