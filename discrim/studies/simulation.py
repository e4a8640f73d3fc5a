"""The result of a simulation study, and the tables made from it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from discrim.arrays import Floats
from discrim.errors import DiscrimError, suggestion
from discrim.options import check_choice, check_number
from discrim.plots.kinds import Kinds, Plottable
from discrim.report.summary import Section, Summary
from discrim.runtime.threads import serial_blas
from discrim.studies.learners import TROUBLES, as_frame
from discrim.studies.replications import Sampler, Tally
from discrim.studies.scenarios import Scenario

_KEYS = ("scenario", "method")
_VALUES = ("mcr", "se", "sd", "bayes_error", "replications", *TROUBLES)
_RATES = ".4f"


def is_column(name: str) -> bool:
    """Whether the tables use this name, so that a tag cannot."""
    return name in (*_KEYS, *_VALUES, "panel") or bool(re.fullmatch(r"n\d+", name))


class Cells(NamedTuple):
    """A finished scenario, with each method's tally by its label."""

    sampler: Sampler
    tallies: dict[str, Tally]

    def rates(self, method: str) -> Floats:
        """The misclassification rate of each replication; missing after a failure."""
        return self.tallies[method].mistakes.sum(axis=1) / self.validation_sizes.sum()

    @property
    def validation_sizes(self) -> Floats:
        """The rows of each class in a validation set."""
        return np.array(self.sampler.scenario.sizes) * float(self.sampler.validation_factor)


@dataclass(frozen=True, eq=False)
class Replication:
    """The data of one replication, and the seed from which every method was tuned and fitted."""

    training: pd.DataFrame
    validation: pd.DataFrame
    seed: int


class Simulation(Plottable):
    """The result of `discrim.simulate`."""

    def __init__(self, finished: Sequence[Cells], unfinished: Mapping[Any, Scenario]) -> None:
        self._cells = {cells.sampler.label: cells for cells in finished}
        self._unfinished = unfinished
        self._first = finished[0]

    @property
    def seed(self) -> int:
        """The seed that repeats this study, or any part of it."""
        return self._first.sampler.seed

    @property
    def methods(self) -> list[str]:
        """The methods' labels."""
        return list(self._first.tallies)

    @property
    def replications(self) -> int:
        """The replications of each scenario."""
        return len(self._first.rates(self.methods[0]))

    @property
    def unfinished(self) -> dict[Any, Scenario]:
        """The scenarios that an interrupt left undone, ready to be given to `simulate`."""
        return dict(self._unfinished)

    # ---- Long tables --------------------------------------------------------------------------

    @property
    def table(self) -> pd.DataFrame:
        """A row a scenario and method.

        After the tags and the sizes come `mcr`, the mean misclassification rate; `se`, its Monte
        Carlo standard error; `sd`, the spread of one replication; `bayes_error`; the
        `replications` that gave a rate; and those with `separations`, other `warnings`, and
        `failures`, which gave none.
        """
        rows = []
        for cells, method, tally in self._each():
            rates = cells.rates(method)
            counts = [
                tally.trouble[kind].times if kind in tally.trouble else 0 for kind in TROUBLES
            ]
            bayes = cells.sampler.scenario.bayes_error
            rows.append([*_estimate(rates), bayes, np.count_nonzero(rates >= 0), *counts])
        values = pd.DataFrame(rows, self._index, list(_VALUES))
        described = self._described.loc[self._index.get_level_values(0)].set_axis(self._index)
        return pd.concat([described, values], axis=1)

    @property
    def rates(self) -> pd.DataFrame:
        """Every misclassification rate: a row a scenario and replication, a column a method."""
        levels = [list(self._cells), range(self.replications)]
        columns = {
            method: np.concatenate([cells.rates(method) for cells in self._cells.values()])
            for method in self.methods
        }
        return pd.DataFrame(columns, _product(levels, ["scenario", "replication"]))

    @property
    def by_class(self) -> pd.DataFrame:
        """The `mcr` and `se` among the rows of each class."""
        rows = [
            (cells.sampler.label, method, number, *_estimate(rates)[:2])
            for cells, method, tally in self._each()
            for number, rates in enumerate((tally.mistakes / cells.validation_sizes).T, 1)
        ]
        return _long(rows, "class", ["mcr", "se"])

    @property
    def trouble(self) -> pd.DataFrame:
        """Each kind of trouble in a cell: its `count`, the `first` replication and its message."""
        rows = [
            (cells.sampler.label, method, kind, *tally.trouble[kind])
            for cells, method, tally in self._each()
            for kind in TROUBLES
            if kind in tally.trouble
        ]
        return _long(rows, "kind", ["count", "first", "message"])

    @property
    def chosen(self) -> pd.DataFrame:
        """The settings that tuning chose, with their `count` of replications, commonest first."""
        rows = [
            (cells.sampler.label, method, *counted)
            for cells, method, tally in self._each()
            for counted in sorted(tally.chosen.items(), key=lambda counted: -counted[1])
        ]
        return _long(rows, "setting", ["count"])

    def differences(self, reference: str | None = None) -> pd.DataFrame:
        """Each method's rate less that of `reference`, by default the first method.

        The methods share their data, so `se` is that of the paired differences.
        """
        reference = self.methods[0] if reference is None else reference
        check_choice("reference", reference, self.methods)
        rows = [
            _estimate(cells.rates(method) - cells.rates(reference))[:2]
            for cells, method, _ in self._each()
        ]
        table = pd.DataFrame(rows, self._index, ["difference", "se"])
        return table[self._index.get_level_values(1) != reference]

    # ---- Other layouts ------------------------------------------------------------------------

    def pivot(self, values: str = "mcr") -> pd.DataFrame:
        """One column of `table`, with a row a scenario and a column a method.

        Rows are labelled by the tags and sizes, if all scenarios have them and differ in them.
        """
        check_choice("values", values, _VALUES)
        return self._wide(self.table[values])

    def curves(self, x: str | None = None) -> pd.DataFrame:
        """The rates against `x`, in order for drawing: a tag (by default the last), or "n" rows.

        A `panel` holds the scenarios that differ in `x` alone, and has a curve for each `method`.
        "scenario" gives one panel along the labels: the default if only they tell scenarios apart.
        """
        described = self._described
        tags = [name for name in described if not is_column(name)]
        totals = [sum(cells.sampler.scenario.sizes) for cells in self._cells.values()]
        if x is None:
            alike = described.duplicated().any() if tags else len(set(totals)) < len(totals)
            x = "scenario" if alike else tags[-1] if tags else "n"
        check_choice("x", x, dict.fromkeys([*tags, "n", "scenario"]))
        table = self.table.reset_index()
        if x == "scenario":
            described = described.index.to_frame()
        elif x == "n":
            described = described[tags].assign(n=described.get("n", totals))
            table["n"] = described["n"].repeat(len(self.methods)).array
        if described.duplicated().any():
            raise DiscrimError(
                "Some scenarios agree in their tags and size, so no curve tells them apart. Give "
                "each Scenario tags=, such as {'d': 0.5}, or use x='scenario'."
            )
        others = described.drop(columns=x)
        naming = [n for n in others if is_column(n) or others[n].nunique(dropna=False) > 1]
        panels = [
            ", ".join(f"{name} = {_spelt(row[name])}" for name in naming if pd.notna(row[name]))
            for row in described.to_dict("records")
        ]
        table["panel"] = np.repeat(panels, len(self.methods))
        # Panels, methods and text keep the order in which they were given.
        table = table.dropna(subset=x).sort_values(
            ["panel", "method", x], key=lambda v: v if v.dtype.kind in "if" else v.factorize()[0]
        )
        columns = ["panel", *others, "method", x, "mcr", "se", "bayes_error"]
        return table[columns].reset_index(drop=True)

    def replication(self, scenario: Any, number: int = 0) -> Replication:
        """Draw one replication again, to look into it with `discriminate` or `tune`."""
        if scenario not in list(self._cells):
            hint = suggestion(scenario, map(str, self._cells))
            raise DiscrimError(f"The study has no scenario {scenario!r}. {hint}")
        check_number("number", number, whole=True, at_least=0, below=self.replications)
        sampler = self._cells[scenario].sampler
        with serial_blas:
            x, codes, seed = sampler.training(int(number))
            return Replication(as_frame(x, codes), as_frame(*sampler.validation(int(number))), seed)

    # ---- Output -------------------------------------------------------------------------------

    def summary(self) -> Summary:
        """The report: rates, their standard errors, paired differences, classes and trouble."""
        table, by_class = self.table, self.by_class
        parts = [("se", "Monte Carlo standard errors", table["se"])]
        if len(self.methods) > 1:
            differences, title = self.differences(), f"Paired differences from {self.methods[0]}"
            parts.append(("differences", title, differences["difference"]))
            parts.append(("differences_se", "Their standard errors", differences["se"]))
        for number, rates in by_class.groupby("class")["mcr"]:
            parts.append((f"class_{number}", f"Rates in class {number}", rates))
        sections = [self._rates_section(table)]
        sections += [Section(key, title, self._shown(v), formats=_RATES) for key, title, v in parts]
        sections += self._troubles(table)
        return Summary("Simulation study", self._heading(), sections, self._figures)

    def _kinds(self) -> Kinds:
        from discrim.studies.pictures import SIMULATION

        return SIMULATION

    def __repr__(self) -> str:
        table = self.table
        sections = [self._rates_section(table), *self._troubles(table)]
        return str(Summary("Simulation study", self._heading(), sections))

    def _heading(self) -> list[str]:
        sampler, count = self._first.sampler, len(self._cells)
        lines = [
            f"Scenarios: {count:,}; replications of each: {self.replications:,}; seed: {self.seed}",
            "One training set a scenario: the standard errors leave out the luck of that draw."
            if sampler.train_once
            else "Every replication draws a new training set and a new validation set.",
        ]
        if shared := self._shared:
            tags = ", ".join(f"{name} = {_spelt(value)}" for name, value in shared.items())
            lines.insert(1, f"In every scenario: {tags}")
        if self._unfinished:
            lines.append(f"Interrupted, with {len(self._unfinished):,} more in .unfinished.")
        return lines

    def _rates_section(self, table: pd.DataFrame) -> Section:
        wide, largest = self._shown(table["mcr"]), table["se"].max()
        bayes = table["bayes_error"].to_numpy()[:: len(self.methods)]
        if not np.isnan(bayes).all():
            wide.insert(wide.shape[1], "Bayes error", bayes, allow_duplicates=True)
        note = f"The largest Monte Carlo standard error is {largest:{_RATES}}."
        return Section("mcr", "Misclassification rates", wide, note * pd.notna(largest), _RATES)

    def _troubles(self, table: pd.DataFrame) -> list[Section]:
        counts = table[list(TROUBLES)].groupby("method", sort=False).sum()
        if not counts.any(axis=None):
            return []
        note = "See .table for the counts by scenario, and .trouble for the messages."
        trouble = self.trouble
        failed = trouble["message"][trouble["kind"] == "failures"]
        if len(failed):
            note = f"A rate is the mean of the replications that did not fail. {note} "
            note += f"The first failure, of {failed.index[0][1]}: {failed.iloc[0]}"
        title = f"Replications with trouble, of {self.replications * len(self._cells):,} a method"
        return [Section("trouble", title, counts[counts.any(axis=1)], note)]

    # ---- Shared parts -------------------------------------------------------------------------

    def _each(self) -> Iterator[tuple[Cells, str, Tally]]:
        for cells in self._cells.values():
            for method, tally in cells.tallies.items():
                yield cells, method, tally

    @property
    def _index(self) -> pd.MultiIndex:
        return _product([list(self._cells), self.methods], _KEYS)

    @property
    def _described(self) -> pd.DataFrame:
        """A row a scenario: its tags and sizes, with the tag that varies in a panel at the end."""
        scenarios = [cells.sampler.scenario for cells in self._cells.values()]
        tags = pd.DataFrame([scenario.tags for scenario in scenarios])
        sizes = pd.DataFrame([dict(enumerate(each.sizes, 1)) for each in scenarios]).add_prefix("n")
        last = next((list(each.tags)[-1:] for each in scenarios if each.tags), [])
        table = pd.concat([tags.drop(columns=last), sizes, tags[last]], axis=1)
        return table.set_axis(pd.Index(list(self._cells), name="scenario"))

    @property
    def _tags_identify(self) -> bool:
        """Whether tags and sizes can stand in for the scenarios' labels."""
        described = self._described
        tagged = all(cells.sampler.scenario.tags for cells in self._cells.values())
        return bool(
            tagged and described.notna().all(axis=None) and not described.duplicated().any()
        )

    @property
    def _shared(self) -> dict[str, Any]:
        """The tags and sizes that a report states once, since they tell no rows apart."""
        if len(self._cells) < 2 or not self._tags_identify:
            return {}
        return {name: v.iloc[0] for name, v in self._described.items() if v.nunique() == 1}

    def _shown(self, values: pd.Series) -> pd.DataFrame:
        return self._wide(values).droplevel(list(self._shared))

    def _wide(self, values: pd.Series) -> pd.DataFrame:
        described = self._described
        methods = values.index.unique("method").rename(None)
        wide = values.unstack("method").reindex(index=described.index, columns=methods)
        return wide.set_axis(pd.MultiIndex.from_frame(described)) if self._tags_identify else wide


def _estimate(values: Floats) -> tuple[float, float, float]:
    """The mean of the values that are not missing, its standard error, and their spread."""
    values = values[~np.isnan(values)]
    if len(values) < 2:
        return values[0] if len(values) else np.nan, np.nan, np.nan
    sd = values.std(ddof=1)
    return values.mean(), sd / np.sqrt(len(values)), sd


def _product(levels: Sequence[Sequence[Any]], names: Sequence[str]) -> pd.MultiIndex:
    """Levels in their given order, so that pandas takes the rows as sorted."""
    codes = np.indices([len(level) for level in levels]).reshape(len(levels), -1)
    return pd.MultiIndex(levels, codes, names=names)


def _long(rows: Sequence[tuple[Any, ...]], key: str, columns: Sequence[str]) -> pd.DataFrame:
    """A table with several rows to a cell, which `key` tells apart."""
    table = pd.DataFrame(rows, columns=[*_KEYS, key, *columns])
    codes, levels = zip(*(table.pop(name).factorize() for name in _KEYS), strict=True)
    return table.set_axis(pd.MultiIndex(levels, codes, names=_KEYS))


def _spelt(value: Any) -> str:
    return f"{value:.15g}" if isinstance(value, float) else str(value)
