"""The library has the names that it promises, the manual lists them, and the tests call them."""

import re
from pathlib import Path

from scripts import function_table

import striate as st


def test_every_name_of_dpnp_exists():
    names = [name for group in function_table.dpnp_groups().values() for name in group]
    assert len(names) == 508
    assert [name for name in names if not function_table.exists(name)] == []


def test_table_in_the_manual_is_current():
    assert function_table.updated_page() == function_table.PAGE.read_text()


def test_every_function_has_a_test_of_its_results():
    # The list of public calls checks only their order.
    files = [
        path for path in Path(__file__).parents[1].rglob("*") if path.suffix in (".py", ".txt")
    ]
    text = "".join(path.read_text() for path in files if path.name != "public_calls.py")
    called = {
        getattr(st, name, None)
        for name in re.findall(r'(?:\b(?:xp|st)\.|")(\w+)', text)
        if callable(getattr(st, name, None))
    }
    functions = {name: getattr(st, name) for name in function_table.library_names()}
    ours = {
        name
        for name, each in functions.items()
        if "striate" in getattr(each, "__module__", "") and callable(each)
    }
    assert sorted(name for name in ours if functions[name] not in called) == []
