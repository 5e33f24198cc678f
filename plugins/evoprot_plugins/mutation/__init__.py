"""The built-in mutations."""

from __future__ import annotations

import evoprot


@evoprot.hookimpl
def evoprot_register_mutation() -> list[type[evoprot.Mutation]]:
    from .bit_flip import BitFlip
    from .genes import ReplaceGene, Resize, Shift
    from .resample import Resample

    return [BitFlip, ReplaceGene, Resize, Shift, Resample]
