"""The menu bar."""

from collections.abc import Callable, Mapping
from functools import partial
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from PySide6.QtGui import QActionGroup, QKeySequence
from PySide6.QtWidgets import QMenu

from engine import formats
from engine.chain import Kind
from engine.counts.rule import blank_model
from engine.examples import EXAMPLES, load_example
from engine.model import Model
from gui import dialogs
from gui.shell.appearance import TEXT_SCALES
from gui.shell.autosave import abandoned_work
from gui.shell.files import recent_paths
from gui.widgets.basics import Shortcut, action, menu_text

if TYPE_CHECKING:
    from gui.window import MainWindow

_Key = QKeySequence.StandardKey


def _add(menu: QMenu, text: str, triggered: Callable[[], object], shortcut: Shortcut = "") -> None:
    menu.addAction(action(menu, text, triggered, shortcut))


def _filled_on_show(menu: QMenu, fill: Callable[[QMenu], object]) -> None:
    def refill() -> None:
        menu.clear()
        fill(menu)
        if menu.isEmpty():
            menu.addAction("None").setEnabled(False)

    menu.aboutToShow.connect(refill)


def _choices(
    menu: QMenu, options: Mapping[str, Any], now: Any, choose: Callable[..., None]
) -> None:
    group = QActionGroup(menu)
    for text, value in options.items():
        option = action(menu, text, partial(choose, value))
        option.setCheckable(True)
        option.setChecked(value == now)
        menu.addAction(group.addAction(option))


def add_menus(window: "MainWindow") -> None:
    for title, fill in (
        ("&File", _file),
        ("&Edit", _edit),
        ("&View", _view),
        ("E&xamples", _examples),
        ("&Help", _help),
    ):
        fill(window.menuBar().addMenu(title), window)


def _file(menu: QMenu, window: "MainWindow") -> None:
    files = window.files
    new = menu.addMenu("&New")
    _add(new, "&Chain", lambda: files.new(Model()), _Key.New)
    _add(new, "Chain with &rates", lambda: files.new(Model(Kind.RATES)))
    _add(new, "Count &model", lambda: files.new(blank_model()))
    _add(new, "From a matrix on the clip&board", files.paste, "Ctrl+Shift+V")
    _add(menu, "&Open…", files.choose, _Key.Open)

    def recent(submenu: QMenu) -> None:
        for path in recent_paths():
            _add(submenu, menu_text(f"{path.name}  ({path.parent})"), partial(files.open, path))
        for folder in abandoned_work():
            _add(submenu, "Unsaved work from an earlier launch", partial(files.recover, folder))

    _filled_on_show(menu.addMenu("Open &recent"), recent)
    _add(menu, "&Import a matrix…", files.import_matrix)
    menu.addSeparator()
    _add(menu, "&Save chain", files.save, _Key.Save)
    _add(menu, "Save chain &as…", partial(files.save, ask=True), "Ctrl+Shift+S")
    _add(menu, "Save data set-&up…", lambda: window.show_data().save_setup())
    menu.addSeparator()
    _add(menu, "Export &chain…", files.export)
    _add(menu, "Export &diagram…", window.export_diagram, "Ctrl+E")
    _add(menu, "Export re&port…", window.export_report, "Ctrl+Shift+E")
    menu.addSeparator()
    _add(menu, "&Quit", window.close, "Ctrl+Q")


def _edit(menu: QMenu, window: "MainWindow") -> None:
    document = window.document
    undo = action(menu, "&Undo", document.undo, _Key.Undo)
    redo = action(menu, "&Redo", document.redo)
    redo.setShortcuts([QKeySequence("Ctrl+Shift+Z"), QKeySequence("Ctrl+Y")])

    def follow_history() -> None:
        steps = (undo, "&Undo", document.undo_label), (redo, "&Redo", document.redo_label)
        for item, verb, label in steps:
            item.setEnabled(label is not None and window.shows_chain)
            item.setText(f"{verb}: {menu_text(label)}" if label else verb)

    document.status_changed.connect(follow_history)
    window.pages.currentChanged.connect(follow_history)
    follow_history()
    menu.addActions([undo, redo])
    menu.addSeparator()
    menu.addActions(window.editor.edit_actions)
    menu.addSeparator()
    copies = menu.addMenu("Copy &matrix as")
    for language in formats.COPIES:
        _add(copies, language, partial(window.files.copy_as, language))


def _view(menu: QMenu, window: "MainWindow") -> None:
    _add(menu, "&Chain", window.show_chain, "Ctrl+1")
    _add(menu, "&Data", window.show_data, "Ctrl+2")
    menu.addSeparator()
    menu.addActions(window.editor.view_actions)
    menu.addSeparator()
    look = window.appearance
    modes = {"Follow the &system": "system", "&Light": "light", "&Dark": "dark"}
    _choices(menu.addMenu("&Theme"), modes, look.mode, look.set_mode)
    sizes = {size: size for size in TEXT_SCALES}
    _choices(menu.addMenu("Text &size"), sizes, look.text_size, look.set_text_size)


def _examples(menu: QMenu, window: "MainWindow") -> None:
    _add(menu, "&Gallery and templates…", window.show_gallery, "Ctrl+G")
    menu.addSeparator()

    def chains(names: tuple[str, ...], submenu: QMenu) -> None:
        for name in names:
            title = menu_text(load_example(name).title)
            _add(submenu, title, partial(window.files.open_example, name))

    def datasets(submenu: QMenu) -> None:
        from engine.data.catalogue import EXAMPLES as DATASETS

        for each in DATASETS:
            _add(submenu, menu_text(each.title), partial(window.open_dataset, each.name))

    for group, names in EXAMPLES.items():
        _filled_on_show(menu.addMenu(group), partial(chains, names))
    _filled_on_show(menu.addMenu("&Data"), datasets)


def _help(menu: QMenu, window: "MainWindow") -> None:
    def about() -> None:
        dialogs.ask(
            window,
            f"Markov Lab {version('markovlab')}\n\n"
            "Draw, run, solve and fit Markov chains in one window.\nMIT licence.",
        )

    _add(menu, "&Manual", window.show_manual, "F1")
    _add(menu, "&About Markov Lab", about)
