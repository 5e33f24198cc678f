"""`evoprot predict`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..errors import InputError
from ..wording import counted
from .options import FILES, PATH, Group, as_flags, command, option, reading
from .output import check_writable, past_results, write_csv

if TYPE_CHECKING:
    import pandas as pd

    from ..data.dataset import Dataset

MOST_ROWS = 20  # in the terminal, when a file gets them all
OUTPUT = Group(
    "Options",
    option("-o", "--out", type=PATH, metavar="FILE", help="Write the predictions as CSV."),
    option("--overwrite", is_flag=True, help="Replace that file if it exists."),
)


@command(OUTPUT, FILES)
@click.argument("model", type=PATH)
@click.argument("data")
def predict(model: Path, data: str, out: Path | None, overwrite: bool, **options: Any) -> None:
    """Classify new samples with a saved model.

    MODEL is a model.json, or the folder that holds it. The features of DATA are matched by name
    or m/z, never by position, and prepared as the training data were.

    \b
    Examples:
      evoprot predict results new-spectra/
      evoprot predict results/model.json new.csv --out predictions.csv
    """
    if out is not None:
        if out.is_dir():
            raise InputError(f"{out} is a folder. Name a file, such as {out / 'predictions.csv'}.")
        if out.exists() and not overwrite:
            raise InputError(f"{out} exists. Choose another file with --out, or add --overwrite.")
        check_writable(out.parent)

    from ..assessment.panels import steps_of
    from ..storage import load
    from . import terminal

    with terminal.progress("Predicting"):
        steps = steps_of(load(model / "model.json" if model.is_dir() else model))
        samples = _read_for(steps, data, past_results(data, reading(options)))
        table = _predictions(steps, samples.X)
    terminal.table(table, MOST_ROWS if out else None)
    terminal.say()
    counts = table["predicted"].value_counts().sort_index()
    tally = ", ".join(f"{count:,} {label}" for label, count in counts.items())
    terminal.say(f"{counted(len(table), 'sample')}: {tally}.")
    if "unknown" in table:
        terminal.say(
            f"Unknown: {(table['unknown'] == 'yes').sum():,}. Such a sample lies beyond every "
            "cluster, and its class is only that of the nearest."
        )
    for part in samples.set_aside:
        if part.what in ("sample", "file", "row"):
            terminal.say(f"Set aside: {as_flags(str(part))}")
    if out is not None:
        out.parent.mkdir(parents=True, exist_ok=True)
        write_csv(table, out)
        terminal.say(f"Wrote {out}")


def _read_for(steps: list[Any], path: str, options: dict[str, Any]) -> Dataset:
    """New data, read as the training data were."""
    import numpy as np

    from ..data.reading import read
    from ..preparation.bin import PpmBins

    first = steps[0]
    if not hasattr(first, "feature_names_in_"):
        raise InputError(
            "This model was fitted without feature names, so no file can be matched to it. "
            "Fit it on a DataFrame."
        )
    features = first.feature_names_in_[first.used_ if steps[1:] else first.panel_]
    # Bins that merge nothing record that the training spectra were binned as they were read.
    bins = [one for one in steps if isinstance(one, PpmBins)]
    if bins and np.array_equal(bins[0].centres_, bins[0].mz_):
        options["ppm"] = bins[0].ppm
    elif "ppm" in options:
        features = ()
    return read(path, labelled=False, features=features, **options)


def _predictions(steps: list[Any], X: pd.DataFrame) -> pd.DataFrame:
    import numpy as np
    import pandas as pd

    *preparation, search = steps
    for step in preparation:
        X = step.transform(X)
    table = {"sample": X.index, "predicted": search.predict(X)}
    if hasattr(search, "predict_unknown"):
        table["unknown"] = np.where(search.predict_unknown(X), "yes", "no")
    chances = zip(search.classes_, search.predict_proba(X).T, strict=True)
    return pd.DataFrame(table | {f"p({label})": chance for label, chance in chances})
