"""What no machine could do is refused, with no crash, hang or great use of memory."""

import pytest
from support import run_python


@pytest.mark.devices("cpu-interpreter", "cpu-simt", "cuda", "opencl")
def test_each_is_refused_and_changes_nothing(device_id):
    source = f"""
        from faults.impossible import main
        from support import running_on

        with running_on({device_id!r}):
            main()
    """
    assert run_python(source) == ""
