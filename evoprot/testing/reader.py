"""The check of a reader."""

from pathlib import Path
from typing import Any

from ..core.files import PathLike
from ..reading.read import read
from ..reading.reader import Reader
from ..reading.source import Source
from .failures import require, trying
from .repeatability import check_repeatable

ADVICE = "`read_table` returns a Grid or a Dataset, and `read_spectra` yields each Spectrum."


def check_reader(reader: Any, example: PathLike) -> None:
    """Check a reader on an example file of its format."""
    check_repeatable(Reader.resolve(reader), _exercise, [Path(example).resolve(strict=True)])


def _exercise(reader: Reader, path: Path) -> list[Any]:
    with trying(reader, f"on {path.name}", ADVICE):
        is_accepted = reader.accepts(Source(path))
        data = read(path, reader=reader, labelled=False)
    require(
        is_accepted,
        reader,
        f"does not accept {path.name}",
        f"List {path.suffix.lower()!r} in `suffixes`, in lower case and with its dot.",
    )
    return [data.X, data.X.index, data.y]
