import sys
import textwrap
from importlib.metadata import distributions, entry_points

import pytest

import evoprot
from evoprot import InputError, PluginError
from evoprot.evolve import component
from evoprot.plugin import registry as registry_module
from evoprot.plugin.catalogue import Parameter, catalogue
from evoprot.plugin.registry import Registry

GOOD = '''
    from typing import Literal
    import evoprot

    class Lazy(evoprot.StopRule):
        """Stops at
        once.

        More.
        """
        limit: evoprot.Count | None
        mode: Literal["soon", "late"] = "soon"

    @evoprot.hookimpl
    def evoprot_register_stop():
        return [Lazy]
'''


@pytest.fixture
def points_of(tmp_path, monkeypatch):
    """The entry points of packages that are each one module, given as `package=source`."""
    monkeypatch.syspath_prepend(tmp_path)

    def build(**sources):
        for name, source in sources.items():
            (tmp_path / f"{name}.py").write_text(textwrap.dedent(source))
            (info := tmp_path / f"{name}-1.0.dist-info").mkdir()
            (info / "METADATA").write_text(f"Name: {name}\nVersion: 1.0\n")
            (info / "entry_points.txt").write_text(f"[evoprot]\nsame = {name}\n")
        found = sorted(distributions(path=[str(tmp_path)]), key=lambda dist: dist.name)
        return [point for dist in found for point in dist.entry_points]

    yield build
    for module in tmp_path.glob("*.py"):
        sys.modules.pop(module.stem, None)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("import no_such_library", "No module named 'no_such_library'"),
        ("def f(:", "SyntaxError"),
        ("raise SystemExit(1)", "SystemExit"),
        ("", "no method marked"),
        (GOOD.replace("register_stop", "register_stpo"), "Did you mean 'evoprot_register_stop'"),
        (GOOD.replace("@evoprot.hookimpl", ""), "evoprot_register_stop is not marked"),
        (GOOD.replace("stop():", "stop(extra):"), "extra"),
        (GOOD.replace("[Lazy]", "Lazy"), "a list of classes"),
        (GOOD.replace("[Lazy]", "[Lazy(1)]"), "is not a stop class"),
        (GOOD.replace("[Lazy]", "1 / 0"), "ZeroDivisionError"),
    ],
)
def test_a_faulty_plugin_is_reported_and_harms_no_other(source, message, points_of):
    registry = Registry(points_of(a_faulty=source, b_good=GOOD))
    assert registry.find("stop", "lazy").provider.package == "b_good"
    (problem,) = catalogue(registry).problems
    assert problem.startswith("a_faulty 1.0") and message in problem
    with pytest.raises(InputError, match=r"Unknown stop 'other'.*Plugin problem: a_faulty"):
        registry.find("stop", "other")


def test_a_duplicate_name_names_both_providers(points_of):
    registry = Registry(points_of(first=GOOD, second=GOOD))
    with pytest.raises(PluginError, match=r"both first 1\.0 and second 1\.0") as caught:
        registry.find("stop", "lazy")
    assert catalogue(registry).problems == [str(caught.value)]


def test_a_plugin_may_build_a_component_while_it_is_imported(points_of, monkeypatch):
    early = GOOD.replace("Lazy", "Eager").replace(
        "import evoprot", "import evoprot; evoprot.StopRule.resolve({'name': 'lazy', 'limit': 1})"
    )
    points, made = points_of(early=early, good=GOOD), []
    monkeypatch.setattr(component, "installed", lambda: made.append(Registry(points)) or made[0])
    __import__("early")
    assert made[0].find("stop", "eager").provider.package == "early"
    assert made[0].problems == []


def test_the_catalogue_has_parameters_defaults_and_docs(points_of):
    (lazy,) = catalogue(Registry(points_of(good=GOOD))).components["stop"]
    assert (lazy.name, lazy.summary, str(lazy.provider)) == ("lazy", "Stops at once.", "good 1.0")
    assert lazy.parameters == (
        Parameter("limit", "int >= 1 or None", None),
        Parameter("mode", "'soon' or 'late'", "'soon'"),
    )


def test_the_built_ins_load_and_are_documented():
    found = catalogue()
    assert found.problems == []
    assert [
        entry.name for kind in found.components.values() for entry in kind if not entry.doc
    ] == []


@pytest.mark.parametrize(
    "kind", ["strategy", "encoding", "selection", "crossover", "mutation", "stop"]
)
def test_the_built_ins_explain_each_parameter_apart_from_their_description(kind):
    for described in catalogue().components[kind]:
        assert "---" not in described.doc
        if described.name not in ("all_of", "any_of"):
            assert all(parameter.doc.endswith(".") for parameter in described.parameters)


def test_installed_and_extra_observers_are_both_called(points_of):
    watcher = """
        import evoprot

        @evoprot.hookimpl
        def evoprot_run_end(reason):
            return reason.upper()
    """

    class Extra:
        @evoprot.hookimpl
        def evoprot_run_end(self, reason):
            return reason

    registry = Registry(points_of(watcher=watcher))
    answers = registry.observers([Extra()]).evoprot_run_end(context=None, reason="done")
    assert sorted(answers) == ["DONE", "done"]
    assert [provider.package for provider in registry.observing_providers()] == ["watcher"]


def test_a_faulty_observer_is_refused():
    class Misspelt:
        @evoprot.hookimpl
        def evoprot_generation_ends(self, context): ...

    with pytest.raises(PluginError, match="Did you mean 'evoprot_generation_end'"):
        Registry([]).observers([Misspelt()])


STEP = """
    import evoprot

    class {name}(evoprot.Step):
        pass

    @evoprot.hookimpl
    def evoprot_register_step():
        return [{name}]
"""


def test_any_installed_step_or_baseline_is_a_name_of_evoprot(points_of, monkeypatch):
    points_of(whitening=STEP.format(name="Whiten"), rival=STEP.format(name="Lasso"))
    registry = Registry(entry_points(group="evoprot"))
    monkeypatch.setattr(registry_module, "installed", lambda: registry)
    assert evoprot.Whiten.__module__ == "whitening"
    assert evoprot.PAM is registry.find("baseline", "pam").cls
    assert {"Whiten", "Align", "PAM", "PanelSearch"} <= set(dir(evoprot))
    assert not hasattr(evoprot, "Blacken")
    with pytest.raises(PluginError, match="Lasso is provided by both rival and"):
        _ = evoprot.Lasso
