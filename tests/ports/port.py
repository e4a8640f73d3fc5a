"""Hold a Python port beside its R script: the same results in order, from no more statements."""

import ast
import inspect

import numpy as np
from numpy.testing import assert_allclose

from discrim.compat.session import run_r


def assert_ports(port, script, *data):
    """`port` yields each result that `script` passes to ``show``. `data` are R's own sets."""
    ours = list(port(*data))
    collect = "shown <- list(); show <- function(x) shown[[length(shown) + 1]] <<- x"
    asked = [f"shown[[{at + 1}]]" for at in range(len(ours))]
    counts = "length(shown)", "length(statements)"
    program = f"{collect}\nstatements <- expression({{{script}}})[[1]][-1]\n{script}"
    shown, statements, *theirs = (each.values for each in run_r(program, *counts, *asked))
    assert len(ours) == shown
    assert len(ast.parse(inspect.getsource(port)).body[0].body) <= statements
    for at, (mine, expected) in enumerate(zip(ours, theirs, strict=True)):
        mine, expected = np.squeeze(np.asarray(mine)), np.squeeze(expected)
        if expected.dtype == object:
            assert mine.tolist() == expected.tolist(), f"result {at}"
        else:
            assert mine.shape == expected.shape, f"result {at}"
            assert_allclose(mine.astype(float), expected, 1e-8, 1e-12, err_msg=f"result {at}")
