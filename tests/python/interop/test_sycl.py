"""Arrays and memory of dpnp and dpctl, on Intel's OpenCL runtime."""

import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from support import run_python

LIBRARIES = Path(sys.prefix, "lib")


@pytest.mark.skipif(find_spec("dpnp") is None, reason="dpnp is not installed")
def test_sycl_objects_come_in():
    # Intel's runtime would add a device to every other test, so it gets a process of its own.
    run_python(
        """
        import gc

        import dpctl.memory
        import dpnp
        import numpy as np
        import pytest
        from support import assert_same

        import striate as st

        queue = dpctl.SyclQueue(next(d for d in dpctl.get_devices() if "Intel" in d.vendor))
        host = np.arange(24, dtype="float32").reshape(4, 6)

        for kind in ("device", "shared", "host"):
            whole = dpnp.asarray(host, usm_type=kind, sycl_queue=queue) * 2
            for index in np.s_[:, ::-1, 1::2, 2:2, 3], [np.s_[::-2, 4:0:-3], np.s_[1, 2, ...]]:
                for each in index:
                    for convert in (st.asarray, st.from_dlpack, lambda a: st.ones((), "f4") * a):
                        assert_same(convert(whole[each]), host[each] * 2)
            assert_same(st.asarray(whole.T), host.T * 2)

            private = st.asarray(whole), st.from_dlpack(whole, copy=True)
            if kind == "device":
                for convert in (st.asarray, st.from_dlpack):
                    with pytest.raises((BufferError, ValueError), match="cannot reach"):
                        convert(whole, copy=False)
                continue
            shared = st.from_dlpack(whole[::-1, 1:])
            shared[0] = -1
            with st.borrow(whole) as x:
                x += 1
            expected = host * 2 + 1
            expected[-1, 1:] = 0
            assert_same(dpnp.asnumpy(whole), expected)
            for copy in private:
                assert_same(copy, host * 2)
            whole.flags.writable = False
            assert not st.asarray(whole, copy=False).flags.writeable
            del whole, x
            gc.collect()
            assert_same(shared, expected[::-1, 1:])

        memory = dpctl.memory.MemoryUSMDevice(4, queue=queue)
        memory.copy_from_host(bytearray([1, 2, 3, 4]))
        assert_same(st.asarray(memory), np.array([1, 2, 3, 4], "uint8"))
        assert not hasattr(shared, "__sycl_usm_array_interface__")
        """,
        STRIATE_DEVICE="cpu",
        LD_LIBRARY_PATH=LIBRARIES,
        OCL_ICD_FILENAMES=LIBRARIES / "libintelocl.so",
    )
