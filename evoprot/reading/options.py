"""The options with which a user describes the files."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..utils.errors import InputError, unknown

CELL = re.compile(r"([A-Za-z]{1,4})([0-9]{1,9})")


@dataclass(frozen=True)
class Options:
    """The arguments of `evoprot.read`, which explains them."""

    label: str | None = None
    group: str | None = None
    batch: str | None = None
    labelled: bool = True
    features: Sequence[str] = ()
    ids: str | None = None
    samples_in: str | None = None
    ignore: Sequence[str] = ()
    keep: Sequence[str] = ()
    sheet: str | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    ppm: int | None = None
    mz_range: tuple[float, float] | None = None
    classes: Sequence[str] = ()
    where: Mapping[str, Sequence[str]] | None = None
    values: str | None = None
    counts: str | None = None
    polarity: str | None = None
    time: str | None = None
    event: str | None = None
    outcome: str | None = None
    start: str | None = None
    columns: Sequence[str] = ()
    missing: Sequence[str] = ()
    combine: str | None = None

    def __post_init__(self) -> None:
        choices = {"samples_in": ("rows", "columns"), "decimal": ".,", "separator": ",;\t| "}
        choices |= {"counts": ("cpm", "raw"), "polarity": ("positive", "negative")}
        choices |= {"outcome": ("classes", "number"), "combine": ("mean", "sum")}
        for name, allowed in choices.items():
            if getattr(self, name) not in (None, *allowed):
                raise unknown(name, getattr(self, name), allowed)
        if self.start is not None and not CELL.fullmatch(self.start):
            raise InputError(f"{option('start')} takes a cell such as 'C5', not {self.start!r}.")
        is_half = (self.time is None) != (self.event is None)
        if is_half or (self.time and (self.label != self.time or self.outcome or self.classes)):
            raise InputError(
                f"Survival needs both {option('time')} and {option('event')}, and takes no "
                f"{option('label')}, {option('classes')} or {option('outcome')}."
            )

    @property
    def named_columns(self) -> list[str]:
        """The columns that the user gave a role, and that are therefore not features."""
        events = (self.event, self.event.rpartition("=")[0]) if self.event else ()
        named = (self.label, self.group, self.batch, self.ids, *events, *(self.where or ()))
        return [name for name in (*named, *(self.time or "").split(",")) if name]

    @property
    def first_cell(self) -> tuple[int, int]:
        """The line and the field of `start`, both from 1, or zeros."""
        if not (cell := CELL.fullmatch(self.start or "")):
            return 0, 0
        digits = enumerate(reversed(cell[1].upper()))
        return int(cell[2]), sum((ord(letter) - 64) * 26**power for power, letter in digits)


def column_letters(field: int) -> str:
    """Name a field, counted from 1, as a spreadsheet does.

    >>> column_letters(3), column_letters(28)
    ('C', 'AB')
    """
    return column_letters((field - 1) // 26) + chr(65 + (field - 1) % 26) if field else ""


def option(name: str) -> str:
    """Spell an option both as Python and as the command line do, for use in a message.

    >>> option("samples_in")
    'samples_in= (--samples-in)'
    """
    flag = "text-encoding" if name == "encoding" else name.replace("_", "-")  # --encoding is taken
    return f"{name}= (--{flag})"
