"""Which annotations hold the outcome, the groups and the batches."""

import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

import pandas as pd

from ..data.dataset import Dataset
from ..data.numerals import DASHES, MISSING_TEXT
from ..data.outcome_columns import HAD, HAD_NOT, NO, YES, are_many_numbers, events_in, numbers_in
from ..utils.arrays import BoolArray
from ..utils.errors import InputError, SetAsideWarning, listing, unknown
from . import names
from .options import Options, option

# A column with more distinct values is more likely an id or a measurement than a label.
MAX_CLASSES = 20
# These titles sound like a label, but often hold one value for all samples beside the real label.
WEAK_LABELS = ("sample type", "status", "category")
HOW_TO_LABEL = (
    f"name its column with {option('label')}, or give a sample sheet with {option('samples')}"
)
NONE_FOUND = f"None was found: {HOW_TO_LABEL}."

EVENT = re.compile(r"\b(event|status|outcome|censor(ed)?|dead|death|died|relapse|recurrence)\b")
TIME = re.compile(r"\b(time|futime|survival|follow ?up|os|pfs|dfs|rfs)\b")


def annotations_of(data: Dataset) -> pd.DataFrame:
    return pd.DataFrame(index=data.X.index) if data.annotations is None else data.annotations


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
    data.batches = find("batch", names.BATCH, data.batches)
    if options.label is not None:
        data.y = column_for(columns, "label", options.label)
    elif not options.labelled:
        data.y = None
    else:
        taken = [role.name for role in (data.groups, data.batches) if role is not None]
        data.y = _find_label(data, columns.drop(columns=taken, errors="ignore"), from_sheet)
    if data.y is not None:
        data.y = unify_spellings(data, data.y)
    if data.groups is not None:
        # A sample of no known subject is its own group.
        data.groups = data.groups.fillna("sample " + data.X.index.to_series().astype(str))
    if data.batches is not None:
        data.batches = data.batches.fillna("unknown")


def mark_as_own(table: pd.DataFrame, clashing: Iterable[str]) -> pd.DataFrame:
    """Rename the data's own columns whose titles a sheet uses too."""
    return table.rename(columns={title: f"{title} (in the data)" for title in clashing})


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


def convert_outcome(data: Dataset, options: Options) -> set[str]:
    """Convert `y` to floats for a number, or to a table for survival. Classes stay text.

    Returns the titles of the columns that went into a survival table.
    """
    if data.y is None or options.outcome == "classes" or options.classes:
        return set()
    if options.event:
        return _add_events(data, options, options.event)
    if options.label is None and (time := _time_beside(data, options)):
        event, data.y = str(data.y.name), None
        if (names.words(time), names.words(event)) == ("time", "event"):
            data.y = role_columns(data, options)[time].loc[data.X.index]
            return _add_events(data, options, event)
        data.notes["Label"] = (
            f"{event!r} may be the event of the time {time!r}. If so, name both with "
            f"{option('time')} and {option('event')}. For classes, name it with {option('label')}."
        )
        return set()
    if options.outcome == "number" or _is_measured(data.y):
        data.y = _numbers(data.y)
        data.y.attrs["outcome"] = "number"
    return set()


def _time_beside(data: Dataset, options: Options) -> str | None:
    """Return a column of follow-up times, if the label may only say how the follow-up ended."""
    label, columns = data.require_labels(), role_columns(data, options)
    is_coded = {*HAD, *HAD_NOT, *YES, *NO, "2"}.issuperset(map(names.canonical, label.unique()))
    if not (is_coded and EVENT.search(names.words(str(label.name)))):
        return None
    titles = (title for title in columns if TIME.search(names.words(title)))
    return next((title for title in titles if _is_measured(columns[title])), None)


def _is_measured(label: pd.Series) -> bool:
    """Tell whether a column is mostly numbers. A stray ">90" is then an error, and not a class."""
    codes, texts = pd.factorize(label.astype(str), use_na_sentinel=False)
    numbers = pd.to_numeric(texts.str.replace(",", "."), errors="coerce")[codes].dropna()
    return len(numbers) > len(label) / 2 and are_many_numbers(numbers.to_numpy())


def _numbers(column: pd.Series) -> pd.Series:
    values = numbers_in(column, repr(column.name), len(column))
    return pd.Series(values, column.index, name=column.name)


def _add_events(data: Dataset, options: Options, event: str) -> set[str]:
    """Join the times in `y` with the column `event`, which may name its values as in "status=2"."""
    columns, (title, _, value) = role_columns(data, options), event.rpartition("=")
    if not title or names.find(event, columns):
        title, value = event, ""
    column = unify_spellings(data, column_for(columns, "event", title))
    drop_lacking(data, column)
    column, time = column.dropna(), data.require_labels()
    if value:
        keys, wanted = column.map(names.canonical), list(map(names.canonical, value.split(",")))
        if absent := sorted(set(wanted) - set(keys)):
            raise unknown(f"value of {column.name!r} in {option('event')}:", absent[0], set(column))
    events = keys.isin(wanted) if value else events_in(column, len(column))
    data.y = pd.DataFrame({"event": events, "time": _numbers(time)}, time.index)
    meant = " or ".join(map(repr, sorted(set(column[events])))) or "nothing here"
    data.notes["Event"] = f"{column.name!r} is {meant}, at the time in {time.name!r}"
    data.annotations = annotations_of(data).drop(columns=[column.name, time.name], errors="ignore")
    return {column.name, time.name}
