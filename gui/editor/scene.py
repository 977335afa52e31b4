"""The diagram of the open model, and its state in the middle of a drag."""

import numpy as np
from PySide6.QtCore import QObject, Signal

from engine.diagram import Diagram, drawing
from engine.layout import laid_out
from engine.model import Edge, Model
from gui.document import Change, Document
from gui.editor.painting import text_width
from gui.editor.still import Still, fault_tags
from gui.plots.export import Picture
from gui.tasks import Task

_SMALL = 160
_MOST_FOCUSED = 3
_DRAWN = Change.MATHEMATICS | Change.NAMES | Change.LAYOUT


def is_small(diagram: Diagram) -> bool:
    """Whether it can be refined and painted whole within a frame."""
    return len(diagram.edges) <= _SMALL and len(diagram.nodes.ids) <= _SMALL


class Scene(QObject):
    """`diagram` is what the user sees and points at. A drag changes it, and not yet the model."""

    changed = Signal()

    def __init__(self, document: Document, parent: QObject) -> None:
        super().__init__(parent)
        self._document = document
        self._refining = Task(self)
        self._refining.produced.connect(self._settle)
        self._lifted: frozenset[int] = frozenset()
        self.model = self._drawable()
        self.diagram = self._settled = self._sketch()
        self._follow(Change.REPLACED | _DRAWN)
        document.changed.connect(self._follow)

    def still(self) -> Still:
        document, selected = self._document, self._document.selection.states
        crowded = self.diagram.is_dense or not is_small(self.diagram)
        focus = selected if crowded and len(selected) <= _MOST_FOCUSED else frozenset()
        diagram = self._settled if self._lifted else self.diagram
        setup = document.model.setup
        return Still(diagram, document.overlay, setup, self._faults, focus, self._lifted)

    def picture(self) -> Picture:
        """With no notes under the labels, no edges of value 0, and no selection."""
        plain = drawing.following(self._sketch(notes=False), self.diagram)
        plain = plain.only(plain.weights != 0)
        finished = drawing.refined(plain) if is_small(plain) else plain
        still = Still(finished, self._document.overlay, self.model.setup)
        return still.picture(self.model.title or "Diagram")

    def preview_move(self, states: frozenset[int], offset: complex) -> None:
        indices = np.array([self._settled.nodes.index[state] for state in states])
        self._preview(drawing.moved(self._settled, indices, offset), states)

    def preview_bend(self, edge: Edge, bend: float) -> None:
        self._preview(drawing.bent(self._settled, edge, bend), frozenset(edge[:1]))

    def end_preview(self) -> None:
        if self.diagram is not self._settled:
            self._begin(self._settled)

    def _preview(self, diagram: Diagram, moving: frozenset[int]) -> None:
        self._refining.cancel()
        if is_small(diagram):
            self.diagram = drawing.refined(diagram)
        else:
            self.diagram, self._lifted = diagram, moving
        self.changed.emit()

    def _drawable(self) -> Model:
        return laid_out(self._document.model) if self._document.model.states else Model()

    def _sketch(self, notes: bool = True) -> Diagram:
        return drawing.sketch(self.model, self._document.built, text_width, notes)

    def _follow(self, change: Change) -> None:
        self.model = self._drawable()
        self._faults = fault_tags(self._document.built)
        if change & _DRAWN:
            rough = self._sketch()
            is_new = change & Change.REPLACED
            self._begin(rough if is_new else drawing.following(rough, self.diagram))
        else:
            self.changed.emit()

    def _begin(self, rough: Diagram) -> None:
        self._refining.cancel()
        if is_small(rough):
            self._settle(drawing.refined(rough))
        else:
            self._settle(rough)
            self._refining.start(drawing.refined, rough)

    def _settle(self, diagram: Diagram) -> None:
        self.diagram = self._settled = diagram
        self._lifted = frozenset()
        self.changed.emit()
