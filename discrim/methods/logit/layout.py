"""Logistic regressions as text, laid out as R's ``glm`` and ``multinom`` print theirs."""

from __future__ import annotations

from typing import TYPE_CHECKING

from discrim.report.rstyle import (
    STAR_LEGEND,
    format_numbers,
    print_coefficients,
    print_matrix,
    print_vector,
    visible,
)
from discrim.report.summary import Section

if TYPE_CHECKING:
    from discrim.methods.logit import BinaryLogitFit, LogitFit, MultinomialLogitFit


def printed_glm(fit: BinaryLogitFit) -> str:
    """As ``print.glm``."""
    values = fit.coefficients
    table = "Coefficients:\n" + print_vector(values.index, format_numbers(values, 4), gap=2)
    null, residual, aic = (_signif(x, 4) for x in (fit.null_deviance, fit.deviance, fit.aic))
    return (
        f"{visible(_event_line(fit))}\n\n{table if len(values) else 'No coefficients'}\n\n"
        f"Degrees of Freedom: {fit.df_null} Total (i.e. Null);  {fit.df_residual} Residual\n"
        f"Null Deviance:\t    {null} \nResidual Deviance: {residual} \tAIC: {aic}"
        + _separation_line(fit)
    )


def glm_sections(fit: BinaryLogitFit) -> list[Section]:
    """As ``summary.glm``."""
    table = fit.coef_table
    coefficients = print_coefficients(table, table.index) if len(table) else "No coefficients"
    null, residual = format_numbers([fit.null_deviance, fit.deviance], 5)
    width = len(str(fit.df_null))
    deviances = (
        "(Dispersion parameter for binomial family taken to be 1)\n\n"
        f"    Null deviance: {null}  on {fit.df_null:{width}}  degrees of freedom\n"
        f"Residual deviance: {residual}  on {fit.df_residual:{width}}  degrees of freedom\n"
        f"AIC: {format_numbers(fit.aic, 5)[0]}\n\n"
        f"Number of Fisher Scoring iterations: {fit.iterations}"
    )
    return [
        Section("model", "Model", note=_event_line(fit)),
        Section("coefficients", _coefficients_title(fit), table, text=coefficients),
        Section("fit", "Fit", fit._fit_table(), digits=5, text=deviances),
    ]


def printed_multinom(fit: MultinomialLogitFit) -> str:
    """As ``print.multinom``."""
    values = fit.coefficients
    return (
        f"{visible(_reference_line(fit))}\n\nCoefficients:\n"
        f"{print_matrix(values, values.index, values.columns)}\n\n"
        f"{_deviance_lines(fit)}{_separation_line(fit)}"
    )


def multinom_sections(fit: MultinomialLogitFit) -> list[Section]:
    """A table like that of ``summary.glm`` for each class."""
    table, names = fit.coef_table, fit._training.blueprint.columns
    parts = [
        f"{visible(label)}:\n{print_coefficients(block, names)}"
        for label, block in zip(
            fit._others, table.to_numpy().reshape(len(fit._others), len(names), 4), strict=True
        )
    ]
    legend = f"\n---\n{STAR_LEGEND}"
    text = "\n\n".join(parts)
    text = text.replace(legend, "") + legend * (legend in text)
    return [
        Section("model", "Model", note=_reference_line(fit)),
        Section("coefficients", _coefficients_title(fit), table, text=text),
        Section("fit", "Fit", fit._fit_table(), digits=5, text=_deviance_lines(fit)),
    ]


def _event_line(fit: BinaryLogitFit) -> str:
    return (
        f"Probability of {str(fit.event)!r} against {str(fit.reference)!r}, "
        f"{fit._options.link} link{_firth(fit)}"
    )


def _reference_line(fit: LogitFit) -> str:
    return f"Multinomial logit: each class against {str(fit.reference)!r}{_firth(fit)}"


def _firth(fit: LogitFit) -> str:
    return ", with Firth's bias reduction" if fit._options.firth else ""


def _coefficients_title(fit: LogitFit) -> str:
    aliased = f" ({len(fit.aliased)} not defined because of singularities)"
    return "Coefficients" + aliased * bool(fit.aliased)


def _deviance_lines(fit: LogitFit) -> str:
    deviance, aic = (format_numbers(value)[0] for value in (fit.deviance, fit.aic))
    return f"Residual Deviance: {deviance} \nAIC: {aic} "


def _separation_line(fit: LogitFit) -> str:
    if not fit.separation:
        return ""
    return f"\n\n{fit.separation.kind.capitalize()} separation: not every estimate is finite."


def _signif(value: float, digits: int) -> str:
    return format_numbers(float(f"{value:.{digits}g}"))[0]
