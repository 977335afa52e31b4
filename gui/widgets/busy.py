"""Shows that a task is working, once it has taken long enough to notice."""

from PySide6.QtCore import QElapsedTimer, QTimer
from PySide6.QtWidgets import QProgressBar, QWidget

from gui.tasks import Task
from gui.widgets.basics import Label, button, row

_DIM_AFTER_MS = 120
_SHOW_AFTER_MS = 400


class BusyBar(QWidget):
    """Progress and a Cancel button. `dims` is greyed while what it shows is out of date."""

    def __init__(self, task: Task, activity: str = "Working…", dims: QWidget | None = None) -> None:
        super().__init__()
        self._task, self._activity, self._dims = task, activity, dims
        self._label = Label(activity, "note")
        self._label.setMinimumWidth(1)
        self._bar = QProgressBar(textVisible=False)
        self._bar.setAccessibleName("Progress")
        self.cancel = button("Cancel", task.interrupt)
        self.setLayout(row(self._label, self._bar, self.cancel))
        self.hide()
        self._clock = QElapsedTimer()
        self._stale = False
        self._timer = QTimer(self, interval=_DIM_AFTER_MS // 2)
        self._timer.timeout.connect(self._refresh)
        task.busy_changed.connect(self._follow)
        task.produced.connect(self._freshen)

    def _follow(self, busy: bool) -> None:
        if busy:
            self._stale = True
            self._clock.start()
            self._timer.start()
        else:
            self._timer.stop()
            self._freshen()
            self.hide()

    def _freshen(self) -> None:
        self._stale = False
        if self._dims is not None:
            self._dims.setEnabled(True)

    def _refresh(self) -> None:
        watch = self._task.watch
        if self._dims is not None and self._stale and self._clock.elapsed() >= _DIM_AFTER_MS:
            self._dims.setEnabled(False)
        if watch is not None and self._clock.elapsed() >= _SHOW_AFTER_MS:
            self._label.setText(watch.activity or self._activity)
            self._bar.setMaximum(0 if watch.fraction is None else 1000)
            self._bar.setValue(round(1000 * (watch.fraction or 0)))
            self.show()
