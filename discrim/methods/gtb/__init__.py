"""Gradient tree boosting, as R's gbm fits it."""

from discrim.methods.gtb.fit import GtbFit

__all__ = ["GtbFit"]
