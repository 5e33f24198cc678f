"""The compressions of mzML's arrays, which its vocabulary names as a series of steps."""

import base64
import zlib
from typing import Any

import numpy as np

from evoprot import FloatArray

NUMPRESS = {"linear prediction": "linear", "positive integer": "pic", "short logged float": "slof"}


def decoded(text: str, compression: str, dtype: Any, count: int) -> FloatArray:
    """The numbers in base64 `text`, of which `count` are expected."""
    data, most = base64.b64decode(text or ""), 17 * count + 64
    dtype = np.dtype(dtype or float)
    if not data:
        return np.zeros(0)
    if "zlib" in compression:
        data = zlib.decompressobj().decompress(data, most)
    elif "zstd" in compression:
        import pyarrow as pa

        data = pa.input_stream(pa.py_buffer(data), "zstd").read(most)
    elif "Numpress" not in compression and compression not in ("", "no compression"):
        raise ValueError(f"{compression!r} is not known")
    if "Numpress" in compression:
        kind = next(kind for name, kind in NUMPRESS.items() if name in compression)
        return _from_numpress(data, kind, count)
    if "dictionary" in compression:
        start, length = map(int, np.frombuffer(data, "<u8", 2))
        places = _unshuffled(data[start:], np.dtype(f"<u{(len(data) - start) // length}"))
        return np.asarray(_unshuffled(data[16:start], dtype)[places], float)
    values = _unshuffled(data, dtype) if "shuffled" in compression else np.frombuffer(data, dtype)
    if "prediction" in compression:
        from psims.mzml.binary_encoding import delta_predict, linear_predict

        values = (delta_predict if "delta" in compression else linear_predict)(values)
    return np.asarray(values, float)


def _from_numpress(data: bytes, kind: str, count: int) -> FloatArray:
    """The library ends the process if the data stop within a number, so zeros follow them."""
    import pynumpress

    padding = b"" if kind == "slof" else b"\x88" * 5
    if len(data) < {"linear": 16, "slof": 8, "pic": 0}[kind] or (kind == "slof" and len(data) % 2):
        raise ValueError("a Numpress array is cut short")
    values = getattr(pynumpress, f"decode_{kind}")(np.frombuffer(data + padding, "u1").copy())
    # The padding is ten zeros, or three numbers where the data end in half a byte.
    if padding and len(values) - count not in (10, 3):
        raise ValueError(f"a Numpress array does not hold the {count:,} numbers declared")
    return np.asarray(values[:count] if padding else values)


def _unshuffled(data: bytes, dtype: np.dtype[Any]) -> Any:
    """Shuffling puts the first bytes of all the numbers first, then the second ones, and so on."""
    return np.frombuffer(data, "u1").reshape(dtype.itemsize, -1).T.copy().view(dtype).ravel()
