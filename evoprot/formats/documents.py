"""Versioned files, and how an older one is brought up to date."""

import json
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from ..core import limits
from ..core.errors import InputError
from ..core.files import PathLike
from .codec import Codec

Content = dict[str, Any]
Migration = Callable[[Content], Content]

# What parsing a damaged file can raise.
DAMAGE = (
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    ArithmeticError,
    RecursionError,
    zlib.error,
)


class NewerFormatError(InputError):
    """A later release wrote the file."""


class Schema(BaseModel):
    """The types in a document, once it is decoded."""

    model_config = ConfigDict(strict=True, arbitrary_types_allowed=True, defer_build=True)


@dataclass(frozen=True)
class Format:
    """`migrations[0]` turns the plain data of version 1 into that of version 2, and so on.

    A sealed file carries a checksum, since one changed digit would pass every other check.
    """

    kind: str
    migrations: Sequence[Migration] = ()
    is_sealed: bool = False

    @property
    def version(self) -> int:
        return len(self.migrations) + 1

    def upgraded(self, content: Mapping[str, Any]) -> Content:
        """The content at today's version, without its `version`. That is 1 if it has none."""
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

    def text(self, content: Mapping[str, Any], indent: int | None = None) -> bytes:
        document = {"format": f"evoprot {self.kind}", "version": self.version, **content}
        text = json.dumps(Codec().encode(document), allow_nan=False, indent=indent).encode()
        return b'%b, "crc32": %d}' % (text[:-1], zlib.crc32(text)) if self.is_sealed else text

    @contextmanager
    def reading(
        self,
        path: PathLike,
        schema: type[Schema],
        room: int = 0,
        check: Callable[[Content], None] = lambda plain: None,
    ) -> Iterator[Content]:
        """The content of a JSON file. What the block finds amiss in it is reported as damage.

        `room` is the bytes of arrays that it may hold whatever its size. `check` sees it as it
        was written.
        """
        limits.check_bytes(str(path), size := Path(path).stat().st_size, size)
        raw = Path(path).read_bytes()
        try:
            plain = json.loads(raw)
            if not isinstance(plain, dict) or plain.get("format") != f"evoprot {self.kind}":
                raise InputError(f"It is not an evoprot {self.kind}.")
            seal = plain.pop("crc32", None)
            is_intact = seal is None or seal == zlib.crc32(json.dumps(plain).encode())
            upgraded = self.upgraded(plain | {"version": plain["version"]})
            check(plain)
            content = Codec(room + limits.most_bytes(size)).decode(upgraded)
            schema.model_validate(content)
            yield content
            if not is_intact:  # last, since the other checks say more of the cause
                raise InputError("It was damaged or edited after it was written: its crc32 fails.")
        except InputError as error:
            raise type(error)(f"{path}: {error}") from error
        except DAMAGE as error:
            raise InputError(
                f"{path} is damaged, or is not an evoprot {self.kind} ({_cause(error)})."
            ) from error


def _cause(error: Exception) -> str:
    if not isinstance(error, ValidationError):
        return f"{type(error).__name__}: {error}"
    first = error.errors()[0]
    return f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
