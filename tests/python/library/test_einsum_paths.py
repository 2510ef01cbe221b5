"""The library's search for an order of contraction, against NumPy's."""

import random

import numpy as np
import pytest
from support import assert_same, run_python

import striate as st
from striate import _core


def random_contraction(rng, count):
    """Few lengths make many ties. Labels repeat, and axes broadcast."""
    lengths = {label: rng.choice([1, 2, 2, 3, 4, 4, 9, 30]) for label in "abcdefXYZ"}
    lengths["Z"] *= rng.random() > 0.2
    batch = rng.choice([(), (), (3,), (2, 5)])
    texts, shapes = [], []
    for _ in range(count):
        labels = rng.choices(list(lengths), k=rng.randint(0, 4))
        own = {label: lengths[label] if rng.random() > 0.05 else 1 for label in labels}
        texts.append("..." + "".join(labels))
        shapes.append(batch[rng.randint(0, 2) :] + tuple(own[label] for label in labels))
    used = sorted(set("".join(texts)) - {"."})
    output = "".join(rng.sample(used, rng.randint(0, len(used))))
    return ",".join(texts) + rng.choice(["", f"->...{output}"]), shapes


@pytest.mark.parametrize(("search", "most_operands"), [("greedy", 12), ("optimal", 5)])
def test_paths_are_numpys(search, most_operands):
    rng = random.Random(0)
    for _ in range(1000):
        subscripts, shapes = random_contraction(rng, rng.randint(1, most_operands))
        operands = [st.broadcast_to(0, shape) for shape in shapes]
        limit = rng.choice([None, None, 0, 20, 10**9])
        optimize = search if limit is None else (search, limit)
        expected = st.einsum_path(subscripts, *operands, optimize=optimize)[0][1:]
        found = _core.einsum_path(subscripts, operands, _core.path_searches[search], limit)
        assert found == expected, (subscripts, shapes, limit)


@pytest.mark.parametrize(
    "optimize", [False, True, "greedy", "optimal", ("optimal", 1e30), ["greedy", 0]]
)
def test_einsum_rounds_as_its_path_does(device, optimize):
    rng = np.random.default_rng(0)
    shapes = [(8, 9), (9, 7), (7, 8), (8, 2)]
    call = ["ab,bc,cd,de", *(st.asarray(rng.random(shape, np.float32)) for shape in shapes)]
    path = st.einsum_path(*call, optimize=optimize or "greedy")[0]
    expected = st.to_numpy(st.einsum(*call, optimize=path))
    assert_same(st.einsum(*call, optimize=optimize), expected)


def test_a_step_may_have_more_operands_than_an_array_has_axes(device):
    operands = [st.asarray([1, 2])] * 40
    assert_same(st.einsum(",".join("i" * 40) + "->i", *operands), np.array([1, 2**40]))


def test_lengths_that_differ_are_named():
    with pytest.raises(ValueError, match="'j' has length 4 in operand 2, but 3 before"):
        st.einsum("ij,i,j", st.ones((2, 3)), st.ones(2), st.ones(4))


def test_a_signal_ends_a_hopeless_search():
    printed = run_python("""
        import signal
        import striate as st

        operands = [st.ones(2, device="cpu")] * 30
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.1)
            st.einsum(",".join("i" * 30), *operands, optimize="optimal")
        except KeyboardInterrupt:
            print("interrupted")
    """)
    assert printed.split() == ["interrupted"]
