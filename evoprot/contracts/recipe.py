"""The contract of a recipe."""

from typing import Any

from .component import Component


class Recipe(Component):
    """A name for a set of `PanelSearch` arguments. Implement `settings`."""

    kind = "recipe"

    def settings(self) -> dict[str, Any]:
        raise NotImplementedError("implement settings(self)")
