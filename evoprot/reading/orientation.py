"""Whether a table's samples are its rows or its columns."""

import re
from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd

from ..data.features import Features
from . import names
from .extent import SAMPLED_LINES, spread
from .grid import Grid
from .headers import is_sparse
from .options import Options, option

ASSUMED = "assumed"
ASK_LAYOUT = f"Say which with {option('samples_in')} rows or columns."
# Unlike "class" or "group", these titles never describe features.
OF_SAMPLES = re.compile(
    r"diagnosis|dx|outcome|disease( state| status)?|case control|age|sex|gender|(sample|injection"
    r"|acquisition|run|file) (type|group|order|date|time)|well|batch|treatment|time ?point|visit"
    r"|(os|pfs|survival|vital) (time|status|months|days)|futime"
)
OF_FEATURES = re.compile(
    r"units?|([lu]?lo[dq])( .*)?|(sub |super )?pathway|taxonomy|.*lineage|sequence|smiles"
    r"|in ?ch ?i.*"
)
DESCRIBES_FEATURES = re.compile(
    r"\b(formula|accession|locus|gene (name|symbol|id)s?|short name|taxonomy|molecular|adducts?"
    r"|hmdb|kegg|uniprot|chr|strand|cas)\b"
)
# The forms of ids that archives, instruments and people give to samples, and to features.
SAMPLE_ID = re.compile(
    r"\.(raw|d|mzx?ml|wiff2?|cdf|cel|bam|fastq|fcs|rcc|lcd)\b|^(gsm|[sed]rr)\d|^tcga"
    r"|(^|[\W_])s[_ -]?\d+([\W_]|$)|(^|[\W_\d])(samples?|patients?|subj(ect)?|donor|ctrl|ctl"
    r"|controls?|cases?|healthy|wt|ko|rep|qc|blank)([\W_\d]|$)",
    re.IGNORECASE,
)
FEATURE_ID = re.compile(
    r"^(ens[a-z]*[gtp]|cg|otu|asv|ilmn|hmdb|rs|gene|prot(ein)?|met(abolite)?|feature)[_ ]?\d"
    r"|^(hsa|mmu)-|_at$|[a-z]__\w|^[opq]\d[a-z\d]{3}\d|\d:\d|^il-?\d|(ine|ate|ose|ol| acid)$"
    r"|[(\[](\w{1,4}/\w{1,4}|[mµunp]m)[)\]]$",  # a unit
    re.IGNORECASE,
)


def find_orientation(
    grid: Grid, top: list[str], side: list[str], options: Options, sheet_ids: Collection[str]
) -> tuple[str, str]:
    """Return whether the samples are in "rows" or "columns", and why. A doubt goes to the notes.

    `top` and `side` are the names of the columns and of the rows, which both start with the corner.
    """
    if given := options.samples_in or grid.samples_in:
        return given, "as given" if options.samples_in else "as the format has them"
    tiers = [row for row in grid.above if row[0][:1] != "#" and not is_sparse(row)]
    heads = [next(filter(None, row), "") for row in tiers]
    across, down = top[1:], [*side[1:], *heads]

    def more_across(wanted: Iterable[str]) -> int:
        keys = set(map(str.casefold, wanted))
        n_across, n_down = (len(keys.intersection(map(str.casefold, t))) for t in (across, down))
        return n_across - n_down

    # A positive vote is for rows. Each of the first three clues settles the matter alone.
    named = [*options.named_columns, *options.features]
    keys = set(map(names.loose_id, sheet_ids)) - {""}
    in_side, in_top = (keys and keys & set(map(names.loose_id, t[1:])) for t in (side, top))
    proofs = {
        "the names given": (named and more_across(named)) or top[0] in options.named_columns,
        "the sample sheet": len(in_side) - len(in_top),
        "the m/z values": _is_mz_axis(across) - _is_mz_axis(side[1:]),
    }
    for why, vote in proofs.items():
        if vote:
            return "rows" if vote > 0 else "columns", f"by {why}"
    first_cells = [cell for row in range(1, min(9, grid.shape[0])) for cell in _words_in(grid, row)]
    across, down = _ends(across), [*_ends(down), *first_cells]
    corner = grid.take(slice(SAMPLED_LINES), slice(SAMPLED_LINES))
    of_features = [
        max(_of_features(titles), _texts_of_features(part, line))
        for titles, part, line in ((across, corner, top), (down, corner.T, side))
    ]
    is_tall = len(side) > max(1000, 5 * len(top))
    is_tall &= not (_of_samples(top[:1]) and _has_label(across))
    votes = {
        "what describes the samples": 2 * (_of_samples(across) - _of_samples(down)),
        "what describes the features": 2 * (of_features[1] - of_features[0]),
        # A table of lipids has a column "class" too.
        "where the classes are": _has_label(across) - 2 * _has_label(down),
        "the first title": _of_samples(top[:1])
        + _has_label(top[:1])
        - 2 * _of_features(top[:1], 1),
        "the form of the ids": _like_samples(side[1:]) - _like_samples(top[1:]),
        "a row of classes": -_has_row_of_classes(grid),
        "their number": -is_tall,
    }
    is_clear = abs(sum(votes.values())) > 2  # so that the levels could change nothing
    level = 0 if is_clear else _columns_differ_in_level(grid.take(columns=_plain_columns(top)))
    total, n_against = sum(votes.values()) + level, min(0, level, *votes.values())
    is_split = n_against < 0 < max(level, *votes.values())
    sign = 1 if total > 0 or not n_against else -1
    why = max(votes, key=lambda clue: sign * votes[clue])
    if (is_split and abs(total) < 2) or (sign < 0 and not votes[why]):
        hint = "the signs disagree" if is_split else "only their levels suggest the latter"
        grid.notes["Doubt"] = f"The samples may be in rows or in columns: {hint}. {ASK_LAYOUT}"
    why = f"by {why}" if votes[why] else "by the columns' levels" if level > 0 else ASSUMED
    return "rows" if sign > 0 else "columns", why


def _ends(texts: list[str]) -> list[str]:
    return texts if len(texts) < 60 else texts[:40] + texts[-20:]


def _words_in(grid: Grid, row: int) -> list[str]:
    """Return the title of a row that has nothing else before its values, wherever that stands."""
    cells = grid.take([row], slice(30))
    if cells.is_filled[0, 0]:
        return []
    is_header = len(set(cells.take(columns=cells.is_text[0]).row(0))) > cells.shape[1] / 2
    return [] if is_header else list(filter(None, cells.row(0)))[:1]


def _has_label(titles: list[str]) -> int:
    return int(any(title.casefold() in names.LABELS - {"y", "target"} for title in titles))


def _of_samples(titles: list[str]) -> int:
    titles = [title for title in titles if names.words(title) not in ("id", "name", "unnamed 0")]
    return int(any(names.fits(title, names.SAMPLE, names.GROUP, OF_SAMPLES) for title in titles))


def _of_features(titles: list[str], least: int = 2) -> int:
    """Return 1 if some titles describe features. A lone "score" or "compound" may not."""
    plain = [words for words in map(names.words, titles) if words not in ("id", "index")]
    patterns = OF_FEATURES, names.FEATURE, names.FEATURE_DETAIL
    found = [{words for words in plain if pattern.fullmatch(words)} for pattern in patterns]
    return int(2 * len(found[0]) + len(found[1] | found[2]) >= least)


def _texts_of_features(part: Grid, titles: list[str]) -> int:
    """Return 1 if a column of text, other than the first, describes features by its title."""
    columns = np.flatnonzero(part.is_mostly_text[1:]) + 1
    return int(any(DESCRIBES_FEATURES.search(names.words(titles[column])) for column in columns))


def _like_samples(ids: list[str]) -> int:
    """Return 1 if most names look like samples' ids, and -1 if many look like features'."""
    some = [ids[place] for place in spread(len(ids))]
    n_samples, n_features = (sum(map(bool, map(p.search, some))) for p in (SAMPLE_ID, FEATURE_ID))
    return (2 * n_samples > len(some)) - (3 * n_features > len(some) > 2)


def _has_row_of_classes(grid: Grid) -> int:
    """Return 1 if a named row holds a few different words where the others hold numbers."""
    part = grid.take(slice(SAMPLED_LINES), slice(SAMPLED_LINES))
    is_named = part.is_text[:, 0]
    part = part.take(columns=np.r_[False, ~part.is_mostly_text[1:]])
    rows = np.flatnonzero((2 * part.is_text.sum(axis=1) > part.shape[1]) & is_named)
    return int(
        any(1 < len(set(part.row(row))) < max(part.shape[1], 3) for row in rows[rows > 0].tolist())
    )


def _plain_columns(titles: list[str]) -> list[int]:
    """Return the first columns, but for those whose titles name other quantities."""
    plain = [
        c for c, title in enumerate(titles[:SAMPLED_LINES]) if not (c and names.is_detail(title))
    ]
    found = {
        c: word[0] for c in plain[1:] if (word := names.MEASURE.search(names.words(titles[c])))
    }
    measured = [column for column in found if found[column] == next(iter(found.values()))]
    return [0, *measured] if len(measured) > 5 else plain


def _columns_differ_in_level(grid: Grid) -> int:
    """Return 1 if the columns differ in level and the rows do not, and -1 for the opposite.

    Features differ in level far more than samples do, once the class means are removed.
    """
    part = grid.take(slice(1, SAMPLED_LINES), slice(1, SAMPLED_LINES))
    part = part.take(2 * part.is_number.sum(axis=1) >= part.is_number.sum(axis=1).max(initial=0))
    is_text = np.asarray(part.is_text.any(axis=0))
    values = part.take(columns=part.is_number.any(axis=0) & ~is_text).numbers()
    if min(values.shape) < 6:
        return 0
    ranks = pd.DataFrame(pd.Series(values.ravel()).rank().to_numpy().reshape(values.shape))
    texts = [part.column(column) for column in np.flatnonzero(is_text)[:10].tolist()]
    if classes := next((cells for cells in texts if 1 < len(set(cells)) <= len(cells) / 2), None):
        ranks -= ranks.groupby(np.array(classes)).transform("mean") - ranks.mean()
    # The quartiles are not moved by a few lines that describe the others.
    means = (ranks.mean(axis=axis).quantile([0.25, 0.75]) for axis in (1, 0))
    total, (of_rows, of_columns) = np.nanvar(ranks), ((np.ptp(mean) / 1.5) ** 2 for mean in means)
    is_plain = max(of_rows, of_columns) > total / 2 and min(of_rows, of_columns) < total / 10
    return int(np.sign(of_columns - of_rows)) if is_plain else 0


def _is_mz_axis(texts: list[str]) -> int:
    """Return 1 if the names, but for a few at either end, are ascending m/z values, and else 0."""
    margin = min(len(texts) // 4, 20)
    middle = texts[margin : len(texts) - margin]
    if len(texts) < 8 or middle[0][:1].isalpha():
        return 0
    mz = Features(len(middle), middle).mz
    return int(mz is not None and bool((np.diff(mz) > 0).all()) and bool((mz % 1).any()))
