import gc
import subprocess
import sys

import numba.core.caching
import pytest

import evoprot

MODULE = """
import evoprot, helper

@evoprot.kernel(uses=[helper])
def answer():
    return helper.value()

print(answer(), sum(answer.stats.cache_hits.values()))
"""
HELPER = "import numba\n\n@numba.njit\ndef value():\n    return {}\n"


def test_a_kernel_is_cached_between_runs_until_its_helper_changes(tmp_path):
    (tmp_path / "main.py").write_text(MODULE)
    printed = []
    for value in (1, 1, 22):
        (tmp_path / "helper.py").write_text(HELPER.format(value))
        printed.append(
            subprocess.check_output([sys.executable, "main.py"], cwd=tmp_path, text=True).split()
        )
    assert printed == [["1", "0"], ["1", "1"], ["22", "0"]]


@pytest.mark.parametrize("is_enabled", [False, True])
def test_a_failed_compilation_leaves_garbage_collection_as_it_was(is_enabled):
    (gc.enable if is_enabled else gc.disable)()
    try:
        with pytest.raises(numba.TypingError):
            evoprot.kernel()(lambda x: x.nothing)(1)
        assert gc.isenabled() == is_enabled
    finally:
        gc.enable()


def test_a_kernel_works_where_no_cache_can_be_written(monkeypatch):
    def read_only(self):
        raise PermissionError

    monkeypatch.setattr(numba.core.caching._CacheLocator, "ensure_cache_path", read_only)
    double = evoprot.kernel()(lambda x: 2 * x)
    assert double(4) == 8
    assert double.stats.cache_path is None
