import inspect
import io
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import evoprot
from evoprot.cli import main, options, terminal


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "evoprot", *map(str, arguments)]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in log.splitlines()}


def test_help_and_inspect_import_no_heavy_library(table):
    heavy = {"numba", "sklearn", "matplotlib"}
    assert imported_by("run", "--help") & {"click", "numpy", *heavy} == {"click"}
    assert imported_by("inspect", table) & {"pandas", *heavy} == {"pandas"}


@pytest.mark.parametrize("name", ["demo", "run", "predict", "inspect", "compare"])
def test_the_examples_of_the_help_and_the_manual_are_valid(cli, name):
    manual = (Path(__file__).parents[2] / "docs/command-line.md").read_text("utf-8")
    pattern = re.compile(rf"^(?: {{4}}|\$ )evoprot {name}(.*)$", re.MULTILINE)
    for text in (cli(name, "--help").stdout, manual):
        examples = pattern.findall(text)
        assert examples
        for example in examples:
            main.commands[name].make_context(name, shlex.split(example))


def test_every_argument_of_read_is_an_option():
    names = {
        one.name.removeprefix("text_") for one in options.ROLES.options + options.FILES.options
    }
    assert set(inspect.signature(evoprot.read).parameters) - names == {
        "path",
        "labelled",
        "features",
    }


def test_inspect_shows_how_a_file_was_understood(cli, table):
    table.write_text(table.read_text().replace(",", "\t").replace("class", "état"), "cp1252")
    reading = ("--label", "état", "--separator", "tab", "--text-encoding", "cp1252")
    output = cli("inspect", table, *reading, "--ignore", "P1", "--ignore", "P2").stdout
    assert "48 samples x 10 features" in output
    assert "healthy 24, ill 24" in output


def test_usage_errors_take_two_lines(refusal):
    assert "--recipe" in refusal("run", "data", "--recipy", "leader", status=2)
    assert "evoprot demo" in refusal("run", status=2)
    assert "No such command" in refusal("rnu", status=2)
    assert "There is no file or folder 'nothing'" in refusal("inspect", "nothing")


def test_a_traceback_is_shown_on_request(cli):
    with pytest.raises(evoprot.InputError):
        cli("--traceback", "inspect", "nothing")


def test_a_terminal_gets_a_bar_with_the_time_left(monkeypatch):
    screen = type("Screen", (io.StringIO,), {"isatty": lambda _: True})()
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setenv("TERM", "xterm")
    with terminal.progress("Searching") as tell:
        tell(1, 4)
        tell(2, 4)
    assert re.search(r"Searching.*50%.*\d\d:\d\d.*left", screen.getvalue())
