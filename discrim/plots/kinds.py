"""How a result offers its pictures. This module alone does not import matplotlib."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeAlias

from discrim.errors import DiscrimError, suggestion
from discrim.options import check_choice

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# A picture is ``picture(result, ax, *, options)``. The most useful come first.
Kinds: TypeAlias = Mapping[str, Callable[..., Any]]

_KINDS_ON_A_PAGE = 3


class Plottable:
    """Gives `plot` to a result that lists its pictures in `_kinds`."""

    def _kinds(self) -> Kinds:
        raise NotImplementedError

    @property
    def plot_kinds(self) -> list[str]:
        """The pictures that `plot` can draw, with the default first."""
        return list(self._kinds())

    def plot(self, kind: str | None = None, ax: Any = None, **options: Any) -> Any:
        """Draw a picture with matplotlib.

        Parameters
        ----------
        kind : str, optional
            One of `plot_kinds`; by default the first.
        ax : Axes or array of Axes, optional
            Where to draw; by default on a new figure. A picture of several panels takes an Axes
            for each, or divides a single one.
        **options
            The picture's own, such as `newdata` for those that judge predictions.

        Returns
        -------
        Axes, or an array of them for several panels

        Examples
        --------
        >>> import discrim
        >>> fit = discrim.discriminate("Species ~ .", discrim.data.load("iris"))
        >>> fit.plot().get_xlabel()
        'LD1 (99.1%)'
        """
        kinds = self._kinds()
        kind = next(iter(kinds)) if kind is None else kind
        check_choice("kind", kind, kinds)
        known = list(inspect.signature(kinds[kind]).parameters)[2:]
        for name in options:
            if name not in known:
                hint = suggestion(name, known)
                raise DiscrimError(f"The {kind!r} plot has no option {name!r}. {hint}")
        return kinds[kind](self, ax, **options)

    def _figures(self) -> list[Figure]:
        """The main pictures, unknown to pyplot, less any that these data do not allow."""
        from discrim.plots.sheet import DetachedFigures

        made = DetachedFigures()
        for picture in islice(self._kinds().values(), _KINDS_ON_A_PAGE):
            with suppress(DiscrimError):
                picture(self, made)
        return made.figures
