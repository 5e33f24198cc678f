"""The options with which a user describes the files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..utils.errors import InputError, unknown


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

    def __post_init__(self) -> None:
        choices = {"samples_in": ("rows", "columns"), "decimal": ".,", "separator": ",;\t| "}
        choices |= {"counts": ("cpm", "raw"), "polarity": ("positive", "negative")}
        choices |= {"outcome": ("classes", "number")}
        for name, allowed in choices.items():
            if getattr(self, name) not in (None, *allowed):
                raise unknown(name, getattr(self, name), allowed)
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
        return [name for name in named if name]


def option(name: str) -> str:
    """Spell an option both as Python and as the command line do, for use in a message.

    >>> option("samples_in")
    'samples_in= (--samples-in)'
    """
    flag = "text-encoding" if name == "encoding" else name.replace("_", "-")  # --encoding is taken
    return f"{name}= (--{flag})"
