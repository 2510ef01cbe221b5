"""The example kernels, at sizes that fill no group or tile evenly."""

from importlib import import_module

import numpy as np
import pytest

import striate as st

EXTENTS = {
    "saxpy": (1031,),
    "transpose": (45, 67),
    "matmul": (19, 37, 21),
    "histogram": (20_011,),
    "reduction": (20_011,),
    "nbody": (131,),
    "mandelbrot": (37, 53),
    "monte_carlo": (261,),
}


def run_example(name):
    example = import_module(f"examples.kernels.{name}")
    inputs = example.inputs(*EXTENTS[name])
    arrays = [st.asarray(each) for each in inputs]
    example.run(*arrays)
    return example, inputs, st.to_numpy(arrays[-1])


@pytest.mark.parametrize("name", EXTENTS)
def test_example_agrees_with_numpy(device, name):
    example, inputs, result = run_example(name)
    example.check(*inputs, result)


@pytest.mark.devices("cpu-interpreter")
@pytest.mark.parametrize("name", EXTENTS)
def test_check_notices_an_element_that_was_not_computed(device, name):
    example, inputs, result = run_example(name)
    np.put(result, -1, inputs[-1].flat[-1])
    with pytest.raises(AssertionError):
        example.check(*inputs, result)
