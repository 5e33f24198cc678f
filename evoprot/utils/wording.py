"""Numbers and users' names as text for people."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

# What a terminal would obey, and what would reorder the text around it.
CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: object) -> str:
    r"""Text on one line, with control characters spelt out.

    >>> print(printable("red\x1b[31m"))
    red\x1b[31m
    """
    return CONTROLS.sub(lambda found: ascii(found[0])[1:-1], str(text))


def shortened(text: str, most: int) -> str:
    """Text without its middle, since long names often differ only at their ends.

    >>> shortened("P02649;P02649-2;E7ERP7", 12)
    'P02649;…ERP7'
    """
    tail = most // 3
    return text if len(text) <= most else f"{text[: most - tail - 1]}…{text[-tail:]}"


def short_names(names: Iterable[object], most: int) -> list[str]:
    """Names of at most `most` letters, each with the part that tells it from the most similar one.

    >>> short_names([f"General Hospital {town}, Oncology" for town in ("Kiel", "Lund")], 16)
    ['Gener…Kiel, Onc…', 'Gener…Lund, Onc…']
    """
    texts, head = list(map(printable, names)), most // 3
    room = most - head - 1

    def short(text: str) -> str:
        lengths = (common_length([text, other]) for other in texts if other != text)
        shared = text[: max(lengths, default=0)]
        if len(text) <= most or len(shared) < room:
            return shortened(text, most)
        # The part starts with its word, so that 17 does not read as 7.
        start = len(re.sub(rf"[^\W_]{{1,{room // 2}}}$", "", shared))
        rest = text[min(start, len(text) - room) :]
        return f"{text[:head]}…{rest if len(rest) <= room else rest[: room - 1] + '…'}"

    shorts = {text: short(text) for text in texts}
    # Names that differ in several places may still come out alike, and then get a number.
    alike = Counter(shorts.values())
    for number, text in enumerate((text for text in shorts if alike[shorts[text]] > 1), 1):
        if len(text) > most:
            shorts[text] = f"{shortened(text, most - len(str(number)) - 2)} #{number}"
    return [shorts[text] for text in texts]


def counted(count: int, noun: str) -> str:
    """A count with its noun.

    >>> counted(1, "marker"), counted(1200, "class")
    ('1 marker', '1,200 classes')
    """
    ending = "" if count == 1 else "es" if noun.endswith(("s", "ch")) else "s"
    return f"{count:,} {noun}{ending}"


def series(items: Sequence[object]) -> str:
    """Items as in a sentence.

    >>> series(["a", "b", "c"])
    'a, b and c'
    """
    *first, last = map(str, items)
    return f"{', '.join(first)} and {last}" if first else last


def cell(value: Any) -> str:
    """A table's value: a number to three significant digits, and a list joined.

    >>> cell(0.012345), cell(12345.6), cell(float("nan")), cell(["a", "b"])
    ('0.0123', '12,346', '', 'a, b')
    """
    if isinstance(value, list | tuple):
        return ", ".join(map(cell, value))
    if isinstance(value, float):
        return "" if value != value else f"{value:,.0f}" if abs(value) >= 100 else f"{value:#.3g}"
    return "" if value is None else printable(value)


def snake_case(class_name: str) -> str:
    """Turn a name such as "BestMarker" into "best_marker"."""
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", class_name).lower()


def common_length(sequences: Sequence[Sequence[Any]]) -> int:
    """Count the letters or words with which all of the sequences begin.

    >>> common_length(["case 17", "case 12", "case 1"])
    6
    """
    places = enumerate(zip(*sequences, strict=False))
    differences = (place for place, items in places if len(set(items)) > 1)
    return next(differences, min(map(len, sequences)))
