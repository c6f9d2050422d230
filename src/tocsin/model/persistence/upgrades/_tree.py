"""What a file holds, before any class is constructed from it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any


@dataclass
class Saved:
    """A part with its `fields`, or a detector with its `parameters` and its fitted `fields`."""

    name: str
    fields: dict[str, Any]
    parameters: dict[str, Any] | None = None
    package: str | None = None


# By the name of a saved class: what takes its place. Its children are rewritten first.
Rewriters = Mapping[str, Callable[[Saved], Any]]


def rebuilt(tree: Any, make: Callable[[Saved], Any]) -> Any:
    """The tree with `make` applied to each saved object, from the leaves up."""
    match tree:
        case list() | tuple():
            return type(tree)(rebuilt(item, make) for item in tree)
        case dict():
            return {name: rebuilt(item, make) for name, item in tree.items()}
        case Saved():
            fields, parameters = rebuilt(tree.fields, make), rebuilt(tree.parameters, make)
            return make(replace(tree, fields=fields, parameters=parameters))
    return tree
