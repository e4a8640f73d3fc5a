"""Every method as a scikit-learn classifier."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils import TransformerTags, check_consistent_length, column_or_1d
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from discrim.arrays import Floats, Ints
from discrim.errors import DiscrimError, listed
from discrim.formula.names import spelt
from discrim.formula.parsed import Formula, parse_formula
from discrim.frames.columns import Factor
from discrim.frames.foreign import from_other_library
from discrim.frames.table import Table
from discrim.methods.analysis import discriminate
from discrim.methods.registry import METHODS, fit_class
from discrim.random import RRandom
from discrim.random.seeds import read_seed
from discrim.studies.grid_search import check_option_names

__all__ = ["DiscrimClassifier"]

# With fewer rows outside the largest class, a column can match the classes by chance.
_LEAST_ROWS_TO_TELL_A_COPY = 15


def _offers(name: str) -> Callable[[Any], bool]:
    return lambda self: hasattr(self._fit_class, name)


class DiscrimClassifier(ClassifierMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """`discrim.discriminate` for pipelines, grid searches and the rest of scikit-learn.

    Parameters
    ----------
    formula : str
        An R formula on the columns of `X`; those of an array are ``x0``, ``x1``, ... The classes
        always come from `y`, so the left side may be empty. The columns that it names, and one
        named as `y` is, are kept out of the model.
    method : {"lda", "qda", "rda", "logit", "svm", "gtb"}
        As for `discriminate`.
    na_action : {"omit", "fail"}, optional
        By default, missing values are an error unless the method can predict with them.
    contrasts, seed, n_jobs
        As for `discriminate`. A stream is copied, so every fit starts from the same place.
    **options
        The method's options. Each is a parameter for `set_params` and searches, given here or not.

    Attributes
    ----------
    fit_ : Fit
        The result of `discriminate`, with its summary and its tables in R's order.
    classes_ : ndarray
        The classes as scikit-learn sorts them, which is the order of `predict_proba`.

    Examples
    --------
    >>> import discrim
    >>> iris = discrim.data.load("iris")
    >>> model = DiscrimClassifier("Species ~ .", "lda", prior="equal")
    >>> model.fit(iris, iris["Species"]).score(iris, iris["Species"])
    0.98
    """

    def __init__(
        self,
        formula: str = "~ .",
        method: str = "lda",
        *,
        na_action: str | None = None,
        contrasts: Mapping[str, Any] | None = None,
        seed: int | RRandom | None = None,
        n_jobs: int | None = None,
        **options: Any,
    ) -> None:
        self.formula = formula
        self.method = method
        self.na_action = na_action
        self.contrasts = contrasts
        self.seed = seed
        self.n_jobs = n_jobs
        self._option_names = tuple(options)
        for name, value in options.items():
            setattr(self, name, value)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters, with those of the method's options that have been given."""
        return {**super().get_params(deep), **self._options}

    def set_params(self, **params: Any) -> Self:
        """Change parameters, or set any option of the method."""
        known = self.get_params()
        if new := [name for name in params if name not in known]:
            self._check_option_names(params.get("method", self.method), new)
            self._option_names += tuple(new)
        for name, value in params.items():
            setattr(self, name, value)
        return self

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the method. Rows are matched by position, and weights mean what `weights` does."""
        self._check_option_names(self.method, self._option_names)
        if y is None:
            raise DiscrimError(
                "DiscrimClassifier requires y to be passed, but the target y is None."
            )
        frame, labels = self._frame(X, reset=True), _labels(y)
        check_consistent_length(frame, labels)
        if sample_weight is not None:
            sample_weight = column_or_1d(check_array(sample_weight, ensure_2d=False))
            if not sample_weight.any():
                raise DiscrimError("sample_weight is zero for every row.")
        formula, table = _with_response(self.formula, frame, labels, getattr(y, "name", None))
        self.fit_ = discriminate(
            formula,
            table,
            self.method,
            weights=sample_weight,
            na_action=self.na_action or ("omit" if self._predicts_with_gaps else "fail"),
            contrasts=self.contrasts,
            seed=read_seed(self.seed),
            n_jobs=self.n_jobs,
            **self._options,
        )
        classes = np.array(self.fit_.classes, dtype=np.asarray(labels).dtype)
        self._order = np.argsort(classes)
        self.classes_ = classes[self._order]
        return self

    def predict(self, X: Any) -> Any:
        """The class of each row, as the method decides it: by costs or votes where it has them."""
        frame = self._frame(X)
        return _complete(self.fit_.predict(frame)).astype(self.classes_.dtype)

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each class, in the order of `classes_`."""
        frame = self._frame(X)
        return _complete(self.fit_.predict_proba(frame))[:, self._order]

    @available_if(_offers("decision_function"))  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Floats:
        """For "svm": a score a class or, for two classes, one that is positive for the second."""
        frame = self._frame(X)
        values = _complete(self.fit_.decision_function(frame))
        scores = _class_scores(self.fit_, values)[:, self._order]
        return scores if len(self.classes_) > 2 else (scores[:, 1] - scores[:, 0]) / 2

    def transform(self, X: Any) -> Floats:
        """For "lda": the rows on the linear discriminants."""
        frame = self._frame(X)
        return _complete(self.fit_.scores(frame))

    def fit_transform(self, X: Any, y: Any, sample_weight: Any = None) -> Floats:
        """For "lda": `fit`, then `transform`."""
        return self.fit(X, y, sample_weight).transform(X)

    @available_if(_offers("scores"))  # type: ignore[untyped-decorator]
    def get_feature_names_out(self, input_features: Any = None) -> Any:
        """The names of the columns of `transform`."""
        check_is_fitted(self)
        return self.fit_.scaling.columns.to_numpy(dtype=object)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "fit_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self._predicts_with_gaps
        tags.transformer_tags = TransformerTags() if hasattr(self, "transform") else None
        return tags

    @property
    def _options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._option_names}

    @property
    def _fit_class(self) -> Any:
        """None for an unknown method, since only `fit` may refuse a parameter."""
        return fit_class(self.method) if self.method in list(METHODS) else None

    @property
    def _predicts_with_gaps(self) -> bool:
        return bool(self._fit_class and self._fit_class.traits.coding.keeps_missing)

    def _check_option_names(self, method: str, names: Iterable[str]) -> None:
        check_option_names(method, names, "DiscrimClassifier", self._get_param_names())

    def _frame(self, X: Any, reset: bool = False) -> pd.DataFrame:
        """`X` under the names that the formula uses. Named columns are matched by name."""
        if not reset:
            check_is_fitted(self)
        if not hasattr(X, "columns"):
            gaps = self._predicts_with_gaps or self.na_action == "omit"
            finite = "allow-nan" if gaps else True
            limits = {"ensure_all_finite": finite, "ensure_min_samples": 2 if reset else 1}
            X = pd.DataFrame(validate_data(self, X, reset=reset, **limits))
        else:
            X = X if isinstance(X, pd.DataFrame) else from_other_library(X, "X")
            named = all(isinstance(name, str) for name in X.columns)
            if named and not reset and hasattr(self, "feature_names_in_"):
                return X
            validate_data(self, X, reset=reset, skip_check_array=True)
        names = getattr(self, "feature_names_in_", [f"x{at}" for at in range(X.shape[1])])
        return X.set_axis(names, axis=1)


# As decorators these would be lost, when scikit-learn wraps the two methods for `set_output`.
for _name in ("transform", "fit_transform"):
    _method = getattr(DiscrimClassifier, _name)
    setattr(DiscrimClassifier, _name, available_if(_offers("scores"))(_method))


def _labels(y: Any) -> Any:
    """The classes as a vector. A Categorical stays one, so that the fit has its order of levels."""
    values = column_or_1d(y, warn=True)
    if pd.isna(values).any() or (values.dtype.kind == "f" and np.isinf(values).any()):
        raise DiscrimError("Input y contains NaN or infinity. Leave those rows out of X and y.")
    check_classification_targets(values)
    return (
        pd.Categorical(y) if isinstance(getattr(y, "dtype", None), pd.CategoricalDtype) else values
    )


def _with_response(text: str, frame: pd.DataFrame, y: Any, y_name: Any) -> tuple[str, Table]:
    """The formula and table to fit, in which `y` is the response and nothing else stands for it."""
    one_sided = isinstance(text, str) and text.lstrip().startswith("~")
    formula = parse_formula(f"y {text}" if one_sided else text)
    hidden = [] if one_sided else list(formula.response_columns)
    hidden += [y_name] if isinstance(y_name, str) and y_name else []
    frame = frame.drop(columns=hidden, errors="ignore")
    expansion = formula.expanded(())
    used = (*expansion.variables.values(), *expansion.offsets.values())
    if leaked := [name for node in used for name in node.names() if name in hidden]:
        raise DiscrimError(f"{leaked[0]!r} is the response, so it cannot also be a predictor.")
    name = hidden[0] if hidden else "y"
    while not hidden and (name in frame or name in formula.predictors.names()):
        name += "_"
    frame = pd.concat([frame, pd.Series(y, index=frame.index, name=name)], axis=1)
    table = Table(frame)
    _refuse_copies(formula, table, name, pd.factorize(y)[0])
    return f"{spelt(name)} ~ {formula.predictors_text}", table


def _refuse_copies(formula: Formula, table: Table, response: str, codes: Ints) -> None:
    """Refuse a column, caught by ``.``, that is the response under another name or coding."""
    if len(codes) - np.bincount(codes).max(initial=0) < _LEAST_ROWS_TO_TELL_A_COPY:
        return
    if not any(node.kind == "dot" for node in formula.predictors.walk()):
        return
    firsts = np.unique(codes, return_index=True)[1]
    named = {response, *formula.predictors.names()}

    def is_copy(name: str) -> bool:
        column = table[name]
        values = column.codes if isinstance(column, Factor) else column
        by_class = values[firsts]
        return bool((values == by_class[codes]).all()) and len(set(by_class)) == len(firsts)

    if copies := [name for name in table.names if name not in named and is_copy(name)]:
        raise DiscrimError(
            f"X holds the classes of y, in {listed(copies)}. Drop that from X or, if it really is "
            f"a predictor, name it in the formula: '~ . + {spelt(copies[0])}'."
        )


def _complete(result: pd.Series | pd.DataFrame) -> Any:
    gaps = np.flatnonzero(pd.DataFrame(result).isna().any(axis=1))
    if len(gaps):
        raise DiscrimError(
            f"X has missing values (NaN) in {len(gaps):,} of its rows, first at position "
            f"{gaps[0]}. Impute them in a pipeline, or use method='gtb', which needs none filled."
        )
    return result.to_numpy(copy=True)


def _class_scores(fit: Any, values: Floats) -> Floats:
    """A column a class from a column a machine, largest for the class that is predicted."""
    codes, contests = fit._machines.labels, fit._machines.contests
    first, second = (1.0 * (side[:, None] == np.argsort(codes)) for side in contests.sides.T)
    margins = values @ (first - second)
    if len(codes) == 2 or contests.against_rest:
        return margins
    votes = (values > 0) @ first + (values <= 0) @ second
    # Tied votes go to the class met first in the data, as in LIBSVM, whatever the margins say.
    votes[np.arange(len(votes)), codes[votes[:, codes].argmax(axis=1)]] += 0.5
    return votes + margins / (4 * (np.abs(margins) + 1))
