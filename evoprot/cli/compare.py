"""`evoprot compare`."""

from pathlib import Path
from typing import Any

import click

from ..report.output import STUDY_FILES, Destination, write_csv
from ..utils.errors import EvoprotError
from ..utils.files import write_whole
from .options import FILES, OUTPUT, PATH, ROLES, WORKERS, Group, command, option, reading
from .process import importing

STORE = Group(
    "Options",
    option("--store", type=PATH, metavar="DIR", help="Keep finished trials here, and reuse them."),
)


@command(OUTPUT, STORE, WORKERS, ROLES, FILES)
@click.argument("study", type=PATH)
@click.argument("data", required=False)
def compare(study: Path, data: str | None, **options: Any) -> None:
    """Compare variants of a search on equal terms.

    STUDY is a TOML file, and DATA takes the place of its [data]. This writes report.html,
    tables as CSV and LaTeX, the runs for IOHanalyzer, and the whole result as study.json, by
    default to a new folder evoprot-study. If STUDY is such a result, or the folder that holds
    it, nothing runs, and its verdict and files are made again.

    \b
    A study:
      store = "trials"
      [data]
      path = "spectra"
      [grid]
      selection = ["rank", "roulette", "elitism"]

    \b
    Examples:
      evoprot compare study.toml --out comparison
      evoprot compare study.toml proteins.csv --label diagnosis --scheduler tcp://head:8786
      evoprot compare comparison/study.json --out again
    """
    if data is None and reading(options):
        raise click.UsageError("Options for reading go with DATA, or in the study's [data].")
    destination = click.get_current_context().with_resource(
        Destination.choose(options["out"], "evoprot-study", STUDY_FILES, options["overwrite"])
    )

    with importing():
        from ..formats.versions import STUDY_RESULT
        from ..report.study import overview, write_study_report
        from ..studies.saving import load_study, save_study
        from . import terminal

    if study.is_dir() or STUDY_RESULT.is_format_of(study):
        if data is not None or STORE.given(options):
            raise click.UsageError(
                "A finished study is not run again: it takes no DATA or --store."
            )
        result = load_study(study / "study.json" if study.is_dir() else study)
    else:
        result = _run(study, data, options)

    terminal.say(result.description)
    terminal.say()
    terminal.table(overview(result))
    terminal.say("Only the error is held out: a search score is no accuracy.", "dim")
    terminal.say()
    for line in result.sentences:
        terminal.say(line)
    tables = {"summary": result.summary.reset_index(), "tests": result.tests}
    tables |= {"trials": result.trials, "runs": result.runs, "fronts": result.fronts}
    with terminal.progress("Writing the report"), destination.writing() as folder:
        save_study(result, folder / "study.json")
        for name, table in tables.items():
            write_csv(table, folder / f"{name}.csv")
        latex = "\n".join(map(result.to_latex, ("summary", "tests")))
        write_whole(folder / "tables.tex", latex.encode())
        result.to_iohanalyzer(folder / "iohanalyzer.zip")
        write_study_report(folder / "report.html", result)
    terminal.say()
    terminal.say(destination.receipt())


def _run(study: Path, data: str | None, options: dict[str, Any]) -> Any:
    """Run the study that a TOML file describes."""
    with importing():
        from ..evaluation.parallel import cluster
        from ..reading.read import read
        from ..studies.compare import compare
        from ..studies.study_file import read_study
        from . import terminal

    with terminal.progress("Reading"):
        given = None if data is None else read(data, **reading(options))
        if given is not None:
            given.require_labels()
        arguments = read_study(study, given) | STORE.given(options)
    try:
        with cluster(options["scheduler"]), terminal.progress("Running the trials") as tell:
            result = compare(**arguments, n_jobs=options["jobs"], progress=tell)
    except KeyboardInterrupt:
        kept = "The same command resumes from the finished trials."
        lost = "With --store, finished trials would have been kept."
        raise KeyboardInterrupt(kept if "store" in arguments else lost) from None
    if len(result.failures) == len(result.trials):
        first = result.failures.fillna("").iloc[0]
        error = EvoprotError(f"Every trial failed, the first with {first.failure}")
        error.add_note(first.traceback)  # The option --traceback shows it.
        raise error
    return result
