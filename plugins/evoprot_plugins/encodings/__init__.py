"""The built-in encodings."""

from __future__ import annotations

import evoprot


@evoprot.hookimpl
def evoprot_register_encoding() -> list[type[evoprot.Encoding]]:
    from .binary_mask import BinaryMask
    from .mz_list import MzList

    return [BinaryMask, MzList]
