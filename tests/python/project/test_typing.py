"""A user's program sees the package's types."""

import textwrap
from pathlib import Path
from typing import get_args, get_origin

import numpy as np
import pytest

from striate import ndarray
from striate.typing import ArrayLike, NDArray

PROGRAM = """
    import numpy as np

    import striate as st


    def softmax(x: st.ndarray) -> st.ndarray:
        e = st.exp(x - st.max(x, axis=-1, keepdims=True))
        return e / e.sum(axis=-1, keepdims=True)


    with st.profile() as profile, st.Queue("cpu") as queue:
        a = softmax(st.random.default_rng(0).normal(size=(3, 3)))
        a[0, 1:] = st.linalg.solve(a, st.fft.fft(a[0]).real)[1:] @ a[:2, :2]
        host: np.ndarray = st.to_numpy(a, queue=queue, depends=a.event)
    rows: int = a.shape[0] + profile.rows[0].calls
    text: str = a.sum()
    st.zeros(3, axis=0)
    annotated: st.typing.NDArray[st.float64] = a
"""


def test_mypy_finds_the_mistakes_and_nothing_else(tmp_path, monkeypatch):
    api = pytest.importorskip("mypy.api")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MYPYPATH", str(Path(__file__).parents[3] / "python"))
    report, _, _ = api.run(["--strict", "--follow-imports=silent", "-c", textwrap.dedent(PROGRAM)])
    errors = [line.split(":")[1] for line in report.splitlines() if ": error:" in line]
    assert errors == ["17", "18"], report


def test_annotations_can_be_evaluated():
    assert get_origin(NDArray[np.float64]) is ndarray
    assert set(get_args(ArrayLike | None)) >= {ndarray, type(None)}
