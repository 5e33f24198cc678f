"""A Sphinx extension that appends the built-in components to the page `components`."""

from collections.abc import Iterator
from typing import Any

from evoprot.plugin.catalogue import Description, catalogue

HEADINGS = {
    "strategy": "Strategies",
    "encoding": "Encodings",
    "fitness": "Fitness functions",
    "proposal": "Proposals",
    "selection": "Selection schemes",
    "crossover": "Crossovers",
    "mutation": "Mutations",
    "stop": "Stopping rules",
    "recipe": "Recipes",
    "step": "Preparation steps",
    "baseline": "Baselines",
    "reader": "Readers",
    "model": "Models",
}


def reference() -> str:
    """The reference as Markdown."""
    found = catalogue()
    if found.problems:
        raise RuntimeError("\n".join(found.problems))
    blocks = []
    for kind, described in found.components.items():
        blocks.append(f"## {HEADINGS[kind]}")
        for component in described:
            if component.provider.package == "evoprot":
                blocks.extend(_section(component))
    return "\n\n".join(blocks) + "\n"


def _section(component: Description) -> Iterator[str]:
    yield f"({component.kind}-{component.name})=\n### `{component.name}`"
    yield component.doc
    if component.traits:
        yield "\n".join(f"- {trait}" for trait in component.traits)
    if component.parameters:
        rows = ["| Parameter | Takes | Default | Meaning |", "|---|---|---|---|"]
        for parameter in component.parameters:
            default = f"`{parameter.default}`" if parameter.default else "required"
            rows.append(
                f"| `{parameter.name}` | `{parameter.takes}` | {default} | {parameter.doc} |"
            )
        yield "\n".join(rows)


def _append(app: Any, page: str, source: list[str]) -> None:
    if page == "components":
        source[0] += f"\n{reference()}"


def setup(app: Any) -> dict[str, bool]:
    app.connect("source-read", _append)
    # The page changes with the code, which Sphinx does not watch.
    app.connect("env-get-outdated", lambda *_: ["components"])
    return {"parallel_read_safe": True}
