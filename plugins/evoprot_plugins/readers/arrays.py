"""Named arrays, as NumPy and MATLAB save them."""

import io
import math
import struct
import zlib
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evoprot import Dataset, Reader, SetAside, Source

MATRIX = ("x", "data", "fea", "obs", "intensities", "y")
LABELS = ("y", "labels", "label", "class", "classes", "gnd", "grp", "target")
FEATURES = ("feature_names", "features", "genes", "names", "mz")
IDS = ("ids", "sample_ids", "sample_names", "samples")
MAT_MATRIX, MAT_COMPRESSED, MAT_TYPES = 14, 15, {*range(1, 8), 9, *range(12, 19)}


class Npz(Reader):
    """NumPy's npz: a matrix `X`, and where known `y`, `groups`, `mz` and `feature_names`."""

    suffixes = (".npz",)

    def read_table(self, source: Source) -> Dataset:
        # Object arrays are refused: loading them would run whatever code the file holds.
        with source.parsing("npz"), np.load(source.file()) as arrays:
            return from_arrays(dict(arrays), source)


class Matlab(Reader):
    """MATLAB files up to version 7, with variables named as for npz."""

    suffixes = (".mat",)

    def read_table(self, source: Source) -> Dataset:
        from scipy.io import loadmat, whosmat

        content = source.content()
        if content.startswith(b"MATLAB 7.3"):
            raise source.error("version 7.3 is not read. Save it again with the option -v7.")
        with source.parsing("a MATLAB file"):
            if content[124:128] == b"\0\1IM":
                _check_elements(memoryview(content)[128:], source)
            source.check_values(
                sum(math.prod(shape) for _, shape, _ in whosmat(io.BytesIO(content)))
            )
            variables = loadmat(io.BytesIO(content))
            arrays = {name: _plain(one) for name, one in variables.items() if name[:2] != "__"}
        return from_arrays(arrays, source)


def _check_elements(data: memoryview, source: Source) -> None:
    """SciPy crashes on an element of a type that it does not expect."""
    while len(data) >= 8:
        kind, size = struct.unpack("<II", data[:8])
        kind, size = (kind & 0xFFFF, 0) if kind >> 16 else (kind, size)  # a small one is all tag
        if kind not in MAT_TYPES or size > len(data) - 8:
            raise ValueError("it is truncated or corrupt")
        content = data[8 : 8 + size]
        if kind == MAT_COMPRESSED:
            content = memoryview(zlib.decompressobj().decompress(content, 1 << 32))
            source.check_bytes(len(content))
        if kind in (MAT_MATRIX, MAT_COMPRESSED):
            _check_elements(content, source)
        data = data[8 + size + (0 if kind == MAT_COMPRESSED else -size % 8) :]


def _plain(value: Any) -> Any:
    """Sparse matrices and cell arrays as ordinary arrays."""
    if hasattr(value, "toarray"):
        value.tocsc().check_format()  # SciPy trusts the indices
        return value.toarray()
    if value.dtype == object and all(np.size(cell) <= 1 for cell in value.flat):
        return np.array([_text(np.ravel(cell)[0]) if np.size(cell) else "" for cell in value.flat])
    return value


def _text(value: Any) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="replace").strip()
    is_float = isinstance(value, float | np.floating)
    return str(value).removesuffix(".0") if is_float else str(value).strip()


def _first(names: tuple[str, ...], arrays: dict[str, Any]) -> str | None:
    return next((key for name in names for key in arrays if key.lower() == name), None)


def from_arrays(arrays: dict[str, NDArray[Any]], source: Source) -> Dataset:
    """The matrix, with each vector as long as its samples or its features."""
    vectors = {
        name: a.ravel() for name, a in arrays.items() if a.size in a.shape and a.dtype.kind != "V"
    }
    matrices = {name: a for name, a in arrays.items() if a.ndim == 2 and a.dtype.kind in "biuf"}
    tables = {name: a for name, a in matrices.items() if name not in vectors or name.lower() == "x"}
    chosen = next(iter(tables)) if len(tables) == 1 else _first(MATRIX, tables)
    if chosen is None:
        raise source.error(f"no matrix is named X among its variables: {', '.join(arrays)}.")
    X = tables[chosen]
    vectors.pop(chosen, None)
    label = source.options.label if source.options.label in vectors else _first(LABELS, vectors)
    naming, ids = _first(FEATURES, vectors), _first(IDS, vectors)
    sizes = [(name, axis) for name, axis in ((label, 0), (ids, 0), (naming, 1)) if name]

    def fits(shape: tuple[int, ...]) -> bool:
        return all(len(vectors[name]) == shape[axis] for name, axis in sizes)

    given = source.options.samples_in
    in_columns = given == "columns" if given else not fits(X.shape) and fits(X.T.shape)
    X = X.T if in_columns else X
    if not fits(X.shape):
        lengths = ", ".join(f"{name} has {len(vectors[name]):,}" for name, _ in sizes)
        raise source.error(f"{chosen} is {len(X):,} x {X.shape[1]:,}, but {lengths} values.")
    index = pd.Index(map(_text, vectors[ids])) if ids else pd.RangeIndex(1, len(X) + 1)
    if not index.is_unique:
        raise source.error(f"the sample {index[index.duplicated()][0]!r} stands twice in {ids}.")
    columns = vectors[naming] if naming else np.array([f"x{at}" for at in range(X.shape[1])])
    if naming and naming.lower() == "mz":
        with source.parsing("m/z values"):
            names = list(map(str, columns.astype(float).tolist()))
    else:
        names = list(map(_text, columns.tolist() if columns.dtype.kind == "U" else columns))
    known = pd.DataFrame(
        {
            name: list(map(_text, vector))
            for name, vector in vectors.items()
            if len(vector) == len(X) and name not in (naming, ids)
        },
        index,
    )
    unused = [name for name in arrays if name not in (chosen, naming, ids, *known)]
    return Dataset(
        pd.DataFrame(X, index, names, copy=False),
        known[label] if label else None,
        annotations=known,
        notes={"Layout": f"samples in the {'columns' if in_columns else 'rows'} of {chosen!r}"},
        set_aside=[
            SetAside("annotation", list(known), "a value for each sample"),
            SetAside("variable", unused, "not used"),
        ],
    )
