"""From users' files to a `Dataset`.

`read.py` runs the stages in this order:

1. Cells. A `Reader` (`reader.py`) gets a file (`source.py`), and splits it into a `Grid`
   (`grid.py`) with `delimited.py` or `typed_tables.py`.
2. Layout. `extent.py` finds the table and its header. `long_tables.py` pivots a long one. For any
   other, `layout.py` makes the `Dataset`: `headers.py` names its rows and columns, `orientation.py`
   tells which are the samples, `quantities.py` picks one of several quantities, and `margins.py`
   finds the lines that only describe the others. Spectra take another way to this point, through
   `folder.py` and `spectra.py`.
3. Roles. `sheet.py` joins a sample sheet, `features.py` and `roles.py` find the label, groups and
   batches, and `outcome.py` tells classes from numbers and survival.
4. Samples. `samples.py` sets aside QCs, blanks, failed runs and what the user did not choose. Those
   that are known without the label go before it is sought, since they would pass for classes.

`names.py` holds what all stages know about the names of columns.
"""
