"""Several tables of the same samples, such as RNA and proteins, joined into one `Dataset`."""

import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import pandas as pd

from ..data.dataset import Dataset, Origin
from ..data.features import as_list
from ..utils.errors import InputError, SetAsideWarning, listing
from ..utils.wording import counted, series

# These options say what the outcome is, which not every table need hold.
ROLES = (
    "label",
    "group",
    "batch",
    "time",
    "event",
    "outcome",
    "order",
    "control",
    "classes",
    "where",
)
BY_NAME = ("features", "ignore", "keep")  # Here, a name such as "rna:ESR1" goes to its block alone.


def read_blocks(
    blocks: Mapping[str, Any], read: Callable[..., Dataset], options: dict[str, Any]
) -> Dataset:
    """Call `read` with its `options` on each of the `blocks`, and join the results by sample id."""
    if not blocks or not all(
        isinstance(name, str) and re.fullmatch(r"[^:*?]+", name) for name in blocks
    ):
        raise InputError("Give each table a name without ':', '*' or '?', as in {'rna': file}.")
    options = options | {key: list(map(str, as_list(options[key]))) for key in BY_NAME}
    if lost := [name for name in options["features"] if name.partition(":")[0] not in blocks]:
        raise InputError(
            f"The model needs {listing(lost, 10)}, but the blocks are {listing(list(blocks))}. "
            "Give the other too, or search again without it, as with exclude= (--exclude) "
            f"'{lost[0].partition(':')[0]}:*'."
        )
    parts, settings, failures = {}, {}, list[InputError]()
    for name, source in blocks.items():
        own = options | {key: _for_block(options[key], name, blocks) for key in BY_NAME}
        settings[name] = own | (dict(source) if isinstance(source, Mapping) else {"path": source})
        is_read = isinstance(source, Dataset)
        parts[name] = source if is_read else _read_block(read, name, settings[name], failures)
    # Where a table leaves open which way round it is, the ids of the others tell.
    known = {name for part in parts.values() if "Doubt" not in part.notes for name in part.X.index}
    for name, part in parts.items():
        for side in ("rows", "columns") if "Doubt" in part.notes else ():
            with suppress(InputError):
                turned = _read_block(read, name, settings[name] | {"samples_in": side}, [])
                parts[name] = turned if known.intersection(turned.X.index) else parts[name]
    data = _joined(parts, is_labelled=options["labelled"])
    wanted = {"label": data.y, "time": data.y, "group": data.groups, "batch": data.batches}
    if failures and (data.y is None or any(options[key] and wanted[key] is None for key in wanted)):
        raise failures[0]
    return data


def _read_block(
    read: Callable[..., Dataset], name: str, options: dict[str, Any], failures: list[InputError]
) -> Dataset:
    """Read a table. If it lacks the roles, add that to `failures`, and read its values alone."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            part = read(**options)
        except InputError as error:
            failures.append(InputError(f"In the block {name!r}: {error}"))
            rest = {key: value for key, value in options.items() if key not in ROLES}
            try:
                part = read(**rest | {"labelled": False})
            except InputError:
                raise failures[-1] from error
    for warning in caught:
        if str(warning.message) != part.notes.get("Doubt"):
            warnings.warn(
                f"In the block {name!r}: {warning.message}", warning.category, stacklevel=4
            )
    return part


def _for_block(names: Iterable[str], block: str, blocks: Mapping[str, Any]) -> list[str]:
    """Keep the `names` of this `block`, without its prefix, and those that name no block."""
    return [
        name.removeprefix(f"{block}:")
        for name in names
        if name.startswith(f"{block}:") or ":" not in name or name.partition(":")[0] not in blocks
    ]


def _joined(parts: dict[str, Dataset], is_labelled: bool) -> Dataset:
    """Join the tables. A sample that lacks one keeps its other values, and is named."""
    (first, base), *others = parts.items()
    for name, part in parts.items():
        if "Doubt" in part.notes:
            raise InputError(f"In the block {name!r}: {part.notes['Doubt']}")
    for name, part in others:
        if base.X.index.intersection(part.X.index).empty:
            raise InputError(
                f"The blocks {first!r} and {name!r} share no sample id. One has "
                f"{listing(base.X.index, 3)}, and the other {listing(part.X.index, 3)}."
            )
    y, groups = (
        _agreed({name: getattr(part, role) for name, part in parts.items()}, word)
        for role, word in (("y", "outcome"), ("groups", "subject"))
    )
    batches = next((part.batches for part in parts.values() if part.batches is not None), None)
    annotations = _annotations(parts)
    # What one table gives a role, such as a numeric label, is no measurement in another.
    roles = [*annotations, *(getattr(role, "name", None) for role in (y, groups, batches))]
    tables = {name: part.X.drop(columns=roles, errors="ignore") for name, part in parts.items()}
    X = _side_by_side(tables)
    X.attrs = {"blocks": tuple(parts)}
    for name, part in parts.items():
        for feature, limits in part.X.attrs.get("limits", {}).items():
            X.attrs.setdefault("limits", {})[f"{name}:{feature}"] = limits
    ids, sizes = X.index, (f"{name} {table.shape[1]:,}" for name, table in tables.items())
    data = Dataset(X, annotations=annotations.reindex(ids).fillna(""), origin=_origin(parts))
    data.notes["Blocks"] = f"{', '.join(sizes)} features"
    data.notes |= {topic: text for topic, text in _notes(parts) if topic != "Label" or y is None}
    for name, part in parts.items():
        for aside in part.set_aside:
            # A row of the sample sheet is in use if any block has its sample.
            if rest := [row for row in aside.names if aside.what != "sheet row" or row not in ids]:
                data.set_aside.append(aside._replace(names=rest, why=f"{aside.why}; in {name}"))
    if groups is not None:
        data.groups = groups.reindex(ids).fillna(ids.to_series())
    if batches is not None:
        data.batches = batches.reindex(ids).fillna("not given")
    if known := {
        name: part.feature_annotations.T
        for name, part in parts.items()
        if part.feature_annotations is not None
    }:
        data.feature_annotations = _side_by_side(known).T.reindex(X.columns).fillna("")
    if pooled := {name: part.qc for name, part in parts.items() if part.qc is not None}:
        data.qc = _side_by_side(pooled).reindex(columns=X.columns)
    if y is not None and is_labelled:
        if len(unlabelled := ids.difference(y.index, sort=False)):
            data.drop_samples(
                unlabelled.tolist(), "no outcome, or left out of the block that has it"
            )
            warnings.warn(f"Set aside {data.set_aside[-1]}.", SetAsideWarning, stacklevel=4)
        data.y = y.loc[data.X.index]
    absent = {
        name: data.X.index.difference(part.X.index, sort=False) for name, part in parts.items()
    }
    if lacking := [
        f"{name} in {counted(len(gone), 'sample')} ({listing(gone)})"
        for name, gone in absent.items()
        if len(gone)
    ]:
        data.notes["Lacking"] = f"{series(lacking)}. These stay, with missing values."
        warnings.warn(f"The data lack {data.notes['Lacking']}", SetAsideWarning, stacklevel=4)
    return data


def _notes(parts: dict[str, Dataset]) -> Iterator[tuple[str, str]]:
    """Yield each topic of the blocks' notes with its text, which is by block where they differ."""
    for topic, texts in pd.DataFrame({name: part.notes for name, part in parts.items()}).iterrows():
        by_block = "; ".join(f"{name}: {text}" for name, text in texts.dropna().items())
        yield topic, texts.iloc[0] if texts.nunique(dropna=False) == 1 else by_block


def _side_by_side(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    named = [table.add_prefix(f"{name}:") for name, table in tables.items()]
    joined = pd.concat(named, axis=1, sort=False)
    return pd.DataFrame(joined.to_numpy(), joined.index, joined.columns, copy=False)


def _agreed(given: dict[str, Any], what: str) -> Any:
    """Merge what the blocks say of each sample, such as its outcome, and refuse a contradiction."""
    if not (given := {name: part for name, part in given.items() if part is not None}):
        return None
    merged = pd.concat(given.values())
    counts = pd.DataFrame(merged).groupby(level=0).nunique().max(axis=1)
    if len({part.ndim for part in given.values()}) > 1 or (counts > 1).any():
        raise InputError(
            f"The blocks {listing(list(given))} disagree on the {what} of "
            f"{listing(counts.index[counts > 1])}. Give it once, in a sample sheet."
        )
    merged = merged[~merged.index.duplicated()]
    merged.attrs = next(iter(given.values())).attrs
    return merged


def _annotations(parts: dict[str, Dataset]) -> pd.DataFrame:
    """Merge the annotations. One on which a block differs from those before it gets its prefix."""
    columns: dict[str, pd.Series] = {}
    for name, part in parts.items():
        for title, column in () if part.annotations is None else part.annotations.items():
            earlier = columns.get(title, column)
            shared = earlier.index.intersection(column.index)
            if earlier[shared].equals(column[shared]):
                columns[title] = earlier.combine_first(column)
            else:
                columns[f"{name}:{title}"] = column
    return pd.DataFrame(columns)


def _origin(parts: dict[str, Dataset]) -> Origin:
    """Say how to read every block again, if all came from files."""
    origins = {name: part.origin for name, part in parts.items()}
    kept = [
        f"{name}:{column}"
        for name, own in origins.items()
        for column in own.options.get("keep", ())
    ]
    paths: Any = {name: {"path": own.path, **own.options} for name, own in origins.items()}
    readers = sorted({reader for own in origins.values() for reader in own.readers})
    is_stored = all(own.path for own in origins.values())
    return Origin(paths if is_stored else None, {"keep": kept} if kept else {}, readers)
