"""Registers the built-in encodings, and what formulas need. Each is imported on demand."""

from __future__ import annotations

import evoprot


@evoprot.hookimpl
def evoprot_register_encoding() -> list[type[evoprot.Encoding]]:
    from .derived import Groups, MzWindows, Ratios
    from .direct import BinaryMask, MzList
    from .formula import Formula

    return [BinaryMask, MzList, MzWindows, Ratios, Groups, Formula]


@evoprot.hookimpl
def evoprot_register_fitness() -> list[type[evoprot.Fitness]]:
    from .formula import FormulaFit

    return [FormulaFit]


@evoprot.hookimpl
def evoprot_register_proposal() -> list[type[evoprot.Proposal]]:
    from .formula import Nonlinear

    return [Nonlinear]


@evoprot.hookimpl
def evoprot_register_crossover() -> list[type[evoprot.Crossover]]:
    from .formula import SubtreeCrossover

    return [SubtreeCrossover]


@evoprot.hookimpl
def evoprot_register_mutation() -> list[type[evoprot.Mutation]]:
    from .formula import TreeMutation

    return [TreeMutation]


@evoprot.hookimpl
def evoprot_register_model() -> list[type[evoprot.Model]]:
    from .formula import FormulaModel

    return [evoprot.DerivedModel, evoprot.PlainModel, FormulaModel]
