"""When an id in a sample sheet and one in the data mean the same sample."""

import re
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import takewhile
from typing import NamedTuple

from . import names

MOST_COMPARED = 200  # of the ids that are left over on either side


class Match(NamedTuple):
    """The ids of the data and of a sheet's column, in the form in which most are equal."""

    ours: list[str]
    theirs: list[str]

    @property
    def n_joined(self) -> int:
        keys = set(self.ours)
        return len(keys.intersection(self.theirs)) if len(keys) == len(self.ours) else 0


def loose(text: str) -> str:
    """An id without what tools add to it, and with its punctuation as R writes it.

    >>> loose("D:/runs/1A-T.mzML Peak area"), loose("X1A.T")
    ('1a.t', '1a.t')
    """
    return _dotted(names.file_stem(names.undecorated(names.key(text))[0]))


def _dotted(text: str) -> str:
    return re.sub(r"^x(?=[\d.])", "", re.sub(r"[\W_]+", ".", text.casefold())).strip(".")


def _as_path(text: str) -> str:
    return names.FILE_SUFFIX.sub("", names.key(text).replace("\\", "/"))


def _as_file_name(text: str) -> str:
    return _as_path(text).rpartition("/")[2]


def _trimmed(ids: Sequence[str]) -> Iterator[list[str]]:
    """The ids without more and more of the words with which they all start or end."""
    words = [_dotted(one).split(".") for one in ids]
    start, end = _n_shared(words), _n_shared([one[::-1] for one in words])
    for first in range(start + 1 if len(set(ids)) > 1 else 0):
        for last in range(end + 1):
            keys = [".".join(one[first : len(one) - last]) for one in words]
            if all(keys) and not any(map(str.isdigit, keys)):  # which a row count would match
                yield keys


def _n_shared(words: list[list[str]]) -> int:
    return len(list(takewhile(lambda column: len(set(column)) == 1, zip(*words, strict=False))))


def matches(ids: Sequence[str], columns: dict[str, list[str]]) -> dict[str, Match]:
    """The columns that name most of the samples, each in the strictest form that does."""

    def candidates() -> Iterator[list[tuple[str, Match]]]:
        forms: list[Callable[[str], str]] = [str, _as_path, _as_file_name, loose]
        for form in forms:
            ours = list(map(form, ids))
            theirs = {title: list(map(form, cells)) for title, cells in columns.items()}
            yield [(title, Match(ours, keys)) for title, keys in theirs.items()]
        yield [(title, Match(keys, theirs[title])) for keys in _trimmed(ids) for title in columns]
        yield [(title, Match(ours, keys)) for title in columns for keys in _trimmed(columns[title])]

    best: dict[str, Match] = {}
    most = 0
    for found in candidates():
        for title, match in found:
            if match.n_joined > most:
                best, most = {}, match.n_joined
            if match.n_joined == most > 0:
                best.setdefault(title, match)
        if most == len(ids):
            break
    return best


def near_misses(ours: Sequence[str], theirs: Sequence[str]) -> list[tuple[str, str]]:
    """Pairs of ids that did not join, but look like two spellings of one.

    >>> near_misses(["S7", "S12", "blank"], ["s007", "S13"])
    [('S7', 's007')]
    """
    left, right = ({loose(one): one for one in ids[:MOST_COMPARED]} for ids in (ours, theirs))
    return [(left[one], right[other]) for one in left for other in right if _alike(one, other)]


def _alike(one: str, other: str) -> bool:
    numbers, other_numbers = (re.findall(r"0*(\d+)", key) for key in (one, other))
    if numbers == other_numbers:
        return SequenceMatcher(None, one, other).ratio() > (0.3 if numbers else 0.65)
    is_next_in_series = re.sub(r"\d+", "0", one) == re.sub(r"\d+", "0", other)
    return not is_next_in_series and SequenceMatcher(None, one, other).ratio() > 0.65
