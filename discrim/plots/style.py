"""A colour and a marker for each class, which follow from its place in level order."""

from __future__ import annotations

from typing import Any

from matplotlib.lines import Line2D

# Okabe and Ito's colours without their yellow and black, then four of Paul Tol's muted ones.
_COLOURS = (
    *("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00"),
    *("#332288", "#999933", "#882255", "#777777"),
)
# One more than the colours, so that 110 classes differ in one or the other.
_MARKERS = "o^sDvPX<>ph"
_AREAS = {"s": 0.8, "D": 0.75, **dict.fromkeys("^v<>PX", 1.35)}

INK = "#222222"
GREY = "#8a8a8a"
# What a picture is read against: chance, no effect, the Bayes error.
REFERENCE: dict[str, Any] = {"color": "#555555", "linewidth": 0.9, "linestyle": "--", "zorder": 1.5}
# Users' text is neither mathtext nor TeX.
INERT: dict[str, Any] = {"parse_math": False, "usetex": False}


def colour(place: int | None) -> str:
    """The colour of a class, or plain ink for what belongs to none."""
    return INK if place is None else _COLOURS[place % len(_COLOURS)]


def marker(place: int | None) -> str:
    """The marker of a class."""
    return _MARKERS[(place or 0) % len(_MARKERS)]


def area(place: int) -> float:
    """What evens out the ink of the markers, which matplotlib makes equally wide."""
    return _AREAS.get(marker(place), 1.0)


def class_key(place: int, label: object) -> Line2D:
    """A class's entry in a legend, solid however faint its points are."""
    return Line2D([], [], ls="", color=colour(place), marker=marker(place), label=str(label))


def brief(value: object) -> str:
    """A number to four digits, and anything else as it is."""
    if not isinstance(value, float):
        return str(value)
    return f"{value:.0f}" if 1e3 <= abs(value) < 1e7 else f"{value:.4g}"
