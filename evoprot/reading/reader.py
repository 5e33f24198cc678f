"""The contract of a file format."""

from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import ClassVar

from ..contracts.component import Component
from ..core.dataset import Dataset
from .grid import Grid
from .source import Source
from .spectra import Spectrum


class Reader(Component):
    """Reads one format. List its `suffixes`, and implement `read_table` or `read_spectra`.

    `evoprot.read` does the rest for every format alike: unpacking, limits, folders, sample sheets,
    labels and a common m/z axis.
    """

    kind = "reader"
    suffixes: ClassVar[tuple[str, ...]] = ()
    companions: ClassVar[tuple[str, ...]] = ()  # suffixes of files that go with one of this format
    one_sample: ClassVar[bool] = False  # whether a folder of such tables is one data set

    @property
    def precedence(self) -> int:
        """Of the readers that accept a file, the highest reads it."""
        return int(self.overrides(Reader, "accepts"))

    def accepts(self, source: Source) -> bool:
        """Whether the file is in this format. Readers that override this are asked first."""
        return source.suffix in self.suffixes

    def read_table(self, source: Source) -> Grid | Dataset:
        """The bare cells, for evoprot to understand, or a `Dataset` if the layout is fixed."""
        raise NotImplementedError(
            "implement read_table(self, source) or read_spectra(self, source)"
        )

    def read_spectra(self, source: Source) -> Iterable[Spectrum]:
        """The spectra in the file, one for each sample. Several threads call this at once."""
        raise NotImplementedError("implement read_spectra(self, source)")

    def sample_of(self, place: PurePosixPath) -> PurePosixPath:
        """The sample's folders and name, from those of its file without the suffix."""
        return place

    def fetch(self, name: str) -> Path | None:
        """A local copy of what `name` stands for, if it is an accession of this format."""
        return None
