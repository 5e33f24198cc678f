"""Registers the built-in mutations. They are imported only when they are asked for."""

from __future__ import annotations

import evoprot


@evoprot.hookimpl
def evoprot_register_mutation() -> list[type[evoprot.Mutation]]:
    from .operators import BitFlip, ReplaceGene, Resample, Resize, Shift

    return [BitFlip, ReplaceGene, Resize, Shift, Resample]
