"""UTF-8 text in blocks of lines, in memory or left in its file."""

import codecs
import os
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from ..core.errors import InputError

BLOCK_BYTES = 1 << 20


@dataclass(frozen=True)
class TextOnDisk:
    """A text that would take more memory than its numbers. Its lines may end in CR LF."""

    path: Path
    size: int
    modified: int
    start: int = 0

    @classmethod
    def of(cls, path: Path) -> "TextOnDisk | None":
        """None unless the file is UTF-8 with lines that end in a line feed."""
        status, decoder = path.stat(), codecs.getincrementaldecoder("utf-8")()
        text = cls(path, status.st_size, status.st_mtime_ns)
        for start in range(0, len(text), BLOCK_BYTES):
            block = text[start : start + BLOCK_BYTES + 1]
            if b"\0" in block or (b"\r" in block and _has_lone_return(block)):
                return None
            try:
                decoder.decode(block[:BLOCK_BYTES], final=len(block) <= BLOCK_BYTES)
            except UnicodeError:
                return None
        return replace(text, start=3) if text[:3] == codecs.BOM_UTF8 else text

    def __len__(self) -> int:
        return self.size - self.start

    def __getitem__(self, span: slice) -> bytes:
        start, stop, _ = span.indices(len(self))
        with self.path.open("rb") as file:
            file.seek(self.start + start)
            data, status = file.read(stop - start), os.fstat(file.fileno())
        if (status.st_size, status.st_mtime_ns) != (self.size, self.modified):
            raise InputError(f"{self.path} changed while it was read.")
        return data


def _has_lone_return(block: bytes) -> bool:
    codes = np.frombuffer(block, np.uint8)
    return bool(((codes[:-1] == ord("\r")) & (codes[1:] != ord("\n"))).any())


Text = bytes | TextOnDisk


def end_of_line(text: Text, place: int) -> int:
    """Where the next line after `place` starts, or else the text ends."""
    size = 1 << 12
    while piece := text[min(place, len(text)) : place + size]:
        if (found := piece.find(b"\n")) >= 0:
            return place + found + 1
        place, size = place + size, min(2 * size, BLOCK_BYTES)
    return len(text)


def blocks_of(text: Text) -> list[slice]:
    """At least one, each of whole lines."""
    edges = [0, end_of_line(text, BLOCK_BYTES)]
    while edges[-1] < len(text):
        edges.append(end_of_line(text, edges[-1] + BLOCK_BYTES))
    return [slice(*pair) for pair in pairwise(edges)]
