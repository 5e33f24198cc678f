"""The commands that apply a saved model: `predict`, `validate` and `recalibrate`."""

from __future__ import annotations

from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..report.output import VALIDATION_FILES, Destination, write_csv, write_estimates
from ..utils.errors import InputError, listing
from ..utils.files import require_writable
from ..utils.wording import counted
from .options import (
    FILES,
    OUTPUT,
    PATH,
    ROLES,
    VERBOSE,
    Group,
    as_flags,
    command,
    data_argument,
    ignoring_results,
    metric_options,
    option,
    reading,
    title_of,
)
from .process import importing

if TYPE_CHECKING:
    from ..data.dataset import Dataset

MOST_ROWS = 20  # The terminal shows this many rows of a table that is also written to a file.
OVERWRITE = option("--overwrite", is_flag=True, help="Replace that file if it exists.")
PREDICTIONS = Group(
    "Options",
    option("-o", "--out", type=PATH, metavar="FILE", help="Write the predictions as CSV."),
    OVERWRITE,
    option("--group", metavar="COLUMN", help="Each sample's subject, who gets one answer."),
    option("--each-sample", is_flag=True, help="Do not combine a subject's replicates."),
)
METRICS = Group("Options", *metric_options())
NEW_MODEL = Group(
    "Options",
    option("-o", "--out", type=PATH, metavar="FILE", required=True, help="The new model."),
    option("--mixed", is_flag=True, help="DATA has no classes, and is a mix like in training."),
    OVERWRITE,
)


@command(PREDICTIONS, FILES)
@click.argument("model", type=PATH)
@data_argument()
def predict(model: Path, data: Any, out: Path | None, overwrite: bool, **options: Any) -> None:
    """Predict for new samples with a saved model.

    MODEL is a model.json, or the folder that holds it. The features of DATA are matched by name
    or m/z, never by position, and prepared as the training data were. A failed or foreign sample
    gets no call, but the reason. With a --prevalence in the run, p is the risk at that prevalence.

    \b
    Examples:
      evoprot predict results new-spectra/
      evoprot predict results/model.json new.csv --out predictions.csv
    """
    _require_free(out, overwrite, "predictions.csv")
    with importing():
        from ..evaluation.calling import call
        from ..search.pipelines import predictor_in
        from . import terminal

    with terminal.progress("Predicting"):
        loaded, samples = _model_and_data(model, data, options, labelled=False)
        predictor = predictor_in(loaded)
        # Samples from before and after a treatment are no replicates.
        are_replicates = options["group"] or not predictor.profile.is_paired
        groups = samples.groups if are_replicates and not options["each_sample"] else None
        calls, unit = call(loaded, samples, groups), "sample" if groups is None else "subject"
    table = calls.rename(columns={"call": "predicted"}).reset_index(names=unit)
    reasons = table.pop("reason")
    if "unknown" in table:
        table["unknown"] = table["unknown"].map({True: "yes", False: "no"})
    terminal.table(table, MOST_ROWS if out else None)
    terminal.say()
    terminal.say(f"{counted(len(table), unit)}: {predictor.outcome.tally(calls['call'])}.")
    for heading, text in predictor.rule():
        terminal.say(f"{heading}: {text}")
    for reason, refused in islice(table.groupby(reasons, sort=False), MOST_ROWS):
        terminal.say(f"No call for {listing(refused[unit].tolist())}: {reason}")
    if "unknown" in table:
        terminal.say(
            f"Unknown: {(table['unknown'] == 'yes').sum():,}. Such a sample lies beyond every "
            "cluster, and its class is only that of the nearest."
        )
    for part in samples.set_aside:
        if part.what in ("sample", "file", "row"):
            terminal.say(f"Set aside: {as_flags(str(part))}")
    if out is not None:
        _prepare_output(out, overwrite)
        write_csv(table.assign(reason=reasons) if reasons.notna().any() else table, out)
        terminal.say(f"Wrote {out}")


@command(OUTPUT, VERBOSE, METRICS, ROLES, FILES)
@click.argument("model", type=PATH)
@data_argument()
def validate(model: Path, data: Any, out: Path | None, overwrite: bool, **options: Any) -> None:
    """Test a saved model on a new cohort, and give its markers' odds or hazard ratios.

    This writes report.html and its tables, by default to a new folder evoprot-validation.

    \b
    Examples:
      evoprot validate results second-cohort.csv --label diagnosis --batch site
    """
    with Destination.choose(out, "evoprot-validation", VALIDATION_FILES, overwrite) as destination:
        destination.spare_a_run()
        with importing():
            from ..evaluation.validation import validate
            from ..report.validation import effect_table, marker_table, write_validation_report
            from . import terminal

        with terminal.progress("Validating"):
            loaded, cohort = _model_and_data(model, data, options, labelled=True)
            result = validate(loaded, cohort, **{"subgroups": True} | METRICS.given(options))
        (terminal.dataset if options["verbose"] else terminal.outline)(cohort)
        terminal.say()
        terminal.paragraph(result.answer, "bold")
        terminal.say()
        if options["verbose"]:
            terminal.pairs(result.describe())
            terminal.heading("The markers against training")
            terminal.table(marker_table(result), MOST_ROWS)
        else:
            lines = [("Note", note) for note in result.notes]
            lines += terminal.subgroup_lines(result) if options["subgroups"] else []
            lines += [
                line for line in result.describe() if line[0] in ("No call", "Effects", "Markers")
            ]
            terminal.pairs(terminal.within_a_screen(lines))
        terminal.heading("What each marker adds, with 95% intervals")
        terminal.narrow_table(effect_table(result))
        with destination.writing() as folder:
            write_estimates(result, folder)
            write_csv(result.markers.reset_index(), folder / "markers.csv")
            write_csv(result.effects.reset_index(), folder / "effects.csv")
            write_validation_report(folder / "report.html", result, title_of(data))
        terminal.say()
        terminal.say(destination.receipt(options["verbose"]))


@command(NEW_MODEL, ROLES, FILES)
@click.argument("model", type=PATH)
@data_argument()
def recalibrate(
    model: Path, data: Any, out: Path, overwrite: bool, mixed: bool, **options: Any
) -> None:
    """Anchor a saved model on another laboratory's reference samples.

    With a column of classes, each sample is set against its like in training, so controls alone
    will do. Without, DATA must be a mix like the training samples. For a model with a locked
    cut-off, confirm that with --mixed.

    \b
    Examples:
      evoprot recalibrate results reference.csv --label diagnosis --out our-model.json
    """
    _require_free(out, overwrite, "model.json")
    with importing():
        from ..evaluation.recalibration import outcomes_in, recalibrate
        from ..search.pipelines import predictor_in
        from ..search.saving import save
        from . import terminal

    is_labelled = bool(options["label"] or options["time"])
    loaded, reference = _model_and_data(model, data, options, labelled=is_labelled)
    anchored = recalibrate(loaded, reference, mixed=mixed)
    _prepare_output(out, overwrite)
    save(anchored, out)
    how = "each against its like in training"
    if outcomes_in(reference, predictor_in(loaded)) is None:
        how = "taken to be a mix like the training samples"
    anchors = predictor_in(anchored).anchors
    assert anchors is not None
    count = counted(anchors.n_samples, "reference sample")
    terminal.say(f"Wrote {out}, anchored on {count}, {how}.")


def _require_free(out: Path | None, overwrite: bool, example: str) -> None:
    """Refuse an output file that exists, is a folder or cannot be written."""
    if out is None:
        return
    if out.is_dir():
        raise InputError(f"{out} is a folder. Name a file, such as {out / example}.")
    if out.exists() and not overwrite:
        raise InputError(f"{out} exists. Choose another file with --out, or add --overwrite.")
    require_writable(out.parent, "Results")


def _prepare_output(out: Path, overwrite: bool) -> None:
    """Check the file again, since another command may have written it, and make its folder."""
    _require_free(out, overwrite, out.name)
    out.parent.mkdir(parents=True, exist_ok=True)


def _model_and_data(
    model: Path, data: Any, options: dict[str, Any], labelled: bool
) -> tuple[Any, Dataset]:
    """Load the model, and read the data as its training data were read."""
    with importing():
        from ..reading.read import read
        from ..search.pipelines import predictor_in
        from ..search.saving import load

    loaded = load(model / "model.json" if model.is_dir() else model)
    given, needed = ignoring_results(data, reading(options)), predictor_in(loaded).reading_options()
    if "ppm" in given.keys() - needed.keys():  # the model's own axis would undo the bins
        del needed["features"]
    return loaded, read(data, labelled=labelled, **given | needed)
