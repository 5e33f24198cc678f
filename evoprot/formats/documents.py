"""Versioned JSON files: writing them, checking them, and bringing older ones up to date."""

import json
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from pydantic import ValidationError

from ..evolve.parameters import Schema
from ..utils import limits
from ..utils.errors import InputError
from ..utils.files import PathLike
from .codec import Codec

Content = dict[str, Any]
Migration = Callable[[Content], Content]

# Parsing a damaged file can raise any of these.
DAMAGE = (
    *(ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError),
    *(zlib.error, BadZipFile),
)


class NewerFormatError(InputError):
    """A later release wrote the file."""


@dataclass(frozen=True)
class Format:
    """A kind of file, with the migrations from its earlier versions.

    Parameters
    ----------
    kind
        The name of the format, such as "model".
    migrations
        The first turns the plain data of version 1 into that of version 2, and so on.
    is_sealed
        Whether files carry a `crc32`. One changed digit would pass every other check.
    """

    kind: str
    migrations: Sequence[Migration] = ()
    is_sealed: bool = False

    @property
    def version(self) -> int:
        return len(self.migrations) + 1

    def upgraded(self, content: Mapping[str, Any]) -> Content:
        """Plain data at today's version, without the entry `version`, which defaults to 1."""
        content = dict(content)
        version = content.pop("version", 1)
        if type(version) is not int or version < 1:
            raise InputError(f"version is the number of the format, such as 1, not {version!r}.")
        if version > self.version:
            raise NewerFormatError(
                f"This {self.kind} has the newer format {version}, and this evoprot reads up to "
                f"{self.version}. Upgrade evoprot."
            )
        for migration in self.migrations[version - 1 :]:
            content = migration(content)
        return content

    def is_format_of(self, path: PathLike) -> bool:
        """Whether a file begins as one of this format does."""
        with Path(path).open("rb") as file:
            return f'"evoprot {self.kind}"'.encode() in file.read(64)

    def text(
        self, content: Mapping[str, Any], indent: int | None = None, codec: Codec | None = None
    ) -> bytes:
        """The bytes of a file that holds `content`."""
        document = {"format": f"evoprot {self.kind}", "version": self.version, **content}
        plain = (codec or Codec()).encode(document)
        if self.is_sealed:
            plain["crc32"] = checksum(plain)
        return json.dumps(plain, allow_nan=False, indent=indent).encode()

    @contextmanager
    def reading(
        self,
        path: PathLike,
        schema: type[Schema],
        codec: Codec | None = None,
        check: Callable[[Content], None] = lambda plain: None,
    ) -> Iterator[Content]:
        """Yield the content of a file. Errors inside the `with` block are reported as damage.

        Parameters
        ----------
        path
            The file.
        schema
            The types that its decoded content must have.
        codec
            Decodes the content. Its room for arrays grows with the size of the file.
        check
            Is given the plain data as they were written, and raises if they are unsound.
        """
        limits.check_bytes(str(path), size := Path(path).stat().st_size, size)
        codec = codec or Codec(room=0)
        codec.room += limits.most_bytes(size)
        raw = Path(path).read_bytes()
        try:
            plain = json.loads(raw)
            if not isinstance(plain, dict) or plain.get("format") != f"evoprot {self.kind}":
                raise InputError(f"It is not an evoprot {self.kind}.")
            stored_checksum = plain.pop("crc32", None)
            is_intact = stored_checksum is None or stored_checksum == checksum(plain)
            upgraded = self.upgraded(plain | {"version": plain["version"]})
            check(plain)
            content = codec.decode(upgraded)
            schema.model_validate(content)
            yield content
            if not is_intact:  # This comes last, since the other checks say more of the cause.
                raise InputError("It was damaged or edited after it was written: its crc32 fails.")
        except InputError as error:
            raise type(error)(f"{path}: {error}") from error
        except DAMAGE as error:
            raise InputError(
                f"{path} is damaged, or is not an evoprot {self.kind} ({_cause(error)})."
            ) from error


def checksum(plain: Any) -> int:
    """The CRC-32 of plain data, which does not depend on how a file is indented."""
    return zlib.crc32(json.dumps(plain).encode())


def _cause(error: Exception) -> str:
    if not isinstance(error, ValidationError):
        return f"{type(error).__name__}: {error}"
    first = error.errors()[0]
    return f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
