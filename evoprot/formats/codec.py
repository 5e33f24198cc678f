"""Python values as plain data for JSON and TOML, and back.

What those would blur is a table whose only key is a tag, such as `{"$tuple": [1, 2]}`.
"""

import base64
import math
import operator
import re
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ..core import limits

TAGS = ("tuple", "pairs", "float", "array", "packed")
LONGEST_READABLE_ARRAY = 500  # longer ones are packed
DTYPE = re.compile(r"[<>|=]?([biufO]\d?|[US]\d{1,6})|bool|u?int\d*|float\d*|object|str")


@dataclass
class Codec:
    """`room` is how many more bytes of arrays `decode` may make."""

    room: int = limits.HARMLESS_BYTES
    mark: ClassVar[str] = "$"  # before each tag

    def encode(self, value: Any) -> Any:
        """Anything but numbers, text, arrays and containers is a TypeError."""
        if isinstance(value, np.ndarray):
            return self.encode_array(value)
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return {f"{self.mark}float": str(value)}
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, list):
            return [self.encode(one) for one in value]
        if isinstance(value, tuple):
            return {f"{self.mark}tuple": self.encode(list(value))}
        if not isinstance(value, Mapping):
            raise TypeError(f"{getattr(value, '__name__', value)!r:.80} is not plain data")
        if all(isinstance(key, str) and not self.is_reserved(key) for key in value):
            return {key: self.encode(one) for key, one in value.items()}
        return {f"{self.mark}pairs": self.encode([list(pair) for pair in value.items()])}

    def is_reserved(self, key: str) -> bool:
        return key.startswith(self.mark) and key.removeprefix(self.mark) in TAGS

    def encode_array(self, array: NDArray[Any]) -> dict[str, Any]:
        layout = [array.dtype.str, list(array.shape)]
        if array.size <= LONGEST_READABLE_ARRAY or array.dtype.kind not in "biuf":
            return {"$array": [self.encode(array.ravel().tolist()), *layout]}
        return {"$packed": [base64.b64encode(zlib.compress(array.tobytes(), 1)).decode(), *layout]}

    def decode(self, data: Any) -> Any:
        if isinstance(data, list):
            return [self.decode(one) for one in data]
        if not isinstance(data, Mapping):
            return data
        table = {key: self.decode(one) for key, one in data.items()}
        if len(table) == 1:
            ((key, parts),) = table.items()
            match str(key).removeprefix(self.mark) if self.is_reserved(str(key)) else None:
                case "tuple":
                    return tuple(parts)
                case "pairs":
                    return dict(parts)
                case "float":
                    return float(parts)
                case "array":
                    return self._array(*parts)
                case "packed":
                    return self._unpacked(*parts)
        return table

    def _array(self, values: Any, dtype: Any = None, shape: Any = None) -> NDArray[Any]:
        if dtype is not None:
            self._reserve(dtype, np.shape(values) if shape is None else [len(values)])
        return (
            np.array(values, dtype) if shape is None else np.fromiter(values, dtype).reshape(shape)
        )

    def _unpacked(self, text: str, dtype: str, shape: list[int]) -> NDArray[Any]:
        size = self._reserve(dtype, shape)
        raw = zlib.decompressobj().decompress(base64.b64decode(text), size + 1)
        return np.frombuffer(raw, dtype).reshape(shape).copy()

    def _reserve(self, dtype: str, shape: Sequence[int]) -> int:
        """Before an array is made, so that a small file cannot fill the memory."""
        if not DTYPE.fullmatch(dtype) or min(shape, default=0) < 0:
            raise ValueError(f"no array has the type {dtype!r} and the shape {shape}")
        size = math.prod(map(operator.index, shape)) * np.dtype(dtype).itemsize
        if size > self.room:
            raise ValueError(f"an array of {size:,} bytes is beyond the limit for this file")
        self.room -= size
        return size
