"""A fitted search in a few lines, for a terminal, a notebook or a report."""

from html import escape

import pandas as pd

from ..utils.wording import cell, counted, printable, shortened
from .fitted import FittedSearch

MOST_ROWS = 20
MOST_STAND_INS = 3
CAUTION = "A search's own score overstates its accuracy: evoprot.assess measures that."


def panel_table(search: FittedSearch) -> pd.DataFrame:
    """`markers_` for reading: the names come first, and positions are left out."""
    features = search.predictor_.features
    table = search.markers_.drop(columns=["column", "mz", "stand_ins"], errors="ignore")
    if any(search.stand_ins_):
        offers = (found[:MOST_STAND_INS] for found in search.stand_ins_)
        table["stand-ins"] = [features.readable(column for column, _ in one) for one in offers]
    table.insert(0, "marker" if features.mz is None else "m/z", features.readable(search.panel_))
    return table.reset_index(drop=True)


def unconfirmed(search: FittedSearch) -> str:
    """What to say before all else, if no marker is confirmed."""
    if "confirmed" in search.evidence_.get("evidence", ["confirmed"]):
        return ""
    return (
        "No marker is confirmed. A search of this many features could have found each by chance, "
        "so they are leads at most."
    )


def as_text(search: FittedSearch) -> str:
    table = _shown(search).map(lambda text: shortened(text, 40)).to_string(index=False)
    lines = unconfirmed(search), _opening(search), table, _effort(search), CAUTION
    return "\n".join(filter(None, lines))


def as_html(search: FittedSearch) -> str:
    table = _shown(search).to_html(index=False, border=0)
    opening = f"{unconfirmed(search)} {_opening(search)}".strip()
    return f"<p>{escape(opening)}</p>{table}<p>{escape(_effort(search))} {CAUTION}</p>"


def _shown(search: FittedSearch) -> pd.DataFrame:
    return panel_table(search).head(MOST_ROWS).map(cell)


def _opening(search: FittedSearch) -> str:
    size, aim = len(search.panel_), printable(search.predictor_.outcome.describe())
    cut = f" (the first {MOST_ROWS}; markers_ has all)" if size > MOST_ROWS else ""
    return f"A panel of {size:,} among {counted(search.n_features_in_, 'feature')}, for {aim}{cut}:"


def _effort(search: FittedSearch) -> str:
    return (
        f"Scored {counted(search.n_evaluations_, 'panel')} in "
        f"{counted(search.n_generations_, 'generation')}; stopped by {search.stop_reason_!r}."
    )
