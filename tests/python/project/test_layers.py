"""Dependencies between the folders of the C++ source point one way."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
LAYERS = (
    "core",
    "ir",
    "codegen",
    "device",
    "backends",
    "fusion",
    "runtime",
    "ops",
    "kernels",
    "numerics",
    "loops",
)
BACKENDS = sorted(path.name for path in (ROOT / "src/backends").iterdir() if path.is_dir())


def includes(folder):
    """Each file under `folder`, with each header of the project that it includes."""
    files = [path for path in (ROOT / folder).rglob("*") if path.suffix in (".h", ".cpp")]
    assert files
    return [
        (str(path.relative_to(ROOT)), header)
        for path in files
        for header in re.findall(r'^\s*#\s*include "(.+?)"', path.read_text(), re.MULTILINE)
    ]


def test_every_folder_is_a_layer():
    assert {path.name for path in (ROOT / "src").iterdir() if path.is_dir()} == set(LAYERS)


@pytest.mark.parametrize("layer", LAYERS)
def test_layer_includes_only_those_before_it(layer):
    allowed = tuple(f"{folder}/" for folder in ("striate", *LAYERS[: LAYERS.index(layer) + 1]))
    assert [pair for pair in includes(f"src/{layer}") if not pair[1].startswith(allowed)] == []


@pytest.mark.parametrize("backend", BACKENDS)
def test_back_end_includes_no_other(backend):
    others = tuple(f"backends/{other}/" for other in BACKENDS if other != backend)
    assert [
        pair for pair in includes(f"src/backends/{backend}") if pair[1].startswith(others)
    ] == []


def test_public_headers_include_no_private_one():
    assert [pair for pair in includes("include") if not pair[1].startswith("striate/")] == []


def test_code_that_runs_after_fork_has_no_guarded_static():
    """A fork during its initialization would hang the child. `on_first_use` is the way."""
    guarded = re.compile(
        r"^ +(\[\[.*\]\] )?static (?!constexpr)[^(\n]* = (?!0;|nullptr;).*", re.MULTILINE
    )
    assert guarded.search("  static auto* const instance = new Lists;")
    files = [path for path in (ROOT / "src").rglob("*") if path.suffix in (".h", ".cpp")]
    usable = [path for path in files if path.parent.name not in ("cuda", "opencl")]
    assert [path.name for path in usable if guarded.search(path.read_text())] == []
