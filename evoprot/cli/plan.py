"""The command `plan`."""

from pathlib import Path
from typing import Any

import click

from ..report.output import PLAN_FILES, Destination, write_csv
from .options import (
    FILES,
    OUTPUT,
    ROLES,
    WORKERS,
    Group,
    command,
    data_argument,
    option,
    reading,
    title_of,
)
from .process import importing
from .run import PREPARATION, SEARCH

FOLDS = Group(
    "The learning curve",
    option("--folds", "cv", type=int, metavar="N", help="Default: 5."),
    option("--repeats", type=int, metavar="N", help="Repeats of the folds. Default: 1 to 5."),
    option("--independent", is_flag=True, help="No two samples are of one subject."),
    option("--positive", metavar="CLASS", help="The class that sensitivity refers to."),
    option(
        "--width",
        type=click.FloatRange(0, 1, min_open=True, max_open=True),
        default=0.1,
        metavar="SHARE",
        help="Of the 95% intervals that a validation should give. Default: 0.1.",
    ),
)


@command(OUTPUT, WORKERS, FOLDS, SEARCH, PREPARATION, ROLES, FILES)
@data_argument()
def plan(data: Any, out: Path | None, overwrite: bool, width: float, **options: Any) -> None:
    """Show what more subjects would bring, and how many a validation needs.

    This repeats the search on parts of DATA, and extrapolates to three times its size. It writes
    report.html and its tables, by default to a new folder evoprot-plan.

    \b
    Examples:
      evoprot plan pilot.csv --label diagnosis --width 0.15
    """
    with Destination.choose(out, "evoprot-plan", PLAN_FILES, overwrite) as destination:
        destination.spare_a_run()
        with importing():
            import numpy as np

            from ..evaluation.analysis import procedure_for, workers_for
            from ..evaluation.parallel import cluster
            from ..evaluation.planning import learning_curve
            from ..evaluation.runner import cohort_for
            from ..report.plan import curve_table, size_table, write_plan_report
            from . import analysis, terminal

        searching = SEARCH.given(options)
        searching |= {"positive": options["positive"]} if options["positive"] else {}
        dataset, search, preparation = analysis.study_of(
            data, reading(options), searching, PREPARATION.given(options)
        )
        terminal.outline(dataset)
        subjects = np.arange(len(dataset.X)) if options["independent"] else None
        cohort = cohort_for(search, dataset, None, subjects)
        procedure = procedure_for(cohort.features, search, preparation)
        with cluster(options["scheduler"]), terminal.progress("Learning from parts") as tell:
            curve = learning_curve(
                procedure,
                cohort,
                cv=options["cv"],
                repeats=options["repeats"],
                random_state=search.random_state,
                n_jobs=workers_for(options["jobs"], cohort, has_steps=len(procedure) > 1),
                progress=tell,
            )
        sizes = curve.validation_size(width)
        terminal.say()
        terminal.paragraph(" ".join([curve.answer, *curve.notes]), "bold")
        terminal.table(curve_table(curve))
        terminal.heading(f"New subjects for a 95% interval {width:g} wide")
        terminal.narrow_table(size_table(sizes))
        with destination.writing() as folder:
            write_csv(curve.table, folder / "curve.csv")
            write_csv(sizes.reset_index(allow_duplicates=True), folder / "validation-size.csv")
            write_plan_report(folder / "report.html", curve, sizes, width, title_of(data))
        terminal.say()
        terminal.say(destination.receipt())
