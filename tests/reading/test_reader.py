import pytest

import evoprot
from evoprot import InputError
from tests.reading.examples import saved


class Colons(evoprot.Reader):
    suffixes = (".colons",)

    def read_table(self, source):
        return evoprot.Grid.from_text(source.utf8(), ":", str(source))


def test_a_reader_of_ones_own(tmp_path):
    path = saved(tmp_path, "a.colons", "id:class:CRP\ns1:ill:1.5\ns2:well:2\n")
    with pytest.raises(InputError, match=r"no reader knows.*--reader"):
        evoprot.read(path)
    assert evoprot.read(path, reader=Colons()).y.to_dict() == {"s1": "ill", "s2": "well"}
