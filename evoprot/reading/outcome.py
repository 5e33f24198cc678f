"""What the outcome is: classes, a number, or the time to an event."""

import re

import numpy as np
import pandas as pd

from ..data.annotations import numbers_of
from ..data.dataset import Dataset
from ..data.numerals import MISSING_TEXT
from ..data.outcome_columns import HAD, HAD_NOT, NO, YES, events_in, numbers_in
from ..utils.errors import InputError, listing, unknown
from . import names
from .features import UNSURE, annotations_of, is_unlike
from .options import Options, option
from .roles import column_for, drop_lacking, is_measured, role_columns, unify_spellings

# Under these titles a yes means that the event happened. Under "status" it may mean the opposite.
EVENT = re.compile(
    r"((os|pf[si]|df[si]|rfs|dss|efs) ?)?(event|dead|death|died|relapse|recurrence|fustat)?"
)
TIME = re.compile(
    r"\b(time|futime|survival|follow ?up|os|pf[si]|df[si]|rfs|dss|efs|days|weeks|months|years)\b"
)
# These titles say that a yes or no is a class.
CLASSES = ("class", "diagnosis", "dx", "disease", "group", "case control")
# Times of follow-up have a coefficient of variation of 0.58 if they are uniform, and 1 if they are
# exponential. That of adults' ages or weights is near 0.2.
LEAST_VARIATION = 0.35


def find_survival(data: Dataset, options: Options) -> str | None:
    """Return the option `event`, as given or found, and put the times in `y`.

    A yes or no beside what may be a time is never taken for classes unless the user names it. It is
    survival if the names and values leave no doubt, and otherwise a question.
    """
    columns = role_columns(data, options)
    if options.event:
        _join_times(data, columns, options.event, (options.time or "").split(",")[1:])
    if options.label or not options.labelled or options.outcome or options.classes:
        return options.event
    named = (
        columns if data.y is None else data.y.to_frame("" if data.y.name is None else data.y.name)
    )
    events = [title for title in named if _is_yes_or_no(named[title])]
    events = [title for title in events if not names.COVARIATE.search(names.words(title))]
    events = [title for title in events if names.words(title) not in CLASSES]
    if not events or not (times := _times(data, columns.drop(columns=events, errors="ignore"))):
        return None
    event, time = events[0], times[0]
    words = _words(named[event])
    is_event = words <= HAD | HAD_NOT or (words <= YES | NO and names.fits(event, EVENT))
    is_time = time in columns and TIME.search(names.words(time))
    has_others = "Label" in data.notes and "None was" not in data.notes["Label"]
    if len(events) == len(times) == 1 and is_event and is_time and not has_others:
        data.y = unify_spellings(data, columns[time])
        data.notes.pop("Label", None)
        _join_times(data, columns, event, [])
        return str(event)
    data.notes["Label"] = (
        f"{listing(events)} may be the event of the time {listing(times)}. If so, name both with "
        f"{option('time')} and {option('event')}. For classes, name their column with "
        f"{option('label')}, and any time with {option('ignore')}."
    )
    data.y = None
    return None


def _words(column: pd.Series) -> set[str]:
    """Return a column's values, without the code that cBioPortal writes in "1:DECEASED"."""
    texts = set(map(names.canonical, column.dropna().unique().tolist())) - MISSING_TEXT
    return {re.sub(r"^\d:", "", text) for text in texts}


def _is_yes_or_no(column: pd.Series) -> bool:
    if column.nunique() > 12:
        return False
    words = _words(column)
    is_coded = words <= HAD | HAD_NOT | YES | NO | {"2"}
    is_named = len(words) == 2 and re.search("vital|surviv|cens", str(column.name).lower())
    return len(words) > 1 and bool(is_coded or is_named)


def _times(data: Dataset, columns: pd.DataFrame) -> list[str]:
    """Return the columns that may be times of follow-up, by their names or by their values."""
    unsure = {name for part in data.set_aside if part.why == UNSURE for name in part.names}
    found = []
    for title in columns.columns.drop(data.X.index.name, errors="ignore"):
        plain = names.words(title)
        if re.search(r"\b(age|birth|id|date|order)\b", plain) or not is_measured(columns[title]):
            continue
        is_unknown = title in unsure or not names.describes_samples(title)
        if TIME.search(plain) or (is_unknown and _is_skewed(numbers_of(columns[title])[0])):
            found.append(title)
    values = data.X.to_numpy()
    if not found and data.mz is None and min(values.shape[0] / 10, values.shape[1] / 3) >= 1:
        others = values[:200, 1 : -1 : values.shape[1] // 500 + 1]
        for column in (0, -1):
            if _is_skewed(values[:, column]) and is_unlike(values[:200, column], others):
                found.append(data.X.columns[column])
    return found


def _is_skewed(values: np.ndarray) -> bool:
    """Tell whether values are positive and spread as times are. A count of the rows is not."""
    values = values[~np.isnan(values)]
    is_count = len(values) < 5 or (np.diff(np.sort(values)) == 1).all()
    return not is_count and values.min() >= 0 and values.std() > LEAST_VARIATION * values.mean()


def _join_times(data: Dataset, columns: pd.DataFrame, event: str, others: list[str]) -> None:
    """Fill the gaps in the times `y` from another column, if all of one status lack their time."""
    time, status = data.y, unify_spellings(data, _event_column(columns, event)[0])
    assert time is not None
    is_lacking = time.isna() & status.notna()
    shares = is_lacking.groupby(status).mean()
    if not others and not shares.max() > 0.8 > shares.min():
        return
    titles = [t for t in columns if t != time.name and TIME.search(names.words(t))]
    titles = [title for title in titles if not re.search(r"\b(age|birth)\b", names.words(title))]
    titles = [t for t in titles if np.isfinite(numbers_of(columns[t][is_lacking])[0]).mean() > 0.5]
    if len(titles) > 1:
        titles = [t for t in titles if re.search("follow|contact|death", names.words(t))]
    if not others and len(titles) != 1:
        raise InputError(
            f"{time.name!r} has no time where {status.name!r} is {shares.idxmax()!r}, so those "
            f"samples would be lost. Name the column of their times too, as in {option('time')} "
            f"'{time.name},{titles[0] if titles else 'last follow-up'}'."
        )
    for title in others or titles:
        data.y = time = time.fillna(unify_spellings(data, column_for(columns, "time", title)))
        data.notes["Times"] = f"from {time.name!r}, and where that is empty from {title!r}"
        data.annotations = annotations_of(data).drop(columns=title, errors="ignore")
        data.set_aside = [part for part in data.set_aside if list(part.names) != [title]]


def _event_column(columns: pd.DataFrame, event: str) -> tuple[pd.Series, str]:
    """Return the column of events, and the value that may be named with it, as in "status=2"."""
    title, _, value = event.rpartition("=")
    if not title or names.find(event, columns):
        title, value = event, ""
    return column_for(columns, "event", title), value


def convert_outcome(data: Dataset, options: Options, event: str | None) -> set[str]:
    """Convert `y` to floats for a number or, with an `event`, to a table. Classes stay text.

    Returns the titles of the columns that went into a survival table.
    """
    if data.y is None or options.outcome == "classes" or options.classes:
        return set()
    if not event:
        if options.outcome == "number" or is_measured(data.y):
            data.y = _numbers(data.y)
            data.y.attrs["outcome"] = "number"
        return set()
    column, value = _event_column(role_columns(data, options), event)
    drop_lacking(data, column := unify_spellings(data, column))
    column, time = column.dropna(), data.y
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


def _numbers(column: pd.Series) -> pd.Series:
    values = numbers_in(column, repr(column.name), len(column))
    return pd.Series(values, column.index, name=column.name)
