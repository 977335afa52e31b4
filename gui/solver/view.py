"""What every view of the solver has: controls, an answer from the background, and marks."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeAlias

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLayout, QWidget

from engine.explanation.question import Question
from engine.presentation.blocks import Block
from gui.document import Change, Document, Overlay
from gui.tasks import Task
from gui.widgets.basics import button, column, row, scrolling
from gui.widgets.blocks import BlockView
from gui.widgets.busy import BusyBar

# A plain function of plain data. A generator's stages are shown as they come.
Job: TypeAlias = Callable[[], Sequence[Block] | Iterator[Sequence[Block]]]
WAITING = "The answers appear here as soon as that is mended."


def final_blocks(job: Job) -> list[Block]:
    result = job()
    return list([*result][-1] if isinstance(result, Iterator) else result)


class Answer(QWidget):
    """Blocks that a job fills in. It takes no room while it has none."""

    def __init__(self, activity: str = "Solving…") -> None:
        super().__init__()
        self.task, self.blocks = Task(self), BlockView()
        self._job: Job | None = None
        self._again = button("Try again", lambda: self.start(self._job))
        self.setLayout(
            column(BusyBar(self.task, activity, self.blocks), self.blocks, row(self._again, None))
        )
        self._again.hide()
        self.task.produced.connect(self.blocks.show_blocks)
        self.task.failed.connect(partial(self.blocks.show_message, problem=True))
        self.task.interrupted.connect(self._stopped)

    def start(self, job: Job | None) -> None:
        self._job = job
        self._again.hide()
        self.setHidden(job is None)
        if job is None:
            self.task.cancel()
            self.blocks.show_blocks([])
        else:
            self.task.start(job)

    def _stopped(self) -> None:
        self.blocks.show_message("Cancelled.")
        self._again.show()


class SolverView(QWidget):
    """A view gives its `job`, and calls `arrange`. The panel refreshes it only while on screen."""

    overlay_changed = Signal()
    watches = Change.MATHEMATICS | Change.NAMES | Change.SETUP

    def __init__(self, document: Document) -> None:
        super().__init__()
        self.document = document
        self.answer = Answer()

    def arrange(self, *parts: QWidget | QLayout) -> None:
        """Lay out the controls and `self.answer`, from top to bottom."""
        self.setLayout(column(scrolling(*parts)))

    @property
    def question(self) -> Question:
        """For a finite chain. The panel shows no view of a draft."""
        chain = self.document.built.chain
        assert chain is not None
        return Question(self.document.model, chain)

    def job(self) -> Job:
        raise NotImplementedError

    def report_jobs(self) -> list[Job]:
        return [self.job()]

    def refresh(self) -> None:
        self.answer.start(self.job())

    def rest(self) -> None:
        """Stop working, as the view is no longer on screen."""
        for task in self.findChildren(Task):
            task.cancel()

    def forget(self) -> None:
        """Drop answers that belong to an earlier chain."""
        for answer in self.findChildren(Answer):
            answer.blocks.show_blocks([])

    def overlay(self) -> Overlay:
        return Overlay()
