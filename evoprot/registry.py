"""Finds the installed plugins, and the components that they provide."""

import threading
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any

import pluggy

from . import hookspecs
from .errors import InputError, PluginError, unknown

HOOKS = [name for name in vars(hookspecs) if name.startswith("evoprot_")]
KINDS = [name.removeprefix("evoprot_register_") for name in HOOKS if "_register_" in name]


@dataclass(frozen=True)
class Provider:
    """The package that a plugin comes from."""

    package: str
    version: str

    def __str__(self) -> str:
        return f"{self.package} {self.version}"


@dataclass(frozen=True)
class Entry:
    """A registered class and who provides it."""

    name: str
    cls: type[Any]
    provider: Provider


class Registry:
    """The components of some plugins. A faulty plugin lands in `problems` and harms no other."""

    def __init__(self, points: Iterable[EntryPoint]) -> None:
        self.problems: list[str] = []
        self._manager = _new_manager()
        self._providers: dict[str, Provider] = {}
        self._entries: dict[str, list[Entry]] = {}
        self._lock = threading.RLock()
        # pluggy's own loader would stop at the first failure and skip a repeated name in silence.
        for point in points:
            dist = point.dist
            provider = Provider(dist.name, dist.version) if dist else Provider(point.module, "")
            try:
                self._add(point.load(), f"{provider.package}:{point.name}", provider)
            except Exception as error:
                self.problems.append(f"{provider}: {point.value} failed to load: {error!r}")

    def _add(self, plugin: object, label: str, provider: Provider) -> None:
        self._providers[label] = provider
        self._manager.register(plugin, label)
        for mistake in _misspelt_hooks(self._manager, plugin):
            self.problems.append(f"{provider}: {mistake}")

    def entries(self, kind: str) -> list[Entry]:
        """Everything registered as `kind`, by name."""
        if kind not in KINDS:
            raise unknown("kind of component", kind, KINDS)
        with self._lock:
            if kind not in self._entries:
                hook = getattr(self._manager.hook, f"evoprot_register_{kind}")
                found = [entry for one in hook.get_hookimpls() for entry in self._ask(one, kind)]
                self._entries[kind] = sorted(found, key=lambda entry: entry.name)
            return self._entries[kind]

    def _ask(self, implementation: pluggy.HookImpl, kind: str) -> list[Entry]:
        """Call one plugin's hook alone, so that its failure is its own."""
        provider = self._providers[implementation.plugin_name]
        others = self._manager.get_plugins() - {implementation.plugin}
        hook = self._manager.subset_hook_caller(f"evoprot_register_{kind}", others)
        try:
            classes = [cls for answer in hook() for cls in answer]
            for cls in classes:
                if not isinstance(cls, type) or getattr(cls, "kind", None) != kind:
                    raise TypeError(f"{cls!r} is not a {kind} class")
            return [Entry(cls.name, cls, provider) for cls in classes]  # type: ignore[attr-defined]
        except Exception as error:
            self.problems.append(f"{provider}: evoprot_register_{kind} failed: {error!r}")
            return []

    def find(self, kind: str, name: str) -> Entry:
        """The one entry of this name."""
        matches = [entry for entry in self.entries(kind) if entry.name == name]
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
        """Who registered this very class, if anyone."""
        return next((one.provider for one in self.entries(cls.kind) if one.cls is cls), None)

    def observing_providers(self) -> list[Provider]:
        """Whose plugins watch every run."""
        return [self._providers[one.plugin_name] for one in self._observing()]

    def _observing(self) -> list[pluggy.HookImpl]:
        hooks = [getattr(self._manager.hook, name) for name in HOOKS if "_register_" not in name]
        return [implementation for hook in hooks for implementation in hook.get_hookimpls()]

    def observers(self, extra: Iterable[object] = ()) -> pluggy.HookRelay:
        """The hooks of one run: those of the installed plugins, and of `extra` objects."""
        manager = _new_manager()
        for implementation in self._observing():
            if not manager.is_registered(implementation.plugin):
                manager.register(implementation.plugin, implementation.plugin_name)
        for observer in extra:
            manager.register(observer)
            if mistakes := _misspelt_hooks(manager, observer):
                raise PluginError(mistakes[0])
            if not manager.get_hookcallers(observer):
                raise PluginError(f"{observer!r} has no method marked with @evoprot.hookimpl.")
        return manager.hook


def _new_manager() -> pluggy.PluginManager:
    manager = pluggy.PluginManager("evoprot")
    manager.add_hookspecs(hookspecs)
    return manager


def _misspelt_hooks(manager: pluggy.PluginManager, plugin: object) -> list[str]:
    callers = manager.get_hookcallers(plugin) or []
    return [str(unknown("hook", one.name, HOOKS)) for one in callers if not one.has_spec()]


@cache
def installed() -> Registry:
    """The registry of every plugin in this environment."""
    return Registry(entry_points(group="evoprot"))
