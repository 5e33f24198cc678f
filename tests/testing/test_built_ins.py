import pytest
from deap import tools

import evoprot
from evoprot import testing
from evoprot.plugin.registry import installed
from evoprot.search.settings import BASES

NEED_ARGUMENTS = {name: {"rules": ["perfect", "evaluations"]} for name in ("all_of", "any_of")}
NEED_ARGUMENTS["groups"] = {"members": list("aabbbcdddde" + "fghijklmnopqq")}
BUILT_INS = [
    (kind, entry.name)
    for kind in [*BASES, "recipe"]
    for entry in installed().entries(kind)
    if entry.provider.package == "evoprot"
]


@pytest.mark.parametrize(("kind", "name"), BUILT_INS)
def test_built_ins_keep_their_contracts(kind, name):
    getattr(testing, f"check_{kind}")({"name": name, **NEED_ARGUMENTS.get(name, {})})


def test_deap_operators_keep_their_contracts():
    testing.check_selection(evoprot.from_deap(tools.selRoulette))
    testing.check_crossover(evoprot.from_deap(tools.cxTwoPoint))
    testing.check_mutation(evoprot.from_deap(tools.mutFlipBit, indpb=0.1))


def test_a_built_in_reader_keeps_its_contract(tmp_path):
    (path := tmp_path / "sample.txt").write_text("2000.5 3\n2001.5 7\n2002.5 4\n")
    testing.check_reader("text_spectrum", path)
