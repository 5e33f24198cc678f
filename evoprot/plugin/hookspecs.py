"""Every hook that a plugin can implement.

A `register` hook returns classes, each with a `name`. Import them inside the hook, so that a
command pays only for the kinds that it uses. The last three hooks observe a run, and get its
`evoprot.Context`.
"""

from collections.abc import Iterable
from typing import Any

import pluggy

Registered = Iterable[type] | None

hookspec = pluggy.HookspecMarker("evoprot")
hookimpl = pluggy.HookimplMarker("evoprot")


@hookspec
def evoprot_register_strategy() -> Registered:
    """Each an `evoprot.Strategy`: algorithms that propose genomes and keep some."""


@hookspec
def evoprot_register_encoding() -> Registered:
    """Each an `evoprot.Encoding`: ways to write a panel as a genome."""


@hookspec
def evoprot_register_fitness() -> Registered:
    """Each an `evoprot.Fitness`: ways to score a panel."""


@hookspec
def evoprot_register_selection() -> Registered:
    """Each an `evoprot.Selection`: ways to pick parents and survivors."""


@hookspec
def evoprot_register_crossover() -> Registered:
    """Each an `evoprot.Crossover`: ways to make two children of two parents."""


@hookspec
def evoprot_register_mutation() -> Registered:
    """Each an `evoprot.Mutation`: ways to change one genome."""


@hookspec
def evoprot_register_stop() -> Registered:
    """Each an `evoprot.StopRule`: rules that end a run."""


@hookspec
def evoprot_register_recipe() -> Registered:
    """Each an `evoprot.Recipe`: named settings for `PanelSearch`."""


@hookspec
def evoprot_register_step() -> Registered:
    """Each an `evoprot.Step`: preparation that `evoprot.save` may write and `load` rebuild."""


@hookspec
def evoprot_register_baseline() -> Registered:
    """Each an `evoprot.Baseline`: standard methods that `assess` can score beside a search."""


@hookspec
def evoprot_register_reader() -> Registered:
    """Each an `evoprot.Reader`: file formats for `evoprot.read`."""


@hookspec
def evoprot_register_model() -> Registered:
    """Each an `evoprot.Model`: models that `evoprot.save` may write and `load` rebuild."""


@hookspec
def evoprot_run_start(context: Any) -> None:
    """A run starts, or resumes from a checkpoint."""


@hookspec
def evoprot_generation_end(context: Any) -> None:
    """A generation has been scored and its survivors chosen. The first is generation 0."""


@hookspec
def evoprot_run_end(context: Any, reason: str) -> None:
    """A run has stopped."""
