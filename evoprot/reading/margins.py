"""The margins of a block of numbers: the lines that describe samples or features, and are none.

No one sign is trusted. A line may have a telling word in its name, a name of another form than its
neighbours', or other values. It may stand apart from the block, or lack what describes the others.
Two signs set a line aside, and one at the block's edge raises a question.

Both functions take a grid with a row for each sample, whichever way round the file has it.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..utils.arrays import BoolArray, FloatArray, medians
from . import names
from .extent import spread
from .grid import Grid

# A margin is sought in this many lines at either end.
EDGE = 50
# A line is odd if it lies this many times further from the typical line than most do, or nearer.
ODD = 3
# A spreadsheet counts these days from 1982 to 2050.
DATES = 30_000, 55_000
STATISTICS = ("mean", "average", "median", "stdev")
CONTROL = re.compile(r"(?i)qc|pool|bla?n?k|calib|std(?!.?(dev|err))|ntc")


class Verdict(NamedTuple):
    """For each line, whether it describes the others, and whether that is only suspected."""

    describes: BoolArray
    is_unsure: BoolArray


def edges(lines: BoolArray) -> np.ndarray:
    """Return the positions of the first and the last of the marked lines."""
    places = np.flatnonzero(lines)
    return np.union1d(places[:EDGE], places[-EDGE:])


def judge_samples(
    block: Grid, titles: Sequence[str], notes: list[list[str]], is_apart: BoolArray, sure: BoolArray
) -> Verdict:
    """Find the rows of `block` that are no samples, such as a limit, a mass or a mean.

    Parameters
    ----------
    block, titles
        The cells of some rows under the features, and those rows' names.
    notes
        Each annotation's cells in those rows.
    is_apart, sure
        The rows that text parts from the others, and those that are known to be samples.
    """
    is_wordy = block.is_text.sum(axis=1) > block.is_value.sum(axis=1)
    is_worded = _are_worded(titles)
    is_bare = _are_bare(notes, ~is_wordy, len(titles))
    stems = [_stem(title) for title in titles]
    kin = Counter(stem for stem, wordy in zip(stems, is_wordy, strict=True) if stem and not wordy)
    n_kin = np.array([kin[stem] for stem in stems]) * [any(map(str.isdigit, t)) for t in titles]
    usual = sure | ~(is_wordy | is_worded | is_bare | is_apart)
    is_odd = _are_odd(block.numbers(), usual)
    is_alien = _are_alien(titles, usual) & (n_kin < 2)
    # One of a series of names is a sample, if others of the series are ordinary.
    sound = Counter(stem for stem, ok in zip(stems, usual & ~is_odd, strict=True) if ok and stem)
    is_akin = np.array([sound[stem] > 0 for stem in stems]) & ((n_kin > 1) | is_wordy)
    is_akin |= (n_kin > 2) & ~is_odd & [not names.STATISTIC.search(stem) for stem in stems]
    is_control = np.array([bool(CONTROL.search(title)) for title in titles]) & ~is_wordy
    sure = sure | is_akin | (is_control & ~is_worded)
    # A row with the class of other rows, and with all that describes them, is one of them.
    for cells in notes:
        counts = Counter(cell for cell, ok in zip(cells, usual, strict=True) if ok and cell)
        sure |= np.array([counts[cell] > 1 for cell in cells]) & ~(is_worded | is_bare)
    is_named = are_named(titles) & (is_worded | block.is_turned)
    signs = np.sum([is_worded, is_odd, is_alien, is_bare, is_apart], axis=0)
    is_outside = _are_outside(sure | ((signs == 0) & ~is_wordy))
    is_marked = np.isin(np.char.lower([titles, *notes]), STATISTICS).any(axis=0)
    is_wordy &= is_outside | block.is_turned
    describes = ~sure & (is_named | is_wordy | ((signs > 1) & (is_outside | is_worded)))
    describes |= is_marked & (n_kin < 2) & (~sure | is_alien)
    has_digit = np.array([any(map(str.isdigit, title)) for title in titles])
    is_suspect = is_worded | (is_outside & (is_odd | is_apart | (is_alien & ~has_digit)))
    return Verdict(describes, is_suspect & ~describes & ~sure)


def are_named(titles: Sequence[str]) -> BoolArray:
    """Mark the names that are, as a whole, those of a feature's detail or of a summary."""
    return np.array([names.fits(t, names.FEATURE_DETAIL, names.SUMMARY) for t in titles], bool)


def _are_worded(titles: Sequence[str]) -> BoolArray:
    """Mark the names with a telling word. One that most have, as in "Total RNA 7", is none."""
    parts = [names.words(title).split() for title in titles]
    counts = Counter(word for words in parts for word in set(words))
    common = {word for word in counts if counts[word] > max(0.6 * len(titles), 2)}
    rests = (
        " ".join(word for word in words if word not in common) if common & set(words) else title
        for title, words in zip(titles, parts, strict=True)
    )
    return np.array(list(map(names.is_detail, rests)))


def _stem(title: str) -> str:
    return re.sub(r"\d+", "0", title.casefold())


def _are_outside(is_inside: BoolArray) -> BoolArray:
    """Mark the lines before the first that is inside, and after the last."""
    after, before = np.maximum.accumulate(is_inside), np.maximum.accumulate(is_inside[::-1])[::-1]
    return np.asarray(~(after & before))


def _are_bare(notes: list[list[str]], usual: BoolArray, count: int) -> BoolArray:
    """Mark the lines that lack most of the descriptions which most lines have."""
    filled = np.array([[cell != "" for cell in cells] for cells in notes], bool).reshape(-1, count)
    filled = filled[2 * filled[:, usual].sum(axis=1) >= max(usual.sum(), 1)]
    return np.asarray((2 * filled.sum(axis=0) <= len(filled)) & (len(filled) > 0))


def _are_alien(titles: Sequence[str], usual: BoolArray) -> BoolArray:
    """Mark the names of another form than most, such as "Weight" beside "S01" and "T12"."""
    forms = np.array([re.sub(r"[^\W\d_]+", "a", _stem(title)) for title in titles], object)
    has_digit = np.array(["0" in form for form in forms])
    if usual.sum() < 2:
        return np.zeros(len(titles), bool)
    common = [form for form, n in Counter(forms[usual]).items() if n > 1]
    is_common = np.array([form in common for form in forms])
    is_alien = ~is_common & (is_common[usual].mean() > 0.6)
    return np.asarray(is_alien | (~has_digit & (has_digit[usual].mean() > 0.6)))


def _are_odd(values: FloatArray, usual: BoolArray) -> BoolArray:
    """Mark the rows whose values are of another kind or scale than those of the `usual` rows."""
    is_there = ~np.isnan(values)
    sizes, counts = abs(values[usual][values[usual] != 0]), is_there.sum(axis=1)
    if usual.sum() < 2 or not (sizes > 0).any() or np.isinf(values).any():
        return np.asarray(counts == 0)
    is_odd = counts == 0
    if usual.sum() > 2 and values.shape[1] > 2:
        # This is a logarithm for all but the smallest values, and takes zeros and signs.
        logs = np.arcsinh(values / np.nanquantile(sizes, 0.1))
        gaps = np.nansum(abs(logs - medians(logs[usual])), axis=1) / np.maximum(counts, 1)
        typical = np.median(gaps[usual])
        is_odd |= (gaps > ODD * typical) | (
            (gaps < typical / ODD) & (usual.sum() > 5) & (counts > 15)
        )
    steps = np.diff(values, axis=1)
    is_whole = np.asarray(~(np.floor(values) < values).any(axis=1))
    is_sorted = np.asarray(((steps >= 0).all(axis=1) | (steps <= 0).all(axis=1)) & (counts > 5))
    for trait in (is_whole, is_sorted):
        is_odd |= (counts > 3) & (abs(trait - trait[usual].mean()) > 0.75)
    return np.asarray(is_odd)


def judge_features(
    body: Grid, titles: list[str], notes: list[list[str]], is_free: BoolArray, parts: BoolArray
) -> Verdict:
    """Find the columns of `body` that describe samples in numbers, such as a volume or a date.

    Parameters
    ----------
    body, titles
        The samples' rows, and the columns' names.
    notes
        The rows that describe the features, such as their units.
    is_free, parts
        The columns that may be features, and the annotations that part them into runs.
    """
    describes, is_unsure = np.zeros((2, len(titles)), bool)
    places = edges(is_free)
    if len(places) < 4:
        return Verdict(describes, is_unsure)
    values = body.take(spread(body.shape[0]), places).numbers()
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    is_whole = ~(np.floor(values) < values).any(axis=0)
    stands_out = is_whole & (is_whole.mean() < 0.5) & (len(values) > 5)
    parts = parts.copy()
    parts[places] |= (is_coded := stands_out & (low >= -1) & (high <= 2) & (low < high))
    # Codes and counts of the rows are left to the roles.
    is_coded |= stands_out & (np.diff(values, axis=0) > 0).all(axis=0)
    chosen = [titles[place] for place in places]
    is_worded = np.array([bool(names.TECHNICAL.search(names.words(title))) for title in chosen])
    is_worded &= is_worded.mean() < 0.5
    is_beside_text = np.bincount(runs := np.cumsum(parts), is_free)[runs] <= is_free.sum() / 3
    parts[places] |= is_worded
    runs = np.cumsum(parts)
    sizes = np.bincount(runs, is_free & ~parts)
    is_apart = sizes[runs[places]] <= min(sizes.max() / 2, 30) * (sizes.max() > 3)
    # A worded column is apart only if more than its own name says so.
    is_apart = np.where(is_worded, is_beside_text[places], is_apart)
    is_apart &= ~names.are_kin(chosen)
    cells = [[row[place] for place in places] for row in notes]
    is_bare = _are_bare(cells, ~is_apart, len(places))
    is_alien = np.zeros(len(places), bool)
    for forms in ([_stem(title) for title in chosen], [title[-1:] == ")" for title in chosen]):
        (form, n_alike), counts = Counter(forms).most_common(1)[0], Counter(forms)
        if form and n_alike >= max(0.8 * len(forms), 5):
            is_alien |= [other != form and (not other or counts[other] == 1) for other in forms]
    is_constant = (low == high) & ((low != 0) | is_apart) & (len(values) > 5)
    is_dated = stands_out & (low > DATES[0]) & (high < DATES[1]) & (high - low < 0.2 * low)
    is_large = stands_out & (low > 3 * np.fmax.reduce(high[~is_whole], initial=-np.inf))
    signs = np.sum(
        [is_worded, is_apart, is_bare, is_alien, is_constant, is_dated | is_large], axis=0
    )
    is_outside = _are_outside((signs == 0) & ~is_coded) & ~is_coded & (signs == 0).any()
    is_plain = is_worded | is_constant | is_dated | is_bare
    is_plain = (is_plain & (signs > 1)) | (stands_out & (is_dated | is_alien | is_constant))
    describes[places] = is_outside & is_plain
    # Among a few coded names, one in words is common, and no reason to ask.
    is_suspect = (
        is_worded | is_apart | is_dated | is_bare | is_large | (is_alien & (is_alien.mean() < 0.05))
    )
    is_unsure[places] = is_outside & is_suspect & ~is_constant & ~np.isnan(low)
    return Verdict(describes, is_unsure & ~describes)
