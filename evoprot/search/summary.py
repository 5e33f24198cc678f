"""A fitted search in a few lines, for a terminal, a notebook or a report."""

from __future__ import annotations

from html import escape
from typing import TYPE_CHECKING

import pandas as pd

from ..wording import cell, counted, printable, series, shortened

if TYPE_CHECKING:
    from .estimator import PanelSearch

MOST_ROWS = 20
MOST_STAND_INS = 3
CAUTION = "A search's own score overstates its accuracy: evoprot.assess measures that."


def marker_label(search: PanelSearch, name: str) -> str:
    """A feature's name, or its m/z without the digits that no instrument resolves."""
    return name if search.mz_ is None else f"{float(name):.7g}"


def panel_table(search: PanelSearch) -> pd.DataFrame:
    """`markers_` for reading: the names come first, and positions are left out."""
    table = search.markers_.drop(columns=["column", "mz"], errors="ignore")
    if "stand_ins" in table:
        table["stand-ins"] = [
            [marker_label(search, name) for name in names[:MOST_STAND_INS]]
            for names in table.pop("stand_ins")
        ]
    labels = [marker_label(search, name) for name in table.index]
    table.insert(0, "marker" if search.mz_ is None else "m/z", labels)
    return table.reset_index(drop=True)


def as_text(search: PanelSearch) -> str:
    table = _shown(search).map(lambda text: shortened(text, 40)).to_string(index=False)
    return "\n".join([_opening(search), table, _effort(search), CAUTION])


def as_html(search: PanelSearch) -> str:
    table = _shown(search).to_html(index=False, border=0)
    return f"<p>{escape(_opening(search))}</p>{table}<p>{escape(_effort(search))} {CAUTION}</p>"


def _shown(search: PanelSearch) -> pd.DataFrame:
    return panel_table(search).head(MOST_ROWS).map(cell)


def _opening(search: PanelSearch) -> str:
    size = len(search.panel_)
    cut = f" (the first {MOST_ROWS}; markers_ has all)" if size > MOST_ROWS else ""
    return (
        f"A panel of {size:,} among {counted(search.n_features_in_, 'feature')}, to tell "
        f"{printable(series(search.classes_.tolist()))} apart{cut}:"
    )


def _effort(search: PanelSearch) -> str:
    return (
        f"Scored {counted(search.n_evaluations_, 'panel')} in "
        f"{counted(search.n_generations_, 'generation')}; stopped by {search.stop_reason_!r}."
    )
