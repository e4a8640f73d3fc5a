"""Scalar arithmetic written so that the loops around it compile to vector instructions."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import float64
from numba.extending import intrinsic

from discrim.runtime.jit import jit

# These allocate nothing, so they go without reference counts, which would cost more than a step.
entry = jit(_nrt=False)
inner = jit(_nrt=False, no_cpython_wrapper=True)
inlined = jit(_nrt=False, no_cpython_wrapper=True, forceinline=True)
spliced = jit(inline="always")  # compiled only as part of its one caller, which saves time

# In compiled code `int` keeps an unsigned or literal type, which would mean a second compilation.
index: Any = np.int64

# Arrays are padded to a multiple of this, so that no loop ends on a slow scalar remainder.
LANES = 16

_LOG2_E = 1 / math.log(2)
_LN2_HIGH = 0.693147180369123816490  # ends in zero bits, so its whole multiples are exact
_LN2_LOW = 1.90821492927058770002e-10
_ROUNDER = 1.5 * 2.0**52 + 1023  # adding it leaves a whole number, biased, in the lowest bits
_UNDERFLOW = -708.0
_TAYLOR = tuple(1 / math.factorial(power) for power in range(14))


def _instruction(name: str, arity: int, flags: tuple[str, ...] = ()) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        double = ir.DoubleType()
        kind = ir.FunctionType(double, [double] * arity)
        function = builder.module.declare_intrinsic(name, [double], kind)
        return builder.call(function, arguments, fastmath=flags)

    return float64(*[float64] * arity), generate


@intrinsic  # type: ignore[untyped-decorator]
def larger(context: Any, a: Any, b: Any) -> Any:
    """max(a, b) of numbers that are not NaN. Unlike `max`, it vectorises as a running maximum."""
    return _instruction("llvm.maxnum", 2, ("nnan", "nsz"))


@intrinsic  # type: ignore[untyped-decorator]
def smaller(context: Any, a: Any, b: Any) -> Any:
    """min(a, b) of numbers that are not NaN."""
    return _instruction("llvm.minnum", 2, ("nnan", "nsz"))


@intrinsic  # type: ignore[untyped-decorator]
def multiply_add(context: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, in one instruction where there is one. Not for sums that must have R's bits."""
    return _instruction("llvm.fmuladd", 3)


@intrinsic  # type: ignore[untyped-decorator]
def fused(context: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, rounded once on every processor."""
    return _instruction("llvm.fma", 3)


@inlined
def padded(length: int) -> int:
    """The next multiple of LANES."""
    return (length + LANES - 1) & -LANES


@inlined
def _exp_parts(x: float) -> tuple[float, float]:
    """A power of two s and a small e with exp(x) = s (1 + e), for x from -708 to 708."""
    shifted = multiply_add(x, _LOG2_E, _ROUNDER)
    twos = _ROUNDER - shifted
    r = multiply_add(twos, _LN2_LOW, multiply_add(twos, _LN2_HIGH, x))
    square = r * r
    c = _TAYLOR
    # Odd and even powers make two short chains, which the processor runs side by side.
    even = multiply_add(multiply_add(c[12], square, c[10]), square, c[8])
    odd = multiply_add(multiply_add(c[11], square, c[9]), square, c[7])
    even = multiply_add(multiply_add(multiply_add(even, square, c[6]), square, c[4]), square, c[2])
    odd = multiply_add(multiply_add(odd, square, c[5]), square, c[3])
    scale: Any = np.int64(np.float64(shifted).view(np.int64) << 52).view(np.float64)
    return scale, multiply_add(multiply_add(odd, r, even), square, r)


@inlined
def exp(x: float) -> float:
    """The exponential of a number below 708, to a relative 5e-16."""
    scale, excess = _exp_parts(x)
    return 0.0 if x < _UNDERFLOW else multiply_add(scale, excess, scale)


@inlined
def tanh(x: float) -> float:
    """The hyperbolic tangent, to a relative 2e-15."""
    exponent = -2.0 * abs(x)
    scale, excess = _exp_parts(_UNDERFLOW if exponent < _UNDERFLOW else exponent)
    less_one = multiply_add(scale, excess, scale - 1.0)
    return math.copysign(less_one / (2.0 + less_one), x)
