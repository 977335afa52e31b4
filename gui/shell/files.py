"""Opens, saves and replaces the document, and never loses unsaved work."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QApplication, QWidget

from engine import formats
from engine.errors import MarkovError
from engine.examples import load_example
from engine.layout import laid_out
from engine.model import Model
from gui import dialogs, preferences
from gui.dialogs import Button
from gui.document import Document
from gui.shell.autosave import Autosave, Slot, abandoned_work
from gui.shell.notice import Notice
from gui.tasks import Task

CHAIN_SUFFIX = ".chain"
_MOST_RECENT = 10
_STILL_SAVING = "A save is still being written. Try again in a moment."
_DATA_SUFFIXES = (".fit", ".csv", ".tsv", ".txt", ".dat", ".xlsx", ".parquet")


def recent_paths() -> list[Path]:
    return [Path(line) for line in str(preferences.settings().value("recent", "")).splitlines()]


def _remember(path: Path) -> None:
    paths = dict.fromkeys([path.resolve(), *recent_paths()])
    preferences.settings().setValue("recent", "\n".join(map(str, list(paths)[:_MOST_RECENT])))


def _read(source: Path | str, transpose: bool, is_chain: bool) -> formats.Opened | None:
    """None for a file of data."""
    if isinstance(source, str):
        opened = formats.read_text(source, transpose)
    elif is_chain or formats.holds_chain(source):
        opened = formats.read_model(source, transpose)
    else:
        return None
    model = opened.model
    if isinstance(source, Path) and source.suffix.lower() != CHAIN_SUFFIX:
        model = replace(model, title=model.title or source.stem)
    return replace(opened, model=laid_out(model))


class Files(QObject):
    data_chosen = Signal(object)

    def __init__(self, window: QWidget, document: Document, notice: Notice) -> None:
        super().__init__(window)
        self._window, self._document, self._notice = window, document, notice
        self._autosave = Autosave(document, self)
        self.task, self._saving = Task(self), Task(self)
        self._use_result: Callable[..., object]
        self._after_saving: Callable[[], object]
        self.task.produced.connect(lambda result: self._use_result(result))
        self._saving.finished.connect(lambda: self._after_saving())
        for task in (self.task, self._saving):
            task.failed.connect(self._complain)
        document.model_offered.connect(self._open_offer)

    @property
    def name(self) -> str:
        document = self._document
        return document.path.stem if document.path else document.model.title or "Untitled"

    def begin(self, path: Path | None) -> None:
        """Open the file named at launch, or else what a killed app left unsaved."""
        if path is not None:
            self.open(path)
        elif left := abandoned_work():
            self.recover(left[0])

    def new(self, model: Model) -> None:
        self._replace(laid_out(model), [model.description])

    def open_example(self, name: str) -> None:
        self.new(load_example(name))

    def choose(self) -> None:
        everything = dict.fromkeys([*formats.OPEN_SUFFIXES, *_DATA_SUFFIXES])
        kinds = {"Chains and data": everything, "Markov Lab chains": [CHAIN_SUFFIX]}
        if path := dialogs.ask_open_path(self._window, "Open", kinds):
            self.open(path)

    def import_matrix(self) -> None:
        """Read a file as a chain, even if it looks like data."""
        kinds = {"Matrices and edge lists": formats.OPEN_SUFFIXES}
        if path := dialogs.ask_open_path(self._window, "Import a matrix", kinds):
            self.open(path, is_chain=True)

    def paste(self) -> None:
        self.open(QApplication.clipboard().text())

    def open(self, source: Path | str, transpose: bool = False, *, is_chain: bool = False) -> None:
        """A Path is a file of a chain or of data, and a string is the text of a chain."""
        self._use_result = partial(self._show_opened, source, transpose)
        self.task.start(_read, source, transpose, is_chain or transpose)

    def recover(self, folder: Path) -> None:
        if (slot := Slot.claim(folder)) is None:
            return

        def restore(model: Model) -> None:
            self._autosave.adopt(slot)
            self._document.load(model, slot.origin, unsaved=True)
            others = abandoned_work()
            more = ("Recover the next", partial(self.recover, others[0])) if others else None
            self._notice.say("Your unsaved work from last time is back.", remedy=more)

        self._use_result = lambda opened: self.when_safe(partial(restore, opened.model))
        self.task.start(formats.read_model, slot.work)

    def save(self, then: Callable[[], object] = lambda: None, *, ask: bool = False) -> None:
        """Call `then` once the file is safely written."""
        document, kinds = self._document, {CHAIN_SUFFIX: "Markov Lab chain"}
        path = None if ask else document.path
        path = path or dialogs.ask_save_path(self._window, "Save", self.name, kinds)
        if path is None:
            return
        model = document.model

        def finish() -> None:
            document.mark_saved(model, path)
            _remember(path)
            self._notice.hide()
            if not document.is_modified:
                then()

        self._write(model, path, finish)

    def export(self) -> None:
        kinds = {end: each.title for end, each in formats.WRITERS.items() if end != CHAIN_SUFFIX}
        if path := dialogs.ask_save_path(self._window, "Export the chain", self.name, kinds):
            task = dialogs.writing(self._window, path)
            task.produced.connect(
                lambda notes: self._notice.say(" ".join([f"Wrote {path}.", *notes]))
            )
            task.start(formats.write_model, self._document.model, path)

    def copy_as(self, language: str) -> None:
        self._use_result = QApplication.clipboard().setText
        self.task.start(formats.COPIES[language], self._document.model)

    def when_safe(self, proceed: Callable[[], object]) -> None:
        """Proceed once unsaved work has been saved or given up, and otherwise not at all."""
        if self._saving.is_busy:
            self._complain(_STILL_SAVING)
        elif not self._document.is_modified:
            proceed()
        else:
            choices = Button.Save | Button.Discard | Button.Cancel
            answer = dialogs.ask(self._window, f"Save the changes to “{self.name}”?", choices)
            if answer == Button.Save:
                self.save(proceed)
            elif answer == Button.Discard:
                proceed()

    def close(self) -> None:
        self._autosave.discard()

    def flush(self) -> None:
        self._autosave.flush()
        preferences.settings().sync()

    def _write(self, model: Model, path: Path, finish: Callable[[], object]) -> None:
        if self._saving.is_busy:
            self._complain(_STILL_SAVING)
        elif model.arrays is not None:
            self._notice.say(f"Saving {path.name}…")
            self._after_saving = finish
            self._saving.start(formats.write_model, model, path)
        else:
            try:
                formats.write_model(model, path)
            except MarkovError as error:
                self._notice.say(str(error), True, ("Save as…", partial(self.save, ask=True)))
            else:
                finish()

    def _complain(self, message: str) -> None:
        self._notice.say(message, problem=True)

    def _show_opened(
        self, source: Path | str, transposed: bool, opened: formats.Opened | None
    ) -> None:
        path = source.resolve() if isinstance(source, Path) else None
        if path is not None:
            _remember(path)
        if opened is None:
            self.data_chosen.emit(path)
            return

        def show() -> None:
            # Saving must never overwrite a spreadsheet with a chain file.
            own = path if path and path.suffix.lower() == CHAIN_SUFFIX else None
            self._document.load(opened.model, own, unsaved=path is None)
            flip = ("Transpose", partial(self.open, source, not transposed))
            self._notice.say(
                " ".join(opened.notes), False, flip if opened.looks_transposed else None
            )

        self.when_safe(show)

    def _open_offer(self, model: Model, notes: Sequence[str]) -> None:
        self._use_result = partial(self._replace, notes=notes, unsaved=True)
        self.task.start(laid_out, model)

    def _replace(self, model: Model, notes: Sequence[str] = (), unsaved: bool = False) -> None:
        def show() -> None:
            self.task.cancel()
            self._document.load(model, unsaved=unsaved)
            self._notice.say(" ".join(notes))

        self.when_safe(show)
