"""The built-in encodings."""

from __future__ import annotations

import evoprot


@evoprot.hookimpl
def evoprot_register_encoding() -> list[type[evoprot.Encoding]]:
    from .binary_mask import BinaryMask
    from .mz_list import MzList
    from .mz_windows import MzWindows
    from .ratios import Ratios

    return [BinaryMask, MzList, MzWindows, Ratios]


@evoprot.hookimpl
def evoprot_register_model() -> list[type[evoprot.Model]]:
    return [evoprot.DerivedModel]
