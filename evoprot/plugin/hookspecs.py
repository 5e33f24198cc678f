"""Every pluggy hook that a plugin can implement.

A `register` hook returns classes, each with a `name`. Import them inside the hook, so that a
command pays only for the kinds that it uses. The last three hooks are callbacks that observe a
run, and get its `evoprot.Context`.
"""

from collections.abc import Iterable
from typing import Any

import pluggy

Registered = Iterable[type] | None

hookspec = pluggy.HookspecMarker("evoprot")
hookimpl = pluggy.HookimplMarker("evoprot")


@hookspec
def evoprot_register_strategy() -> Registered:
    """Return `evoprot.Strategy` classes: algorithms that propose genomes and keep some."""


@hookspec
def evoprot_register_encoding() -> Registered:
    """Return `evoprot.Encoding` classes: ways to write a panel as a genome."""


@hookspec
def evoprot_register_fitness() -> Registered:
    """Return `evoprot.Fitness` classes: ways to score a panel."""


@hookspec
def evoprot_register_proposal() -> Registered:
    """Return `evoprot.Proposal` classes: ways to weigh which columns are tried first."""


@hookspec
def evoprot_register_selection() -> Registered:
    """Return `evoprot.Selection` classes: ways to pick parents and survivors."""


@hookspec
def evoprot_register_crossover() -> Registered:
    """Return `evoprot.Crossover` classes: ways to make two children of two parents."""


@hookspec
def evoprot_register_mutation() -> Registered:
    """Return `evoprot.Mutation` classes: ways to change one genome."""


@hookspec
def evoprot_register_stop() -> Registered:
    """Return `evoprot.StopRule` classes: rules that end a run."""


@hookspec
def evoprot_register_recipe() -> Registered:
    """Return `evoprot.Recipe` classes: named settings for `PanelSearch`."""


@hookspec
def evoprot_register_step() -> Registered:
    """Return `evoprot.Step` classes: preprocessing that can be saved with a model."""


@hookspec
def evoprot_register_baseline() -> Registered:
    """Return `evoprot.Baseline` classes: standard methods to score beside a search."""


@hookspec
def evoprot_register_reader() -> Registered:
    """Return `evoprot.Reader` classes: file formats for `evoprot.read`."""


@hookspec
def evoprot_register_model() -> Registered:
    """Return `evoprot.Model` classes: models that can be saved and loaded."""


@hookspec
def evoprot_run_start(context: Any) -> None:
    """A run starts, or resumes from a checkpoint."""


@hookspec
def evoprot_generation_end(context: Any, scored: Any) -> None:
    """A generation has been scored and its survivors chosen. The first is generation 0.

    `scored` is the `evoprot.Population` of all that it scored. A callback may leave it out.
    """


@hookspec
def evoprot_run_end(context: Any, reason: str) -> None:
    """A run has stopped."""
