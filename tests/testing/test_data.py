"""A broken reader is caught, with advice."""

import pytest

import evoprot
from evoprot.testing import ContractError, check_reader


def test_a_reader_must_accept_its_own_file(tmp_path):
    class Dotless(evoprot.Reader):
        suffixes = ("abc",)

        def read_spectra(self, source):
            yield evoprot.Spectrum([1.5, 2.5], [3.0, 4.0])

    (path := tmp_path / "sample.abc").write_text("anything")
    with pytest.raises(ContractError, match=r"List '\.abc' in `suffixes`"):
        check_reader(Dotless, path)
