"""Seeded random programs. Scale with `--programs N`, and move on with `--first-seed S`."""

import zlib

import pytest
from random_programs.generator import generate
from random_programs.runner import assert_matches_numpy, read_all, require, run_on_striate
from random_programs.sharing import generate_with_sharing
from support import assert_all_same, running_on

pytestmark = pytest.mark.filterwarnings("ignore:Degrees of freedom", "ignore:Mean of empty slice")


@pytest.fixture
def for_each_program(device, device_id, seeds, tmp_path):
    def run(check, *, exact):
        for seed in seeds:
            statements = generate(seed, exact=exact)
            require(
                check, statements, strict=exact, seed=seed, device_id=device_id, folder=tmp_path
            )

    return run


def matches_numpy(statements, expected):
    assert_matches_numpy(run_on_striate(statements), expected)


@pytest.mark.programs(interpreted=600, compiled=40)
def test_results_are_numpys(for_each_program):
    for_each_program(matches_numpy, exact=True)


@pytest.mark.programs(interpreted=400, compiled=24)
def test_sharing_and_queues_keep_numpys_results(device, device_id, seeds, tmp_path):
    for seed in seeds:
        statements = generate_with_sharing(seed, device)
        require(
            matches_numpy, statements, strict=True, seed=seed, device_id=device_id, folder=tmp_path
        )


def with_flushes(statements):
    """Flushes after two statements in three, chosen by their text so that shrinking keeps them."""
    return [
        f"{statement}; xp.flush()" if zlib.crc32(statement.encode()) % 3 else statement
        for statement in statements
    ]


@pytest.mark.programs(interpreted=200, compiled=12)
def test_flushes_change_no_bit(for_each_program):
    def check(statements, _):
        lazy = read_all(run_on_striate(statements))
        assert_all_same(read_all(run_on_striate(with_flushes(statements))), lazy)

    for_each_program(check, exact=False)


@pytest.mark.devices("cpu-compiled", "cpu-immediate")
@pytest.mark.programs(interpreted=400, compiled=28)
def test_cpu_tiers_give_the_same_bits(for_each_program, device_id):
    def check(statements, _):
        results = []
        for tier in (device_id, "cpu-interpreter"):
            with running_on(tier):
                results.append(read_all(run_on_striate(statements)))
        assert_all_same(*results)

    for_each_program(check, exact=False)
