"""`evoprot inspect`."""

from typing import Any

import click

from .options import FILES, ROLES, command, reading


@command(ROLES, FILES)
@click.argument("data")
def inspect(data: str, **options: Any) -> None:
    """Show how DATA is understood, before you search it.

    DATA is a table, a folder or zip file of spectra, or a GEO accession. This prints its shape,
    classes, groups and missing values, and what was set aside and why.

    \b
    Examples:
      evoprot inspect spectra/
      evoprot inspect proteinGroups.txt --samples samples.csv --label diagnosis
    """
    from . import terminal

    terminal.dataset(terminal.read(data, reading(options)))
