"""How transforms depend on each other."""

from dataclasses import dataclass

from ontoworld import _native


@dataclass(frozen=True)
class Edge:
    """`source` writes these properties, each as `Type.property`, and `target` reads them."""

    source: str
    target: str
    properties: list[str]


@dataclass(frozen=True)
class Lineage:
    """The transforms and properties on one side of a point in the graph."""

    transforms: list[str]
    properties: list[str]


class Graph:
    """A set of transforms, joined by the properties that one writes and another reads. Printing it draws it."""

    def __init__(self, native: _native.Graph) -> None:
        self._native = native
        self.order: list[str] = native.order()
        self.edges = [Edge(edge["from"], edge["to"], edge["properties"]) for edge in native.edges()]

    def feeds(self, target: str) -> Lineage:
        """What a `Type.property`, a type or a transform is computed from."""
        return Lineage(**self._native.feeds(target))

    def reaches(self, source: str) -> Lineage:
        """What a change to a `Type.property`, a type or a transform can alter."""
        return Lineage(**self._native.reaches(source))

    def to_mermaid(self) -> str:
        """The graph as a Mermaid flowchart."""
        return self._native.to_mermaid()

    def to_dot(self) -> str:
        """The graph in Graphviz's language."""
        return self._native.to_dot()

    def __repr__(self) -> str:
        return self._native.to_text()
