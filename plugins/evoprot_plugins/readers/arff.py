"""Weka's ARFF. SciPy's reader takes neither string attributes nor sparse rows."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from evoprot import Grid, Reader, Source

QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
ATTRIBUTE = re.compile(rf"@attribute\s+({QUOTED}|[^\s{{]+)\s*(\S.*)", re.IGNORECASE)
VALUE = re.compile(rf"\s*((?:\d+\s+)?(?:{QUOTED})|[^,]*?)\s*(?:,|$)")
WORD = re.compile(rf"{QUOTED}|[^\s,]+")
WEIGHT = re.compile(r"(?<=[^\s,])[\s,]+\{\s*[\d.eE+-]+\s*\}$")
BEFORE_COMMENT = re.compile(rf"(?:{QUOTED}|[^%])*")


class Attribute(NamedTuple):
    name: str
    levels: list[str]  # empty unless it is nominal


class Arff(Reader):
    """Weka's ARFF, dense or sparse. The last nominal attribute is the class."""

    suffixes = (".arff",)

    def read_table(self, source: Source) -> Grid:
        lines = _lines(source.utf8().decode())
        attributes = []
        for number, line in lines:
            if line.lower() == "@data":
                break
            if found := ATTRIBUTE.fullmatch(line):
                levels = _values(found[2].strip("{}")) if found[2].startswith("{") else []
                attributes.append(Attribute(_unquoted(found[1]), list(map(_unquoted, levels))))
            elif not line.lower().startswith("@relation"):
                raise source.error("this is neither @relation, @attribute nor @data.", number)
        else:
            raise source.error("it has no @data. Is it cut short?")
        records = list(lines)
        source.check_values(len(records) * len(attributes))
        nominal = [(column, one) for column, one in enumerate(attributes) if one.levels]
        rows = [[attribute.name for attribute in attributes]]
        has_weights = False
        for line_number, line in records:
            if line.endswith("}") and (weight := WEIGHT.search(line, max(0, len(line) - 100))):
                line, has_weights = line[: weight.start()], True
            try:
                rows.append(row := _row(line, attributes))
                for column, attribute in nominal:
                    if row[column] not in (*attribute.levels, "?"):
                        raise ValueError(f"{row[column]!r} is no value of {attribute.name!r}")
            except ValueError as error:
                is_cut = line_number == records[-1][0] and not source.utf8().endswith(b"\n")
                cause = " Is the file cut short?" if is_cut else ""
                raise source.error(f"{error}.{cause}", line_number) from None
        grid = Grid.from_rows(rows, str(source), ".", [number, *(one for one, _ in records)])
        grid.samples_in = "rows"
        grid.nominal = [one.name for _, one in nominal]
        grid.notes |= {"Weights": "the samples' weights are not used"} if has_weights else {}
        is_named_class = [one for _, one in nominal if one.name.lower() == "class"]
        grid.label = (is_named_class or [nominal[-1][1]])[0].name if nominal else None
        return grid


def _lines(text: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(text.split("\n"), 1):
        if "%" in line and (before := BEFORE_COMMENT.match(line)):
            line = before[0]
        if line := line.strip():
            yield number, line


def _values(text: str) -> list[str]:
    """Split at the commas outside quotes."""
    return VALUE.findall(text + ",")[:-1]


def _unquoted(text: str) -> str:
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        return re.sub(r"\\(.)", r"\1", text[1:-1])
    return text


def _row(line: str, attributes: list[Attribute]) -> list[str]:
    if not line.startswith("{"):
        # Most values are plain numbers, and splitting them is far quicker than matching them.
        plain = re.split("['\"]", line, maxsplit=1)[0].split(",")[:-1]
        start = sum(map(len, plain)) + len(plain)
        row = [*map(str.strip, plain), *map(_unquoted, _values(line[start:]))]
        if len(row) < len(attributes):  # Weka also takes tabs and spaces
            row = list(map(_unquoted, WORD.findall(line)))
        if len(row) != len(attributes):
            raise ValueError(f"{len(row):,} values, but {len(attributes):,} attributes")
        return row
    if not line.endswith("}"):
        raise ValueError("the brace never closes")
    # What a sparse row leaves out is zero, which for a nominal attribute is its first value.
    row = [attribute.levels[0] if attribute.levels else "0" for attribute in attributes]
    for entry in filter(None, _values(line[1:-1])):
        found = re.fullmatch(r"(\d+)\s+(.+)", entry)
        if not found or int(found[1]) >= len(row):
            raise ValueError(f"{entry!r} is not an attribute's number and its value")
        row[int(found[1])] = _unquoted(found[2])
    return row
