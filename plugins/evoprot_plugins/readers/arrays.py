"""Named arrays, as NumPy, MATLAB and AnnData save them."""

import io
import math
import struct
import zlib
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evoprot import Dataset, Reader, Source
from evoprot.data import SetAside

# The usual names of the variables in public data sets, from the most to the least likely.
MATRIX_NAMES = ("x", "data", "fea", "obs", "intensities", "y")
LABEL_NAMES = ("y", "labels", "label", "class", "classes", "gnd", "grp", "target")
FEATURE_NAMES = ("feature_names", "features", "genes", "names", "mz")
ID_NAMES = ("ids", "sample_ids", "sample_names", "samples")
# The type codes of MAT files: the two that hold other elements, and all the valid ones.
MAT_MATRIX, MAT_COMPRESSED, MAT_TYPES = 14, 15, {*range(1, 8), 9, *range(12, 19)}


class Npz(Reader):
    """NumPy's npz, with a matrix `X` and any of `y`, `groups`, `mz`, `feature_names`, `ids`."""

    suffixes = (".npz",)

    def read_table(self, source: Source) -> Dataset:
        # Object arrays are refused: loading them would run whatever code the file holds.
        with source.parsing("npz"), np.load(source.file()) as arrays:
            return _from_arrays(dict(arrays), source)


class Matlab(Reader):
    """MATLAB files up to version 7, with the variables named as for npz."""

    suffixes = (".mat",)

    def read_table(self, source: Source) -> Dataset:
        from scipy.io import loadmat, whosmat

        content = source.content()
        if content.startswith(b"MATLAB 7.3"):
            raise source.error("version 7.3 is not read. Save it again with the option -v7.")
        with source.parsing("a MATLAB file"):
            if content[124:128] == b"\0\1IM":
                _check_elements(memoryview(content)[128:], source)
            declared = whosmat(io.BytesIO(content))
            source.check_values(sum(math.prod(shape) for _, shape, _ in declared))
            variables = loadmat(io.BytesIO(content))
            arrays = {name: _as_array(variables[name]) for name in variables if name[:2] != "__"}
        return _from_arrays(arrays, source)


def _check_elements(data: memoryview, source: Source) -> None:
    """Check the types and sizes in a MAT file, since SciPy crashes on unexpected ones."""
    while len(data) >= 8:
        kind, size = struct.unpack("<II", data[:8])
        kind, size = (kind & 0xFFFF, 0) if kind >> 16 else (kind, size)  # a small one fits its tag
        if kind not in MAT_TYPES or size > len(data) - 8:
            raise ValueError("it is truncated or corrupt")
        content = data[8 : 8 + size]
        if kind == MAT_COMPRESSED:
            content = memoryview(zlib.decompressobj().decompress(content, 1 << 32))
            source.check_bytes(len(content))
        if kind in (MAT_MATRIX, MAT_COMPRESSED):
            _check_elements(content, source)
        data = data[8 + size + (0 if kind == MAT_COMPRESSED else -size % 8) :]


def _as_array(value: Any) -> Any:
    """Convert sparse matrices and cell arrays to ordinary arrays."""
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


def _find_variable(names: tuple[str, ...], arrays: dict[str, Any]) -> str | None:
    """Return the variable that has the first of these names, in any case."""
    return next((key for name in names for key in arrays if key.lower() == name), None)


def _from_arrays(arrays: dict[str, NDArray[Any]], source: Source) -> Dataset:
    """Find the matrix among named arrays, and attach the vectors that fit it."""
    vectors, tables = {}, {}
    for name, array in arrays.items():
        if array.size in array.shape and array.dtype.kind != "V":
            vectors[name] = array.ravel()
        is_matrix = array.ndim == 2 and array.dtype.kind in "biuf"
        if is_matrix and (name not in vectors or name.lower() == "x"):
            tables[name] = array
    chosen = next(iter(tables)) if len(tables) == 1 else _find_variable(MATRIX_NAMES, tables)
    if chosen is None:
        raise source.error(f"no matrix is named X among its variables: {', '.join(arrays)}.")
    X = tables[chosen]
    vectors.pop(chosen, None)
    label = source.options.label
    label = label if label in vectors else _find_variable(LABEL_NAMES, vectors)
    naming, ids = _find_variable(FEATURE_NAMES, vectors), _find_variable(ID_NAMES, vectors)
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
    columns = vectors[naming] if naming else np.array([f"x{i}" for i in range(X.shape[1])])
    if naming and naming.lower() == "mz":
        with source.parsing("m/z values"):
            names = list(map(str, columns.astype(float).tolist()))
    else:
        names = list(map(_text, columns.tolist() if columns.dtype.kind == "U" else columns))
    fitting = [
        name for name in vectors if len(vectors[name]) == len(X) and name not in (naming, ids)
    ]
    annotations = pd.DataFrame({name: list(map(_text, vectors[name])) for name in fitting}, index)
    unused = [name for name in arrays if name not in (chosen, naming, ids, *annotations)]
    return Dataset(
        pd.DataFrame(X, index, names, copy=False),
        annotations[label] if label else None,
        annotations=annotations,
        notes={"Layout": f"samples in the {'columns' if in_columns else 'rows'} of {chosen!r}"},
        set_aside=[
            SetAside("annotation", list(annotations), "a value for each sample"),
            SetAside("variable", unused, "not used"),
        ],
    )


class H5ad(Reader):
    """AnnData's h5ad: `X` or the layer that `values` names, with `obs` and `var` as annotations.

    It needs h5py, but not anndata.
    """

    name = "h5ad"
    suffixes = (".h5ad",)

    def read_table(self, source: Source) -> Dataset:
        try:
            import h5py
        except ImportError:
            raise source.error("reading h5ad needs: pip install h5py") from None

        with source.parsing("h5ad"), h5py.File(source.file()) as file:
            layers, wanted = list(file.get("layers", ())), source.options.values
            if wanted not in (None, *layers):
                raise source.error(f"it has no layer {wanted!r}, only: {', '.join(layers)}.")
            if not wanted and "X" not in file and layers:
                raise source.error(
                    f"it has no X. Choose one of the layers {', '.join(layers)} with "
                    "values= (--values)."
                )
            obs, var = _h5_frame(file["obs"]), _h5_frame(file["var"])
            source.check_values(len(obs) * len(var))
            X = _h5_matrix(file["layers"][wanted] if wanted else file["X"])
            return Dataset(
                pd.DataFrame(X, obs.index, var.index, copy=False),
                annotations=obs,
                feature_annotations=var.astype(str),
                set_aside=[
                    SetAside("annotation", list(obs), "they describe samples"),
                    SetAside("layer", [layer for layer in layers if layer != wanted], "not used"),
                ],
            )


def _h5_matrix(stored: Any) -> Any:
    if hasattr(stored, "dtype"):
        return stored[()]
    from scipy import sparse

    kind = sparse.csr_array if "csr" in stored.attrs["encoding-type"] else sparse.csc_array
    parts = tuple(stored[part][()] for part in ("data", "indices", "indptr"))
    matrix = kind(parts, tuple(stored.attrs["shape"]), float)
    matrix.check_format()  # SciPy trusts the indices
    return matrix.toarray()


def _h5_frame(group: Any) -> pd.DataFrame:
    columns = {name: _h5_column(group[name]) for name in group.attrs["column-order"]}
    return pd.DataFrame(columns, _h5_column(group[group.attrs["_index"]]))


def _h5_column(stored: Any) -> Any:
    if "categories" in stored.attrs:  # as anndata wrote them before 0.8
        categories = stored.file[stored.attrs["categories"]]
        return pd.Categorical.from_codes(stored[()], _h5_column(categories))
    if hasattr(stored, "dtype"):
        return stored.asstr()[()] if stored.dtype.kind in "OS" else stored[()]
    if "codes" in stored:
        return pd.Categorical.from_codes(stored["codes"][()], _h5_column(stored["categories"]))
    return np.where(stored["mask"][()], None, _h5_column(stored["values"]))
