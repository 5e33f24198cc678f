"""Tables whose layout is up to their author."""

from evoprot import Grid, Reader, Source


class Delimited(Reader):
    """Text with commas, semicolons, tabs, bars or spaces between the values."""

    suffixes = (".csv", ".tsv", ".tab", ".txt", ".dat")

    def read_table(self, source: Source) -> Grid:
        return source.grid()


class Excel(Reader):
    """Excel and OpenDocument workbooks."""

    suffixes = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

    def read_table(self, source: Source) -> Grid:
        return source.grid()


class Parquet(Reader):
    """Parquet tables. An index that pandas stored is the first column."""

    suffixes = (".parquet",)

    def read_table(self, source: Source) -> Grid:
        return source.grid()
