"""The counterpart of `numpy.typing`: names for annotations."""

from types import GenericAlias
from typing import TYPE_CHECKING, Any, TypeVar

from ._core import ndarray
from ._types import ArrayLike, DTypeLike

__all__ = ["ArrayLike", "DTypeLike", "NDArray"]

_Scalar = TypeVar("_Scalar")

# `NDArray[float64]` documents a dtype, which type checkers do not follow.
if TYPE_CHECKING:
    from typing_extensions import TypeAliasType

    NDArray = TypeAliasType("NDArray", ndarray, type_params=(_Scalar,))
else:
    NDArray = GenericAlias(ndarray, (Any, _Scalar))
