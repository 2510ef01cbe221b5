"""A variable's type follows its assignments in order, and is joined only where paths meet."""

import textwrap

import numpy as np
import pytest

import striate as st

# As a float it is even.
ODD = 2**53 + 1

# Each adds up the parity of `x` wherever no float can have reached it.
BODIES = {
    "straight": """
        x = n
        out[0] = x % 2
        x = 0.5
        out[1] = x""",
    "back to an integer": """
        x = 0.5
        out[1] = x
        x = n
        out[0] = x % 2""",
    "the other branch": """
        x = n
        if n < 0 and k > 0:
            x = 0.5
        else:
            out[0] = x % 2
        out[1] = x > 1""",
    "a branch that returns": """
        x = n
        if n < 0:
            x = 0.5
            out[1] = x
            return
        out[0] = x % 2""",
    "break": """
        x = n
        for j in range(k):
            out[0] += x % 2
            if j == 1:
                x = 0.5
                break
            x += 2
        out[1] = x""",
    "break from while": """
        x = n
        while k > 0:
            out[0] += x % 2
            k -= 1
            if k == 1 or n < 0:
                x = 0.5
                break
        out[1] = x""",
    "endless loop": """
        x = 0.5
        while True:
            out[1] += x
            x = n
            k -= 1
            if k == 0:
                break
            x = 0.25
        out[0] = x % 2""",
    "else of a loop": """
        x = n
        for j in range(k):
            if j == 7:
                x = 0.5
                break
        else:
            out[0] = x % 2
        out[1] = x > 1""",
    "continue": """
        for j in range(k):
            x = n
            if j == 1:
                x = 0.5
                out[1] += x
                continue
            out[0] += x % 2""",
    "unrolled with jumps": """
        x = n
        for j in (k, 1, 2):
            if j == 2:
                x = 0.5
                break
            if j == 7:
                continue
            out[0] += x % 2
        out[1] = x""",
    "unrolled, with a new type in each copy": """
        x = n
        for y in (n, 0.0):
            if k == 7:
                break
            out[0] += x % 2
            x = y""",
    "assignment in a loop's test": """
        while (x := n + 2 * k) > n:
            out[0] += x % 2
            k -= 1
            x = 0.5
        out[1] = x % 2""",
    "helper": """
        def parity(x):
            if x < 0:
                x = 0.5
                return int(x)
            return x % 2
        out[0] = parity(n)""",
    "tuples": """
        pair = n, 0.5
        for j in range(k):
            out[0] += pair[0] % 2
            if j == 1:
                pair = pair[::-1]
                break
        out[1] = pair[0]""",
    "a literal after a narrow type": """
        x = np.uint8(k)
        out[0] = x
        x = 300
        out[1] = x""",
}


@pytest.mark.devices("cpu-interpreter", "cuda")
@pytest.mark.parametrize("has_source", [True, False], ids=["source", "bytecode"])
@pytest.mark.parametrize("name", BODIES)
def test_types_follow_the_paths(device, name, has_source, tmp_path):
    text = "def function(item, n, k, out):" + textwrap.indent(textwrap.dedent(BODIES[name]), "    ")
    path, namespace = tmp_path / "kernel.py", {"np": np}
    if has_source:
        path.write_text(text + "\n")
    exec(compile(text, path, "exec"), namespace)
    expected, out = np.zeros(2), st.zeros(2)
    namespace["function"](None, ODD, 3, expected)
    st.kernel(namespace["function"]).launch(1, ODD, 3, out)
    assert out.tolist() == expected.tolist()


def test_types_are_joined_where_paths_meet(device):
    @st.kernel
    def sizes(item, small, out):
        i = item.global_id(0)
        x = y = z = small[i]
        if i == 0:
            x = st.int16(300)
        for j in range(2):
            out[i, 1] = y.dtype.itemsize
            if j == i:
                y = st.int32(70000)
                continue
            if j > 5:
                z = st.int64(1)
                break
        out[i, 0], out[i, 2] = x.dtype.itemsize, z.dtype.itemsize
        out[i, 3] = x + y + z

    out = st.zeros((3, 4), st.int64)
    sizes.launch(3, st.asarray([1, 2, 3], st.int8), out)
    assert out.tolist() == [[2, 4, 8, 70301], [2, 4, 8, 70004], [2, 4, 8, 9]]


@pytest.mark.devices("cpu-interpreter")
def test_a_literal_must_fit_the_type_that_it_is_joined_to(device):
    @st.kernel
    def choose(item, small):
        x = 300
        if small[0] > 0:
            x = small[0]
        small[1] = x

    with pytest.raises(st.KernelError, match=r"300.*uint8"):
        choose.launch(1, st.ones(2, st.uint8))
