"""`stepwise`: choose a fit's terms one at a time."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from discrim.errors import DiscrimError, described, warn
from discrim.methods.analysis import Analysis
from discrim.methods.base import Fit
from discrim.methods.classical import ClassicalFit
from discrim.methods.logit import LogitFit
from discrim.options import check_number, read_options
from discrim.plots.kinds import Kinds, Plottable
from discrim.random import RRandom
from discrim.random.seeds import stream
from discrim.report.summary import Section, Summary
from discrim.runtime.threads import thread_limit
from discrim.studies.aic_search import AicRule
from discrim.studies.scope import Path, Rule, Scope
from discrim.studies.wilks_search import WilksRule

# Fits that rest on scatter matrices are judged by those, and fits with a likelihood by that.
_RULES: dict[type, type[Rule]] = {ClassicalFit: WilksRule, LogitFit: AicRule}


@dataclass(frozen=True, eq=False, repr=False)
class Stepwise(Plottable):
    """The result of `discrim.stepwise`. `fit` is the chosen model, on the rows of the search."""

    _scope: Scope
    _path: Path
    fit: Any

    @property
    def selected(self) -> list[str]:
        """The terms of the chosen model. Those that entered come in their order of entry."""
        return [term.label for term in self.fit._training.blueprint.terms]

    @property
    def steps(self) -> pd.DataFrame:
        """A row a move, indexed by its number and named in `step`: ``+ age`` or ``- race``.

        By Wilks' lambda, `wilks` is that of the model after the move, and `partial_wilks`, `f`,
        `df1`, `df2`, `p` and `tolerance` belong to the term. For a logistic regression it is R's
        ``$anova``, with the starting model in row 0: `df`, `deviance`, `df_residual`,
        `residual_deviance` and `aic`.
        """
        return self._path.steps()

    def candidates(self, step: int | None = None) -> pd.DataFrame:
        """Every move that was open after `step` moves; by default, from the chosen model."""
        last = len(self._path.moves)
        step = last if step is None else step
        check_number("step", step, at_least=0, at_most=last, whole=True)
        return self._path.candidates(int(step))

    def summary(self, full: bool = False) -> Summary:
        """The steps, and the moves left open. `full` adds the moves that were open at each step."""
        formats, moves = self._path.formats, self._path.moves
        earlier = [
            Section(
                f"candidates_{step}",
                f"Candidates for step {step + 1} ({move})",
                self.candidates(step),
                formats=formats,
            )
            for step, move in enumerate(moves if full else ())
        ]
        left = self.candidates()
        note = (
            "The chosen model's own p-values and error rates ignore the search, and so flatter it. "
            "cross_validate(result.fit) repeats the search in each fold."
        )
        title = "Moves left open from the chosen model"
        last = Section("candidates", title, left if len(left) else None, note, formats)
        sections = [self._steps_section, *earlier, last]
        return Summary(self._path.title, self._heading, sections, self._figures)

    def _kinds(self) -> Kinds:
        from discrim.studies.pictures import STEPWISE

        return STEPWISE

    def __repr__(self) -> str:
        return repr(Summary(self._path.title, self._heading, [self._steps_section]))

    @property
    def _heading(self) -> list[str]:
        return [
            f"Search: {self._path.description}",
            self.fit._rows_line(),
            f"Chosen: {self.fit.formula}",
        ]

    @property
    def _steps_section(self) -> Section:
        note = "" if self.selected else "No term was chosen, so the fit ignores the predictors."
        return Section("steps", "Steps", self.steps, note, self._path.formats)


@dataclass(frozen=True, eq=False)
class Search:
    """A selection that can stand as `Analysis.search`. `before` is the search it started from."""

    rule: Rule
    before: Callable[[Analysis, RRandom], Fit] | None = None

    def __call__(self, analysis: Analysis, rng: RRandom) -> Fit:
        if self.before is not None:
            analysis = self.before(analysis, rng)._analysis
        return self.run(Scope.of(analysis, self.rule.scope), rng).fit

    @property
    def groups(self) -> Any:
        """The groups of rows that an earlier search kept together."""
        return getattr(self.before, "groups", None)

    def run(self, scope: Scope, rng: RRandom) -> Stepwise:
        """Search, and fit the chosen model to the same rows."""
        with thread_limit(scope.analysis.n_jobs):
            path = self.rule.search(scope)
        chosen = scope.on_same_rows(path.formula)
        # A discriminant analysis with no terms is refused, except as it arises in resampling.
        lenient = replace(chosen, levels_from=scope.training.blueprint)
        fit = (chosen if path.formula.expanded(()).terms else lenient).run(rng)
        training = replace(fit._training, n_dropped=scope.training.n_dropped)
        return Stepwise(scope, path, fit.noting(_analysis=chosen, _training=training))


def stepwise(
    fit: Fit,
    direction: str | None = None,
    *,
    scope: str | dict[str, str] | None = None,
    steps: int | None = None,
    **options: Any,
) -> Stepwise:
    """Choose terms one at a time: by Wilks' lambda as SPSS does, or by AIC as R's ``step`` does.

    LDA and QDA start from no terms, unless the search is backward; a logistic regression starts
    from the fit. A factor moves whole, and an interaction is never in without the terms that it
    contains. Every model is judged on the rows that are complete for the largest.

    Parameters
    ----------
    fit : Fit
        The result of `discriminate` with the method "lda", "qda" or "logit".
    direction : {"both", "forward", "backward"}, optional
        By default "both"; but, as in R, "backward" for a logistic regression with no `scope`.
    scope : str or dict, optional
        The largest model, such as ``"~ .^2"``, where ``.`` is the fit's terms; or a dict with
        that as "upper" and the terms that must stay as "lower". By default, the fit's terms.
    steps : int, optional
        The most moves to make.
    f_enter, f_remove : float
        For LDA and QDA, the F that a term needs to enter and to stay: 3.84 and 2.71.
    p_enter, p_remove : float
        Thresholds for p in their place. If one is given, the other is 0.05 or 0.10.
    tolerance : float
        For LDA and QDA, the least share of any column's within-group variance that the other
        columns may leave unexplained: 0.001.
    criterion : {"aic", "bic"}
        For a logistic regression, what to minimise.
    k : float
        The penalty for each coefficient, in place of `criterion`.

    Returns
    -------
    Stepwise
        With `steps`, `selected` and `fit`. `cross_validate` on that fit repeats the search.

    Examples
    --------
    >>> import discrim
    >>> fit = discrim.discriminate("Species ~ .", discrim.data.load("iris"))
    >>> discrim.stepwise(fit, p_enter=0.01).selected
    ['Petal.Length', 'Sepal.Width', 'Petal.Width']
    """
    given = {"direction": direction, "scope": scope, "steps": steps, **options}
    rule = read_options(_rule_for(fit), given, f"stepwise with method={fit.method!r}")
    bounds = Scope.of(fit._analysis, rule.scope, fit)
    rule.check_start(fit, bounds)
    if (lost := fit.nobs - len(bounds.training)) > 0:
        warn(
            f"The scope has missing values in {lost:,} of the fit's {fit.nobs:,} rows, so every "
            "model is fitted without them. Fill the gaps, or narrow the scope."
        )
    origin = fit._origin or fit._analysis
    search = Search(rule, origin.search)
    result = search.run(bounds, stream(fit.seed))
    # A fold must know the levels of every candidate, not only those of the chosen terms.
    origin = replace(origin, search=search, levels_from=bounds.training.blueprint)
    return replace(result, fit=result.fit.noting(_origin=origin))


def _rule_for(fit: object) -> type[Rule]:
    if not isinstance(fit, Fit):
        raise DiscrimError(
            f"stepwise takes a fit, not {described(fit)}. Pass the result of discriminate."
        )
    for kind, rule in _RULES.items():
        if isinstance(fit, kind):
            return rule
    raise DiscrimError(
        f"method={fit.method!r} has no Wilks' lambda or AIC of its own to select by. Select with "
        "method='lda', 'qda' or 'logit'."
    )
