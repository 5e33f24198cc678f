"""Titles with a repeated part, such as "S1 area" and "S1 height": the quantity and the name."""

import re
from collections import defaultdict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..utils.errors import listing, unknown
from . import names
from .extent import spread
from .grid import Grid
from .options import Options, option

BOUNDARY = re.compile(r"[ ._:|/\[(-]+")
# Without a quantity's word among them, more titles than this are not searched for repeated parts.
MOST_PLAIN_TITLES = 300

PLAIN = "plain"  # the quantity of the columns that are titled by a name alone
PROCESSED = re.compile(r"(?i)norm|raw|scaled|log|corrected|adjusted|imputed|ratio|percent|rel")

Family = dict[str, int]  # the columns that share a part of their titles, by the rest of the title


def chosen_columns(
    grid: Grid, titles: list[str], is_numeric: np.ndarray, options: Options, are_samples: bool
) -> Family | None:
    """Return the columns of one quantity by their names, or None if the titles show none.

    `are_samples` says that the columns are of samples, and not of features.
    """
    if options.columns:
        return _matching(titles, options)
    hints = re.sub(r"\\b", "", names.MEASURE.pattern).replace("c[tqp]|", r"c[tqp]\b|")
    hints += "|flag|lo[dq]|mean|sd|cv|p.?val"
    n_hints = pc.sum(pc.match_substring_regex(pa.array(titles), hints, ignore_case=True)).as_py()
    is_few = len(titles) <= MOST_PLAIN_TITLES and sum(map(bool, map(BOUNDARY.search, titles))) > 1
    if not (is_few or options.values or n_hints > len(titles) / 30):
        return None
    numeric = {column: titles[column] for column in np.flatnonzero(is_numeric).tolist()}
    families = _families(numeric)
    parallel = _parallel(grid, families)
    if options.values == PLAIN and "" in parallel:
        return parallel[""]
    if options.values:
        parts = [part for part, _ in families if part]
        part = names.require(options.values, dict.fromkeys(parts), "quantity", "values")
        return max((families.get((part, side), {}) for side in (0, 1)), key=len)
    covered = {column for family in parallel.values() for column in family.values()}
    others = [title for column, title in numeric.items() if column not in covered]
    others = [title for title in others if not names.is_detail(title)]
    best = names.best_quantities(parallel)
    # A part that every title has, such as a unit, is no name. But one sample may have quantities.
    if all(len(family) < 2 for family in parallel.values()) and not (best and are_samples):
        return None
    rest = [part for part in parallel if part not in best]
    is_worded = any(names.MEASURE.search(names.words(part)) for part in parallel)
    are_details = bool(rest) and all(map(names.is_detail, rest))
    is_minor = len(covered) <= len(
        [title for title in others if not names.describes_samples(title)]
    )
    if is_minor and not (are_samples and is_worded and len(covered) > len(parallel) > 1):
        return None
    if len(parallel) <= 1:
        return parallel[best[0]] if best and are_samples else None
    if len(best) == 1 and (are_details or (is_worded and are_samples)):
        grid.notes["Values"] = f"the columns of {best[0]!r}; {option('values')} chooses others"
        return parallel[best[0]]
    are_statistics = all(map(names.is_detail, parallel)) and not re.search(r"\d", "".join(parallel))
    if not (is_worded or are_statistics or (are_samples and _are_unlike(grid, parallel))):
        return None
    grid.notes["Doubt"] = (
        f"Each {'sample' if are_samples else 'feature'} has columns of "
        f"{listing([part or PLAIN for part in (*best, *rest)], 10)}. Say which to use with "
        f"{option('values')}, or use all with {option('columns')} '*'."
    )
    return parallel[(best or rest)[0]]


def _matching(titles: list[str], options: Options) -> Family:
    """Return the columns that fit the user's patterns. A lone pattern's star is the name."""
    found: dict[int, str] = {}
    for pattern in options.columns:
        parts = list(map(re.escape, pattern.split("*")))
        fits = re.compile("(.*)".join(parts), re.IGNORECASE).fullmatch
        matches = {column: match for column, title in enumerate(titles) if (match := fits(title))}
        if not matches:
            raise unknown(f"title for {option('columns')}:", pattern, titles)
        # A star within a word, as in "S*", leaves the title whole.
        is_apart = len(options.columns) == 1 and not re.search(r"[^\W_]\*|\*[^\W_]", pattern)
        is_apart &= len(parts) == 2 and bool(names.MEASURE.search(names.words(pattern)))
        found |= {column: match[is_apart] for column, match in matches.items()}
    columns = sorted(found)
    return dict(zip(names.make_unique(map(found.__getitem__, columns)), columns, strict=True))


def _families(titles: dict[int, str]) -> dict[tuple[str, int], Family]:
    """Split every title in every way, and gather the columns by their start (0) and end (1)."""
    families: dict[tuple[str, int], Family] = defaultdict(dict)
    for column, title in titles.items():
        families["", 0].setdefault(title, column)
        for cut in BOUNDARY.finditer(title):
            left, right = title[: cut.start()], title[cut.end() :]
            if left and right and left.count("(") == left.count(")"):
                is_opened = cut[0][-1] in "[(" and right[-1] in "])"
                inner = right[:-1] if is_opened else right
                families[left, 0].setdefault(inner, column)
                families[inner, 1].setdefault(left, column)
    return families


def _parallel(grid: Grid, families: dict[tuple[str, int], Family]) -> dict[str, Family]:
    """Return the families that list the same names and, together, cover the most columns."""
    by_size = sorted((key for key in families if key[0]), key=lambda key: -len(families[key]))
    worded = [key for key in by_size[:2000] if names.MEASURE.search(names.words(key[0]))]
    best: dict[str, Family] = {}
    most: tuple[int, ...] = ()
    for seed in dict.fromkeys([*worded[:20], *by_size[:10]]):
        members = list(families[seed])
        some = [names.words(name) for name in members[:20]]
        n_words = sum(bool(names.MEASURE.search(name) or names.is_detail(name)) for name in some)
        if 2 * n_words > len(some) and (seed not in worded or len(members) < 4):
            continue  # These are the quantities of one sample.
        found: dict[str, Family] = {}
        for (part, _), family in families.items():
            if len(family) >= 0.9 * len(members):
                shared = {name: family[name] for name in members if name in family}
                found |= {part: shared} if len(shared) >= 0.9 * len(members) else {}
        covered = len({column for family in found.values() for column in family.values()})
        has_digit = bool(re.search(r"\d", seed[0]))
        has_names = not all(map(str.isdigit, members))
        score: tuple[int, ...] = (covered, seed in worded, not has_digit, has_names, len(found) > 1)
        score += (len(found) > 1 and score >= most[:5] and _are_unlike(grid, found),)
        score += (len(members), -len(seed[0]))
        if score > most:
            best, most = found, score
    return best


def _are_unlike(grid: Grid, parallel: dict[str, Family]) -> bool:
    """Tell whether families differ as quantities do, and not as classes or replicates do."""
    if "" in parallel and any(map(PROCESSED.match, parallel)):
        return True
    if any(re.search(r"(?i)\d|blank|blk|qc|std", part) for part in parallel):
        return False
    cells = grid.take(spread(grid.shape[0])[1:])
    sizes = [abs(cells.take(columns=list(found.values())).numbers()) for found in parallel.values()]
    levels = [np.median(size[size > 0]) for size in sizes if (size > 0).any()]
    return bool(levels and max(levels) > 10 * min(levels))
