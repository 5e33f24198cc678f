"""`evoprot predict`."""

from pathlib import Path
from typing import Any

import click

from ..core.errors import InputError
from ..core.files import require_writable
from ..core.wording import counted
from ..report.output import write_csv
from .options import FILES, PATH, Group, as_flags, command, option, past_results, reading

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
        require_writable(out.parent, "Results")

    from ..reading.read import read
    from ..search.pipelines import predictor_in
    from ..search.saving import load
    from . import terminal

    with terminal.progress("Predicting"):
        predictor = predictor_in(load(model / "model.json" if model.is_dir() else model))
        given, needed = past_results(data, reading(options)), predictor.reading_options()
        if "ppm" in given.keys() - needed.keys():  # the model's own axis would undo the bins
            del needed["features"]
        samples = read(data, labelled=False, **given | needed)
        table = predictor.table(samples.X)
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
