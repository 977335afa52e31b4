"""The views of a count model."""

from functools import partial

from engine.errors import MarkovError
from engine.model import Model
from engine.presentation.blocks import Block, Text
from gui.document import Document
from gui.solver.targets import TargetPicker
from gui.solver.view import WAITING, Job, SolverView


def _blocks(title: str, model: Model) -> list[Block]:
    # Imported here, on the job's thread, as it loads SciPy.
    from engine.explanation.counts import RULE_VIEWS, survey_of

    try:
        survey_of(model)
    except MarkovError:
        # The headline says what is wrong.
        return [Text(WAITING, "note")]
    return RULE_VIEWS[title](model)


class _RuleView(SolverView):
    title: str
    has_targets = False

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.picker = TargetPicker(document) if self.has_targets else None
        self.arrange(*filter(None, [self.picker, self.answer]))

    def job(self) -> Job:
        return partial(_blocks, self.title, self.document.model)


class RuleLongRunView(_RuleView):
    title = "Long run"


class RuleDriftView(_RuleView):
    title = "Drift"


class RuleBalanceView(_RuleView):
    title = "Balance"


class RuleHittingView(_RuleView):
    title = "Hitting"
    has_targets = True
