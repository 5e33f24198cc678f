"""The command `evoprot`. Commands import their work late, so that `--help` appears at once."""

import click

from .. import __version__
from .compare import compare
from .plan import plan
from .plugins import new_plugin, plugins
from .predict import predict, recalibrate, validate
from .process import Commands
from .run import demo, inspect, run


@click.group(
    "evoprot",
    cls=Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="evoprot")
@click.option("--traceback", is_flag=True, help="Show where an error arose, to debug a plugin.")
def main(traceback: bool) -> None:
    """Find small biomarker panels in spectra and expression data, and say how good they are.

    \b
    Examples:
      evoprot demo
      evoprot inspect spectra/
      evoprot run spectra/ --out results
      evoprot predict results new-spectra/
    """


COMMANDS = demo, run, predict, validate, recalibrate, plan, inspect, compare, plugins, new_plugin
for command in COMMANDS:
    main.add_command(command)
