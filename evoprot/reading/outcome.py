"""A label that is a number, and a time with its event."""

import re

import pandas as pd

from ..core.dataset import Dataset
from ..core.errors import unknown
from ..core.outcomes.events import HAD, HAD_NOT, NO, YES, events_in
from ..core.outcomes.quantity import are_many_numbers, numbers_in
from . import names
from .options import Options, option
from .roles import annotations_of, column_for, drop_lacking, role_columns, unified

EVENT = re.compile(r"\b(event|status|outcome|censor(ed)?|dead|death|died|relapse|recurrence)\b")
TIME = re.compile(r"\b(time|futime|survival|follow ?up|os|pfs|dfs|rfs)\b")


def settle_outcome(data: Dataset, options: Options) -> set[str]:
    """`y` stays text for classes. A number becomes floats, and survival a table.

    Returns the titles of the columns that went into such a table.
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
    """A column of follow-up times, if the label that was found may only say how they ended."""
    label, known = data.require_labels(), role_columns(data, options)
    is_coded = {*HAD, *HAD_NOT, *YES, *NO, "2"}.issuperset(map(names.key, label.unique()))
    if not (is_coded and EVENT.search(names.words(str(label.name)))):
        return None
    titles = (one for one in known if TIME.search(names.words(one)) and _is_measured(known[one]))
    return next(titles, None)


def _is_measured(label: pd.Series) -> bool:
    """Also with a few cells such as ">90", which are then an error and not classes."""
    codes, texts = pd.factorize(label.astype(str), use_na_sentinel=False)
    numbers = pd.to_numeric(texts.str.replace(",", "."), errors="coerce")[codes].dropna()
    return len(numbers) > len(label) / 2 and are_many_numbers(numbers.to_numpy())


def _numbers(column: pd.Series) -> pd.Series:
    return pd.Series(
        numbers_in(column, repr(column.name), len(column)), column.index, name=column.name
    )


def _add_events(data: Dataset, options: Options, event: str) -> set[str]:
    known, (title, _, value) = role_columns(data, options), event.rpartition("=")
    if not title or names.find(event, known):
        title, value = event, ""
    column = unified(data, column_for(known, "event", title))
    drop_lacking(data, column)
    column, time = column.dropna(), data.require_labels()
    if value:
        keys, wanted = column.map(names.key), list(map(names.key, value.split(",")))
        if absent := sorted(set(wanted) - set(keys)):
            raise unknown(f"value of {column.name!r} in {option('event')}:", absent[0], set(column))
    events = keys.isin(wanted) if value else events_in(column, len(column))
    data.y = pd.DataFrame({"event": events, "time": _numbers(time)}, time.index)
    meant = " or ".join(map(repr, sorted(set(column[events])))) or "nothing here"
    data.notes["Event"] = f"{column.name!r} is {meant}, at the time in {time.name!r}"
    data.annotations = annotations_of(data).drop(columns=[column.name, time.name], errors="ignore")
    return {column.name, time.name}
