"""The report of a validation."""

import numpy as np
import pandas as pd

from ..evaluation.validation import Validation
from ..utils.files import PathLike
from .page import outcome_pictures, write_page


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
        pictures=outcome_pictures(validation),
        markers=marker_table(validation),
    )


def marker_table(validation: Validation) -> pd.DataFrame:
    """Return the `markers` of a `validation`, with headings and words for a reader."""
    table = validation.markers.rename(columns=lambda name: name.replace("_", " "))
    table["same direction"] = np.where(table["same direction"], "yes", "no")
    return table.dropna(axis=1, how="all").reset_index()
