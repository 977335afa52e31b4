"""What is painted anew in every frame: things in motion, the selection, the hover and tokens."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QPen

from engine.diagram import Diagram, Nodes, emphasis
from engine.diagram.curves import unit
from engine.diagram.picking import Hit, states_within
from gui.document import Selection, Token
from gui.editor.camera import as_point, box_around
from gui.editor.painting import Brush, round_pen, run

_MOST_IN_DETAIL = 120
_MOST_TOKENS = 60
# As the plot of paths colours the first, the second and all other runs.
_RUN_COLOURS = ("text", "accent", "muted")


def paint_lifted(brush: Brush, diagram: Diagram, lifted: frozenset[int]) -> None:
    """The states that the backdrop leaves out, with their edges."""
    moving = np.isin(diagram.nodes.ids, list(lifted))
    part = diagram.only(diagram.touching(np.flatnonzero(moving)))
    if len(part.edges) + len(lifted) > _MOST_IN_DETAIL:
        brush.outline(part, moving)
        return
    run(brush.edges(part))
    run(brush.states(diagram.nodes, moving))
    run(brush.labels(part))


def paint_selection(brush: Brush, diagram: Diagram, selection: Selection, hover: Hit) -> None:
    nodes, palette = diagram.nodes, brush.palette
    if edges := [*selection.edges, *filter(None, [hover.edge])][-_MOST_IN_DETAIL:]:
        part = emphasis.of_edges(diagram, edges)
        run(brush.edges(part, "accent"))
        run(brush.labels(part, "accent", np.ones(len(part.edges), dtype=bool)))
    if not selection.states:
        return
    chosen = np.flatnonzero(
        np.isin(nodes.ids, list(selection.states)) & states_within(nodes, *brush.view)
    )
    if len(chosen) > _MOST_IN_DETAIL:
        # Hairline boxes are several times quicker than rings.
        brush.painter.setPen(QPen(palette.colour("accent"), 0))
        brush.painter.setBrush(Qt.BrushStyle.NoBrush)
        centres, halves = nodes.centres[chosen].tolist(), (nodes.halves[chosen] + 5 + 5j).tolist()
        brush.painter.drawRects(list(map(box_around, centres, halves)))
        return
    pen = QPen(palette.colour("accent", 0.85), max(2.5, 1.5 / brush.zoom))
    for index in chosen.tolist():
        brush.ring(nodes, nodes.ids[index], 4.5, pen)


def paint_handle(brush: Brush, nodes: Nodes, hover: Hit, pointer: complex) -> None:
    """The rim lights up, with a knob that invites a drag."""
    if hover.state not in nodes.index:
        return
    index, palette = nodes.index[hover.state], brush.palette
    brush.ring(
        nodes, hover.state, 2, QPen(palette.colour("accent", 0.3 if hover.on_rim else 0.14), 10)
    )
    knob = complex(nodes.rim_points(index, unit(np.array(pointer - nodes.centres[index])), 1))
    brush.disc(knob, 7.5 if hover.on_rim else 6, palette.colour("accent"))
    brush.painter.setPen(round_pen(palette.colour("surface"), 1.4))
    for arm in (3, 3j):
        brush.painter.drawLine(as_point(knob - arm), as_point(knob + arm))


def paint_tokens(brush: Brush, diagram: Diagram, tokens: Sequence[Token]) -> None:
    radius = max(6.5, 4 / brush.zoom)
    for token in tokens[:_MOST_TOKENS]:
        if all(state in diagram.nodes.index for state in token.edge):
            place = emphasis.token_position(diagram, token.edge, token.progress, token.run)
            brush.disc(place, radius, brush.palette.colour(_RUN_COLOURS[min(token.run, 2)]))
