"""Tables whose layout is up to their author."""

from typing import ClassVar

from evoprot import Grid, Reader, Source


class Delimited(Reader):
    """Text with commas, semicolons, tabs, bars or spaces between the values."""

    suffixes: ClassVar[tuple[str, ...]] = (".csv", ".tsv", ".tab", ".txt", ".dat")

    def read_table(self, source: Source) -> Grid:
        return source.grid()


class Excel(Delimited):
    """Excel and OpenDocument workbooks."""

    suffixes = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


class Parquet(Delimited):
    """Parquet tables. An index that pandas stored is the first column."""

    suffixes = (".parquet",)
