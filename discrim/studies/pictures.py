"""Pictures of the studies: tuning, cross-validation, comparisons, selection and simulation."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from discrim.arrays import dimensions
from discrim.errors import DiscrimError
from discrim.inference import pictures
from discrim.inference.roc import roc_of_codes
from discrim.options import check_choice
from discrim.plots import grids, rows
from discrim.plots.curves import Curve, Mark, curves
from discrim.plots.kinds import Kinds
from discrim.plots.style import brief

if TYPE_CHECKING:
    from discrim.studies.comparison import Comparison
    from discrim.studies.cross_validate import CrossValidation
    from discrim.studies.importance import Importance
    from discrim.studies.screening import ScreeningCurve
    from discrim.studies.simulation import Simulation
    from discrim.studies.stepwise import Stepwise
    from discrim.studies.tune import Tuning

_METRICS = {"error": "Error rate", "balanced_error": "Balanced error rate", "log_loss": "Log loss"}
_HELD_OUT = "On held-out rows."
_MOST_PANELS = 16


# ---- Tuning -----------------------------------------------------------------------------------


def tuning_kinds(tuning: Tuning) -> Kinds:
    """A surface needs two options that vary."""
    profile = {"profile": _profile}
    return {"surface": _surface, **profile} if len(_varying(tuning)) > 1 else profile


def _varying(tuning: Tuning) -> list[str]:
    return [name for name, values in tuning._trials.grid.items() if len(values) > 1]


def _errors_by(tuning: Tuning, options: Any, least: int) -> tuple[pd.DataFrame, str]:
    """The lowest error for each value of one option (columns) and of a second (rows)."""
    grid, varying = tuning._trials.grid, _varying(tuning)
    if not varying:
        raise DiscrimError("Only one setting was tried, so there is nothing to draw. Give a grid.")
    names = varying[:2] if options is None else list(options) if dimensions(options) else [options]
    for name in names:
        check_choice("An option", name, varying)
    if not least <= len(set(names)) == len(names) <= 2:
        wanted = "two different options" if least == 2 else "one option or two"
        raise DiscrimError(f"options must name {wanted}, not {options!r}.")
    errors = np.reshape(tuning._trials.errors, [len(values) for values in grid.values()], order="F")
    errors = np.moveaxis(errors, [list(grid).index(name) for name in names], range(len(names)))
    lowest = np.fmin.reduce(errors, axis=tuple(range(len(names), errors.ndim)))
    across, *down = (pd.Index(list(grid[name]), name=name, tupleize_cols=False) for name in names)
    table = pd.DataFrame(np.atleast_2d(lowest.T), down[0] if down else [""], across)
    best = ", ".join(f"{name} = {brief(tuning.best_parameters[name])}" for name in varying)
    hidden = ", ".join(name for name in varying if name not in names)
    note = f"Each is the lowest over {hidden}. " * bool(hidden)
    return table, f"{note}Best: {best}, by {tuning.sampling}."


def _surface(tuning: Tuning, ax: Any, *, options: Any = None) -> Any:
    table, note = _errors_by(tuning, options, least=2)
    table = table.iloc[::-1]
    best = [list(axis).index(tuning.best_parameters[axis.name]) for axis in table.axes]
    texts = table.map(lambda error: "failed" if np.isnan(error) else f"{error:.3f}")
    table.index, table.columns = (axis.map(brief) for axis in table.axes)
    scale = _METRICS[tuning.metric]
    return grids.shaded_table(
        ax, "Tuning", table, texts, scale, boxed=(best[0], best[1]), note=note
    )


def _profile(tuning: Tuning, ax: Any, *, options: Any = None) -> Any:
    table, note = _errors_by(tuning, options, least=1)
    x, places = _along(table.columns), range(len(table)) if len(table) > 1 else [None]
    lines = [
        Curve(brief(value), pd.Series(errors, x).sort_index(), place)
        for value, errors, place in zip(table.index, table.to_numpy(), places, strict=True)
    ]
    label, legend = _METRICS[tuning.metric], table.index.name or ""
    return curves(ax, "Tuning", [("", lines)], label, legend=legend, log=_is_wide(x), note=note)


def _along(values: pd.Index) -> pd.Index:
    """Numbers as they are, and anything else as levels in the order given."""
    if values.dtype.kind in "iuf":
        return values
    names = pd.Index(list(map(brief, values)))
    return pd.CategoricalIndex(names, names.unique(), name=values.name)


def _is_wide(x: pd.Index) -> bool:
    """Whether values are spread more evenly by their logarithms."""
    if x.dtype.kind not in "iuf" or x.min() <= 0 or x.nunique() < 3:
        return False
    values = np.unique(x)
    plain, logs = (np.diff(v).max() / np.ptp(v) for v in (values, np.log(values)))
    return bool(logs < plain and values[-1] >= 10 * values[0])


# ---- Cross-validation -------------------------------------------------------------------------


def _held_out_confusion(result: CrossValidation, ax: Any) -> Any:
    return pictures.confusion_table(result.confusion, ax, _HELD_OUT)


def _held_out_cases(result: CrossValidation) -> tuple[Any, Any, pd.Index, Any]:
    places, codes, counts = result._scorer.cases(result._rows[result._order])
    probabilities = result.probabilities
    return codes, probabilities.to_numpy()[places], probabilities.columns, counts


def _held_out_roc(result: CrossValidation, ax: Any, *, event: Any = None) -> Any:
    return pictures.roc_curves(roc_of_codes(*_held_out_cases(result), event=event), ax, _HELD_OUT)


def _held_out_calibration(result: CrossValidation, ax: Any, *, bins: int = 10) -> Any:
    return pictures.calibration_curves(ax, *_held_out_cases(result), bins, _HELD_OUT)


# ---- Comparison -------------------------------------------------------------------------------


def _compared_errors(comparison: Comparison, ax: Any) -> Any:
    table = comparison.table[["error_rate", "lower", "upper"]]
    note = (
        f"{100 * comparison._majority.level:g}% intervals. The dashed line is the error of always "
        "saying the commonest class."
    )
    baseline, label = comparison.baseline["error_rate"], "Held-out error rate"
    return rows.intervals(
        ax, "Methods compared", {"": table}, label, reference=baseline, absent="failed", note=note
    )


def _compared_rocs(comparison: Comparison, ax: Any, *, event: Any = None) -> Any:
    rocs, labels = comparison.rocs, list(comparison._records)
    if not rocs:
        raise DiscrimError("No method has a ROC curve: the held-out rows lack a second class.")
    if event is not None:
        rocs = {label: comparison._records[label].roc_for(event) for label in rocs}
    panels = []
    for at, name in enumerate(next(iter(rocs.values()))._classes):
        lines = [pictures.roc_curve(roc, at, k, labels.index(k)) for k, roc in rocs.items()]
        panels.append((f"{name} against the rest", lines))
    if len(panels) > 1:  # one legend serves all the panels, so it gives the area over all classes
        names = [f"{label} (Hand-Till {roc.auc:.3f})" for label, roc in rocs.items()]
        for _, lines in panels:
            lines[:] = [line._replace(label=name) for line, name in zip(lines, names, strict=True)]
    title = "ROC curves" + f": {panels[0][0]}" * (len(panels) == 1)
    return curves(ax, title, panels, "Sensitivity", square=True, note=_HELD_OUT)


def _compared_recall(comparison: Comparison, ax: Any) -> Any:
    recalls = {label: each.by_class["recall"] for label, each in comparison.confusions.items()}
    table = pd.DataFrame(recalls).T.rename_axis(columns="Actual class")
    texts, scale = table.map("{:.2f}".format, na_action="ignore").fillna(""), "Share found"
    return grids.shaded_table(ax, "Recall by class", table, texts, scale, limits=(0, 1))


# ---- Choosing variables -----------------------------------------------------------------------


def _screening_errors(result: ScreeningCurve, ax: Any) -> Any:
    table, lines = result.table.rename_axis(["method", "Variables kept"]), []
    for place, method in enumerate(table.index.unique("method")):
        own = table.loc[method]
        lines.append(Curve(method, own["error_rate"], place, (own["lower"], own["upper"])))
    return curves(
        ax,
        "Error against the number of variables",
        [("", lines)],
        "Held-out error rate",
        mark=Mark("Commonest class", "y", result.baseline),
        log=_is_wide(lines[0].values.index),
        note="95% intervals. The variables are chosen again in each split.",
    )


def _importance(result: Importance, ax: Any, *, top: int = rows.TOP) -> Any:
    mean, spread = (column for _, column in result.table.items())
    order, cut = rows.leading(mean, top, "most important")
    table = pd.concat([mean, mean - spread, mean + spread], axis=1).iloc[order]
    label = f"Rise in {_METRICS[result.metric].lower()} when shuffled"
    note = f"Means and standard deviations over the permutations. {cut}".strip()
    return rows.intervals(ax, "Permutation importance", {"": table}, label, reference=0, note=note)


def _steps(result: Stepwise, ax: Any) -> Any:
    steps = result.steps
    if steps.empty:
        raise DiscrimError("The search made no move, so there is nothing to draw.")
    column, label = ("aic", "Criterion") if "aic" in steps else ("wilks", "Wilks' lambda")
    values = pd.Series(steps[column].to_numpy(), [move or "(start)" for move in steps["step"]])
    return rows.path(ax, result._path.title, values, label, f"Search: {result._path.description}.")


# ---- Simulation -------------------------------------------------------------------------------


def _simulation_panels(
    result: Simulation, ax: Any, *, x: str | None = None, where: Any = None
) -> Any:
    """The error against a tag, with a panel for each set of scenarios that differ in it alone."""
    table = result.curves(x)
    along = table.columns[table.columns.get_loc("method") + 1]
    table = _matching(table, {} if where is None else where)
    if (count := table["panel"].nunique()) > _MOST_PANELS:
        example = table.iloc[:1, 1:2].to_dict("records")[0]
        raise DiscrimError(
            f"These scenarios make {count:,} panels, and a figure holds {_MOST_PANELS}. Choose "
            f"some by their tags or sizes, as in where={example}."
        )
    panels = []
    for name, panel in table.groupby("panel", sort=False):
        lines = []
        for place, method in enumerate(result.methods):
            own = panel[panel["method"] == method]
            own = own.set_axis(_along(pd.Index(own[along])))
            limits = own["mcr"] - 2 * own["se"], own["mcr"] + 2 * own["se"]
            lines.append(Curve(method, own["mcr"], place, limits))
        if own["bayes_error"].notna().any():
            lines.append(Curve("Bayes error", own["bayes_error"], reference=True))
        panels.append((name, lines))
    title = (len(panels) == 1 and panels[0][0]) or "Simulation"
    note = f"Means of {result.replications:,} replications, with two standard errors either side."
    return curves(ax, title, panels, "Misclassification rate", note=note)


def _matching(table: pd.DataFrame, where: Any) -> pd.DataFrame:
    if not isinstance(where, dict):
        raise DiscrimError(
            f"where must be a dict of tags or sizes and their values, not {where!r}."
        )
    for name, wanted in where.items():
        check_choice("A name in where", name, list(table.loc[:, :"method"].columns[1:-1]))
        table = table[table[name].isin(wanted if dimensions(wanted) else [wanted])]
        if table.empty:
            raise DiscrimError(f"No scenario is left with {name} = {wanted!r}.")
    return table


CROSS_VALIDATION: Kinds = {
    "confusion": _held_out_confusion,
    "roc": _held_out_roc,
    "calibration": _held_out_calibration,
}
COMPARISON: Kinds = {"error": _compared_errors, "roc": _compared_rocs, "recall": _compared_recall}
SCREENING: Kinds = {"error": _screening_errors}
IMPORTANCE: Kinds = {"importance": _importance}
STEPWISE: Kinds = {"steps": _steps}
SIMULATION: Kinds = {"error": _simulation_panels}
