import errno
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock, patch

import pandas as pd
import pytest

from evoprot import InputError
from evoprot.report.output import Destination, write_csv
from evoprot.utils.files import write_whole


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
    with Destination(tmp_path, ["a", "b"], overwrite=True) as out, out.writing() as folder:
        (folder / "a").write_text("new")
    assert contents(tmp_path) == {"a": "new", "notes": "old"}


def test_a_full_disk_leaves_the_earlier_results_whole(tmp_path):
    (tmp_path / "a").write_text("old")
    destination = Destination(tmp_path, ["a", "b"], overwrite=True)
    with (
        pytest.raises(InputError, match="No space left"),
        destination,
        destination.writing() as folder,
    ):
        (folder / "a").write_text("new")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert contents(tmp_path) == {"a": "old"}


@pytest.mark.parametrize("extra", [[], ["--overwrite"]])
def test_a_second_run_into_one_folder_is_refused_before_its_work(refusal, extra):
    with Destination(Path("deep/results"), ["a"]) as first:
        assert "Another run" in refusal("run", "no-such-data", "--out", "deep/results", *extra)
        with first.writing() as folder:
            (folder / "a").write_text("first")
    assert contents(Path("deep/results")) == {"a": "first"}


def test_two_runs_without_a_folder_get_one_each(tmp_path):
    default = str(tmp_path / "results")
    with (
        Destination.choose(None, default, ["a"], False) as first,
        Destination.choose(None, default, ["a"], False) as second,
    ):
        assert [first.folder.name, second.folder.name] == ["results", "results-2"]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("code", [errno.ENOLCK, errno.ENOTSUP, errno.EINVAL])
def test_a_drive_without_locks_takes_results_from_one_run_at_a_time(tmp_path, monkeypatch, code):
    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", Mock(side_effect=OSError(code, "")))
    monkeypatch.setattr("os.fsync", Mock(side_effect=OSError(errno.EINVAL, "")))
    with Destination(tmp_path, ["a"]) as out, out.writing() as folder:
        with pytest.raises(InputError, match="Another run"):
            Destination(tmp_path, ["a"])
        write_whole(folder / "a", b"first")
    assert contents(tmp_path) == {"a": "first"}


KILLED = """
import os
from pathlib import Path
from evoprot.utils.files import write_whole
from evoprot.report.output import Destination

with Destination(Path("results"), ["a"]) as out, out.writing() as folder:
    (folder / "a").write_text("half")
    os._exit(9)
"""


def test_a_killed_run_holds_nothing_and_its_leftovers_go(tmp_path):
    assert subprocess.run([sys.executable, "-c", KILLED], cwd=tmp_path).returncode == 9
    assert list(tmp_path.glob("results/*.partial/a"))
    with Destination(tmp_path / "results", ["a"]) as out, out.writing() as folder:
        (folder / "a").write_text("whole")
    assert contents(tmp_path / "results") == {"a": "whole"}


@pytest.mark.parametrize("moves", [0, 1])
@pytest.mark.parametrize("is_killed", [True, False])
def test_results_that_were_being_moved_into_place_all_arrive(moves, is_killed, tmp_path):
    for name in "abc":
        (tmp_path / name).write_text("old")
    move, left = Path.replace, iter(range(moves + 1)[::-1])

    def breaking(file, target):
        if next(left, not is_killed) == 0:  # after a kill, nothing moves any more
            raise KeyboardInterrupt
        return move(file, target)

    with (
        patch.object(Path, "replace", breaking),
        pytest.raises(KeyboardInterrupt),
        Destination(tmp_path, "abc", overwrite=True) as out,
        out.writing() as folder,
    ):
        for name in "ab":
            (folder / name).write_text("new")
    if is_killed:
        with pytest.raises(InputError, match="already holds"):
            Destination(tmp_path, "abc")
    assert contents(tmp_path) == {"a": "new", "b": "new"}


def test_a_csv_file_keeps_whole_numbers_beside_gaps(tmp_path):
    write_csv(
        pd.DataFrame({"seed": pd.array([2**62 + 1, None], object), "id": "a"}), tmp_path / "t.csv"
    )
    assert (tmp_path / "t.csv").read_text().split()[1:] == [f"{2**62 + 1},a", ",a"]


DROPPED = """
import signal, time
from evoprot.cli import main

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it

class Unlucky:
    def __del__(self):
        raise KeyboardInterrupt

main.command("wait")(lambda: [bool(Unlucky()), *map(time.sleep, [0.01] * 500)])
main(["wait"])
"""


def test_ctrl_c_in_a_finaliser_is_not_lost():
    done = subprocess.run([sys.executable, "-c", DROPPED], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (130, "Interrupted.\n")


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
