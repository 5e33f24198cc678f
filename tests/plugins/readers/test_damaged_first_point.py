import pytest

import evoprot


def test_a_spectrum_without_its_first_intensity_is_not_taken_for_a_table(tmp_path):
    (tmp_path / "s.csv").write_text("M/Z,Intensity\n100.5,\n101.5,3\n102.5,4\n")
    with pytest.raises(evoprot.InputError, match="line 2"):
        evoprot.read(tmp_path / "s.csv", labelled=False)
