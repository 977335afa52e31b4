"""The diagram of the open model, and its state in the middle of a drag."""

import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal

from engine.diagram import Diagram, drawing
from engine.diagram.wording import Label, edge_labels
from engine.layout import laid_out
from engine.model import Edge, Model
from gui.document import Change, Document
from gui.editor.painting import text_width
from gui.editor.still import Still, fault_tags
from gui.plots.export import Picture
from gui.tasks import Task

_SMALL = 160
_QUICK = 72
# Refining waits for a pause in the editing, so that the solver has the processor first.
_PAUSE_MS = 120
_MOST_FOCUSED = 3
_DRAWN = Change.MATHEMATICS | Change.NAMES | Change.LAYOUT


def is_small(diagram: Diagram) -> bool:
    """Whether it can be painted whole within a frame."""
    return len(diagram.edges) <= _SMALL and len(diagram.nodes.ids) <= _SMALL


def _is_quick(diagram: Diagram) -> bool:
    """Whether it can be refined within a frame."""
    return len(diagram.edges) <= _QUICK


class Scene(QObject):
    """`diagram` is what the user sees and points at. A drag changes it, and not yet the model."""

    changed = Signal()

    def __init__(self, document: Document, parent: QObject) -> None:
        super().__init__(parent)
        self._document = document
        self._refining = Task(self)
        self._refining.produced.connect(self._settle)
        self._pause = QTimer(self, singleShot=True)
        self._pause.timeout.connect(self._refine)
        self._lifted: frozenset[int] = frozenset()
        self.model = self._drawable()
        self.diagram = self._settled = drawing.draw(Model())
        self._still, self.is_refined = Still(self.diagram), True
        self._faults: dict[int, str] = {}
        self._follow(Change.REPLACED | _DRAWN)
        document.changed.connect(self._follow)

    def still(self) -> Still:
        document, selected = self._document, self._document.selection.states
        crowded = self.diagram.is_dense or not is_small(self.diagram)
        focus = selected if crowded and len(selected) <= _MOST_FOCUSED else frozenset()
        diagram = self._settled if self._lifted else self.diagram
        setup = document.model.setup
        wanted = Still(diagram, document.overlay, setup, self._faults, focus, self._lifted)
        # An equal one is kept, along with what it has worked out.
        self._still = self._still if wanted == self._still else wanted
        return self._still

    def picture(self) -> Picture:
        """With no notes under the labels, no edges of value 0, and no selection."""
        labels = edge_labels(self.model, self._document.built, notes=False)
        plain = drawing.following(self._sketch(labels), self.diagram)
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
        self._stop_refining()
        self.is_refined = False
        if _is_quick(diagram):
            self.diagram = drawing.refined(diagram)
        else:
            self.diagram, self._lifted = diagram, moving
        self.changed.emit()

    def _drawable(self) -> Model:
        return laid_out(self._document.model) if self._document.model.states else Model()

    def _sketch(self, labels: tuple[Label, ...]) -> Diagram:
        return drawing.sketch(self.model, self._document.built, labels, text_width)

    def _follow(self, change: Change) -> None:
        self.model, built = self._drawable(), self._document.built
        if not change & _DRAWN:
            return
        labels = self._settled.labels
        if change & Change.MATHEMATICS or self._settled.edges != tuple(self.model.edges):
            self._faults, labels = fault_tags(built), edge_labels(self.model, built, notes=True)
        rough = self._sketch(labels)
        if change & Change.REPLACED:
            self._begin(rough, delay=0)
        elif self.is_refined and drawing.has_same_geometry(rough, self.diagram):
            self._settle(drawing.following(rough, self.diagram))
        else:
            self._begin(drawing.following(rough, self.diagram))

    def _begin(self, rough: Diagram, delay: int = _PAUSE_MS) -> None:
        self._stop_refining()
        if _is_quick(rough):
            self._settle(drawing.refined(rough))
        else:
            self._settle(rough, is_refined=False)
            self._pause.start(delay)

    def _refine(self) -> None:
        self._refining.start(drawing.refined, self._settled)

    def _stop_refining(self) -> None:
        self._pause.stop()
        self._refining.cancel()

    def _settle(self, diagram: Diagram, is_refined: bool = True) -> None:
        self.diagram = self._settled = diagram
        self._lifted, self.is_refined = frozenset(), is_refined
        self.changed.emit()
