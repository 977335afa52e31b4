"""Keeps a live simulation in step with the document, and paces it.

One job at a time touches the simulation. Whatever happens meanwhile waits for the next.
"""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from PySide6.QtCore import QElapsedTimer, QObject, QTimer, Signal

from engine.building import describe_problems
from engine.chain import Chain, Kind
from engine.model import Model
from engine.simulation.orders import Choice, Order
from gui.document import Change, Document, Token
from gui.tasks import Task

if TYPE_CHECKING:
    from engine.simulation.frames import Frame
    from engine.simulation.live import Live
    from engine.simulation.theory import Theory

_TICK_MS = 16
_FASTEST_HOPS = 10
_FASTEST_TOKENS = 50


def _next_frame(live: "Live | None", order: Order) -> "Frame":
    from engine.simulation.frames import next_frame

    return next_frame(live, order)


def _theories(model: Model, chain: Chain | None) -> Iterator["Theory"]:
    from engine.simulation.frames import theory_of

    yield from theory_of(model, chain)


def _beginning(model: Model) -> tuple[object, ...]:
    setup = model.setup
    return setup.start, setup.start_stationary, setup.runs, setup.seed


class Driver(QObject):
    # The frame, the problem, or whether it is running.
    changed = Signal()

    def __init__(self, document: Document, parent: QObject) -> None:
        super().__init__(parent)
        self.frame: Frame | None = None
        self.problem = ""
        self.is_running = False
        self.speed = 1.0
        self.task, self._theory_task = Task(self), Task(self)
        self._document = document
        self._plots: tuple[Choice, ...] = ()
        self._log = False
        self._live: Live | None = None
        self._theory: Theory | None = None
        self._began = _beginning(document.model)
        self._is_stale = self._sends_data = False
        self._owed, self._single_steps = 0.0, 0
        self._pace, self._hop = QElapsedTimer(), QElapsedTimer()
        self._timer = QTimer(self, interval=_TICK_MS)
        self._timer.timeout.connect(self._tick)
        self.task.produced.connect(self._receive)
        self.task.finished.connect(self._work)
        self.task.failed.connect(self._fail)
        self.task.interrupted.connect(self._abandon)
        self._theory_task.produced.connect(self._take_theory)
        document.changed.connect(self._follow)
        self._follow(Change.STRUCTURE)

    def show_plots(self, plots: tuple[Choice, ...], *, log: bool) -> None:
        self._plots, self._log = plots, log
        self._refresh()

    def run(self) -> None:
        self.is_running, self._owed = True, 1.0
        self._pace.start()
        self._timer.start()
        self.changed.emit()
        self._work()

    def pause(self) -> None:
        self.is_running = False
        self._show_tokens()
        self.changed.emit()

    def step(self) -> None:
        self._single_steps += 1
        self.pause()
        self._work()

    def reset(self) -> None:
        self.is_running = False
        self._follow(Change.STRUCTURE)

    def send_data(self) -> None:
        self._sends_data = True
        self.pause()
        self._work()

    def _follow(self, change: Change) -> None:
        model, built = self._document.model, self._document.built
        if not change & (Change.MATHEMATICS | Change.SETUP | Change.NAMES):
            return
        began, self._began = self._began, _beginning(model)
        unmoved = not (self.frame and self.frame.time) and not self.is_running
        if change & Change.REPLACED:
            self.is_running = False
        if (
            change & Change.STRUCTURE
            or began != self._began
            or (change & Change.VALUES and unmoved)
        ):
            self.task.cancel()
            self._live, self._single_steps = None, 0
            self._document.show_tokens(())
        elif not change & Change.VALUES and self.problem:
            return
        is_draft = built.chain is None and model.kind is not Kind.RULE
        self.problem = describe_problems(model, built, 1) if is_draft else ""
        if change & Change.MATHEMATICS or began[0] != self._began[0]:
            self._theory = None
            self._theory_task.cancel()
            if not is_draft:
                self._theory_task.start(_theories, model, built.chain)
        self.changed.emit()
        self._refresh()

    def _take_theory(self, theory: "Theory") -> None:
        self._theory = theory
        self._refresh()

    def _refresh(self) -> None:
        self._is_stale = True
        self._work()

    def _tick(self) -> None:
        self._work()
        if not self._show_tokens() and not self.is_running:
            self._timer.stop()

    def _work(self) -> None:
        if self.task.is_busy or self.problem or not self._plots:
            return
        if self._sends_data:
            self._sends_data = False
            if self._live is not None and (dataset := self._live.dataset()) is not None:
                self._document.offer_data(dataset)
        steps = self._steps_due()
        if steps or self._single_steps or self._is_stale:
            model, chain = self._document.model, self._document.built.chain
            order = Order(
                model, chain, self._theory, self._plots, self._log, steps, self._single_steps
            )
            self._is_stale, self._single_steps = False, 0
            self.task.start(_next_frame, self._live, order)

    def _steps_due(self) -> float:
        if not self.is_running or self.speed == math.inf:
            return math.inf if self.is_running else 0
        if self._pace.elapsed() >= _TICK_MS - 2:
            self._owed += self.speed * min(self._pace.restart(), 250) / 1000
        steps, self._owed = divmod(self._owed, 1)
        return steps

    def _receive(self, frame: "Frame") -> None:
        self.frame, self._live = frame, frame.live
        self._is_stale |= any(plot.is_unfinished for plot in frame.plots)
        self.is_running &= not frame.has_ended
        if any(frame.moved):
            self._hop.start()
            self._timer.start()
        self._show_tokens()
        self.changed.emit()

    def _abandon(self) -> None:
        # The cancelled job may still be using it.
        self._live = None
        self._fail("It was cancelled. Press Reset to start again.")

    def _fail(self, message: str) -> None:
        self.problem = message
        self._document.show_tokens(())
        self.pause()

    def _show_tokens(self) -> bool:
        """Says whether a token is still in the air."""
        frame = self.frame
        hidden = self.is_running and self.speed > _FASTEST_TOKENS
        if frame is None or self._live is None or self.problem or hidden or not frame.time:
            self._document.show_tokens(())
            return False
        progress = 1.0
        if self._hop.isValid() and (self.speed <= _FASTEST_HOPS or not self.is_running):
            rate = self.speed if self.is_running else 2
            progress = min(self._hop.elapsed() * rate / 800, 1)
        tokens = [
            Token(run, edge, progress if moved else 1.0)
            for run, (edge, moved) in enumerate(zip(frame.hops, frame.moved, strict=True))
        ]
        if tokens != self._document.tokens:
            self._document.show_tokens(tokens)
        return progress < 1
