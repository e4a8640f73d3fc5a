"""Support vector machines, as R's ``e1071::svm`` fits them."""

from discrim.methods.svm.fit import SvmFit

__all__ = ["SvmFit"]
