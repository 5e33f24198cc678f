"""The versioned JSON in which models and checkpoints are kept. Reading one runs no code."""

import base64
import json
import math
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from .errors import InputError
from .files import PathLike, atomic_write

# Longer arrays are packed, shorter ones stay readable.
LONGEST_READABLE_ARRAY = 500
# What parsing a damaged file can raise. NumPy raises SyntaxError for some broken dtypes.
DAMAGE = (
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    OverflowError,
    RecursionError,
    SyntaxError,
    zlib.error,
)


def write(
    path: PathLike, kind: str, version: int, content: Mapping[str, Any], indent: int | None = None
) -> None:
    document = {"format": f"evoprot {kind}", "version": version, **content}
    text = json.dumps(to_plain(document), allow_nan=False, indent=indent)
    with atomic_write(path) as file:
        file.write(text.encode())


@contextmanager
def reading(path: PathLike, kind: str, version: int) -> Iterator[dict[str, Any]]:
    """The content of a document. A key that the block misses in it is reported as damage."""
    raw = Path(path).read_bytes()
    try:
        document = json.loads(raw, object_hook=_from_plain)
        if not isinstance(document, dict) or document.get("format") != f"evoprot {kind}":
            raise InputError(f"{path} is not an evoprot {kind}.")
        if document["version"] > version:
            raise InputError(
                f"{path} has {kind} format {document['version']}, and this evoprot reads up to "
                f"{version}. Upgrade evoprot."
            )
        yield document
    except InputError:
        raise
    except DAMAGE as error:
        detail = f"{type(error).__name__}: {error}"
        raise InputError(f"{path} is damaged, or is not an evoprot {kind} ({detail}).") from error


def to_plain(value: Any) -> Any:
    """`value` in JSON's types. Anything but numbers, text, arrays and containers is a TypeError."""
    if isinstance(value, np.ndarray):
        return _plain_array(value)
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"$float": str(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, Mapping):
        if all(isinstance(key, str) and not key.startswith("$") for key in value):
            return {key: to_plain(one) for key, one in value.items()}
        return {"$dict": [[to_plain(key), to_plain(one)] for key, one in value.items()]}
    if isinstance(value, tuple):
        return {"$tuple": [to_plain(one) for one in value]}
    if isinstance(value, list):
        return [to_plain(one) for one in value]
    raise TypeError(f"{type(value).__name__} is not plain data")


def _plain_array(array: np.ndarray[Any, Any]) -> dict[str, Any]:
    head = {"dtype": array.dtype.str, "shape": list(array.shape)}
    if array.size <= LONGEST_READABLE_ARRAY or array.dtype.kind not in "biuf":
        return {"$array": to_plain(array.ravel().tolist()), **head}
    return {"$packed": base64.b64encode(zlib.compress(array.tobytes(), 1)).decode(), **head}


def _from_plain(item: dict[str, Any]) -> Any:
    if "$array" in item:
        return np.fromiter(item["$array"], item["dtype"]).reshape(item["shape"])
    if "$packed" in item:
        raw = zlib.decompress(base64.b64decode(item["$packed"]))
        return np.frombuffer(raw, item["dtype"]).reshape(item["shape"]).copy()
    for tag, build in (("$float", float), ("$tuple", tuple), ("$dict", dict)):
        if tag in item:
            return build(item[tag])
    return item
