"""The worked examples run as typed, but for options that make them quick."""

import shlex
from pathlib import Path

from click.testing import CliRunner

from evoprot.cli import main
from tests.test_docs import blocks

PAGE = "worked-examples.md"


def typed(quick=(), files=None):
    """Run each command of the page, with other words for some `files`, and return the outputs."""
    lines = (
        line
        for _, language, text in blocks(PAGE)
        if language == "console"
        for line in text.splitlines()
    )
    outputs = []
    for command, *words in (shlex.split(line)[2:] for line in lines):
        arguments = [part for word in words for part in (files or {}).get(word, [word])]
        result = CliRunner().invoke(
            main, [command, *arguments, *(() if command == "validate" else quick)]
        )
        assert result.exit_code == 0, result.output
        outputs.append(result.stdout)
    return outputs


def simulate_files():
    exec("\n".join(text for _, language, text in blocks(PAGE) if language == "python"), {})


def test_the_worked_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    simulate_files()
    screening, validated, together, _, lacking, plan = typed(
        ["--folds", 2, "--repeats", 1, "-j", 1]
    )
    assert "By AJCC Stage" in screening and "odds ratio" in validated
    assert "formula" in Path("screening/assay.csv").read_text("utf-8")
    assert "all together" in together and "On 90 new subjects" in lacking
    assert "From 300 subjects like these" in " ".join(plan.split())
