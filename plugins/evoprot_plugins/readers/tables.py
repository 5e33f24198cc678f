"""Tables whose layout is up to their author: text, workbooks, Parquet and ARFF.

ARFF is parsed here, since SciPy's reader takes neither string attributes nor sparse rows.
"""

import re
from collections.abc import Iterator
from itertools import chain
from typing import ClassVar, NamedTuple

from evoprot import Grid, Reader, Source

QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
ATTRIBUTE = re.compile(rf"@attribute\s+({QUOTED}|[^\s{{]+)\s*(\S.*)", re.IGNORECASE)
VALUE = re.compile(rf"\s*+((?:\d+\s+)?(?:{QUOTED})|[^,]*)\s*(?:,|$)")
WORD = re.compile(rf"{QUOTED}|[^\s,]+")
WEIGHT = re.compile(r"(?<=[^\s,])[\s,]+\{\s*[\d.eE+-]+\s*\}$")
BEFORE_COMMENT = re.compile(rf"(?:{QUOTED}|[^%])*")
Line = tuple[int, str]  # a line's number and its text


class Delimited(Reader):
    """Text with commas, semicolons, tabs, bars or spaces between the values."""

    suffixes: ClassVar[tuple[str, ...]] = (".csv", ".tsv", ".tab", ".txt", ".dat", ".shared")

    def read_table(self, source: Source) -> Grid:
        return source.grid()


class Excel(Delimited):
    """Excel and OpenDocument workbooks."""

    suffixes = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


class Parquet(Delimited):
    """Parquet tables. An index that pandas stored is the first column."""

    suffixes = (".parquet",)


class Attribute(NamedTuple):
    name: str
    levels: list[str]  # empty unless it is nominal


class Arff(Reader):
    """Weka's ARFF, dense or sparse.

    The label is the attribute "class", or else the last nominal one. Other nominal attributes
    become annotations, and weights are not used.
    """

    suffixes = (".arff",)

    def read_table(self, source: Source) -> Grid:
        lines = _lines(source.utf8().decode())
        attributes, start = _header(lines, source)
        records = list(lines)
        source.check_values(len(records) * len(attributes))
        header = [attribute.name for attribute in attributes]
        rows = chain([header], _rows(records, attributes, source))
        grid = Grid.from_rows(rows, str(source), ".", [start, *(number for number, _ in records)])
        grid.samples_in, grid.is_open_ended = "rows", not source.utf8().endswith((b"\n", b"}"))
        grid.nominal = nominal = [attribute.name for attribute in attributes if attribute.levels]
        if nominal:
            grid.label = next((name for name in nominal if name.lower() == "class"), nominal[-1])
        if any(_unweighted(line) != line for _, line in records):
            grid.notes["Weights"] = "the samples' weights are not used"
        return grid


def _lines(text: str) -> Iterator[Line]:
    """Yield the numbered lines, without comments and empty lines."""
    for number, line in enumerate(text.split("\n"), 1):
        if "%" in line and (before := BEFORE_COMMENT.match(line)):
            line = before[0]
        if line := line.strip():
            yield number, line


def _header(lines: Iterator[Line], source: Source) -> tuple[list[Attribute], int]:
    """Consume the header, and return the attributes and the line number of @data."""
    attributes: list[Attribute] = []
    for number, line in lines:
        if line.lower() == "@data":
            return attributes, number
        if found := ATTRIBUTE.fullmatch(line):
            levels = _values(found[2].strip("{}")) if found[2].startswith("{") else []
            attributes.append(Attribute(_unquoted(found[1]), list(map(_unquoted, levels))))
        elif not line.lower().startswith("@relation"):
            raise source.error("this is neither @relation, @attribute nor @data.", number)
    raise source.error("it has no @data. Is it cut short?")


def _rows(records: list[Line], attributes: list[Attribute], source: Source) -> Iterator[list[str]]:
    """Yield each record's values as text, after checking the nominal ones."""
    nominal = [(column, field) for column, field in enumerate(attributes) if field.levels]
    # What a sparse row leaves out is zero, which for a nominal attribute is its first value.
    zeros = [attribute.levels[0] if attribute.levels else "0" for attribute in attributes]
    for number, line in records:
        try:
            row = _row(_unweighted(line), zeros)
            for column, attribute in nominal:
                if row[column] not in (*attribute.levels, "?"):
                    raise ValueError(f"{row[column]!r} is no value of {attribute.name!r}")
        except ValueError as error:
            is_cut = number == records[-1][0] and not source.utf8().endswith(b"\n")
            cause = " Is the file cut short?" if is_cut else ""
            raise source.error(f"{error}.{cause}", number) from None
        yield row


def _unweighted(line: str) -> str:
    """Remove the weight in braces that may end a record."""
    weight = line.endswith("}") and WEIGHT.search(line, max(0, len(line) - 100))
    return line[: weight.start()] if weight else line


def _values(text: str) -> list[str]:
    """Split at the commas outside quotes."""
    return [value.rstrip() for value in VALUE.findall(text + ",")[:-1]]


def _unquoted(text: str) -> str:
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        return re.sub(r"\\(.)", r"\1", text[1:-1])
    return text


def _row(line: str, zeros: list[str]) -> list[str]:
    """Split a dense or sparse record. `zeros` are the values that a sparse one leaves out."""
    if not line.startswith("{"):
        # Most values are plain numbers, and splitting them is far quicker than matching them.
        plain = re.split("['\"]", line, maxsplit=1)[0].split(",")[:-1]
        start = sum(map(len, plain)) + len(plain)
        row = [*map(str.strip, plain), *map(_unquoted, _values(line[start:]))]
        if len(row) < len(zeros):  # Weka also takes tabs and spaces
            row = list(map(_unquoted, WORD.findall(line)))
        if len(row) != len(zeros):
            raise ValueError(f"{len(row):,} values, but {len(zeros):,} attributes")
        return row
    if not line.endswith("}"):
        raise ValueError("the brace never closes")
    row = zeros.copy()
    for entry in filter(None, _values(line[1:-1])):
        found = re.fullmatch(r"(\d{1,9})\s+(.+)", entry)
        if not found or int(found[1]) >= len(row):
            raise ValueError(f"{entry!r} is not an attribute's number and its value")
        row[int(found[1])] = _unquoted(found[2])
    return row
