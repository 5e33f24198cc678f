"""What a user can say about the files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..core.errors import unknown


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

    def __post_init__(self) -> None:
        choices = {"samples_in": ("rows", "columns"), "decimal": ".,", "separator": ",;\t| "}
        choices |= {"counts": ("cpm", "raw"), "polarity": ("positive", "negative")}
        for name, allowed in choices.items():
            if getattr(self, name) not in (None, *allowed):
                raise unknown(name, getattr(self, name), allowed)

    @property
    def named_columns(self) -> list[str]:
        """The columns that were given a role, and so are no features."""
        named = (self.label, self.group, self.batch, self.ids, *(self.where or ()))
        return [name for name in named if name]


def option(name: str) -> str:
    """An option as Python and the command line spell it.

    >>> option("samples_in")
    'samples_in= (--samples-in)'
    """
    flag = "text-encoding" if name == "encoding" else name.replace("_", "-")  # --encoding is taken
    return f"{name}= (--{flag})"
