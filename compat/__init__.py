"""Proof against R: `to_r` writes the R script for a result, and `verify` runs it and compares."""

from discrim.compat.session import RError, RUnavailableError
from discrim.compat.verification import Verification, to_r, verify

__all__ = ["RError", "RUnavailableError", "Verification", "to_r", "verify"]
