"""Chooses where the chain starts. The choice lives in the model's setup."""

from fractions import Fraction

from PySide6.QtWidgets import QComboBox, QToolTip

from engine.chain import Kind
from engine.errors import MarkovError
from engine.start import read_start, start_text
from gui.document import Change, Document
from gui.widgets.basics import plain_tip

_MOST_LISTED = 200
_STATIONARY = "(stationary)"
_UNIFORM = "(all equally)"


class StartPicker(QComboBox):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.setEditable(True)
        self.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self.setCompleter(None)  # type: ignore[arg-type]
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(9)
        self.setMinimumWidth(5 * self.fontMetrics().height())
        self.setAccessibleName("Start")
        self.setToolTip(plain_tip("Pick a state, or type a distribution such as a: 1/2, b: 1/2."))
        line = self.lineEdit()
        assert line is not None
        self._line = line
        line.editingFinished.connect(self._choose)
        self.activated.connect(self._choose)
        document.changed.connect(self._follow)
        self._follow(Change.STRUCTURE)

    def _shown(self) -> str:
        model = self._document.model
        if model.setup.start_stationary:
            return _STATIONARY
        weights = model.setup.start.values()
        uniform = len(weights) == len(model.ids) > 1 and len(set(weights)) == 1
        return _UNIFORM if uniform else start_text(model)

    def _follow(self, change: Change) -> None:
        model = self._document.model
        if change & (Change.STRUCTURE | Change.NAMES):
            self.clear()
            self.addItems(model.names[:_MOST_LISTED])
            if model.kind is Kind.RULE:
                self.addItems(["0", "1", "5", "20", "100"])
            self.addItems([_UNIFORM, _STATIONARY] if len(model.states) > 1 else [_STATIONARY])
        if change & (Change.STRUCTURE | Change.NAMES | Change.SETUP):
            self.setCurrentIndex(self.findText(self._shown()))
            self.setEditText(self._shown())
            self._line.setCursorPosition(0)

    def _choose(self) -> None:
        text, model = self.currentText(), self._document.model
        if text == self._shown():
            return
        if text == _STATIONARY:
            self._document.edit_setup("Change the start", start_stationary=True)
            return
        try:
            if text == _UNIFORM and model.states:
                start = dict.fromkeys(model.ids, Fraction(1, len(model.ids)))
            else:
                start = dict(read_start(model, text))
        except MarkovError as error:
            QToolTip.showText(self.mapToGlobal(self.rect().bottomLeft()), plain_tip(str(error)))
        else:
            self._document.edit_setup("Change the start", start=start, start_stationary=False)
        self._follow(Change.SETUP)
