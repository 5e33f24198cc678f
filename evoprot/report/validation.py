"""The report of a validation."""

import numpy as np
import pandas as pd

from ..charts.paper import compared, effects, marker_names, with_interval
from ..evaluation.validation import Validation
from ..utils.files import PathLike
from .page import WIDE, outcome_pictures, picture, subgroup_rows, write_page


def write_validation_report(path: PathLike, validation: Validation, source: str = "") -> None:
    """Write the HTML report of an external validation.

    Parameters
    ----------
    path
        The file to write.
    validation
        What `evoprot.validate` returned.
    source
        The name of the cohort, for the title.
    """
    write_page(
        path,
        "validation.html",
        result=validation,
        source=source,
        pictures=outcome_pictures(validation)
        | {"effects": picture(effects, validation, width=WIDE)},
        tested=validation.outcome.take(validation.metrics.held.rows),
        effects=effect_table(validation),
        subgroup_rows=subgroup_rows(validation),
        markers=marker_table(validation),
    )


def effect_table(validation: Validation) -> pd.DataFrame:
    """Return the `effects` of a `validation`, with each interval beside its estimate."""
    found = validation.effects
    table = pd.DataFrame({"marker": marker_names(validation), "per": found["per"].to_numpy()})
    if "contrast" in found and found["contrast"].nunique() > 1:
        classes, reference = compared(validation)
        table[f"versus {reference}"] = classes
    for name, first in ((validation.outcome.effect, 0), ("alone", 3)):
        table[name] = list(map(with_interval, found.iloc[:, first : first + 3].to_numpy()))
    return table


def marker_table(validation: Validation) -> pd.DataFrame:
    """Return the `markers` of a `validation`, with headings and words for a reader."""
    table = validation.markers.rename(columns=lambda name: name.replace("_", " "))
    table["same direction"] = np.where(table["same direction"], "yes", "no")
    return table.dropna(axis=1, how="all").reset_index()
