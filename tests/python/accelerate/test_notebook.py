"""`%load_ext striate`, in a real kernel."""

import pytest

from .test_command import IS_LARGE


@pytest.fixture
def run(tmp_path, monkeypatch):
    pytest.importorskip("ipykernel")
    from jupyter_client import KernelManager

    for name in ("IPYTHONDIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    manager = KernelManager(transport="ipc", ip="kernel")
    monkeypatch.chdir(tmp_path)
    manager.start_kernel(cwd=tmp_path)
    client = manager.blocking_client()
    client.start_channels()
    client.wait_for_ready(60)

    def run(cell, kind="text/plain"):
        """What the cell prints, gives or raises."""
        messages = []
        client.execute_interactive(cell, output_hook=messages.append, timeout=120)
        contents = [each["content"] for each in messages]
        return "".join(
            each.get("text", "") + each.get("data", {}).get(kind, "") + each.get("evalue", "")
            for each in contents
        )

    yield run
    client.stop_channels()
    manager.shutdown_kernel(now=True)


def test_notebook(run):
    assert run("%load_ext striate\nimport numpy as np") == ""
    assert run(IS_LARGE) == "True"
    assert run("x = np.arange(100_000)\nx * 2") == (
        "array([     0,      2,      4, ..., 199994, 199996, 199998],\n      shape=(100000,))"
    )
    assert run("x[x + 1]") == "index 100000 is out of bounds for axis 0 with size 100000"
    assert run("import asyncio\nawait asyncio.sleep(0, int(x.sum()))") == "4999950000"
    assert "per loop" in run("%timeit -n2 -r2 x + 1")
    assert run("%time x[1:] += x[:-1]\nint(x[3])").endswith("5")

    run("def total(n):\n    s = 0\n    for i in range(n):\n        s += i % 3\n    return s")
    cell = "%%striate_report\ny = np.sqrt(x)\nfor i in range(4_000_000):\n    x[0] += i"
    cell += "\nn = total(9**7)"
    table = run(cell, "text/html")
    assert table.count("compiled loop") == 2
    assert "fused" in table
    assert run("n, int(x[0])") == "(4782969, 7999998000000)"

    run("%striate --threshold 200000")
    assert run(IS_LARGE) == "False"
    run("%striate --threshold 9\n%unload_ext striate")
    assert run(IS_LARGE) == "False"
