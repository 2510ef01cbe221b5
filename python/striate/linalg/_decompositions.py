"""Factorisations, eigenvalues and singular values."""

from __future__ import annotations

from typing import Any, NamedTuple, Unpack

from .. import _core
from .._core import linalg as core
from .._core import ndarray, scheduled
from .._library.arguments import choice
from .._types import ArrayLike, Scheduling

__all__ = ["cholesky", "eig", "eigh", "eigvals", "eigvalsh", "qr", "svd", "svdvals"]


class QRResult(NamedTuple):
    Q: ndarray
    R: ndarray


class EigResult(NamedTuple):
    eigenvalues: ndarray
    eigenvectors: ndarray


class EighResult(NamedTuple):
    eigenvalues: ndarray
    eigenvectors: ndarray


class SVDResult(NamedTuple):
    U: ndarray
    S: ndarray
    Vh: ndarray


_UPPER = {"L": False, "U": True, "l": False, "u": True}


@scheduled
def cholesky(a: ArrayLike, /, *, upper: bool = False, **scheduling: Unpack[Scheduling]) -> ndarray:
    """The triangular factor of a positive definite matrix, from that triangle of it."""
    return core.cholesky(a, bool(upper))


@scheduled
def qr(a: ArrayLike, mode: str = "reduced", **scheduling: Unpack[Scheduling]) -> Any:
    """Orthonormal columns and an upper triangle. The modes are reduced, complete, r and raw."""
    if choice("qr", "mode", mode, {"reduced": True, "complete": True, "r": False, "raw": False}):
        return QRResult(*core.qr(a, mode == "complete"))
    packed, scales = core.householder(a)
    if mode == "raw":
        return packed.mT, scales
    return _core.triu(packed[..., : scales.shape[-1], :], 0)


@scheduled
def eigh(a: ArrayLike, UPLO: str = "L", **scheduling: Unpack[Scheduling]) -> EighResult:
    """The rising eigenvalues of a Hermitian matrix, from one triangle, and vectors as columns."""
    return EighResult(*core.eigh(a, choice("eigh", "UPLO", UPLO, _UPPER)))


@scheduled
def eigvalsh(a: ArrayLike, UPLO: str = "L", **scheduling: Unpack[Scheduling]) -> ndarray:
    """The rising eigenvalues, from one triangle of a Hermitian matrix."""
    return core.eigvalsh(a, choice("eigvalsh", "UPLO", UPLO, _UPPER))


@scheduled
def eig(a: ArrayLike, **scheduling: Unpack[Scheduling]) -> EigResult:
    """The eigenvalues, and the right eigenvectors as columns. Both are always complex."""
    return EigResult(*core.eig(a))


@scheduled
def eigvals(a: ArrayLike, **scheduling: Unpack[Scheduling]) -> ndarray:
    """The eigenvalues, which are always complex."""
    return core.eigvals(a)


@scheduled
def svd(
    a: ArrayLike,
    full_matrices: bool = True,
    compute_uv: bool = True,
    hermitian: bool = False,
    **scheduling: Unpack[Scheduling],
) -> Any:
    """U, S and Vh, for which `U * S @ Vh` is the matrix; or without `compute_uv`, S alone."""
    if not compute_uv:
        return core.svdvals(a, bool(hermitian))
    return SVDResult(*core.svd(a, bool(full_matrices), bool(hermitian)))


@scheduled
def svdvals(x: ArrayLike, /, **scheduling: Unpack[Scheduling]) -> ndarray:
    """The singular values, from the largest down."""
    return core.svdvals(x, False)
