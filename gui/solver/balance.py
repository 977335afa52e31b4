"""Detailed balance, its witness on the diagram, and the two chains that can be built from it."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtWidgets import QCheckBox, QLineEdit

from engine.analysis.transforms import metropolis, time_reversed
from engine.explanation.balance import (
    balance_blocks,
    metropolis_notes,
    net_flows,
    reversal_notes,
    witness_edges,
)
from engine.explanation.question import Question
from engine.model import Model
from gui.document import Change, Document, Overlay
from gui.solver.view import Job, SolverView
from gui.tasks import Task
from gui.widgets.basics import Label, button, column, holder, plain_tip, row
from gui.widgets.busy import BusyBar
from gui.widgets.fold import FoldView

_Offer = tuple[Model, Sequence[str]]


def _marks(question: Question, with_flows: bool) -> Overlay:
    chain, ids = question.chain, question.model.ids
    if not question.model.states:
        return Overlay()
    if with_flows:
        return Overlay(flows={(ids[x], ids[y]): flow for (x, y), flow in net_flows(chain).items()})
    return Overlay(witness=[(ids[x], ids[y]) for x, y in witness_edges(chain)])


def _reversed(question: Question) -> _Offer:
    derived = time_reversed(question.model, question.chain)
    return derived.model, reversal_notes(question.chain, derived)


def _metropolis(question: Question, weights: str) -> _Offer:
    derived = metropolis(question.model, question.chain, weights)
    return derived.model, metropolis_notes(question.chain, derived)


class BalanceView(SolverView):
    watches = Change.MATHEMATICS | Change.NAMES

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._marking, self._building = Task(self), Task(self)
        self._marks = Overlay()
        self._marking.produced.connect(self._show_marks)
        self.flows = QCheckBox("Draw the net flow on the diagram")
        self.flows.setToolTip(plain_tip("Where the two flows between states differ, and how much."))
        self.flows.toggled.connect(self._mark)
        tip = "The chain as a film of it would look, played backwards."
        self.reverse = button("Open the time-reversed chain", self._open_reversed, tip=tip)
        self.weights = QLineEdit(placeholderText="1, 2, 3  or  name: 2, …")
        self.weights.setAccessibleName("Target weights")
        self.weights.returnPressed.connect(self._open_metropolis)
        self.build = button("Build", self._open_metropolis)
        hint = Label(
            "Type a target weight for each state. The new chain proposes this chain's moves, and "
            "accepts them so that it is reversible, with π in proportion to the weights.",
            "note",
            wrap=True,
        )
        content = holder(column(hint, row(self.weights, self.build)))
        self.metropolis = FoldView("Build a Metropolis chain", content)
        self.problem = Label(role="error", wrap=True)
        self._building.failed.connect(self.problem.show_text)
        self._building.produced.connect(lambda offer: document.offer_model(*offer))
        self.arrange(
            self.answer,
            self.flows,
            row(self.reverse, None),
            self.metropolis,
            self.problem,
            BusyBar(self._building, "Building…"),
        )

    def job(self) -> Job:
        return partial(balance_blocks, self.question.chain)

    def refresh(self) -> None:
        super().refresh()
        self._building.cancel()
        self.problem.show_text("")
        for widget in (self.flows, self.metropolis):
            widget.setVisible(bool(self.document.model.states))
        # The document drops marks whose states may be gone, and those must not come back.
        shown = self.document.overlay
        self._marks = Overlay(witness=shown.witness, flows=shown.flows)
        self._mark()

    def overlay(self) -> Overlay:
        return self._marks

    def _mark(self) -> None:
        self._marking.start(_marks, self.question, self.flows.isChecked())

    def _show_marks(self, marks: Overlay) -> None:
        self._marks = marks
        self.overlay_changed.emit()

    def _open_reversed(self) -> None:
        self.problem.show_text("")
        self._building.start(_reversed, self.question)

    def _open_metropolis(self) -> None:
        self.problem.show_text("")
        self._building.start(_metropolis, self.question, self.weights.text())
