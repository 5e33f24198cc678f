"""Every hook that a plugin can implement.

A `register` hook returns classes, each with a `name`. Import them inside the hook, so that a
command pays only for the kinds that it uses. The last three hooks observe a run.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    import evoprot

hookspec = pluggy.HookspecMarker("evoprot")
hookimpl = pluggy.HookimplMarker("evoprot")


@hookspec
def evoprot_register_encoding() -> Iterable[type[evoprot.Encoding]] | None:
    """Ways to write a panel as a genome."""


@hookspec
def evoprot_register_fitness() -> Iterable[type[evoprot.Fitness]] | None:
    """Ways to score a panel."""


@hookspec
def evoprot_register_selection() -> Iterable[type[evoprot.Selection]] | None:
    """Ways to pick parents and survivors."""


@hookspec
def evoprot_register_crossover() -> Iterable[type[evoprot.Crossover]] | None:
    """Ways to make two children of two parents."""


@hookspec
def evoprot_register_mutation() -> Iterable[type[evoprot.Mutation]] | None:
    """Ways to change one genome."""


@hookspec
def evoprot_register_stop() -> Iterable[type[evoprot.StopRule]] | None:
    """Rules that end a run."""


@hookspec
def evoprot_register_recipe() -> Iterable[type[evoprot.Recipe]] | None:
    """Named settings for `PanelSearch`."""


@hookspec
def evoprot_register_reader() -> Iterable[type[evoprot.Reader]] | None:
    """File formats for `evoprot.read`."""


@hookspec
def evoprot_register_model() -> Iterable[type[evoprot.Model]] | None:
    """Predictors that `evoprot.save` may write and `evoprot.load` may rebuild."""


@hookspec
def evoprot_run_start(context: evoprot.Context) -> None:
    """A run starts, or resumes from a checkpoint."""


@hookspec
def evoprot_generation_end(context: evoprot.Context) -> None:
    """A generation has been scored and its survivors chosen. The first is generation 0."""


@hookspec
def evoprot_run_end(context: evoprot.Context, reason: str) -> None:
    """A run has stopped."""
