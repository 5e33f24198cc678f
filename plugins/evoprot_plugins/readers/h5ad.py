"""AnnData's files. Reading the three parts that matter needs only h5py."""

from typing import Any

import numpy as np
import pandas as pd

from evoprot import Dataset, Reader, SetAside, Source


class H5ad(Reader):
    """AnnData's h5ad: `X` or a layer, with `obs` and `var` as annotations."""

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
            obs, var = _frame(file["obs"]), _frame(file["var"])
            source.check_values(len(obs) * len(var))
            X = _matrix(file["layers"][wanted] if wanted else file["X"])
            return Dataset(
                pd.DataFrame(X, obs.index, var.index, copy=False),
                annotations=obs,
                feature_annotations=var.astype(str),
                set_aside=[
                    SetAside("annotation", list(obs), "they describe samples"),
                    SetAside("layer", [one for one in layers if one != wanted], "not used"),
                ],
            )


def _matrix(stored: Any) -> Any:
    if hasattr(stored, "dtype"):
        return stored[()]
    from scipy import sparse

    kind = sparse.csr_array if "csr" in stored.attrs["encoding-type"] else sparse.csc_array
    parts = tuple(stored[part][()] for part in ("data", "indices", "indptr"))
    matrix = kind(parts, tuple(stored.attrs["shape"]), float)
    matrix.check_format()  # SciPy trusts the indices
    return matrix.toarray()


def _frame(group: Any) -> pd.DataFrame:
    columns = {name: _column(group[name]) for name in group.attrs["column-order"]}
    return pd.DataFrame(columns, _column(group[group.attrs["_index"]]))


def _column(stored: Any) -> Any:
    if "categories" in stored.attrs:  # as anndata wrote them before 0.8
        return pd.Categorical.from_codes(
            stored[()], _column(stored.file[stored.attrs["categories"]])
        )
    if hasattr(stored, "dtype"):
        return stored.asstr()[()] if stored.dtype.kind in "OS" else stored[()]
    if "codes" in stored:
        return pd.Categorical.from_codes(stored["codes"][()], _column(stored["categories"]))
    return np.where(stored["mask"][()], None, _column(stored["values"]))
