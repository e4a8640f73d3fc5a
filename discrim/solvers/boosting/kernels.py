"""How the boosting loops are compiled."""

from __future__ import annotations

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from discrim.arrays import Floats
from discrim.runtime.jit import Function, jit


def kernel(function: Function) -> Function:
    """Compile a loop that allocates nothing, and so need not count references to its arrays."""
    return jit(_nrt=False)(function)


def inner(function: Function) -> Function:
    """A `kernel` that only other kernels call, which makes it quicker to compile."""
    return jit(_nrt=False, no_cpython_wrapper=True)(function)


def by_column(x: Floats) -> Floats:
    """The transpose of `x`, always of one array type so that kernels are compiled once."""
    columns = np.ascontiguousarray(x.T, dtype=np.float64).view()
    columns.flags.writeable = False
    return columns


@intrinsic  # type: ignore[untyped-decorator]
def add_four(_: Any, cells: Any, row: Any, terms: Any) -> Any:
    """``cells[row] += terms`` as one vector addition, which numba would make four."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(ir.DoubleType(), 4)
        array = context.make_array(cells)(context, builder, arguments[0])
        address = builder.gep(builder.bitcast(array.data, vector.as_pointer()), [arguments[1]])
        packed = ir.Constant(vector, ir.Undefined)
        for lane in range(4):
            term = builder.extract_value(arguments[2], lane)
            packed = builder.insert_element(packed, term, ir.IntType(32)(lane))
        builder.store(builder.fadd(builder.load(address, align=8), packed), address, align=8)

    return types.void(cells, types.intp, terms), generate
