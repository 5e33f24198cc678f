"""One file to be read, wherever it lies and however it is packed."""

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

from ..core import limits
from ..core.errors import EvoprotError, InputError
from .delimited import find_separator, split
from .grid import Grid
from .layout import trim
from .options import Options, option
from .text import Text, TextOnDisk, end_of_line
from .typed import read_parquet
from .workbook import WORKBOOKS, read_workbook

ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252")
TYPED = (*WORKBOOKS, ".parquet")
GLANCE_LINES, GLANCE_BYTES = 12, 20_000
MOST_BYTES_HELD = 1 << 25  # a longer table's text stays in its file, if it can


def as_shown(path: str | PurePath) -> str:
    """A path as text, though an old archive may have left bytes in it that are no UTF-8."""
    return os.fsencode(path).decode(errors="backslashreplace")


@dataclass(eq=False)
class Source:
    """A file as a reader gets it: unpacked, within the limits, and decoded on request."""

    path: Path | PurePosixPath  # with an archive, the place inside it
    options: Options = field(default_factory=Options)
    archive: zipfile.ZipFile | None = None
    companion: Path | None = None  # a file that the user gave with it, such as its classes
    encoding: str | None = field(default=None, init=False)  # known once it has been decoded
    _utf8: bytes | None = field(default=None, init=False, repr=False)
    _found: Text | None = field(default=None, init=False, repr=False)
    _separator: str | None = field(default=None, init=False, repr=False)
    _grid: Grid | None = field(default=None, init=False, repr=False)

    def __str__(self) -> str:
        return as_shown(f"{self.archive.filename}/{self.path}" if self.archive else self.path)

    @cached_property
    def suffix(self) -> str:
        """In lower case, and without `.gz`."""
        return PurePosixPath(self.path.name.lower().removesuffix(".gz")).suffix

    @property
    def stem(self) -> str:
        name = as_shown(self.path.name)
        return name[: len(name.lower().removesuffix(".gz")) - len(self.suffix)]

    def beside(self, name: str) -> "Source | None":
        """Another file of the same folder, if it is there."""
        path = self.path.with_name(name)
        exists = str(path) in self.archive.NameToInfo if self.archive else Path(path).is_file()
        return Source(path, self.options, self.archive) if exists else None

    def error(self, problem: str, line: int | None = None) -> InputError:
        """An error to raise, which names this file."""
        return InputError(f"{self}{'' if line is None else f', line {line}'}: {problem}")

    @contextmanager
    def parsing(self, what: str) -> Iterator[None]:
        """Name this file if a library fails on it. Each has its own exceptions for that."""
        try:
            yield
        except (EvoprotError, ImportError, KeyboardInterrupt, SystemExit, GeneratorExit):
            raise
        except MemoryError as error:
            raise self.error("it needs more memory than there is, or is corrupt.") from error
        except BaseException as error:  # a panic in Rust is no `Exception`
            cause = f"{error} is missing" if isinstance(error, KeyError) else error
            raise self.error(f"cannot be read as {what}: {cause}") from error

    def check_bytes(self, size: int) -> None:
        """Refuse a file above the limit."""
        limits.check_bytes(str(self), size, size)

    def check_values(self, count: int) -> None:
        """Refuse a matrix above the limit. Call it before making one of a declared size."""
        limits.check_values(str(self), count)

    def content(self) -> bytes:
        """The bytes, unpacked if they were gzipped."""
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
        """What a library opens: the path of a plain file, or else its content."""
        if self.archive or self.path.suffix.lower() == ".gz":
            return io.BytesIO(self.content())
        with self.parsing("a file"), Path(self.path).open("rb") as file:
            self.check_bytes(Path(self.path).stat().st_size)
            self._check_members(file)
        return str(self.path)

    def _check_members(self, file: BinaryIO) -> None:
        """Workbooks and npz files are zip files."""
        if file.read(4) == b"PK\x03\x04":
            with self.parsing(f"{self.suffix or 'a zip file'}, so it is truncated or corrupt"):
                size = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
            limits.check_bytes(str(self), size, file.seek(0, io.SEEK_END))

    def utf8(self) -> bytes:
        """The text in UTF-8, its lines ending in a line feed."""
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
        """The start of `utf8()`, for which a large file is not loaded."""
        return self._text()[:size].replace(b"\r", b"")

    def _text(self) -> Text:
        if self._found is None and not (self._utf8 or self.archive or self.options.encoding):
            with self.parsing("a file"):
                self.check_bytes(size := Path(self.path).stat().st_size)
                self._found = TextOnDisk.of(Path(self.path)) if size > MOST_BYTES_HELD else None
        self._found = self._found or self.utf8()
        return self._found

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
        """What stands between the fields of a line."""
        if self._separator is None:
            start = self._text()
            if not isinstance(start, bytes):
                start = self.head(max(1 << 21, 4 * end_of_line(start, 1 << 16)))
            self._separator = self.options.separator or find_separator(start, str(self))
        return self._separator

    def grid(self) -> Grid:
        """The cells of a workbook or Parquet file, or else of delimited text."""
        if self._grid is None and self.suffix in WORKBOOKS:
            with self.parsing("a workbook"):
                self._grid = read_workbook(self.content(), str(self), self.options)
        elif self._grid is None and self.suffix == ".parquet":
            with self.parsing("Parquet"):
                self._grid = read_parquet(self.file(), str(self))
        elif self._grid is None:
            self._grid = self.grid_from(0)
            written = f"separator {self.separator()!r}, decimal {self._grid.decimal!r}"
            self._grid.notes["Text"] = f"{(self.encoding or 'utf-8').lower()}, {written}"
        return self._grid

    @cached_property
    def glance(self) -> list[set[str]]:
        """The words in the cells of the first rows and the last, by which a format is known."""
        if self.suffix in TYPED:
            grid = self.grid().take(columns=slice(2000))
            rows = [*range(min(GLANCE_LINES, grid.shape[0])), -1]
            lines = [
                "\t".join(grid.take([row], grid.take([row]).is_text[0]).row(0)) for row in rows
            ]
        else:
            text, starts = self._text(), [0]
            while len(starts) < GLANCE_LINES and starts[-1] < len(text):
                starts.append(end_of_line(text, starts[-1]))
            tail = text[-(1 << 20) :]
            starts.append(len(text) - len(tail) + tail.rfind(b"\n", 0, -1) + 1)
            heads = (text[start : start + GLANCE_BYTES].partition(b"\n")[0] for start in starts)
            lines = [head.decode(errors="ignore") for head in heads]
        return [set(re.split("[\t,;|]", re.sub(r"[^a-z\t,;|]+", "", one.lower()))) for one in lines]

    def grid_from(self, start: int) -> Grid:
        """The cells of the text from the byte `start` on."""
        text = self.utf8()[start:] if start else self._text()
        line = self._text()[:start].count(b"\n") + 1
        return split(text, self.separator(), str(self), self.options.decimal, line)

    def table(self) -> Grid:
        """The grid from its header on, without titles or empty rows. No row is cut short."""
        return trim(self.grid())
