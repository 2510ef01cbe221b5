"""The library has the names that it promises, the manual lists them, and tests check the results.

A function counts as tested only if a test fails once its results are spoiled. For a new function,
add a line to `library/calls.txt`, or name its test in `other_tests`.
"""

from collections import defaultdict
from functools import partial

import functions
import numpy as np
import pytest
from arrays import (
    test_creation,
    test_elementwise,
    test_gamma,
    test_indexing,
    test_math_accuracy,
    test_special,
)
from library import harness, test_files, test_polynomials, test_text_files
from scripts import function_table

import striate as st
from project.mutation import aliases, is_checked

on_one_device = pytest.mark.devices("cpu-interpreter")


def test_every_name_of_dpnp_exists():
    names = [name for group in function_table.dpnp_groups().values() for name in group]
    assert len(names) == 508
    assert [name for name in names if not function_table.exists(name)] == []


def test_table_in_the_manual_is_current():
    assert function_table.updated_page() == function_table.PAGE.read_text()


def library_functions():
    """All that are not NumPy's own objects. `ufunc` is only the type of some of them."""
    names = function_table.library_names() - {"ufunc"}
    return sorted(
        name for name in names if "striate" in getattr(getattr(st, name), "__module__", "")
    )


def table_tests(lines):
    """For each line like those of `calls.txt`, the names that it uses and its test."""
    for line in lines:
        names = harness.names_in(compile(line, "<line>", "eval"))
        yield names, partial(harness.check, line, harness.FEW_INPUTS)


def other_tests(device, folder):
    """Likewise for functions that need more than a line, or that NumPy lacks."""
    for dtype in ("int8", "float16"):
        yield functions.EXACT_UNARY, partial(test_elementwise.test_unary_functions, device, dtype)
        yield functions.EXACT_BINARY, partial(test_elementwise.test_binary_functions, device, dtype)
    for names in (test_math_accuracy.UNARY, test_math_accuracy.BINARY):
        test = test_math_accuracy.test_special_values_are_those_of_c
        yield names, partial(test, device, names, "float64")
    for name in test_special.FUNCTIONS:
        yield [name], partial(test_special.test_accuracy, device, name, "float32")
    yield ["gamma"], partial(test_gamma.test_accuracy_of_gamma, device, np.float32)
    yield ["lgamma"], partial(test_gamma.test_accuracy_of_lgamma, device, np.float32)
    yield ["to_numpy"], partial(test_creation.test_asarray_and_to_numpy_copy, device)
    yield ["as_strided"], partial(test_indexing.test_as_strided_stays_within_the_memory, device)
    yield ["proj"], partial(test_special.test_projection, device)
    yield (
        ["cumlogsumexp", "logsumexp", "reduce_hypot"],
        partial(test_special.test_reductions_that_cannot_overflow, device),
    )
    yield ["poly1d"], partial(test_polynomials.test_arithmetic_is_numpys, device)
    yield ["roots"], partial(test_polynomials.test_roots_and_back, device, [1, 0, 4])
    yield (
        ["genfromtxt"],
        partial(
            test_text_files.test_genfromtxt_fills_gaps_as_numpy_does, device, {"skip_header": 1}
        ),
    )
    # Each run gets a new folder, or a writer that does nothing would pass on an earlier run's file.
    yield (
        ["load", "save"],
        lambda: test_files.test_npy_in_both_directions(device, folder(), "int8", (3, 4)),
    )
    yield ["savez"], lambda: test_files.test_npz(device, folder(), st.savez)
    yield ["savez_compressed"], lambda: test_files.test_npz(device, folder(), st.savez_compressed)
    yield (
        ["fromfile", "loadtxt", "savetxt"],
        lambda: test_files.test_text_and_raw_files_round_trip(device, folder()),
    )


def untested(names, tests):
    by_name = defaultdict(list)
    for used, test in tests:
        for name in used:
            by_name[name].append(test)
    return [
        name
        for name in names
        if not is_checked(name, (test for alias in aliases(name) for test in by_name[alias]))
    ]


@on_one_device
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_every_function_has_a_test_of_its_results(device, tmp_path_factory):
    names = library_functions()
    assert len(names) > 380
    folder = partial(tmp_path_factory.mktemp, "files")
    assert untested(names, [*table_tests(harness.CALLS), *other_tests(device, folder)]) == []


@on_one_device
@pytest.mark.parametrize(
    ("name", "weak", "sound"),
    [
        ("tril", 'xp.triu(m), "tril"', "xp.tril(m)"),
        ("tril", "callable(xp.tril)", "[f(m) for f in (xp.triu, xp.tril)]"),
        ("tril", "xp.tril(m).shape, xp.tril(m).dtype.itemsize", "xp.tril(m).sum()"),
        ("tril", "xp.tril(m) if False else m", "xp.tril(m) if True else m"),
        ("trace", "m.trace(), np.trace(np.eye(2))", "xp.trace(m)"),
        ("eye", "xp.eye(-1)  # raises", "xp.eye(1)"),
        ("add", "xp.add.reduce(m)", "xp.add(m, m)"),
        ("acos", "xp.arccos(m * 0).size", "xp.arccos(m * 0)  # rounds real"),
        ("copyto", "xp.copyto(m, 1) is None", "[xp.copyto(m, 1), m][1]"),
    ],
)
def test_only_a_check_of_the_result_counts(device, name, weak, sound):
    assert untested([name], table_tests([weak])) == [name]
    assert untested([name], table_tests([weak, sound])) == []


@on_one_device
def test_function_whose_lines_are_taken_out_is_found(device):
    lines = [line for line in harness.CALLS if "xp.vander(" not in line]
    assert untested(["diag", "vander"], table_tests(lines)) == ["vander"]


def test_test_that_fails_by_itself_does_not_count():
    with pytest.raises(ZeroDivisionError):
        is_checked("tril", [lambda: 1 / 0])
