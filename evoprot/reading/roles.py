"""Which annotations hold the classes, the groups and the batches."""

import re
import warnings
from collections import Counter
from collections.abc import Collection, Sequence

import pandas as pd

from ..core.arrays import BoolArray
from ..core.dataset import Dataset
from ..core.errors import InputError, SetAsideWarning, listing, unknown
from . import names
from .numbers import NO_TEXT
from .options import Options, option

MOST_CLASSES = 20  # for a column to be taken as the label unasked
KINDS = ("sample type", "status", "category")  # may be alike for all, beside the real label
HOW_TO_LABEL = (
    f"name its column with {option('label')}, or give a sample sheet with {option('samples')}"
)
NONE_FOUND = f"None was found: {HOW_TO_LABEL}."


def annotations_of(data: Dataset) -> pd.DataFrame:
    return pd.DataFrame(index=data.X.index) if data.annotations is None else data.annotations


def role_columns(data: Dataset, options: Options) -> pd.DataFrame:
    """The columns that may have a role: the annotations, and the ids if they have a title."""
    known = annotations_of(data)
    if data.X.index.name is not None and data.X.index.name not in known:
        known = known.assign(**{data.X.index.name: data.X.index})
    return known.drop(columns=list(options.ignore), errors="ignore")


def assign(data: Dataset, options: Options, from_sheet: Sequence[str] = ()) -> None:
    """Set `y`, `groups` and `batches`."""
    known = role_columns(data, options)
    data.groups = _role(data, known, "group", options.group, names.GROUP, data.groups)
    data.batches = _role(data, known, "batch", options.batch, names.BATCH, data.batches)
    if options.label is not None:
        data.y = column_for(known, "label", options.label)
    elif not options.labelled:
        data.y = None
    else:
        taken = [role.name for role in (data.groups, data.batches) if role is not None]
        data.y = _find_label(data, known.drop(columns=taken, errors="ignore"), from_sheet)
    if data.y is not None:
        data.y = unified(data, data.y)
    if data.groups is not None:
        # A sample of no known subject is its own group.
        data.groups = data.groups.fillna("sample " + data.X.index.to_series().astype(str))
    if data.batches is not None:
        data.batches = data.batches.fillna("unknown")


def column_for(known: pd.DataFrame, role: str, name: str) -> pd.Series:
    if (found := names.find(name, known)) is None:
        raise unknown(f"column for {option(role)}:", name, known)
    return known[found]


def _role(
    data: Dataset,
    known: pd.DataFrame,
    role: str,
    given: str | None,
    pattern: re.Pattern[str],
    default: pd.Series | None,
) -> pd.Series | None:
    if given is not None:
        return unified(data, column_for(known, role, given))
    counts = {one: _n_values(known[one]) for one in known if pattern.fullmatch(names.words(one))}
    # Of several, the coarsest keeps most samples together.
    found = sorted((title for title in counts if counts[title] > 1), key=counts.__getitem__)
    chosen = known[found[0]] if found else default
    if chosen is None or _n_values(chosen) == len(chosen):
        return None
    return unified(data, chosen)


def _find_label(data: Dataset, known: pd.DataFrame, from_sheet: Sequence[str]) -> pd.Series | None:
    """The column that is named like a label, else the format's own, else the only possible one."""
    most = min(MOST_CLASSES, (len(known) + 1) // 2)
    counts = {title: _n_values(known[title]) for title in known}
    obvious = [title for title in known if _is_label(title)]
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
    possible = [
        title
        for title in known
        if 1 < counts[title] <= most and not names.COVARIATE.search(names.words(title))
    ]
    if not named and (same := [one for one in obvious if names.words(one) not in KINDS]):
        data.notes["Label"] = (
            f"{same[0]!r} is the same for all samples. Name another with {option('label')}."
        )
        return None
    if len(chosen := [title for title in named if title in from_sheet] or named or possible) == 1:
        return known[chosen[0]]
    data.notes["Label"] = (
        f"It may be any of {listing(named or possible, 10)}. Choose with {option('label')}."
        if chosen
        else NONE_FOUND
    )
    return None


def _is_label(title: str) -> bool:
    """Also if it was numbered for standing twice, or is one of ISA-Tab's factors."""
    plain = names.words(re.sub(r" \(\d+\)$", "", title))
    return plain in names.LABELS or plain.startswith("factor value ")


def _n_values(column: pd.Series) -> int:
    texts = column.dropna().unique().tolist()
    # Spellings matter among classes, and take long to compare among ids.
    return len(texts) if len(texts) > 500 else len(set(map(names.key, _present(texts))))


def _present(texts: Collection[str]) -> list[str]:
    """Those that are no spelling of missing. Beside "+", a "-" is a result."""
    missing = NO_TEXT - {"-", "--"} if "+" in texts else NO_TEXT
    return [text for text in texts if text.casefold() not in missing]


def unified(data: Dataset, column: pd.Series) -> pd.Series:
    """The column with each value in its commonest spelling, and NaN for missing."""
    counts = Counter(column.dropna().tolist())
    spellings: dict[str, list[str]] = {}
    for text in sorted(_present(counts), key=lambda text: (-counts[text], len(text))):
        spellings.setdefault(names.key(text), []).append(text)
    if merged := [" = ".join(map(repr, texts)) for texts in spellings.values() if len(texts) > 1]:
        earlier = [data.notes["Spellings"]] if "Spellings" in data.notes else []
        data.notes["Spellings"] = "; ".join(earlier + merged[:10])
    usual = {
        text: re.sub(r"^(-?\d+)\.0+$", r"\1", texts[0])
        for texts in spellings.values()
        for text in texts
    }
    return column.map(usual).astype(column.dtype)


def drop_and_warn(data: Dataset, rows: BoolArray, why: str) -> None:
    """For samples that the user may have meant to keep."""
    if rows.any():
        data.drop_samples(data.X.index[rows].tolist(), why)
        warnings.warn(f"Set aside {data.set_aside[-1]}.", SetAsideWarning, stacklevel=5)


def drop_lacking(data: Dataset, column: pd.Series) -> None:
    """The samples without a value in `column`, such as the label."""
    if column.isna().all():
        raise InputError(f"No sample has a value in {column.name!r}.")
    drop_and_warn(data, column.isna().to_numpy(), f"no value in {column.name!r}")
