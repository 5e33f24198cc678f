"""Which annotations hold the outcome, the groups and the batches."""

import re
import warnings
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from ..data.annotations import Notation, numbers_of
from ..data.dataset import Dataset
from ..data.numerals import DASHES, MISSING_TEXT
from ..data.outcome_columns import are_many_numbers
from ..utils.arrays import BoolArray
from ..utils.errors import InputError, SetAsideWarning, listing
from . import names
from .features import annotations_of
from .options import Options, option

# A column with more distinct values is more likely an id or a measurement than a label.
MAX_CLASSES = 20
# These titles sound like a label, but often hold one value for all samples beside the real label.
WEAK_LABELS = ("sample type", "status", "category")
HOW_TO_LABEL = (
    f"name its column with {option('label')}, or give a sample sheet with {option('samples')}"
)
NONE_FOUND = f"None was found: {HOW_TO_LABEL}."


def role_columns(data: Dataset, options: Options) -> pd.DataFrame:
    """Return the columns that may have a role: the annotations, and the ids if titled."""
    annotations = annotations_of(data)
    if data.X.index.name is not None and data.X.index.name not in annotations:
        annotations = annotations.assign(**{data.X.index.name: data.X.index})
    return annotations.drop(columns=list(options.ignore), errors="ignore")


def assign_roles(data: Dataset, options: Options, from_sheet: Sequence[str] = ()) -> None:
    """Set the data's `y`, `groups` and `batches`. `from_sheet` lists the sample sheet's columns."""
    columns = role_columns(data, options)

    def find(role: str, pattern: re.Pattern[str], default: pd.Series | None) -> pd.Series | None:
        """Return the column that the user named, else one with a fitting title, or the reader's."""
        if (given := getattr(options, role)) is not None:
            return unify_spellings(data, column_for(columns, role, given))
        found = _find_role(columns, pattern, default)
        return None if found is None else unify_spellings(data, found)

    data.groups = find("group", names.GROUP, data.groups)
    if data.groups is not None and options.group is None:
        # An id that a quarter of the samples share, where most have their own, is a placeholder.
        sizes = data.groups.value_counts()
        if len(sizes) > 20 and sizes.iloc[0] > len(data.X) / 4 and sizes.median() == 1:
            data.notes["Subjects"] = f"{sizes.index[0]!r} is taken for no subject's id"
            data.groups = data.groups.mask(data.groups == sizes.index[0])
            data.groups = data.groups if sizes.iloc[1] > 1 else None
    data.batches = find("batch", names.BATCH, data.batches)
    if options.time and not names.find(options.time, columns):
        data.y = column_for(columns, "time", options.time.split(",")[0])
    elif options.label is not None:
        data.y = column_for(columns, "label", options.label)
    elif not options.labelled or ("Label" in data.notes and not from_sheet):  # the reader asks
        data.y = None
    else:
        taken = [role.name for role in (data.groups, data.batches) if role is not None]
        taken.append(data.X.index.name)
        data.y = _find_label(data, columns.drop(columns=taken, errors="ignore"), from_sheet)
    if data.y is not None:
        data.y = unify_spellings(data, data.y)
    if data.groups is not None:
        # A sample of no known subject is its own group.
        data.groups = data.groups.fillna("sample " + data.X.index.to_series().astype(str))
    if data.batches is not None:
        data.batches = data.batches.fillna("unknown")


def column_for(columns: pd.DataFrame, role: str, name: str) -> pd.Series:
    """Return the column that the user named for a role."""
    return columns[names.require(name, columns, "column", role)]


def _find_role(
    columns: pd.DataFrame, pattern: re.Pattern[str], default: pd.Series | None
) -> pd.Series | None:
    """Return the column whose title fits `pattern`, or else `default`, if its values repeat."""
    counts = {title: _n_values(columns[title]) for title in columns if names.fits(title, pattern)}
    # If several fit, the one with the fewest values keeps the most samples together.
    found = sorted((title for title in counts if counts[title] > 1), key=counts.__getitem__)
    chosen = columns[found[0]] if found else default
    return None if chosen is None or _n_values(chosen) == len(chosen) else chosen


def _find_label(
    data: Dataset, columns: pd.DataFrame, from_sheet: Sequence[str]
) -> pd.Series | None:
    """Return the column named like a label, else the format's own, else the only candidate."""
    most = min(MAX_CLASSES, (len(columns) + 1) // 2)
    counts = {title: _n_values(columns[title]) for title in columns}
    obvious = [title for title in columns if _is_label(title)]
    in_sheet = [title for title in obvious if title in from_sheet]
    named = [title for title in obvious if counts[title] > 1]
    if data.y is not None and not set(named) & set(from_sheet):
        return data.y
    for title in in_sheet or obvious:
        if not counts[title]:
            raise InputError(
                f"The column {title!r}, which looks like the label, is empty. Fill it in, or "
                f"name another with {option('label')}."
            )
    possible = [title for title in columns if 1 < counts[title] <= most]
    possible = [title for title in possible if not names.COVARIATE.search(names.words(title))]
    same = [title for title in obvious if names.words(title) not in WEAK_LABELS]
    if same and not named:
        data.notes["Label"] = (
            f"{same[0]!r} is the same for all samples. Name another with {option('label')}."
        )
        return None
    if len(chosen := [title for title in named if title in from_sheet] or named or possible) == 1:
        return columns[chosen[0]]
    choose = f"It may be any of {listing(named or possible, 10)}. Choose with {option('label')}."
    data.notes["Label"] = choose if chosen else NONE_FOUND
    return None


def is_measured(column: pd.Series) -> bool:
    """Tell whether a column is mostly numbers. A stray ">90" is then an error, and not a class."""
    numbers, is_text = numbers_of(column, Notation("decimals"))
    numbers = numbers[~np.isnan(numbers)]
    is_date = column.astype(str).str.match(r"\d+[-/.]\d+[-/.]\d").any()
    return len(numbers) > is_text.sum() and not is_date and are_many_numbers(numbers)


def _is_label(title: str) -> bool:
    """Tell whether a title names a label, even if numbered as a repeat or an ISA-Tab factor."""
    plain = names.words(re.sub(r" \(\d+\)$", "", title))
    return plain in names.LABELS or plain.startswith("factor value ")


def _n_values(column: pd.Series) -> int:
    """Count a column's distinct values, without missing ones and other spellings."""
    texts = column.dropna().unique().tolist()
    # So many values are ids, whose spellings would take long to compare.
    return len(texts) if len(texts) > 500 else len(set(map(names.canonical, _present(texts))))


def _present(texts: Collection[str]) -> list[str]:
    """Leave out the spellings of a missing value."""
    # Beside "+", a "-" is a test result.
    missing = MISSING_TEXT - DASHES if "+" in texts else MISSING_TEXT
    return [text for text in texts if text.casefold() not in missing]


def unify_spellings(data: Dataset, column: pd.Series) -> pd.Series:
    """Give each value of a column its commonest spelling, and make missing values NaN."""
    counts = Counter(column.dropna().tolist())
    spellings: dict[str, list[str]] = {}
    for text in sorted(_present(counts), key=lambda text: (-counts[text], len(text))):
        spellings.setdefault(names.canonical(text), []).append(text)
    if merged := [" = ".join(map(repr, texts)) for texts in spellings.values() if len(texts) > 1]:
        earlier = [data.notes["Spellings"]] if "Spellings" in data.notes else []
        data.notes["Spellings"] = "; ".join(earlier + merged[:10])
    usual = {text: texts[0] for texts in spellings.values() for text in texts}
    usual = {text: re.sub(r"^(-?\d+)\.0+$", r"\1", spelling) for text, spelling in usual.items()}
    return column.map(usual).astype(column.dtype)


def drop_and_warn(data: Dataset, rows: BoolArray, why: str) -> None:
    """Drop samples with a warning, since the user may have meant to keep them."""
    if rows.any():
        data.drop_samples(data.X.index[rows].tolist(), why)
        warnings.warn(f"Set aside {data.set_aside[-1]}.", SetAsideWarning, stacklevel=5)


def drop_lacking(data: Dataset, column: pd.Series) -> None:
    """Drop the samples that have no value in `column`, such as the label."""
    if column.isna().all():
        raise InputError(f"No sample has a value in {column.name!r}.")
    drop_and_warn(data, column.isna().to_numpy(), f"no value in {column.name!r}")
