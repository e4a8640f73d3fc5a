"""`compare`: several methods judged on the same rows and the same splits."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from discrim.inference.classifier_tests import ADJUSTMENTS
from discrim.methods.analysis import Analysis
from discrim.methods.base import LINEAR_CODING
from discrim.options import check_choice, check_number, refuse_unknown
from discrim.random import RRandom
from discrim.random.seeds import stream
from discrim.runtime.jobs import in_jobs
from discrim.studies.comparison import Comparison
from discrim.studies.contenders import read_contenders
from discrim.studies.contest import Contest, Entrant, Outcome
from discrim.studies.folds import HEAVY_ROWS
from discrim.studies.record import Record, announce
from discrim.studies.resampling import Split


def compare(
    formula: str,
    data: Any,
    methods: Mapping[str, Any] | Sequence[str] | None = None,
    *,
    folds: Any = None,
    repeats: int | None = None,
    train_share: float | None = None,
    groups: Any = None,
    balance: str | None = None,
    level: float = 0.95,
    adjust: str = "holm",
    subset: Any = None,
    na_action: str = "omit",
    contrasts: Mapping[str, Any] | None = None,
    seed: int | RRandom | None = None,
    n_jobs: int | None = None,
    **unknown: Any,
) -> Comparison:
    """Train, tune and test each method on the same splits, and test their differences.

    Rows with a missing value are left out for every method. Balancing and tuning see training
    rows only.

    Parameters
    ----------
    formula, data, subset, na_action, contrasts
        As for `discriminate`.
    methods : dict or list, optional
        Labelled entries, such as ``{"SVM": {"method": "svm", "grid": {"cost": [1, 10]}}}``. An
        entry has a "method" and its fixed options. A "grid" (a dict, or "default") has it tuned,
        under its own "folds", "repeats", "stratify", "train_share" and "metric". A name alone is
        that method with its default grid. By default, ``["lda", "logit", "svm", "gtb"]``.
    folds, repeats, train_share, groups
        As for `tune`, but stratified. By default one split with 75% of the rows to train on or,
        with `groups`, 10 folds.
    balance : {"undersample", "oversample", "weights"}, optional
        How to give the classes an equal say in training.
    level : float
        The coverage of the intervals.
    adjust : str
        The adjustment of p-values for multiplicity, under its name in R's ``p.adjust``.
    seed : int or RRandom, optional
        By default a seed is drawn and kept on the result.
    n_jobs : int, optional
        The fits to run at once; long studies use all cores by default. Results do not depend on it.

    Returns
    -------
    Comparison
        With `table`, `baseline`, `tests`, `by_class`, `confusions`, `parameters` and `rocs`.

    Examples
    --------
    >>> import discrim
    >>> result = discrim.compare("Species ~ .", discrim.data.load("iris"), ["lda", "qda"], seed=1)
    >>> result.table["error_rate"].round(3).to_dict()
    {'lda': 0.0, 'qda': 0.026}
    """
    refuse_unknown(unknown, compare)
    check_number("level", level, above=0, below=1)
    check_choice("adjust", adjust, ADJUSTMENTS)
    contenders = read_contenders(methods)
    analysis = Analysis.of(
        formula, data, subset=subset, na_action=na_action, contrasts=contrasts, seed=seed
    )
    contest = Contest.of(
        analysis,
        LINEAR_CODING,
        contenders,
        seed if isinstance(seed, RRandom) else stream(analysis.seed),
        balance=balance,
        folds=("fix" if groups is None else 10) if folds is None else folds,
        train_share=train_share,
        groups=groups,
        repeats=repeats,
    )
    draws = list(zip(contest.splits, contest.seeds, strict=True))
    tasks = [(entrant, *draw) for entrant in map(contest.entered, contenders) for draw in draws]
    heavy = len(contest.training) >= HEAVY_ROWS
    outcomes = [outcome for outcome, _ in in_jobs(_turn, tasks, "Comparing", n_jobs, heavy=heavy)]
    records = {
        contender.label: Record(contest, outcomes[at * len(draws) : (at + 1) * len(draws)], level)
        for at, contender in enumerate(contenders)
    }
    announce(records)
    return Comparison(contest, records, Record.of_majority(contest, level), adjust)


def _turn(task: tuple[Entrant, Split, int]) -> Outcome:
    entrant, split, seed = task
    return entrant.turn(split, seed)
