"""Registers the built-in encodings. They are imported only when they are asked for."""

from __future__ import annotations

import evoprot


@evoprot.hookimpl
def evoprot_register_encoding() -> list[type[evoprot.Encoding]]:
    from .derived import MzWindows, Ratios
    from .direct import BinaryMask, MzList

    return [BinaryMask, MzList, MzWindows, Ratios]


@evoprot.hookimpl
def evoprot_register_model() -> list[type[evoprot.Model]]:
    return [evoprot.DerivedModel, evoprot.PlainModel]
