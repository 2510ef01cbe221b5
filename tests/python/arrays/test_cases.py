"""Each regression case gives the same results on striate as on NumPy."""

import cases
import numpy as np
import pytest
from support import as_tuple, assert_same

import striate as st


@pytest.mark.parametrize("case", cases.CASES, ids=lambda case: case.__name__)
def test_case(device, case):
    with np.errstate(all="ignore"):
        expected = as_tuple(case(np))
    actual = as_tuple(case(st))
    for number, (result, wanted) in enumerate(zip(actual, expected, strict=True)):
        assert_same(result, wanted, f"result {number}")
