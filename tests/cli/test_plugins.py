import tomllib

import pytest
from click.testing import CliRunner

from evoprot.cli import main
from evoprot.plugin.registry import installed


def run(command, *arguments):
    return CliRunner().invoke(main, [command, *map(str, arguments)])


def test_components_are_listed_with_parameters_defaults_and_package():
    result = run("plugins", "selection")
    assert result.exit_code == 0
    assert "rank  (evoprot " in result.output and "leader" not in result.output
    assert "pressure = 2.0  [float >= 1, <= 2]" in result.output
    assert "leader_clustering" in run("plugins").output
    assert "How many individuals compete. They" in run("plugins", "selection", "tournament").output


@pytest.mark.parametrize(
    ("arguments", "hint"), [(["selektion"], "'selection'"), (["selection", "rnak"], "'rank'")]
)
def test_a_misspelt_kind_or_name_gets_the_nearest(arguments, hint):
    result = run("plugins", *arguments)
    assert result.exit_code and f"Did you mean {hint}" in result.output


def test_problems_are_reported_after_the_list(monkeypatch):
    monkeypatch.setitem(installed()._problems, ("broken", ""), "broken 1.0: It failed to load.")
    result = run("plugins", "stop")
    assert result.exit_code == 1
    assert "generations" in result.stdout and "broken 1.0" in result.stderr


def test_new_plugin_derives_its_names(tmp_path):
    assert run("new-plugin", "Peak-Swap", "--kind", "mutation", "--into", tmp_path).exit_code == 0
    project = tomllib.loads((tmp_path / "Peak-Swap/pyproject.toml").read_text())["project"]
    assert project["name"] == "evoprot-peak-swap"
    assert project["entry-points"] == {"evoprot": {"peak_swap": "evoprot_peak_swap"}}


@pytest.mark.parametrize(
    ("name", "kind", "message"),
    [
        ("mine", "stop", "exists already"),
        ("rank", "selection", "has a selection 'rank'"),
        ("plugins", "stop", "evoprot_plugins is installed already"),
        ("a/b", "stop", "words of letters and digits"),
        ("new", "fitnes", "Did you mean 'fitness'"),
    ],
)
def test_new_plugin_refuses_and_writes_nothing(name, kind, message, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/notes.txt").write_text("keep")
    result = run("new-plugin", name, "--kind", kind, "--into", tmp_path)
    assert result.exit_code == 1 and message in result.output
    assert [path.name for path in tmp_path.rglob("*")] == ["mine", "notes.txt"]
