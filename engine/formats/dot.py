"""Graphviz DOT. Positions are included, and `neato -n` keeps them."""

from collections.abc import Iterator

from engine.building import build
from engine.diagram.wording import edge_labels
from engine.formats.printing import require_drawn
from engine.model import Model

# Graphviz cannot read a longer quoted string.
_LONGEST_LABEL = 2_000


def _quoted(text: str) -> str:
    """Graphviz reads escapes such as \\N, and HTML entities, even in a plain string."""
    escaped = text[:_LONGEST_LABEL].replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
    return '"' + "".join(each if each >= " " else " " for each in escaped) + '"'


def write(model: Model) -> Iterator[str]:
    require_drawn(model)
    built, positions = build(model), model.layout.positions
    yield "digraph chain {\n  rankdir=LR;\n"
    yield '  node [shape=ellipse, fontname="Helvetica"];\n  edge [fontname="Helvetica"];\n'
    for index, state in enumerate(model.states):
        x, y = positions.get(state.id, (0, 0))
        place = f', pos="{x:.1f},{0 - y:.1f}"' if state.id in positions else ""
        yield f"  s{index} [label={_quoted(state.name)}{place}];\n"
    largest = max(built.values.values(), default=0) or 1
    for edge, label in zip(model.edges, edge_labels(model, built, notes=False), strict=True):
        if (value := built.values.get(edge)) != 0:
            source, target = map(model.index_of, edge)
            width = 0.8 + 2 * float((value or 0) / largest)
            yield f"  s{source} -> s{target} [label={_quoted(label.text)}, penwidth={width:.2f}];\n"
    yield "}\n"
