"""The open model and its history. Panels watch this, and never each other."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Flag, auto
from pathlib import Path
from typing import Any, Literal

from PySide6.QtCore import QObject, Signal

from engine.building import Built, build
from engine.model import Edge, Model

_MOST_UNDO_STEPS = 2_000


class Change(Flag):
    STRUCTURE = auto()  # the kind, the rule, or which states and edges there are
    VALUES = auto()  # an edge's formula, or a parameter
    NAMES = auto()  # state names, the title or the description
    LAYOUT = auto()
    SETUP = auto()
    REWARDS = auto()
    REPLACED = auto()  # another document was opened; every other flag is set too
    MATHEMATICS = STRUCTURE | VALUES


@dataclass(frozen=True)
class Selection:
    states: frozenset[int] = frozenset()
    edges: frozenset[Edge] = frozenset()


@dataclass(frozen=True)
class Group:
    """A communicating class to shade."""

    states: frozenset[int]
    closed: bool


@dataclass(frozen=True)
class Overlay:
    """What the solver marks on the diagram, by state id.

    While `picking`, a click on a state toggles it in that field of the model's setup.
    """

    groups: Sequence[Group] = ()
    witness: Sequence[Edge] = ()
    flows: Mapping[Edge, float] = field(default_factory=dict)
    shows_targets: bool = False
    picking: Literal["targets", "avoid"] | None = None


@dataclass(frozen=True)
class Token:
    """A run that is `progress` (0 to 1) of the way along an edge. At 1 it sits on the target."""

    run: int
    edge: Edge
    progress: float = 1.0


def _differences(old: Model, new: Model) -> Change:
    def shape(model: Model) -> tuple[object, ...]:
        return model.kind, model.rule, model.arrays, model.ids

    same_edges = old.edges is new.edges
    found = {
        Change.STRUCTURE: shape(old) != shape(new)
        or not (same_edges or old.edges.keys() == new.edges.keys()),
        Change.VALUES: old.parameters != new.parameters
        or not (same_edges or old.edges == new.edges),
        Change.NAMES: (old.states, old.title, old.description)
        != (new.states, new.title, new.description),
        Change.LAYOUT: old.layout != new.layout,
        Change.SETUP: old.setup != new.setup,
        Change.REWARDS: old.rewards != new.rewards,
    }
    return Change(sum(flag.value for flag, differs in found.items() if differs))


class Document(QObject):
    changed = Signal(object)
    # The undo history, the path or the unsaved mark.
    status_changed = Signal()
    selection_changed = Signal()
    overlay_changed = Signal()
    tokens_changed = Signal()
    model_offered = Signal(object, object)
    data_offered = Signal(object)
    notified = Signal(str, bool)

    def __init__(self, model: Model | None = None, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.model = model or Model()
        self.built: Built = build(self.model)
        self.path: Path | None = None
        self.selection = Selection()
        self.overlay = Overlay()
        self.tokens: Sequence[Token] = ()
        self._saved: Model | None = self.model
        self._past: list[tuple[str, Model]] = []
        self._future: list[tuple[str, Model]] = []
        self._merging: Hashable | None = None

    def edit(self, model: Model, label: str, merge: Hashable | None = None) -> None:
        """Make one undoable step. Edits with the same `merge` key join, until `end_merge`."""
        change = _differences(self.model, model)
        if not change:
            return
        if merge is None or merge != self._merging:
            self._past.append((label, self.model))
            del self._past[:-_MOST_UNDO_STEPS]
        self._merging = merge
        self._future.clear()
        self._show(model, change)

    def edit_setup(self, label: str, merge: Hashable | None = None, **fields: Any) -> None:
        self.edit(replace(self.model, setup=replace(self.model.setup, **fields)), label, merge)

    def end_merge(self) -> None:
        self._merging = None

    def undo(self) -> None:
        self._travel(self._past, self._future)

    def redo(self) -> None:
        self._travel(self._future, self._past)

    @property
    def undo_label(self) -> str | None:
        return self._past[-1][0] if self._past else None

    @property
    def redo_label(self) -> str | None:
        return self._future[-1][0] if self._future else None

    @property
    def is_modified(self) -> bool:
        return self.model is not self._saved

    def load(self, model: Model, path: Path | None = None, *, unsaved: bool = False) -> None:
        """Replace the document and forget its history. Panels use `offer_model` instead."""
        self._past.clear()
        self._future.clear()
        self._merging = None
        self._saved = None if unsaved else model
        self.path = path
        self.selection, self.overlay, self.tokens = Selection(), Overlay(), ()
        self._show(model, ~Change(0))

    def mark_saved(self, model: Model, path: Path) -> None:
        self._saved, self.path, self._merging = model, path, None
        self.status_changed.emit()

    def select(self, selection: Selection) -> None:
        if selection != self.selection:
            self.selection = selection
            self.selection_changed.emit()

    def show_overlay(self, overlay: Overlay) -> None:
        if overlay != self.overlay:
            self.overlay = overlay
            self.overlay_changed.emit()

    def show_tokens(self, tokens: Sequence[Token]) -> None:
        if tokens or self.tokens:
            self.tokens = tokens
            self.tokens_changed.emit()

    def offer_model(self, model: Model, notes: Sequence[str] = ()) -> None:
        """Ask the window to open this model. It first lets the user save their work."""
        self.model_offered.emit(model, tuple(notes))

    def offer_data(self, dataset: object) -> None:
        """Ask the window to show this Dataset on the Data tab."""
        self.data_offered.emit(dataset)

    def notify(self, message: str, *, problem: bool = False) -> None:
        """Show a line across the top of the window, for what has no better place."""
        self.notified.emit(message, problem)

    def _travel(self, source: list[tuple[str, Model]], sink: list[tuple[str, Model]]) -> None:
        if source:
            label, model = source.pop()
            sink.append((label, self.model))
            self._merging = None
            self._show(model, _differences(self.model, model))

    def _show(self, model: Model, change: Change) -> None:
        if change & Change.MATHEMATICS:
            self.built = build(model)
        elif change & Change.NAMES and self.built.chain is not None:
            self.built = replace(self.built, chain=replace(self.built.chain, states=model.names))
        self.model = model
        before = self.selection
        if change & Change.STRUCTURE:
            # These refer to states that may be gone. Their owners will send new ones.
            self.overlay, self.tokens = replace(self.overlay, groups=(), witness=(), flows={}), ()
            ids = model.ids if model.arrays else set(model.ids)
            self.selection = Selection(
                frozenset(state for state in before.states if state in ids),
                frozenset(edge for edge in before.edges if edge in model.edges),
            )
        self.changed.emit(change)
        if self.selection != before:
            self.selection_changed.emit()
        self.status_changed.emit()
