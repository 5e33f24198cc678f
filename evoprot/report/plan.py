"""The report of a learning curve, for planning the next study."""

import pandas as pd

from ..charts import paper
from ..evaluation.planning import LearningCurve
from ..evaluation.subgroups import metric_name
from ..utils.files import PathLike
from .page import picture, write_page


def write_plan_report(
    path: PathLike, curve: LearningCurve, sizes: pd.DataFrame, width: float, source: str
) -> None:
    """Write the page of a `curve` of `source`, with its validation `sizes` for a `width`."""
    pictures = {"learning": picture(paper.learning, curve)}
    if curve.table["stability"].notna().any():
        pictures["stability"] = picture(paper.stability, curve)
    tables = {"rows": curve_table(curve), "sizes": size_table(sizes)}
    write_page(
        path, "plan.html", curve=curve, width=width, source=source, pictures=pictures, **tables
    )


def curve_table(curve: LearningCurve) -> pd.DataFrame:
    """Return the `table` of a `curve`, with headings and words for a reader."""
    table = curve.table.rename(columns={"estimate": metric_name(curve.question)})
    kinds = table.pop("extrapolated").map({True: "forecast", False: "measured"})
    return table.dropna(axis=1, how="all").assign(kind=kinds)


def size_table(sizes: pd.DataFrame) -> pd.DataFrame:
    """Return the `sizes` of a validation, with headings and words for a reader."""
    counts = sizes.iloc[:, 1:].map(lambda count: "too many" if pd.isna(count) else f"{count:,.0f}")
    table = pd.concat([sizes.iloc[:, :1], counts], axis=1).rename(index=metric_name)
    return table.reset_index(allow_duplicates=True)
