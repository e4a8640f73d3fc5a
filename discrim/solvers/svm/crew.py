"""Threads that help with each kernel row of one large problem.

A row takes tens of microseconds, far too little to hand out from Python. So the solver's thread
posts a ticket for each part of the row on a board of three counters, and takes tickets itself like
any helper. It never waits for a helper to arrive, only for a part that one has begun. An entry of
the row is the same whoever computes it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event
from typing import Any

from numba import boolean, int64
from numba.extending import intrinsic

from discrim.arrays import Ints
from discrim.solvers.svm.arithmetic import inlined

POSTED, TAKEN, FINISHED = range(3)

_SECONDS_OF_REST = 0.001


@contextmanager
def crew(size: int, help_out: Callable[[], None]) -> Iterator[None]:
    """Keep `size` threads calling `help_out`, which returns after a while without work."""
    if size < 1:
        yield
        return
    dismissed = Event()

    def serve() -> None:
        while not dismissed.wait(_SECONDS_OF_REST):
            help_out()

    with ThreadPoolExecutor(size) as pool:
        try:
            helpers = [pool.submit(serve) for _ in range(size)]
            yield
        finally:
            dismissed.set()
    for helper in helpers:
        helper.result()


@inlined
def take_ticket(board: Ints, patience: int) -> int:
    """The number of a part to do, or -1 if none was free in `patience` further looks."""
    while patience >= 0:
        taken = read(board, TAKEN)
        left = read(board, POSTED) - taken
        if left > 0 and _swap(board, TAKEN, taken, taken + 1):
            return left - 1
        patience -= left <= 0
    return -1


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    board = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(board.data, [arguments[1]])


@intrinsic  # type: ignore[untyped-decorator]
def read(typing: Any, board: Any, counter: Any) -> Any:
    """A counter, and with it all that was written before it was last raised."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load_atomic(_address(context, builder, signature, arguments), "acquire", 8)

    return int64(board, int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def add(typing: Any, board: Any, counter: Any, amount: Any) -> Any:
    """Raise a counter in one indivisible step."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        return builder.atomic_rmw("add", address, arguments[2], "seq_cst")

    return int64(board, int64, int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def _swap(typing: Any, board: Any, counter: Any, expected: Any, new: Any) -> Any:
    """Set a counter if it still holds what is expected, and say whether it did."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        return builder.extract_value(builder.cmpxchg(address, *arguments[2:], "seq_cst"), 1)

    return boolean(board, int64, int64, int64), generate
