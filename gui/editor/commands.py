"""What the user can do to the chain, each as one undoable step."""

from collections.abc import Callable, Collection
from functools import partial, wraps
from typing import Concatenate, Literal, ParamSpec

from PySide6.QtCore import QMimeData, QObject, Signal
from PySide6.QtWidgets import QApplication

from engine import formats
from engine.chain import Kind
from engine.edits import cells, edges, fragments, removal, states
from engine.edits.fixes import Fix, rescale_rows
from engine.edits.kinds import with_kind
from engine.errors import MarkovError
from engine.formats import Opened, chain_file
from engine.layout import arranged, laid_out
from engine.model import Edge, Model, Point
from gui.document import Document, Selection
from gui.tasks import Task

_Arguments = ParamSpec("_Arguments")
_PASTED_AT_ONCE = 4_000
_FRAGMENT = "application/x-markovlab-chain"


def _reported(
    command: Callable[Concatenate["Commands", _Arguments], object],
) -> Callable[Concatenate["Commands", _Arguments], bool]:
    """Show a refusal across the window, and return whether the command went through."""

    @wraps(command)
    def guarded(self: "Commands", /, *args: _Arguments.args, **kwargs: _Arguments.kwargs) -> bool:
        try:
            command(self, *args, **kwargs)
        except MarkovError as error:
            self.document.notify(str(error), problem=True)
            return False
        return True

    return guarded


def _opened(text: str) -> Opened:
    opened = formats.read_text(text)
    return Opened(laid_out(opened.model), opened.notes)


class Commands(QObject):
    """`task` runs the slow ones. `arranged` says that every state has just moved."""

    arranged = Signal()
    _deliver: Callable[..., object]

    def __init__(self, document: Document, parent: QObject) -> None:
        super().__init__(parent)
        self.document = document
        self.task = Task(self)
        self.task.produced.connect(lambda result: self._deliver(result))
        self.task.failed.connect(lambda message: document.notify(message, problem=True))
        document.changed.connect(self.task.cancel)

    @property
    def model(self) -> Model:
        return laid_out(self.document.model)

    def select(self, chosen: Collection[int] = (), linking: Collection[Edge] = ()) -> None:
        self.document.select(Selection(frozenset(chosen), frozenset(linking)))

    def select_all(self) -> None:
        self.select(self.model.ids)

    @_reported
    def add_state(self, position: Point) -> None:
        self.document.edit(states.add_states(self.model, [position]), "Add state")
        self.select(self.model.ids[-1:])

    @_reported
    def add_edge(self, edge: Edge) -> None:
        self.document.edit(edges.add_edge(self.model, edge), "Add edge")
        self.select(linking=[edge])

    @_reported
    def add_next_state(self, source: int, position: Point) -> None:
        grown = states.add_states(self.model, [position])
        self.document.edit(edges.add_edge(grown, (source, grown.ids[-1])), "Add state and edge")
        self.select(grown.ids[-1:])

    def rename(self, state: int, name: str) -> None:
        self.document.edit(states.rename_state(self.model, state, name), "Rename state")

    def set_formula(self, edge: Edge, formula: str) -> None:
        if not formula.strip():
            self.document.edit(removal.remove(self.model, edges=[edge]), "Delete edge")
            return
        edges.check_formula(formula, self.model.kind)
        self.document.edit(edges.set_formulas(self.model, {edge: formula}), "Change edge")

    def move(self, chosen: Collection[int], offset: complex, merge: str | None = None) -> None:
        self.document.edit(states.shift_states(self.model, chosen, offset), "Move", merge)

    def bend(self, edge: Edge, bend: float, merge: str | None = None) -> None:
        self.document.edit(edges.bend_edge(self.model, edge, bend), "Bend edge", merge)

    def straighten(self) -> None:
        model = self.model
        for edge in self.document.selection.edges:
            model = edges.bend_edge(model, edge, None)
        self.document.edit(model, "Reset bend")

    @_reported
    def delete(self) -> None:
        chosen = self.document.selection
        self.document.edit(removal.remove(self.model, chosen.states, chosen.edges), "Delete")

    @_reported
    def make_absorbing(self) -> None:
        absorbing = removal.make_absorbing(self.model, self.document.selection.states)
        self.document.edit(absorbing, "Make absorbing")

    def start_here(self) -> None:
        self.document.edit(states.start_at(self.model, self.document.selection.states), "Set start")

    def toggle(self, role: Literal["targets", "avoid"], chosen: Collection[int] = ()) -> None:
        toggled = states.toggle_role(self.model, chosen or self.document.selection.states, role)
        self.document.edit(
            toggled, "Choose targets" if role == "targets" else "Choose states to avoid"
        )

    @_reported
    def apply_fix(self, fix: Fix) -> None:
        self.document.edit(edges.set_formulas(self.model, fix.formulas), "Mend row")

    @_reported
    def rescale_all(self) -> None:
        self.document.edit(rescale_rows(self.model, self.model.ids), "Rescale rows")

    def switch_kind(self, kind: Kind) -> None:
        def deliver(result: tuple[Model, str]) -> None:
            self.document.edit(result[0], f"Switch to {kind.value}")
            self.document.notify(result[1])

        if kind is not self.model.kind:
            self._in_background(deliver, with_kind, self.model, kind)

    def arrange(self, method: str) -> None:
        def deliver(model: Model) -> None:
            self.document.edit(model, "Arrange")
            self.arranged.emit()

        self._in_background(deliver, arranged, self.model, method)

    def copy(self) -> None:
        if chosen := self.document.selection.states:
            text = chain_file.dumps(fragments.fragment(self.model, chosen))
            data = QMimeData()
            data.setData(_FRAGMENT, text.encode())
            QApplication.clipboard().setMimeData(data)

    @_reported
    def paste(self, centre: complex | None = None) -> None:
        """Copied states join this chain. A matrix as text opens as a new one."""
        data = QApplication.clipboard().mimeData()
        if data is not None and data.hasFormat(_FRAGMENT):
            self._insert(chain_file.loads(bytes(data.data(_FRAGMENT).data()).decode()), centre)
        else:
            self._open_text(QApplication.clipboard().text())

    @_reported
    def paste_cells(self, row: int, column: int) -> None:
        """A block goes into the matrix at these indices. Another chain opens as a new one."""
        text, deliver = QApplication.clipboard().text(), partial(self.document.edit, label="Paste")
        if not cells.is_block_for(self.model, text):
            self._open_text(text)
            return
        pasting = partial(cells.paste_block, self.model, cells.split_block(text), row, column)
        if len(text) <= _PASTED_AT_ONCE:
            deliver(pasting())
        else:
            self._in_background(deliver, pasting)

    @_reported
    def duplicate(self) -> None:
        self._insert(fragments.fragment(self.model, self.document.selection.states), None)

    def _open_text(self, text: str) -> None:
        if not text.strip():
            raise MarkovError("There is nothing to paste. Copy some states, or a matrix as text.")
        offer = self.document.offer_model
        self._in_background(lambda opened: offer(opened.model, opened.notes), _opened, text)

    def _insert(self, part: Model, centre: complex | None) -> None:
        before = self.model
        self.document.edit(fragments.paste(before, laid_out(part), centre), "Paste")
        self.select(self.model.ids[len(before.ids) :])

    def _in_background(
        self, deliver: Callable[..., object], job: Callable[..., object], *arguments: object
    ) -> None:
        self._deliver = deliver
        self.task.start(job, *arguments)
