"""The functions that a formula may call, and how R matches arguments to them."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any

from discrim.errors import listed, suggestion
from discrim.formula import bases, categories, numeric, summaries
from discrim.formula.nodes import Node

# Each takes a `Call`, then R's arguments in R's order, with underscores for dots.
FUNCTIONS: dict[str, Callable[..., Any]] = {
    **numeric.FUNCTIONS,
    **summaries.FUNCTIONS,
    **categories.FUNCTIONS,
    **bases.FUNCTIONS,
}
_PACKAGES = {"splines::ns": "ns", "splines::bs": "bs", "stats::poly": "poly"}


def check_calls(tree: Node) -> None:
    """Refuse unknown functions, and arguments that a function does not take."""
    for node in tree.walk():
        if node.kind == "call":
            matched(node)


def matched(call: Node) -> tuple[Callable[..., Any], list[Node], dict[str, Node]]:
    """A call's function, the arguments for its ``...``, and the others by name."""
    function = FUNCTIONS.get(_PACKAGES.get(call.value, call.value))
    if function is None:
        hint = suggestion(call.value, FUNCTIONS)
        raise call.span.error(f"A formula cannot call {call.value[:60]!r}. {hint}")
    parameters = _parameters(function)
    named: dict[str, Node] = {}
    unnamed = []
    for keyword, part in zip(call.keywords, call.parts, strict=True):
        if not keyword:
            unnamed.append(part)
        elif named.setdefault(_completed(keyword, parameters, call), part) is not part:
            raise part.span.error(f"{call.value}() is given {keyword!r} twice.")
    for name, parameter in parameters.items():
        if name not in named and unnamed and parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
            named[name] = unnamed.pop(0)
        absent = not unnamed if parameter.kind is parameter.VAR_POSITIONAL else name not in named
        if absent and parameter.default is parameter.empty:
            raise call.span.error(f"{call.value}() needs its argument {_in_r(name)!r}.")
    if unnamed and not any(p.kind is p.VAR_POSITIONAL for p in parameters.values()):
        takes = listed(map(_in_r, parameters))
        raise unnamed[0].span.error(f"{call.value}() has too many arguments. It takes {takes}.")
    return function, unnamed, named


def _completed(keyword: str, parameters: dict[str, inspect.Parameter], call: Node) -> str:
    known = {_in_r(name): name for name, p in parameters.items() if p.kind is not p.VAR_POSITIONAL}
    # R completes abbreviations, except after a `...`, where poly() alone finds its degree anyway.
    open_to = known if len(known) == len(parameters) else known.keys() & {"degree"}
    fitting = [name for name in open_to if name.startswith(keyword)]
    if keyword in known or len(fitting) == 1:
        return known[keyword if keyword in known else fitting[0]]
    hint = suggestion(keyword, known)
    raise call.span.error(f"{call.value}() has no argument {keyword[:60]!r}. {hint}")


def _in_r(name: str) -> str:
    spelling = {"boundary_knots": "Boundary.knots", "ordered_result": "ordered_result"}
    return spelling.get(name, name.rstrip("_").replace("_", "."))


@cache
def _parameters(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    return dict(list(inspect.signature(function).parameters.items())[1:])
