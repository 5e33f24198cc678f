"""The commands `run`, `demo` and `inspect`."""

from pathlib import Path
from typing import Any

import click

from ..report.output import RUN_FILES, Destination
from ..utils.errors import InputError
from .options import (
    FILES,
    OUTPUT,
    PATH,
    ROLES,
    VERBOSE,
    WORKERS,
    Group,
    command,
    data_argument,
    metric_options,
    option,
    reading,
)
from .process import importing

COUNT = {"type": int, "metavar": "N"}

RECIPE = option("--recipe", metavar="NAME", help="flexible (the default), linear, leader, mlp, ...")
SEED = option(
    "--seed", "random_state", type=int, metavar="N", help="Fixes all results. Default: 0."
)
SEARCH = Group(
    "The search ('evoprot plugins' lists the names and parameters)",
    RECIPE,
    option("--config", type=PATH, metavar="FILE", help="Settings in TOML. Options override them."),
    option("--strategy", metavar="NAME", help="The algorithm, such as genetic or niching."),
    option("--encoding", metavar="NAME", help="How a panel is written as a genome."),
    option("--fitness", metavar="NAME", help="How a panel is scored."),
    option("--selection", metavar="NAME", help="How parents and survivors are picked."),
    option("--crossover", metavar="NAME", help="How two parents make children."),
    option("--mutation", metavar="NAME", help="How a child is changed."),
    option("--stop", multiple=True, metavar="NAME", help="A rule that ends the run. Repeatable."),
    option("--set", multiple=True, metavar="KEY=VALUE", help="Any setting: selection.pressure=1.5"),
    option("--tune", multiple=True, metavar="KEY=LIST", help="To evolve: fitness.neighbors=[3,9]"),
    option("--min-features", **COUNT, help="The smallest panel."),
    option("--max-features", **COUNT, help="The largest panel."),
    option("--population-size", **COUNT, help="Panels in each generation."),
    option("--generations", **COUNT, help="The limit of the rule 'generations'."),
    option("--include", multiple=True, metavar="FEATURE", help="A name or m/z for every panel."),
    option(
        "--covariate",
        "covariates",
        multiple=True,
        metavar="COLUMN",
        help="A column, such as age, that the panel must add to.",
    ),
    option("--model", metavar="plain", help="Lock a logistic, linear or Cox model on logarithms."),
    option("--threshold", metavar="AIM=SHARE", help="Lock a cut-off: specificity=0.95"),
    option(
        "--exclude", multiple=True, metavar="FEATURE", help="A name, m/z or pattern for no panel."
    ),
    SEED,
)
PREPARATION = Group(
    "Preparing spectra (redone in each fold, and saved with the model)",
    option("--mz-min", type=float, metavar="MZ", help="Default: above the matrix noise."),
    option("--mz-max", type=float, metavar="MZ", help="The highest m/z to search."),
    option("--smooth", type=int, metavar="N", help="Smooth over N points either side; 0 does not."),
    option("--baseline", metavar="METHOD", help="tophat, snip, mor, rolling_ball or none."),
    option("--align/--no-align", help="Undo drifts of the m/z axis and of the gain."),
    option("--bin", type=int, metavar="PPM", help="Sum points into bins of this relative width."),
    option("--normalise", metavar="METHOD", help="mean, median, min-max or none."),
    option("--peaks/--no-peaks", help="Search the mean spectrum's peaks, or every point."),
)
ESTIMATE = Group(
    "The held-out estimate",
    option("--folds", "cv", **COUNT, help="Default: 5."),
    option("--repeats", **COUNT, help="Repeats of the cross-validation. Default: 1 to 5."),
    option("--leave-one-batch-out", is_flag=True, help="Hold out each batch in turn instead."),
    option("--independent", is_flag=True, help="No two samples are of one subject."),
    option("--permutations", **COUNT, help="Test against chance."),
    *metric_options(),
    option("--baselines/--no-baselines", default=True, help="Score standard methods too."),
)
REPEAT = Group(
    "Options", option("--repeat", type=PATH, metavar="FILE", help="Repeat the run of a run.json.")
)


@command(OUTPUT, VERBOSE, WORKERS, REPEAT, SEARCH, PREPARATION, ESTIMATE, ROLES, FILES)
@data_argument(required=False)
def run(data: Any, repeat: Path | None, **options: Any) -> None:
    """Find a panel in DATA, and measure it on held-out samples.

    DATA is a table, a folder or zip file of spectra, or a GEO accession. Several tables of the
    same samples are NAME=FILE each. This writes report.html, the model and its tables, by default
    to a new folder evoprot-results.

    \b
    Examples:
      evoprot run spectra/ --out results
      evoprot run spectra/ --recipe leader --mz-min 1500 --set fitness.cluster_penalty=0.002
      evoprot run proteins.xlsx --label diagnosis --batch site --max-features 5 --permutations 99
      evoprot run plasma.csv --threshold specificity=0.98 --model plain --subgroup stage
      evoprot run expression.csv --time months --event died
      evoprot run rna=rna.csv protein=protein.csv --samples sheet.csv
      evoprot run --repeat results/run.json --out again
    """
    if repeat is None and isinstance(data, str) and (file := Path(data)).name == "run.json":
        data, repeat = None, file
    if data is None and repeat is None:
        raise click.UsageError("Missing argument 'DATA'. To try it without data: evoprot demo")
    searching, preparing, estimate = (
        group.given(options) for group in (SEARCH, PREPARATION, ESTIMATE)
    )
    if repeat is not None and (searching or preparing or estimate):
        raise click.UsageError("--repeat takes every setting from the run, so give no others.")
    if estimate.get("leave_one_batch_out") and estimate.keys() & {"cv", "repeats"}:
        raise InputError("--leave-one-batch-out sets the folds: drop --folds and --repeats.")
    with Destination.choose(
        options["out"], "evoprot-results", RUN_FILES, options["overwrite"]
    ) as out:
        with importing():
            from ..evaluation.parallel import cluster
            from ..evaluation.repeating import Repeat
            from . import analysis, terminal

        files, earlier = reading(options), Repeat.read(repeat) if repeat else None
        if earlier:
            recorded = earlier.record.options
            dataset = terminal.read(data or recorded["data"], recorded["reading"] | files)
            earlier.check_data(dataset)
            arguments = earlier.arguments()
        else:
            dataset, search, preparation = analysis.study_of(data, files, searching, preparing)
            arguments = {"search": search, "preparation": preparation, **estimate}
        with cluster(options["scheduler"]):
            arguments["n_jobs"] = options["jobs"]
            analysis.run_and_show(dataset, arguments, out, options["verbose"], earlier)


@command(OUTPUT, VERBOSE, Group(SEARCH.heading, RECIPE, SEED))
def demo(out: Path | None, overwrite: bool, **options: Any) -> None:
    """Try it all on simulated spectra with planted markers.

    This is `evoprot run` with no download. It writes to a new folder evoprot-demo.

    \b
    Examples:
      evoprot demo
      evoprot demo --recipe leader
    """
    with Destination.choose(out, "evoprot-demo", RUN_FILES, overwrite) as destination:
        with importing():
            from . import analysis, terminal

        search = analysis.search_of(SEARCH.given(options))
        analysis.run_and_show(
            terminal.read(None, {}),
            {"search": search, "n_jobs": -1},
            destination,
            options["verbose"],
        )


@command(ROLES, FILES)
@data_argument()
def inspect(data: Any, **options: Any) -> None:
    """Show how DATA is understood, before you search it.

    DATA is a table, a folder or zip file of spectra, or a GEO accession. This prints its shape,
    classes, groups and missing values, and what was set aside and why. It draws a table's corner,
    and marks what each row and column was taken for.

    \b
    Examples:
      evoprot inspect spectra/
      evoprot inspect proteinGroups.txt --samples samples.csv --label diagnosis
    """
    from . import terminal

    terminal.dataset(found := terminal.read(data, reading(options)))
    if found.corner is not None:
        terminal.say("")
        corner = found.corner.map(lambda text: text if len(text) < 14 else f"{text[:12]}\u2026")
        terminal.table(corner.reset_index(names="line"))
