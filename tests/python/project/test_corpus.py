"""The runners of unchanged programs, on made-up ones: their checks, never their times."""

import pytest
from benchmarks import numpy_suite
from benchmarks.corpus import table
from benchmarks.corpus.program import Edit, Program

SOURCE = """\
import sys
import numpy as np
def main():
    size = 10**12
    x = np.random.rand(size) * 2
    y = x + 1e-5 * ("striate" in sys.modules)
main()
"""


@pytest.mark.parametrize(
    ("results", "edit", "message"),
    [
        ("x", Edit(r"10\*\*12", "10**5"), ""),
        ("x y", Edit(r"10\*\*12", "10**5"), "y is wrong"),
        ("x", Edit(r"10\*\*12", "-1"), "UnboundLocalError"),
        ("x", Edit("absent", ""), "matches nothing"),
    ],
)
def test_corpus_checks_results(results, edit, message, tmp_path, monkeypatch, capsys):
    pytest.importorskip("matplotlib")
    (tmp_path / "made+up").mkdir()
    (tmp_path / "made+up/main.py").write_text(SOURCE)
    monkeypatch.setattr(
        table, "PROGRAMS", {"p": Program("p", "made/up", "main.py", results, [edit])}
    )
    assert table.main([str(tmp_path), "--repeats", "1"]) == bool(message)
    output = capsys.readouterr()
    assert message in output.err
    assert f"{int(not message)} of 1 programs are right" in output.out


def test_numpys_own_tests_reach_striate(capsys):
    assert numpy_suite.main(["--files", "lib/tests/test_shape_base.py"]) == 0
    row = capsys.readouterr().out.splitlines()[2]
    passing, also, _, own = map(int, row.strip("| ").split(" | ")[1:])
    assert also == passing > 50
    assert own > 100
