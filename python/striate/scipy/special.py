"""The error function, its kin and the gamma function, as ufuncs on real numbers."""

from .._core import ufuncs

__all__ = ["erf", "erfc", "erfcinv", "erfcx", "erfinv", "gamma"]

erf = ufuncs["erf"]
erfc = ufuncs["erfc"]
erfcinv = ufuncs["erfcinv"]
erfcx = ufuncs["erfcx"]
erfinv = ufuncs["erfinv"]
gamma = ufuncs["gamma"]
