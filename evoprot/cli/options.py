"""The options that commands share, in groups that `--help` shows under headings."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from ..report.output import PLAN_FILES, RUN_FILES, STUDY_FILES, VALIDATION_FILES
from ..utils.wording import series

PATH = click.Path(path_type=Path)


class Option(click.Option):
    """An option that knows its heading in `--help`."""

    heading = "Options"


def option(*names: str, **settings: Any) -> Option:
    return Option(names, **settings)


class Group:
    """Options under one heading."""

    def __init__(self, heading: str, *options: Option) -> None:
        self.heading, self.options = heading, options
        for member in options:
            member.heading = heading

    def given(self, values: dict[str, Any]) -> dict[str, Any]:
        """Return the values of the options in this group that the user gave."""
        source = click.get_current_context().get_parameter_source
        names = (member.name for member in self.options if member.name in values)
        default = click.core.ParameterSource.DEFAULT
        return {name: values[name] for name in names if name and source(name) is not default}


class Command(click.Command):
    """A command whose `--help` lists the options under their headings."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for param in self.get_params(ctx):
            if isinstance(param, click.Option) and (record := param.get_help_record(ctx)):
                sections.setdefault(getattr(param, "heading", Option.heading), []).append(record)
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records)


def command(*groups: Group) -> Callable[[Callable[..., None]], click.Command]:
    """Make a function a command with these groups of options."""
    return lambda function: click.command(
        cls=Command, params=[member for group in groups for member in group.options]
    )(function)


def as_flags(message: str) -> str:
    """Where a message names an argument for both Python and the shell, keep only the flag.

    >>> as_flags("Name it with samples_in= (--samples-in) or encoding= (--text-encoding).")
    'Name it with --samples-in or --text-encoding.'
    """
    return re.sub(r"\b\w+= \((--[\w-]+)\)", r"\1", message)


def _separator(ctx: click.Context, param: click.Parameter, value: str | None) -> str | None:
    return {"tab": "\t", r"\t": "\t", "space": " "}.get(value or "", value)


def _conditions(
    ctx: click.Context, param: click.Parameter, given: tuple[str, ...]
) -> dict[str, list[str]]:
    where: dict[str, list[str]] = {}
    for column, equals, value in (text.partition("=") for text in given):
        if not equals:
            raise click.BadParameter(f"write {column!r} as COLUMN=VALUE.")
        where.setdefault(column.strip(), []).append(value.strip())
    return where


ROLES = Group(
    "What the columns mean (found by their names if not given)",
    option("--label", metavar="COLUMN", help="Each sample's class, or a number to predict."),
    option("--time", metavar="COLUMN", help="For survival: the time to the event or censoring."),
    option("--event", metavar="COLUMN", help="Whether it happened. If need be: status=2"),
    option("--outcome", type=click.Choice(["classes", "number"]), help="What the label is."),
    option("--group", metavar="COLUMN", help="Its subject: replicates stay together."),
    option("--batch", metavar="COLUMN", help="Its batch or site, for the audit."),
    option("--order", multiple=True, metavar="A,B,C", help="The classes' order, as of stages."),
    option("--control", multiple=True, metavar="CLASS", help="Set all other classes against it."),
    option("--classes", multiple=True, metavar="A,B", help="Use only these classes."),
)
FILES = Group(
    "Reading the files (most need none of these)",
    option("--samples", metavar="FILE", help="A sample sheet, joined by id."),
    option("--ids", metavar="COLUMN", help="The column of sample ids."),
    option("--samples-in", type=click.Choice(["rows", "columns"]), help="A table's orientation."),
    option("--ignore", multiple=True, metavar="NAME", help="Set aside a column, sample or file."),
    option("--keep", multiple=True, metavar="NAME", help="A feature or sample, despite its looks."),
    option("--start", metavar="CELL", help="The cell of the first value, such as C5."),
    option("--columns", multiple=True, metavar="PATTERN", help="The values' columns: 'Area *'."),
    option(
        "--where",
        multiple=True,
        metavar="COLUMN=VALUE",
        callback=_conditions,
        help="Use only such samples. Repeatable.",
    ),
    option("--values", metavar="NAME", help="The quantity, where a table has several."),
    option("--combine", type=click.Choice(["mean", "sum"]), help="Combine repeated values."),
    option("--missing", multiple=True, metavar="TEXT", help="It stands for a missing value."),
    option("--counts", type=click.Choice(["cpm", "raw"]), help="Scale read counts, or do not."),
    option("--sheet", metavar="NAME", help="The sheet of a workbook."),
    option("--separator", metavar="CHAR", callback=_separator, help="Such as ';' or tab."),
    option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    option("--text-encoding", metavar="NAME", help="Such as utf-8 or cp1251."),
    option("--ppm", type=int, metavar="N", help="Bin files of spectra as they are read."),
    option("--mz-range", type=(float, float), metavar="LOW HIGH", help="Read only this range."),
    option("--polarity", type=click.Choice(["positive", "negative"]), help="The spectra to read."),
    option("--reader", metavar="NAME", help="The format, if the file does not tell."),
)
OUTPUT = Group(
    "Options",
    option("-o", "--out", type=PATH, metavar="DIR", help="The folder for the results."),
    option("--overwrite", is_flag=True, help="Replace earlier results in it."),
)
VERBOSE = Group(
    "Options", option("-v", "--verbose", is_flag=True, help="Print every estimate and check.")
)
WORKERS = Group(
    "Options",
    option("-j", "--jobs", default=-1, metavar="N", help="Cores to use. Default: all."),
    option("--scheduler", metavar="ADDRESS", help="Work on this Dask cluster."),
)


def reading(values: dict[str, Any]) -> dict[str, Any]:
    """Return the arguments of `evoprot.read` that the user gave."""
    given = ROLES.given(values) | FILES.given(values)
    return {key.removeprefix("text_"): value for key, value in given.items()}


def data_argument(required: bool = True) -> Callable[[Any], Any]:
    """Add the argument DATA: one path, or NAME=FILE for each of several tables."""

    def parsed(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> Any:
        if len(given) < 2 and not any("=" in text and not Path(text).exists() for text in given):
            return given[0] if given else None
        blocks = {name: file for name, _, file in (text.partition("=") for text in given) if file}
        if len(blocks) < len(given):
            raise click.BadParameter("give one file, or different tables as NAME=FILE NAME=FILE.")
        return blocks

    return click.argument("data", nargs=-1, required=required, callback=parsed)


def title_of(data: str | dict[str, str]) -> str:
    """Name the argument DATA, for a report."""
    return Path(data).name if isinstance(data, str) else series(list(data))


def ignoring_results(data: Any, reading: dict[str, Any]) -> dict[str, Any]:
    """Extend the options for reading so that they ignore earlier results in the folder `data`."""
    if isinstance(data, dict):
        return reading
    folders = [report.parent for report in Path(data).glob("*/report.html")]
    files = (
        folder / name
        for folder in folders
        for name in {*PLAN_FILES, *RUN_FILES, *STUDY_FILES, *VALIDATION_FILES}
    )
    earlier = sorted(f"{file.parent.name}/{file.name}" for file in files if file.exists())
    return reading | {"ignore": [*reading.get("ignore", ()), *earlier]}


def metric_options() -> list[Option]:
    """Make the options for the metrics anew, since an option can have only one heading."""
    return [
        option("--positive", metavar="CLASS", help="The class that sensitivity refers to."),
        option(
            "--specificity",
            type=float,
            metavar="SHARE",
            help="Sensitivity is also given at it. Default: 0.9.",
        ),
        option("--prevalence", type=float, metavar="SHARE", help="For predictive values."),
        option("--horizon", type=float, metavar="TIME", help="For survival's AUC and calibration."),
        option(
            "--subgroup",
            "subgroups",
            multiple=True,
            metavar="COLUMN",
            help="Give the result by it. Default: by each with a few groups.",
        ),
    ]
