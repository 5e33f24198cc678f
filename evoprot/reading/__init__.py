"""From users' files to a `Dataset`.

`read.py` runs the stages in this order:

1. Cells. A `Reader` (`reader.py`) gets a file (`source.py`), and splits it into a `Grid`
   (`grid.py`) with `delimited.py` or `typed_tables.py`. `cells.py` parses the numbers.
2. Layout. `layout.py` finds the header and the orientation, `tables.py` makes the `Dataset`, and
   `features.py` decides which columns are measurements. Spectra take another way to this point,
   through `folder.py` and `spectra.py`.
3. Roles. `sheet.py` joins a sample sheet, and `roles.py` finds the outcome, groups and batches.
4. Samples. `samples.py` sets aside QCs, blanks, failed runs and what the user did not choose.

`names.py` holds what all stages know about the names of columns.
"""
