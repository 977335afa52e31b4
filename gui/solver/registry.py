"""The solver's views. A new one is a file with a SolverView, and a line here."""

import importlib
from collections.abc import Collection
from dataclasses import dataclass

from engine.chain import Kind
from gui.document import Document
from gui.solver.view import SolverView

FINITE = (Kind.STEPS, Kind.RATES)
RULE = (Kind.RULE,)


@dataclass(frozen=True)
class Entry:
    """`home` is "module:class". It is imported when the view is first wanted."""

    title: str
    home: str
    kinds: Collection[Kind] = FINITE

    def make(self, document: Document) -> SolverView:
        module, name = self.home.split(":")
        view: SolverView = getattr(importlib.import_module(module), name)(document)
        return view


VIEWS = (
    Entry("Long run", "gui.solver.long_run:LongRunView"),
    Entry("Balance", "gui.solver.balance:BalanceView"),
    Entry("Hitting", "gui.solver.hitting:HittingView"),
    Entry("Over time", "gui.solver.over_time:OverTimeView"),
    Entry("Long run", "gui.solver.rules:RuleLongRunView", RULE),
    Entry("Drift", "gui.solver.rules:RuleDriftView", RULE),
    Entry("Balance", "gui.solver.rules:RuleBalanceView", RULE),
    Entry("Hitting", "gui.solver.rules:RuleHittingView", RULE),
    Entry("Rewards", "gui.solver.rewards:RewardsView"),
    Entry("Sweep", "gui.solver.sweep:SweepView", (*FINITE, *RULE)),
)
