"""Arrival at the chosen states."""

from functools import partial

from engine.explanation.formulas import hitting_formulas
from engine.explanation.hitting import hitting_blocks
from gui.document import Document, Overlay
from gui.solver.targets import TargetPicker
from gui.solver.view import Answer, Job, SolverView


class HittingView(SolverView):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.picker = TargetPicker(document)
        self.picker.picking_changed.connect(self.overlay_changed)
        self.formulas = Answer("Working out the formulas…")
        self.arrange(self.picker, self.answer, self.formulas)

    def job(self) -> Job:
        return partial(hitting_blocks, self.question)

    def report_jobs(self) -> list[Job]:
        question = self.question
        return [self.job(), partial(hitting_formulas, question)] if question.targets else []

    def refresh(self) -> None:
        super().refresh()
        question = self.question
        symbolic = question.targets and question.model.parameters
        self.formulas.start(partial(hitting_formulas, question) if symbolic else None)

    def overlay(self) -> Overlay:
        return Overlay(shows_targets=True, picking=self.picker.picking)
