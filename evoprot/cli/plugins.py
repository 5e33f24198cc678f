"""The commands `plugins` and `new-plugin`."""

from __future__ import annotations

import shlex
import shutil
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..utils.errors import unknown
from .process import importing

if TYPE_CHECKING:
    from ..plugin.catalogue import Description


@click.command()
@click.argument("kind", required=False)
@click.argument("name", required=False)
def plugins(kind: str | None, name: str | None) -> None:
    """List the installed components, with their parameters and packages.

    Give a KIND to see only those, and a NAME too for one component's full description. Faulty
    plugins and names that are used twice are reported, with exit status 1.
    """
    with importing():
        from ..plugin.catalogue import catalogue

        found = catalogue()
    if kind is not None and kind not in found.components:
        raise click.UsageError(str(unknown("kind of component", kind, found.components)))
    for each_kind, described in found.components.items():
        if kind not in (None, each_kind):
            continue
        chosen = [entry for entry in described if name in (None, entry.name)]
        if name is not None and not chosen:
            names = [entry.name for entry in described]
            found.problems.append(str(unknown(each_kind, name, names)))
            continue
        click.secho(each_kind, bold=True, underline=True)
        for entry in chosen:
            _show(entry, in_full=name is not None)
        click.echo()
    if found.problems:
        raise click.ClickException("\n".join(found.problems))


def _show(component: Description, in_full: bool) -> None:
    title = click.style(component.name, fg="cyan", bold=True)
    click.echo(f"  {title}  {click.style(f'({component.provider})', dim=True)}")
    width, margin = min(shutil.get_terminal_size().columns, 100), " " * 6
    paragraphs = component.doc.split("\n\n") if in_full else [component.summary]
    for paragraph in filter(None, [*paragraphs, "; ".join(component.traits)]):
        click.echo(textwrap.indent(textwrap.fill(paragraph, width - len(margin)), margin))
    for parameter in component.parameters:
        default = "(required)" if parameter.default is None else f"= {parameter.default}"
        takes = click.style(f"[{parameter.takes}]", dim=True)
        click.echo(f"{margin}{click.style(parameter.name, fg='green')} {default}  {takes}")
        if in_full and parameter.doc:
            indent = margin + " " * 4
            click.echo(textwrap.indent(textwrap.fill(parameter.doc, width - len(indent)), indent))


@click.command("new-plugin")
@click.argument("name")
@click.option(
    "--kind",
    "kinds",
    required=True,
    multiple=True,
    help="Such as fitness or mutation: a heading of 'evoprot plugins'. Repeat it for several.",
)
@click.option(
    "--into",
    type=click.Path(file_okay=False, path_type=Path),
    default=".",
    help="Where to make the folder NAME. By default here.",
)
def new_plugin(name: str, kinds: tuple[str, ...], into: Path) -> None:
    """Write an installable package with a working component of each kind, and their tests."""
    from ..plugin import scaffold

    folder = scaffold.new_plugin(name, kinds, into)
    component = scaffold.component_name(name)
    files = {kind: next(folder.glob(f"src/*/{kind}.py")) for kind in kinds}
    click.echo(
        f"Wrote the {' and '.join(files)} {component!r}. "
        f"Edit {' and '.join(map(str, files.values()))}, then:\n\n"
        f"  cd {shlex.quote(str(folder))}\n"
        '  pip install -e ".[test]"\n'
        "  pytest"
    )
    for kind in files:
        click.echo(f"  evoprot plugins {kind} {component}")
