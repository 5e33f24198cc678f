"""One file to be read, whether it is plain, gzipped or inside a zip file."""

import gzip
import io
import os
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePath, PurePosixPath
from typing import BinaryIO

from ..utils import limits
from ..utils.errors import EvoprotError, InputError
from .delimited import Text, TextOnDisk, end_of_line, find_separator
from .extent import trim_to_table
from .grid import Grid, split_text
from .options import Options, option
from .typed_tables import WORKBOOKS, read_parquet, read_workbook

ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252")
TYPED_SUFFIXES = (*WORKBOOKS, ".parquet")
# A format is recognised from this many first lines, and this many bytes of each. That is enough for
# the titles that tools put above a header.
PREVIEW_LINES, PREVIEW_BYTES = 12, 20_000
# Above 32 MiB, a table's text stays in its file so that it is not held beside its numbers.
MAX_BYTES_HELD = 1 << 25


def path_as_text(path: str | PurePath) -> str:
    """Return a path as text, even if an old archive left bytes in it that are not UTF-8."""
    return os.fsencode(path).decode(errors="backslashreplace")


@dataclass(eq=False)
class Source:
    """A file as a reader gets it: unpacked, within the size limits, and decoded on request.

    Parameters
    ----------
    path : Path or PurePosixPath
        The file, or its path within `archive`.
    options : Options, optional
        The arguments of `evoprot.read`, as attributes.
    archive : zipfile.ZipFile, optional
        The zip file that holds it.
    companion : Path, optional
        A file that the user gave with it, such as the one that holds its classes.

    Attributes
    ----------
    encoding : str or None
        The text encoding, once the file has been decoded.
    """

    path: Path | PurePosixPath
    options: Options = field(default_factory=Options)
    archive: zipfile.ZipFile | None = None
    companion: Path | None = None
    encoding: str | None = field(default=None, init=False)
    _utf8: bytes | None = field(default=None, init=False, repr=False)
    _loaded: Text | None = field(default=None, init=False, repr=False)
    _separator: str | None = field(default=None, init=False, repr=False)
    _grid: Grid | None = field(default=None, init=False, repr=False)

    def __str__(self) -> str:
        return path_as_text(f"{self.archive.filename}/{self.path}" if self.archive else self.path)

    @cached_property
    def suffix(self) -> str:
        """The file's suffix in lower case, without any `.gz`."""
        return PurePosixPath(self.path.name.lower().removesuffix(".gz")).suffix

    @property
    def stem(self) -> str:
        """The file's name without its suffix and any `.gz`."""
        name = path_as_text(self.path.name)
        return name[: len(name.lower().removesuffix(".gz")) - len(self.suffix)]

    def beside(self, name: str) -> "Source | None":
        """Return the `Source` of the file `name` in the same folder, or None if there is none."""
        path = self.path.with_name(name)
        exists = str(path) in self.archive.NameToInfo if self.archive else Path(path).is_file()
        return Source(path, self.options, self.archive) if exists else None

    def error(self, problem: str, line: int | None = None) -> InputError:
        """Return an `InputError` that names this file, the `problem` and any `line` (from 1)."""
        return InputError(f"{self}{'' if line is None else f', line {line}'}: {problem}")

    @contextmanager
    def parsing(self, what: str) -> Iterator[None]:
        """Turn any exception that a library raises in this block into an error that names the file.

        Parameters
        ----------
        what : str
            The format, which completes the phrase "cannot be read as".
        """
        try:
            yield
        except (EvoprotError, ImportError, KeyboardInterrupt, SystemExit, GeneratorExit):
            raise
        except MemoryError as error:
            raise self.error("it needs more memory than there is, or is corrupt.") from error
        except BaseException as error:  # a panic in Rust is not an `Exception`
            cause = f"{error} is missing" if isinstance(error, KeyError) else error
            raise self.error(f"cannot be read as {what}: {cause}") from error

    def check_bytes(self, size: int) -> None:
        """Raise an `InputError` if a file of `size` bytes would exceed the size limit."""
        limits.check_bytes(str(self), size, size)

    def check_values(self, count: int) -> None:
        """Raise an `InputError` if a matrix would exceed the size limit.

        Parameters
        ----------
        count : int
            The number of values that the file declares. Check it before allocating them.
        """
        limits.check_values(str(self), count)

    def content(self) -> bytes:
        """Return the file's bytes, unpacked if they were gzipped."""
        with self.parsing("a file"):
            if self.archive:
                member = self.archive.getinfo(str(self.path))
                limits.check_bytes(str(self), member.file_size, member.compress_size)
                data = self.archive.read(member)
            else:
                self.check_bytes(Path(self.path).stat().st_size)
                data = Path(self.path).read_bytes()
        if data.startswith(b"\x1f\x8b"):
            packed = len(data)
            with self.parsing("gzip, so it is truncated or corrupt"):
                data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(limits.most_bytes(packed) + 1)
            limits.check_bytes(str(self), len(data), packed)
        else:
            self._check_members(io.BytesIO(data))
        if not data:
            raise self.error("the file is empty.")
        return data

    def file(self) -> str | io.BytesIO:
        """Return something that a library can open: a plain file's path, or else a buffer."""
        if self.archive or self.path.suffix.lower() == ".gz":
            return io.BytesIO(self.content())
        with self.parsing("a file"), Path(self.path).open("rb") as file:
            self.check_bytes(Path(self.path).stat().st_size)
            self._check_members(file)
        return str(self.path)

    def _check_members(self, file: BinaryIO) -> None:
        """Apply the limit on unpacked size to workbooks and npz files, which are zip files."""
        if file.read(4) == b"PK\x03\x04":
            with self.parsing(f"{self.suffix or 'a zip file'}, so it is truncated or corrupt"):
                size = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
            limits.check_bytes(str(self), size, file.seek(0, io.SEEK_END))

    def utf8(self) -> bytes:
        """Return the text as UTF-8 bytes, with lines that end in a line feed."""
        if self._utf8 is None:
            data, self.encoding = self.content(), self.options.encoding
            if self.encoding or not data.isascii():
                data = self._decoded(data).removeprefix("\ufeff").encode()
            if b"\r" in data:
                data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            if (nul := data.find(b"\0")) >= 0:
                line = data.count(b"\n", 0, nul) + 1
                raise self.error("a NUL byte shows that this is corrupt, or not text.", line)
            self._utf8 = data
        return self._utf8

    def head(self, size: int = 1 << 15) -> bytes:
        """Return the first `size` bytes of `utf8()` at most, without loading a large file."""
        return self._text()[:size].replace(b"\r", b"")

    def _text(self) -> Text:
        """Return the text in memory, or a handle to it if the file is large."""
        if self._loaded is None and not (self._utf8 or self.archive or self.options.encoding):
            with self.parsing("a file"):
                self.check_bytes(size := Path(self.path).stat().st_size)
                self._loaded = TextOnDisk.of(Path(self.path)) if size > MAX_BYTES_HELD else None
        self._loaded = self._loaded or self.utf8()
        return self._loaded

    def _decoded(self, data: bytes) -> str:
        import chardet

        given = self.options.encoding
        self.encoding = (
            given
            or chardet.detect(data, max_bytes=len(data), include_encodings=ENCODINGS)["encoding"]
        )
        try:
            return data.decode(self.encoding or "utf-8")
        except (UnicodeError, LookupError):
            raise self.error(
                f"this is not text in {given or 'UTF-8, UTF-16 or Windows-1252'}. "
                f"If it is text at all, name its encoding with {option('encoding')}."
            ) from None

    def separator(self) -> str:
        """Return the character between the fields of a line, as given or as detected."""
        if self._separator is None:
            start = self._text()
            if not isinstance(start, bytes):
                start = self.head(max(1 << 21, 4 * end_of_line(start, 1 << 16)))
            self._separator = self.options.separator or find_separator(start, str(self))
        return self._separator

    def grid(self) -> Grid:
        """Return the cells of a workbook, a Parquet file or delimited text, as a `Grid`."""
        if self._grid is not None:
            return self._grid
        if self.suffix in WORKBOOKS:
            with self.parsing("a workbook"):
                self._grid = read_workbook(self.content(), str(self), self.options)
        elif self.suffix == ".parquet":
            with self.parsing("Parquet"):
                self._grid = read_parquet(self.file(), str(self))
        else:
            self._grid = self.grid_from(0)
            written = f"separator {self.separator()!r}, decimal {self._grid.decimal!r}"
            self._grid.notes["Text"] = f"{(self.encoding or 'utf-8').lower()}, {written}"
        if self.options.missing:
            self._grid.set_missing(self.options.missing)
        return self._grid

    @cached_property
    def preview(self) -> list[set[str]]:
        """For the first rows and the last, the set of their cells, each reduced to its letters.

        Readers recognise their format by these words.
        """
        if self.suffix in TYPED_SUFFIXES:
            grid = self.grid().take(columns=slice(2000))
            rows = [*range(min(PREVIEW_LINES, grid.shape[0])), -1]
            parts = (grid.take([row]) for row in rows)
            lines = ["\t".join(part.take(columns=part.is_text[0]).row(0)) for part in parts]
        else:
            text, starts = self._text(), [0]
            while len(starts) < PREVIEW_LINES and starts[-1] < len(text):
                starts.append(end_of_line(text, starts[-1]))
            tail = text[-(1 << 20) :]
            starts.append(len(text) - len(tail) + tail.rfind(b"\n", 0, -1) + 1)
            heads = (text[start : start + PREVIEW_BYTES].partition(b"\n")[0] for start in starts)
            lines = [head.decode(errors="ignore") for head in heads]
        letters = (re.sub(r"[^a-z\t,;|]+", "", line.lower()) for line in lines)
        return [set(re.split("[\t,;|]", line)) for line in letters]

    def grid_from(self, start: int) -> Grid:
        """Return the `Grid` of the cells from the line at the offset `start` in `utf8()` on."""
        text = self.utf8()[start:] if start else self._text()
        line = self._text()[:start].count(b"\n") + 1
        return split_text(text, self.separator(), str(self), self.options.decimal, line)

    def table(self) -> Grid:
        """Return the `Grid` from its header on, without titles or empty rows.

        A row that is cut short raises an `InputError`.
        """
        return trim_to_table(self.grid())
