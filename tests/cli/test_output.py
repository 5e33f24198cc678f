import errno
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from evoprot import InputError
from evoprot.cli.output import Destination, write_csv


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_an_occupied_folder_is_refused_before_the_data_are_read(refusal):
    Path("results").mkdir()
    Path("results/panel.csv").write_text("earlier")
    assert "--overwrite" in refusal("run", "no-such-data", "--out", "results")
    assert contents(Path("results")) == {"panel.csv": "earlier"}


@pytest.mark.parametrize("command", [["run", "no-such-data"], ["demo"], ["compare", "none.toml"]])
@pytest.mark.parametrize("out", ["file", "file/results"])
def test_an_unwritable_place_is_refused_before_the_work(refusal, command, out):
    Path("file").write_text("")
    assert f"cannot be written to {Path(out)}" in refusal(*command, "--out", out)


def test_overwriting_replaces_results_and_nothing_else(tmp_path):
    for name in ("a", "b", "notes"):
        (tmp_path / name).write_text("old")
    with Destination(tmp_path, ["a", "b"], overwrite=True).writing() as folder:
        (folder / "a").write_text("new")
    assert contents(tmp_path) == {"a": "new", "notes": "old"}


def test_a_full_disk_leaves_the_earlier_results_whole(tmp_path):
    (tmp_path / "a").write_text("old")
    destination = Destination(tmp_path, ["a", "b"], overwrite=True)
    with pytest.raises(InputError, match="No space left"), destination.writing() as folder:
        (folder / "a").write_text("new")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert contents(tmp_path) == {"a": "old"}


def test_two_runs_for_one_folder_both_keep_their_results(tmp_path):
    destinations = [Destination(tmp_path / "deep/results", ["a"]) for _ in range(2)]
    for number, destination in enumerate(destinations):
        with destination.writing() as folder:
            (folder / "a").write_text(str(number))
    assert contents(tmp_path / "deep/results") == {"a": "0"}
    assert contents(tmp_path / "deep/results-2") == {"a": "1"}
    assert "results-2" in destinations[1].receipt()


def test_no_cell_or_header_of_a_csv_file_is_a_formula(tmp_path):
    texts = ["=1+1", "+A1", "-2+3", "@x", " =1", "\tx", "-1.5", "TNF-ß"]
    write_csv(pd.DataFrame({"=head": texts, "number": -1.5}), tmp_path / "table.csv")
    table = pd.read_csv(tmp_path / "table.csv")
    assert table["'=head"].tolist() == [*(f"'{text}" for text in texts[:6]), *texts[6:]]
    assert (table["number"] == -1.5).all()
    assert (tmp_path / "table.csv").read_bytes().startswith(b"\xef\xbb\xbf")


def test_a_closed_pipe_does_not_end_the_work(tmp_path):
    script = "from evoprot.cli import terminal; input(); terminal.say('a'); open('done', 'w')"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path, **pipes) as process:
        process.stdout.close()
        process.stdin.write(b"\n")
    assert process.returncode == 0
    assert (tmp_path / "done").exists()
