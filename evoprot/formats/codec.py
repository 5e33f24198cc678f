"""Python values as plain data for JSON and TOML, and back.

A value that those formats lack becomes a table whose only key is a tag, as in `{"$tuple": [1, 2]}`.
"""

import base64
import math
import operator
import re
import sys
import zlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ..utils import limits

LONGEST_READABLE_ARRAY = 500  # Longer arrays of numbers are compressed.
DTYPE = re.compile(r"[<>|=]?([biufO]\d?|[US]\d{1,6})|bool|u?int\d*|float\d*|object|str")
PLAIN_TYPES = {str, int, bool, type(None)}


class Codec:
    """Encodes numbers, text, arrays and containers. Subclasses add other objects.

    Parameters
    ----------
    room
        How many bytes of arrays `decode` may make, so that a small file cannot fill the memory.
    """

    prefix: ClassVar[str] = "$"
    tags: ClassVar[tuple[str, ...]] = ("tuple", "pairs", "float", "array", "packed")

    def __init__(self, room: int = limits.HARMLESS_BYTES) -> None:
        self.room = room

    def encode(self, value: Any) -> Any:
        """`value` as plain data. Raises TypeError for an object that has no such form."""
        if isinstance(value, np.ndarray):
            return self.encode_array(value)
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return {f"{self.prefix}float": str(value)}
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, list):
            return list(value if _are_plain(value) else map(self.encode, value))
        if isinstance(value, tuple):
            return {f"{self.prefix}tuple": self.encode(list(value))}
        if not isinstance(value, Mapping):
            return self.encode_object(value)
        if all(isinstance(key, str) and not self.is_reserved(key) for key in value):
            return {key: self.encode(item) for key, item in value.items()}
        return {f"{self.prefix}pairs": self.encode([list(pair) for pair in value.items()])}

    def is_reserved(self, key: str) -> bool:
        """Whether a table with this key could be mistaken for a tagged value."""
        return key.startswith(self.prefix) and key.removeprefix(self.prefix) in self.tags

    def encode_array(self, array: NDArray[Any]) -> Any:
        if not DTYPE.fullmatch(array.dtype.str):
            return self.encode_object(array)
        layout = [array.dtype.str, list(array.shape)]
        if array.size <= LONGEST_READABLE_ARRAY or array.dtype.kind not in "biuf":
            return {"$array": [self.encode(array.ravel().tolist()), *layout]}
        return {"$packed": [base64.b64encode(zlib.compress(array.tobytes(), 1)).decode(), *layout]}

    def encode_object(self, value: Any) -> Any:
        raise TypeError(f"{getattr(value, '__name__', value)!r:.80} is not plain data")

    def decode(self, data: Any) -> Any:
        """The inverse of `encode`."""
        if isinstance(data, list):
            return list(data if _are_plain(data) else map(self.decode, data))
        if not isinstance(data, Mapping):
            return data
        table = {key: self.decode(item) for key, item in data.items()}
        if len(table) == 1 and self.is_reserved(key := str(next(iter(table)))):
            return self.decode_tagged(key.removeprefix(self.prefix), table[key])
        return table

    def decode_tagged(self, tag: str, content: Any) -> Any:
        if tag == "array":
            return self._array(*content)
        if tag == "packed":
            return self._unpacked(*content)
        return {"tuple": tuple, "pairs": dict, "float": float}[tag](content)

    def reserve(self, size: int) -> None:
        """Take `size` bytes from the room that is left, or raise ValueError."""
        if size > self.room:
            raise ValueError(f"an array of {size:,} bytes is beyond the limit for this file")
        self.room -= size

    def _array(self, values: Any, dtype: Any = None, shape: Any = None) -> NDArray[Any]:
        if dtype is not None:
            self.reserve(_bytes_of(dtype, np.shape(values) if shape is None else [len(values)]))
        if shape is None:
            return np.array(values, dtype)
        return np.fromiter(values, dtype).reshape(shape)

    def _unpacked(self, text: str, dtype: str, shape: list[int]) -> NDArray[Any]:
        self.reserve(size := _bytes_of(dtype, shape))
        raw = zlib.decompressobj().decompress(base64.b64decode(text), size + 1)
        return np.frombuffer(raw, dtype).reshape(shape).copy()


class PickleCodec(Codec):
    """Sets other objects aside in the list `objects`, which a pickle keeps beside the data."""

    tags = (*Codec.tags, "object")

    def __init__(self, objects: Iterable[Any] = ()) -> None:
        super().__init__(room=sys.maxsize)
        self.objects = list(objects)

    def encode_object(self, value: Any) -> Any:
        self.objects.append(value)
        return {"$object": len(self.objects) - 1}

    def decode_tagged(self, tag: str, content: Any) -> Any:
        return self.objects[content] if tag == "object" else super().decode_tagged(tag, content)


def _are_plain(values: list[Any]) -> bool:
    """A shortcut for lists of feature names, which may have 100,000s of items."""
    return set(map(type, values)) <= PLAIN_TYPES


def _bytes_of(dtype: str, shape: Sequence[int]) -> int:
    if not DTYPE.fullmatch(dtype) or min(shape, default=0) < 0:
        raise ValueError(f"no array has the type {dtype!r} and the shape {shape}")
    return math.prod(map(operator.index, shape)) * np.dtype(dtype).itemsize
