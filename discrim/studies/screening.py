"""Screening for wide data: variables ranked by their own tests, and how many are worth keeping."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from discrim.arrays import Ints, Mask
from discrim.errors import DiscrimError, listed, warn
from discrim.formula.blueprint import Coding
from discrim.inference.classifier_tests import ADJUSTMENTS, adjusted_p
from discrim.inference.variable_tests import TESTS, ColumnTests, Moments, each_column, ranking
from discrim.methods.analysis import Analysis, Traits
from discrim.methods.training import Training
from discrim.options import check_choice, check_number, refuse_unknown
from discrim.plots.kinds import Kinds, Plottable
from discrim.random import RRandom
from discrim.random.seeds import read_seed, stream
from discrim.report.summary import Section, Summary
from discrim.runtime.jobs import in_jobs
from discrim.studies.contenders import Contender, read_contenders
from discrim.studies.contest import Contest, Outcome
from discrim.studies.record import RATES, Record, announce, troubles

_TRAITS = Traits(Coding(intercept="none", expand=False), "refused", takes_offset=True)
_SIZES = (1, 2, 5, 10, 20, 50, 100)
_LEVEL = 0.95


def screen(
    formula: str,
    data: Any,
    test: str = "welch",
    *,
    adjust: str = "BH",
    subset: Any = None,
    **unknown: Any,
) -> pd.DataFrame:
    """Test each variable alone for a difference between the classes, and rank them.

    A model of the best variables cannot be judged on these same rows, not even by
    cross-validation. `screening_curve` ranks them again inside each fold.

    Parameters
    ----------
    formula, data, subset
        As for `discriminate`. Each test uses all the rows where its variable has a value.
    test : {"welch", "anova", "kruskal"}
        For numbers: R's ``t.test`` or, beyond two classes, ``oneway.test``; the same with equal
        variances; or ``kruskal.test``. Factors get ``chisq.test``.
    adjust : str
        The adjustment for multiplicity, under its name in R's ``p.adjust``.

    Returns
    -------
    DataFrame
        A row a variable from the smallest p-value: `test`, `n`, `statistic`, `df`, `df2` (for an
        F), `p`, `p_adjusted`, and the mean in each class.

    Examples
    --------
    >>> import discrim
    >>> screen("Species ~ .", discrim.data.load("iris"))["statistic"].head(2).round(1).to_dict()
    {'Petal.Length': 1828.1, 'Petal.Width': 1276.9}
    """
    refuse_unknown(unknown, screen)
    check_choice("test", test, TESTS)
    check_choice("adjust", adjust, ADJUSTMENTS)
    traits = replace(_TRAITS, coding=replace(_TRAITS.coding, keeps_missing=True))
    training = Analysis.of(formula, data, subset=subset).training(traits)
    tested, factors, names = _tested(training, test), _factors(training), _variables(training)
    if (untested := np.isnan(tested.p)).any():
        warn(
            f"{listed(np.array(names)[untested])} cannot be tested, and so comes last: a test "
            "needs values that vary, and enough of them in two classes."
        )
    moments = Moments.of(training.x, training.codes, len(training.classes))
    means = np.where(factors | (moments.counts == 0), np.nan, moments.means + moments.origin)
    columns = {
        "test": np.where(factors, "chisq", test),
        "n": moments.counts.sum(axis=0).astype(np.int64),
        **tested._asdict(),
        "p_adjusted": adjusted_p(tested.p, adjust),
        **{f"mean_{level}": row for level, row in zip(training.classes.levels, means, strict=True)},
    }
    return pd.DataFrame(columns, pd.Index(names, name="variable")).iloc[ranking(tested)]


@dataclass(frozen=True, eq=False, repr=False)
class ScreeningCurve(Plottable):
    """The result of `discrim.screening_curve`."""

    _contest: Contest
    _records: Mapping[tuple[str, int], Record]
    _leaders: Ints
    _test: str

    @property
    def table(self) -> pd.DataFrame:
        """A row for each `method` and `size`, with the columns of a comparison's table."""
        index = pd.MultiIndex.from_tuples(list(self._records), names=["method", "size"])
        return pd.DataFrame([record.figures for record in self._records.values()], index)

    @property
    def baseline(self) -> float:
        """The error rate of always saying the commonest class of the training rows."""
        return Record.of_majority(self._contest, _LEVEL).confusion.error_rate

    @property
    def selected(self) -> pd.DataFrame:
        """The share of the splits that kept each variable (rows) at each size (columns)."""
        names = pd.Index(_variables(self._contest.training), name="variable")
        shares = {
            size: np.bincount(self._leaders[:, :size].ravel(), minlength=len(names))
            for _, size in self._records
        }
        table = pd.DataFrame(shares, names).rename_axis(columns="size") / len(self._leaders)
        return table[table.any(axis=1)].sort_values(list(shares)[::-1], ascending=False)

    @property
    def seed(self) -> int | RRandom:
        """The seed that repeats this curve."""
        return read_seed(self._contest.analysis.seed)

    @property
    def warnings(self) -> list[str]:
        """The points that failed, and what the others warned of."""
        return list(map(str, troubles(_named(self._records))))

    def summary(self) -> Summary:
        """The report, with the variables that were kept most often."""
        title = "Share of the splits that kept each variable"
        kept = Section("selected", title, self.selected, formats=".2f", most_rows=20)
        return self._report(self.warnings, kept)

    def _kinds(self) -> Kinds:
        from discrim.studies.pictures import SCREENING

        return SCREENING

    def __repr__(self) -> str:
        failed = sum(bool(record.failures) for record in self._records.values())
        return repr(self._report(self.warnings[:failed]))

    def _report(self, warnings: list[str], *more: Section) -> Summary:
        heading = [
            *self._contest.heading,
            f"{len(_variables(self._contest.training)):,} variables, ranked by the {self._test} "
            "test on the training rows of each split",
            *(f"Warning: {text}" for text in warnings),
        ]
        note = (
            f"Always saying the commonest class has the error rate {self.baseline:.4f}. The lowest "
            "point of a curve is optimistic, as the best of several."
        )
        curve = Section("curve", "Held-out performance", self.table[list(RATES)], note, ".4f")
        title = "Error against the number of variables kept"
        return Summary(title, heading, [curve, *more], self._figures)


def screening_curve(
    formula: str,
    data: Any,
    methods: Mapping[str, Any] | Sequence[str] = ("lda",),
    *,
    sizes: Iterable[int] | None = None,
    test: str = "welch",
    folds: Any = 10,
    repeats: int | None = None,
    train_share: float | None = None,
    groups: Any = None,
    balance: str | None = None,
    subset: Any = None,
    seed: int | RRandom | None = None,
    n_jobs: int | None = None,
    **unknown: Any,
) -> ScreeningCurve:
    """Held-out error against the number of variables kept, ranked anew in each training sample.

    Parameters
    ----------
    formula, data, methods, folds, repeats, train_share, groups, balance, subset, seed, n_jobs
        As for `compare`, but LDA and 10 folds by default.
    sizes : list of int, optional
        The numbers of variables to keep; by default 1, 2, 5, 10, ... up to 100, or to all.
    test : {"welch", "anova", "kruskal"}
        As for `screen`.

    Returns
    -------
    ScreeningCurve
        With `table`, `baseline` and `selected`.

    Examples
    --------
    >>> import discrim
    >>> curve = screening_curve("cultivar ~ .", discrim.data.load("wine"), sizes=[1, 13], seed=1)
    >>> curve.table.loc["lda", "error_rate"].round(2).to_dict()
    {1: 0.2, 13: 0.01}
    """
    refuse_unknown(unknown, screening_curve)
    check_choice("test", test, TESTS)
    contenders = read_contenders(methods)
    analysis = Analysis.of(formula, data, subset=subset, seed=seed)
    contest = Contest.of(
        analysis,
        _TRAITS.coding,
        contenders,
        seed if isinstance(seed, RRandom) else stream(analysis.seed),
        balance=balance,
        folds=folds,
        train_share=train_share,
        groups=groups,
        repeats=repeats,
    )
    kept = _read_sizes(sizes, len(_variables(contest.training)))
    work = partial(_screen_split, contest, contenders, kept, test)
    results = [each for each, _ in in_jobs(work, range(len(contest.splits)), "Screening", n_jobs)]
    leaders, outcomes = zip(*results, strict=True)
    records = {
        key: Record(contest, [each[key] for each in outcomes], _LEVEL) for key in outcomes[0]
    }
    announce(_named(records))
    return ScreeningCurve(contest, records, np.array(leaders), test)


def _screen_split(
    contest: Contest, contenders: Sequence[Contender], sizes: list[int], test: str, at: int
) -> tuple[Ints, dict[tuple[str, int], Outcome]]:
    """The leading variables of one split, and each contender's turn with each number of them."""
    split, seed, training = contest.splits[at], contest.seeds[at], contest.training
    if training.blueprint.learns:
        inner = contest.analysis.on_rows(training.rows[split.train], seed, training)
        tested = _tested(inner.training(_TRAITS), test)
    else:
        tested = _tested(training, test, split.train)
    if np.isnan(tested.p).all():
        raise DiscrimError(
            f"No variable can be tested on the training rows of split {at}. Welch's test needs two "
            "rows in each of two classes: use more folds, or test='anova'."
        )
    leaders = ranking(tested)[: sizes[-1]]
    terms = [training.blueprint.terms[column].label for column in leaders]
    return leaders, {
        (contender.label, size): contest.entered(contender, terms[:size]).turn(split, seed)
        for contender in contenders
        for size in sizes
    }


def _tested(training: Training, test: str, rows: Ints | slice = slice(None)) -> ColumnTests:
    x, codes = training.x[rows], training.codes[rows]
    return each_column(x, _factors(training), codes, len(training.classes), test)


def _variables(training: Training) -> tuple[str, ...]:
    """The name of the variable in each column: a data column's own, or else the expression."""
    if not training.blueprint.terms:
        raise DiscrimError("The formula has no variables to screen. Name some, or use '.'.")
    found = (training.blueprint.variables[term.label] for term in training.blueprint.terms)
    return tuple(each.node.value if each.node.kind == "name" else each.label for each in found)


def _factors(training: Training) -> Mask:
    variables = training.blueprint.variables
    found = [variables[term.label].levels is not None for term in training.blueprint.terms]
    return np.array(found, dtype=bool)


def _read_sizes(sizes: Any, available: int) -> list[int]:
    if sizes is None:
        return sorted({min(size, available) for size in _SIZES})
    given = list(sizes) if isinstance(sizes, Iterable) else [sizes]
    if not given:
        raise DiscrimError("sizes is empty. Give the numbers of variables to keep.")
    for size in given:
        check_number("Each of sizes", size, whole=True, at_least=1, at_most=available)
    return sorted({int(size) for size in given})


def _named(records: Mapping[tuple[str, int], Record]) -> dict[str, Record]:
    return {f"{label} at size {size:,}": record for (label, size), record in records.items()}
