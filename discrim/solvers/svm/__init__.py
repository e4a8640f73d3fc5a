"""Support vector machines that take the same steps as R's e1071, which is built on LIBSVM.

The algorithms are those of Chang and Lin (2011), "LIBSVM: a library for support vector machines".
Importing any module here loads numba.
"""
