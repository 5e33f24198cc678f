"""What `evoprot.compare` found. `dataset` chooses among a study's data sets."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ..core.errors import InputError, listing, unknown
from ..evaluation.comparison.convergence import ALL
from ..evaluation.comparison.questions import SCORE
from .style import ACCENT, FAINT, GREY, axes, colour, line_style, name_rows, plain, wrapped

if TYPE_CHECKING:
    from ..evaluation.comparison.study import Study

MEASURES = {
    "size": "panel size",
    "search_score": "search score",
    "evaluations_to_target": "evaluations to the target",
}
SHAPES = "osD^vP"
MOST_PAIRS = 15


def convergence_bands(
    study: Study,
    against: str = "evaluations",
    *,
    dataset: str | None = None,
    fitness: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Each variant's best score against "evaluations" or "seconds": the median and quartiles."""
    curves = only(study.curves, axis=against, dataset=dataset, fitness=fitness)
    word = "score" if study.maximize[curves["fitness"].iloc[0]] else "cost"
    ax = axes(ax, against.capitalize(), f"Best search {word} (not accuracy)")
    for name, curve in curves.groupby("variant", sort=False):
        style, at = line_style(number_of(study, name)), curve["at"]
        ax.fill_between(at, curve["low"], curve["high"], color=style["color"], alpha=0.14, lw=0)
        ax.plot(
            at, curve["median"], label=plain(name, 40), marker="o" if len(at) == 1 else "", **style
        )
    ax.locator_params(axis="x", nbins=5)
    ax.xaxis.set_major_formatter("{x:,.10g}")
    ax.legend(frameon=False, fontsize="small")
    return ax


def paired_differences(
    study: Study,
    measure: str | None = None,
    *,
    dataset: str | None = None,
    fitness: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Differences between variants with 95% intervals. Filled ones survive Holm's correction.

    Of more than 15 pairs, those with the least p-values are drawn.
    """
    measure = measure or main_measure(study)
    tests = only(study.tests, measure=measure, dataset=dataset, fitness=fitness)
    tests = tests.sort_values("p_value", kind="stable").head(MOST_PAIRS).sort_index()
    ax = axes(ax, f"Difference in {in_words(measure)}", "Pair of variants")
    ax.axvline(0, color=GREY, linestyle=":", linewidth=1)
    for row, test in enumerate(tests.itertuples()):
        shade, fill = (GREY, "white") if pd.isna(test.better) else (ACCENT, ACCENT)
        ax.plot([test.low, test.high], [row, row], color=shade, lw=2, solid_capstyle="round")
        ax.plot(test.difference, row, "o", color=shade, markerfacecolor=fill, mew=1.5)
    pairs = zip(tests["first"], tests["second"], strict=True)
    name_rows(ax, [" \N{MINUS SIGN} ".join(plain(name, 40) for name in pair) for pair in pairs])
    ax.locator_params(axis="x", nbins=6)
    if measure == study.error:
        ax.xaxis.set_major_formatter(lambda share, _: f"{100 * share + 0:.3g}")
        ax.set_xlabel(f"{ax.get_xlabel()} (points)")
    return ax


def error_against_size(study: Study, *, dataset: str | None = None, ax: Axes | None = None) -> Axes:
    """Each variant's held-out error with its 95% interval, against its mean panel size.

    A variant that selects no features is a level line.
    """
    summary = study.summary.reset_index()
    summary = summary if "dataset" in summary else summary.assign(dataset=next(iter(study.folds)))
    summary = only(summary.dropna(subset=study.error), dataset=dataset)
    ax = axes(ax, "Markers in the panel (mean)", in_words(study.error).capitalize())
    for row in summary.assign(error=summary[study.error]).itertuples():
        number, name = number_of(study, row.variant), plain(row.variant, 40)
        if pd.isna(row.size):
            ax.axhline(row.error, color=colour(number), linestyle="--", lw=1, label=name)
            continue
        ax.plot([row.size, row.size], [row.low, row.high], color=colour(number), lw=1.2, alpha=0.6)
        shape = SHAPES[number % len(SHAPES)]
        ax.plot(row.size, row.error, shape, color=colour(number), label=name)
    ax.set(ylim=(0, None), xlim=(0, 1.1 * summary["size"].fillna(1).max()))
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    ax.yaxis.set_major_formatter(lambda share, _: f"{100 * share:.3g}%")
    ax.legend(frameon=False, fontsize="small")
    return ax


def mean_ranks(
    study: Study,
    measure: str | None = None,
    *,
    dataset: str | None = None,
    fitness: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Each variant's mean rank: over splits, runs or data sets."""
    measure = measure or main_measure(study)
    ranks = only(study.ranks, measure=measure, dataset=dataset, fitness=fitness)
    ranks, rows = ranks.sort_values("mean_rank", kind="stable"), range(len(ranks))
    ax = axes(ax, f"Mean rank by {in_words(measure)} (1 is best)", "Variant")
    ax.hlines(rows, 1, len(ranks), FAINT, zorder=0)
    for row, name, rank in zip(rows, ranks["variant"], ranks["mean_rank"], strict=True):
        number = number_of(study, name)
        ax.plot(rank, row, SHAPES[number % len(SHAPES)], color=colour(number))
    name_rows(ax, [wrapped(name, 24) for name in ranks["variant"]])
    ax.xaxis.set_major_locator(MaxNLocator(8, integer=True))
    ax.spines["left"].set_visible(False)
    return ax


def main_measure(study: Study) -> str:
    return study.error if study.optimum is None else SCORE


def in_words(measure: str) -> str:
    return MEASURES.get(measure, f"held-out {measure.replace('_', ' ')}")


def number_of(study: Study, variant: str) -> int:
    """A variant has one colour in all plots."""
    return int(study.trials["variant"].unique().tolist().index(variant))


def only(table: pd.DataFrame, **wanted: Any) -> pd.DataFrame:
    """The rows with these values. None will do where there is no choice, or a row for all."""
    if table.empty:
        raise InputError("The study has no results of this kind to plot.")
    for column, value in wanted.items():
        choices = table[column].dropna().unique().tolist()
        if value is None and len(choices) > 1:
            if ALL not in choices:
                raise InputError(f"Say which {column} to plot: {listing(choices)}.")
            value = ALL
        if value is not None:
            if value not in choices:
                raise unknown(f"{column} in this study:", value, choices)
            table = table[table[column] == value]
    return table
