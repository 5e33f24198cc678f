"""Finds the installed plugins, and the components that they provide."""

import threading
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib.metadata import Distribution, EntryPoint, entry_points
from typing import Any

import pluggy

from ..utils.errors import InputError, PluginError, unknown
from . import hookspecs

HOOKS = [name for name in vars(hookspecs) if name.startswith("evoprot_")]
KINDS = [name.removeprefix("evoprot_register_") for name in HOOKS if "_register_" in name]


@dataclass(frozen=True)
class Provider:
    """The package that a plugin comes from."""

    package: str
    version: str

    def __str__(self) -> str:
        return f"{self.package} {self.version}".strip()


@dataclass(frozen=True)
class Entry:
    """A registered class and who provides it."""

    name: str
    cls: type[Any]
    provider: Provider


class Registry:
    """The components of some plugins. A faulty plugin is listed in `problems`, and skipped."""

    def __init__(self, points: Iterable[EntryPoint]) -> None:
        self._points = list(points)
        self._lock = threading.RLock()
        self._retried: set[tuple[str, str]] = set()
        self._load()

    def _load(self) -> None:
        self._manager = _new_manager()
        self._providers: dict[str, Provider] = {}
        self._entries: dict[str, list[Entry]] = {}
        self._installed_observers: pluggy.HookRelay | None = None
        self._problems: dict[tuple[str, str], str] = {}  # The keys are a plugin and a hook.
        # pluggy's own loader would stop at the first failure and silently skip a repeated name.
        for point in self._points:
            provider = _provider(point.dist) if point.dist else Provider(point.module, "")
            label = f"{provider.package}:{point.name}"
            self._providers[label] = provider
            try:
                plugin = point.load()
                self._manager.register(plugin, label)
                mistakes = _hook_mistakes(self._manager, plugin)
            except (Exception, SystemExit) as error:
                self._manager.unregister(name=label)
                mistakes = [f"It failed to load: {type(error).__name__}: {error}"]
            if mistakes:
                self._problems[label, ""] = f"{provider} ({point.value}): {' '.join(mistakes)}"

    @property
    def problems(self) -> list[str]:
        """What went wrong in loading the plugins, and in the hooks that were called so far."""
        return list(self._problems.values())

    def entries(self, kind: str) -> list[Entry]:
        """Return everything that is registered as `kind`, sorted by name."""
        if kind not in KINDS:
            raise unknown("kind of component", kind, KINDS)
        with self._lock:
            if kind not in self._entries:
                hook = getattr(self._manager.hook, f"evoprot_register_{kind}")
                found = [entry for impl in hook.get_hookimpls() for entry in self._call(impl, kind)]
                self._entries[kind] = sorted(found, key=lambda entry: entry.name)
            return self._entries[kind]

    def _call(self, implementation: pluggy.HookImpl, kind: str) -> list[Entry]:
        """Call one plugin's hook alone, so that its failure affects no other plugin."""
        label, name = implementation.plugin_name, f"evoprot_register_{kind}"
        provider = self._providers[label]
        others = self._manager.get_plugins() - {implementation.plugin}
        try:
            answers = self._manager.subset_hook_caller(name, others)()
            entries = [Entry(cls.name, cls, provider) for cls in _classes(answers, kind)]
        except (Exception, SystemExit) as error:
            detail = f"{type(error).__name__}: {error}"
            self._problems[label, name] = f"{provider}: {name} failed: {detail}"
            return []
        self._problems.pop((label, name), None)
        return entries

    def _matching(self, kind: str, sought: object) -> list[Entry]:
        """Return the entries whose name or class is `sought`."""
        with self._lock:
            matches = [entry for entry in self.entries(kind) if sought in (entry.name, entry.cls)]
            if matches or not self._problems or (kind, repr(sought)) in self._retried:
                return matches
            # A plugin that builds a component while it is imported is registered before its
            # import has finished. Loading once more finds its hooks.
            self._retried.add((kind, repr(sought)))
            self._load()
            return self._matching(kind, sought)

    def find(self, kind: str, name: str) -> Entry:
        """Return the entry of this name. Raise an error if there is none, or more than one."""
        matches = self._matching(kind, name)
        if len(matches) > 1:
            providers = " and ".join(str(entry.provider) for entry in matches)
            raise PluginError(
                f"The {kind} {name!r} is provided by both {providers}. Rename or uninstall one."
            )
        if not matches:
            error = unknown(kind, name, (entry.name for entry in self.entries(kind)))
            raise InputError(" Plugin problem: ".join([str(error), *self.problems]))
        return matches[0]

    def provider_of(self, cls: type[Any]) -> Provider | None:
        """Return the package that registered exactly this class, if any did."""
        matches = self._matching(cls.kind, cls)
        return matches[0].provider if matches else None

    def observing_providers(self) -> list[Provider]:
        """Return the packages whose plugins observe every run."""
        return [self._providers[impl.plugin_name] for impl in self._observing()]

    def _observing(self) -> list[pluggy.HookImpl]:
        with self._lock:
            hooks = [
                getattr(self._manager.hook, name) for name in HOOKS if "_register_" not in name
            ]
            return [implementation for hook in hooks for implementation in hook.get_hookimpls()]

    def observers(self, extra: Iterable[object] = ()) -> pluggy.HookRelay:
        """Return the hooks of one run: those of the installed plugins, and of `extra` objects."""
        if extra := list(extra):
            return self._hook_relay(extra)
        self._installed_observers = self._installed_observers or self._hook_relay([])
        return self._installed_observers

    def _hook_relay(self, extra: list[object]) -> pluggy.HookRelay:
        manager = _new_manager()
        for implementation in self._observing():
            if not manager.is_registered(implementation.plugin):
                manager.register(implementation.plugin, implementation.plugin_name)
        for observer in extra:
            try:
                manager.register(observer)
                mistakes = _hook_mistakes(manager, observer)
            except pluggy.PluginValidationError as error:
                mistakes = [str(error)]
            if mistakes:
                raise PluginError(f"The observer {observer!r} is faulty. {' '.join(mistakes)}")
        return manager.hook


@cache
def _provider(dist: Distribution) -> Provider:
    metadata = dist.metadata  # Each access parses the file, which holds the whole README.
    return Provider(metadata["Name"], metadata["Version"])


def _new_manager() -> pluggy.PluginManager:
    manager = pluggy.PluginManager("evoprot")
    manager.add_hookspecs(hookspecs)
    return manager


def _hook_mistakes(manager: pluggy.PluginManager, plugin: object) -> list[str]:
    """Describe each hook of a plugin that is misspelt or not marked."""
    callers = {caller.name: caller for caller in manager.get_hookcallers(plugin) or []}
    mistakes = [
        str(unknown("hook", name, HOOKS)) for name in callers if not callers[name].has_spec()
    ]
    for name in HOOKS:
        if hasattr(plugin, name) and name not in callers:
            mistakes.append(f"{name} is not marked with @evoprot.hookimpl.")
    if not callers and not mistakes:
        mistakes.append("It has no method marked with @evoprot.hookimpl.")
    return mistakes


def _classes(answers: list[Any], kind: str) -> list[Any]:
    if not all(isinstance(answer, Iterable) for answer in answers):
        raise TypeError("it must return a list of classes")
    classes = [cls for answer in answers for cls in answer]
    for cls in classes:
        if not isinstance(cls, type) or getattr(cls, "kind", None) != kind:
            raise TypeError(f"{cls!r} is not a {kind} class")
    return classes


@cache
def installed() -> Registry:
    """The registry of every plugin in this environment."""
    return Registry(entry_points(group="evoprot"))
