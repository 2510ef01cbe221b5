"""Every function of the library gives NumPy's results."""

import pytest

from library.harness import ALL_INPUTS, CALLS, FEW_INPUTS, ONE_INPUT, check

INPUTS = {"cpu-interpreter": ALL_INPUTS, "cpu-immediate": FEW_INPUTS, "cpu-simt": FEW_INPUTS}


@pytest.mark.parametrize("line", CALLS)
def test_call(device, device_id, line):
    check(line, INPUTS.get(device_id, ONE_INPUT))
