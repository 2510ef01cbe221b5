"""One Ctrl-C ends a borrow, whose memory lasts until the work on it is done."""

import pytest
from support import run_python

PROGRAM = """
    import gc, signal, weakref
    import numpy as np
    import striate as st
    from faults.stuck_work import interrupted

    signal.alarm(60)
    host, queue, gate = np.ones(2**18), st.Queue(), st._core.gate()
    alive = weakref.ref(host)
    with interrupted(), st.borrow(host) as x:
        total = st.sum(st.add(x, 1, out=x, queue=queue, depends=gate.event), queue=queue)
        {inside}
    del host, x
    gc.collect()
    assert alive() is not None
    gate.open()
    print(float(total))
"""


@pytest.mark.parametrize("inside", ["float(total)", "pass"])
def test_first_ctrl_c_leaves_the_block(inside):
    assert run_python(PROGRAM.format(inside=inside), STRIATE_DEVICE="cpu") == "524288.0\n"
