"""Runs each test that takes the `device` fixture on every CPU tier and every other device.

docs/testing.md describes the options.
"""

import gc
import math
import os
import re
import tempfile

import pytest
from sampling import Case, sample
from support import CPU_TIERS, running_on

import striate as st

INTERPRETED = ("cpu-interpreter", "cpu-immediate", "cpu-simt")
# With --sample, one in so many of the random programs is run.
SAMPLED_PROGRAMS = 4
# These take gigabytes and are of most use with a GPU, so the set-up never installs them.
GPU_PEERS = ("cupy", "jax", "numba.cuda", "torch")


def pytest_addoption(parser):
    group = parser.getgroup("striate")
    group.addoption("--devices", default="", help="prefixes of device ids, such as cpu-simt,cuda")
    group.addoption("--programs", type=int, help="random programs for each property and device")
    group.addoption("--large", action="store_true", help="also use arrays of over 2^31 elements")
    group.addoption("--first-seed", type=int, default=0, help="seed of the first random program")
    group.addoption("--sample", action="store_true", help="repeat only some tests on more devices")
    group.addoption("--require-peers", action="store_true", help="fail where a library is missing")


def pytest_configure(config):
    config.addinivalue_line("markers", "lazy: it needs small operations to be recorded")
    config.addinivalue_line("markers", "devices(*prefixes): run only on these devices")
    config.addinivalue_line(
        "markers", "programs(interpreted, compiled): how many `seeds` each kind of device gets"
    )
    # The workers of pytest-xdist inherit the folders, so that each kernel is compiled once.
    if not hasattr(config, "workerinput"):
        for variable in ("STRIATE_CACHE_DIR", "POCL_CACHE_DIR"):
            cache = tempfile.TemporaryDirectory(prefix="striate-cache-")
            config.add_cleanup(cache.cleanup)
            os.environ[variable] = cache.name
    # Most kernels run once, so PoCL should compile each only once, and without its vectoriser.
    os.environ.setdefault("POCL_WORK_GROUP_SPECIALIZATION", "0")
    os.environ.setdefault("POCL_WORK_GROUP_METHOD", "loops")


def pytest_generate_tests(metafunc):
    if "device_id" not in metafunc.fixturenames:
        return
    ids = [f"cpu-{tier}" for tier in CPU_TIERS]
    ids += [device.filter for device in st.devices() if device.backend != "cpu"]
    wanted = tuple(metafunc.config.getoption("devices").split(","))
    ids = [name for name in ids if name.startswith(wanted)]
    if marker := metafunc.definition.get_closest_marker("devices"):
        ids = [name for name in ids if name.startswith(marker.args)]
    if metafunc.definition.get_closest_marker("lazy"):
        ids = [name for name in ids if name != "cpu-immediate"]

    if marker := metafunc.definition.get_closest_marker("programs"):
        batches = [
            pytest.param(name, seeds, id=f"{name}-{seeds[0]}-{seeds[-1]}")
            for name in ids
            for seeds in seed_batches(metafunc.config, name, **marker.kwargs)
        ]
        metafunc.parametrize(("device_id", "seeds"), batches)
    else:
        metafunc.parametrize("device_id", ids)


def seed_batches(config, device_id, *, compiled, interpreted=0):
    default, size = (interpreted, 50) if device_id in INTERPRETED else (compiled, 4)
    if config.getoption("sample"):
        default = math.ceil(default / SAMPLED_PROGRAMS)
    first = config.getoption("first_seed")
    seeds = range(first, first + (config.getoption("programs") or default))
    return [seeds[start : start + size] for start in range(0, len(seeds), size)]


# It comes last, so that it samples what -k and -m have left.
@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    # Whoever names devices, or a number of programs, gets them all.
    if not config.getoption("sample") or config.option.devices or config.option.programs:
        return
    cases = {item: Case(item.nodeid, device_id_of(item)) for item in items}
    chosen = sample(cases.values())
    config.hook.pytest_deselected(items=[item for item in items if cases[item] not in chosen])
    items[:] = [item for item in items if cases[item] in chosen]


def pytest_collection_finish():
    # Many tests collect garbage, and should not have to walk all the modules and cases each time.
    gc.collect()
    gc.freeze()


def device_id_of(item):
    return item.callspec.params.get("device_id") if hasattr(item, "callspec") else None


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return fail_for_missing_peer(item.config, (yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return fail_for_missing_peer(collector.config, (yield))


def fail_for_missing_peer(config, report):
    """With --require-peers, a skip by `importorskip`, or for what "is not installed", fails."""
    if config.getoption("require_peers") and report.skipped and not hasattr(report, "wasxfail"):
        _, _, reason = report.longrepr
        module = re.search(r"could not import '([\w.]+)", reason)
        optional = tuple(f"{peer}." for peer in GPU_PEERS)
        if "is not installed" in reason or (module and not f"{module[1]}.".startswith(optional)):
            report.outcome = "failed"
            report.longrepr = f"--require-peers forbids this. {reason}"
    return report


@pytest.fixture
def device(device_id):
    """The `st.Device` under test, which is also the default device."""
    with running_on(device_id) as device:
        yield device
