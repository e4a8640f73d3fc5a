"""The calls that patsy and numpy users type, rewritten as the R calls that mean the same."""

from __future__ import annotations

from discrim.errors import suggestion
from discrim.formula.contrasts import NAMED_CONTRASTS
from discrim.formula.nodes import Node
from discrim.frames.labels import label_text

_NUMPY = {
    **{f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    "ceil": "ceiling",
    "absolute": "abs",
    "where": "ifelse",
    "isnan": "is.na",
    "minimum": "pmin",
    "maximum": "pmax",
    # numpy divides by n and R by n - 1, so these must not pass for R's.
    "std": "np.std",
    "var": "np.var",
}
_PATSY_CONTRASTS = {"Sum": "contr.sum", "Helmert": "contr.helmert", "Poly": "contr.poly"}
_R_CONTRASTS = (*NAMED_CONTRASTS, *(name.removeprefix("contr.") for name in NAMED_CONTRASTS))


def in_r_spelling(call: Node) -> Node:
    """The call as R would have it."""
    module, _, function = call.value.partition(".")
    if module in ("np", "numpy"):
        return call._replace(value=_NUMPY.get(function, function))
    if call.value == "Q":
        if [(part.kind, type(part.value)) for part in call.parts] != [("constant", str)]:
            raise call.span.error('Q() takes a column\'s name in quotes, as in Q("my var").')
        return Node("name", call.parts[0].value, call.span)
    if call.value == "center" and len(call.parts) == 1:
        return _call("scale", call, call.parts[0], scale=Node("constant", False, call.span))
    return _categorical(call) if call.value == "C" else call


def _categorical(call: Node) -> Node:
    arguments = list(zip(call.keywords, call.parts, strict=True))
    levels = {key: part for key, part in arguments if key == "levels"}
    others = [part for key, part in arguments if key in ("", "contr", "contrast")]
    if len(others) not in (1, 2) or len(others) + len(levels) < len(arguments):
        raise call.span.error("C() takes a column and, if wanted, a contrast: C(x, contr.sum).")
    column, contrast = others[0], others[-1]
    is_factor = column.kind == "call" and column.value == "factor" and not levels
    factor = column if is_factor else _call("factor", call, column, **levels)
    if len(others) == 1:
        return factor
    name, bare = contrast.value, not contrast.parts
    if name in _R_CONTRASTS and bare:
        is_text = contrast.kind == "constant" and name in NAMED_CONTRASTS
        chosen = contrast if is_text else Node("contrast", name, contrast.span)
        return _call("C", call, factor if levels else column, chosen)
    if name in _PATSY_CONTRASTS and bare:
        return _call("C", call, factor, Node("contrast", _PATSY_CONTRASTS[name], contrast.span))
    if name == "Treatment" and bare:
        return factor
    if name == "Treatment" and [part.kind for part in contrast.parts] == ["constant"]:
        reference = Node("constant", label_text(contrast.parts[0].value), contrast.span)
        return _call("relevel", call, factor, ref=reference)
    hint = suggestion(contrast.label(), [*NAMED_CONTRASTS, *_PATSY_CONTRASTS, "Treatment"])
    raise contrast.span.error(f"C() does not know this contrast; contrasts= takes any. {hint}")


def _call(function: str, origin: Node, *parts: Node, **named: Node) -> Node:
    keywords = ("",) * len(parts) + tuple(named)
    return Node("call", function, origin.span, (*parts, *named.values()), keywords)
