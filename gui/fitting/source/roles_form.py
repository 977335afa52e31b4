"""The question, and what each column is for."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import Signal

from engine.data import changes
from engine.data.dataset import END, Question, ValueKind
from engine.data.recipe import KINDS, ColumnType, Recipe, Shape
from gui.fitting.source.controls import WIDEST_LABEL, Chooser, check_box
from gui.widgets.basics import Label, row
from gui.widgets.form import Form

if TYPE_CHECKING:
    from engine.data.loading import Preview

QUESTIONS = {
    Question.SEQUENCE: "What comes next?",
    Question.DISTRIBUTION: "How is it distributed?",
    Question.CURVE: "How does it depend on x?",
    Question.TIMED: "How fast do states change?",
}
_SHAPES = {
    Shape.LONG: "One value a row",
    Shape.WIDE: "One sequence a row",
    Shape.PATHS: "Paths in a cell, as a > b > c",
    Shape.PAIRS: "From, to and count",
}
_ROLES = {
    "column": ("Values", "", "The column to model."),
    "origin": ("From", "", "The state that each row moves from."),
    "id": ("Id", "(one sequence)", "No transition crosses from one id to the next."),
    "time": ("Time", "(the file's order)", "Puts rows in order. A gap in it breaks the sequence."),
    "x": ("x", "", "What the values depend on."),
    "count": ("Count", "(each row once)", "How often each row occurred."),
}


def roles_in_use(recipe: Recipe) -> list[str]:
    if recipe.question is Question.DISTRIBUTION:
        return ["column"]
    if recipe.question is Question.CURVE:
        return ["column", "x"]
    return {
        Shape.LONG: ["column", "id", "time"],
        Shape.WIDE: ["count"],
        Shape.PATHS: ["column", "count"],
        Shape.PAIRS: ["origin", "column", "count"],
    }[recipe.shape or Shape.LONG]


def role_title(recipe: Recipe, role: str) -> str:
    special = {Question.CURVE: "y", Shape.PATHS: "Paths", Shape.PAIRS: "To"}
    named = [title for key, title in special.items() if key in (recipe.question, recipe.shape)]
    return named[0] if named and role == "column" else _ROLES[role][0]


class RolesForm(Form):
    changed = Signal(object)

    def __init__(self) -> None:
        super().__init__(WIDEST_LABEL)
        self._preview: Preview
        self._asked: Recipe
        self.question = Chooser(
            "Question", self._choose_question, "Proposed from the types of the columns."
        )
        self.shape = Chooser("Layout", self._choose_shape)
        self.kind = Chooser(
            "Kind of value",
            self._choose_kind,
            "States are labels. Counts are 0, 1, 2, … events. Numbers are measurements.",
        )
        self.roles = {
            role: Chooser(title, partial(self.choose_role, role), tip)
            for role, (title, _, tip) in _ROLES.items()
        }
        self.first = Chooser("First step", self._choose_span)
        self.last = Chooser("Last step", self._choose_span)
        self.is_time = check_box(
            "is time",
            lambda on: self._change(x_is_time=on),
            "Then later blocks are held out, and the noise may carry over from step to step.",
        )
        self.end = check_box(
            f"Add an “{END}” state",
            lambda on: self._change(end=on),
            "Journeys end. Without this state, the last stop looks certain from everywhere.",
        )
        steps, x = row(self.first, Label("to"), self.last), row(self.roles["x"], self.is_time)
        for line, stretches in ((steps, (1, 0, 1)), (x, (1, 0))):
            for index, stretch in enumerate(stretches):
                line.setStretch(index, stretch)
        self.add_row("question", "Question", self.question)
        self.add_row("shape", "Layout", self.shape)
        self.add_row("wide", "Steps", steps)
        for role in ("origin", "column"):
            self.add_row(role, _ROLES[role][0], self.roles[role])
        self.add_row("kind", "Read as", self.kind)
        self.add_row("x", "x", x)
        for role in ("id", "time", "count"):
            self.add_row(role, _ROLES[role][0], self.roles[role])
        self.add_row("end", "", self.end)

    def show_preview(self, preview: "Preview", asked: Recipe) -> None:
        self._preview, self._asked = preview, asked
        recipe, names = preview.recipe, list(preview.table.columns) if preview.table else []
        question = recipe.question or Question.SEQUENCE
        self.question.offer(QUESTIONS, question)
        self.shape.offer(_SHAPES, recipe.shape)
        self.kind.offer({kind: kind.value.title() for kind in KINDS[question]}, recipe.kind)
        for role in roles_in_use(recipe):
            self.roles[role].offer_columns(names, getattr(recipe, role), _ROLES[role][1])
        for chooser, name in zip((self.first, self.last), recipe.wide or ("", ""), strict=True):
            chooser.offer_columns(names, name)
        self.is_time.setChecked(bool(recipe.x_is_time))
        self.end.setChecked(bool(recipe.end))
        self.rename_row("column", role_title(recipe, "column"))
        is_labels = recipe.shape in (Shape.PATHS, Shape.PAIRS) or self._is_text(recipe.column)
        optional = {
            "shape": question is Question.SEQUENCE,
            "wide": recipe.shape is Shape.WIDE,
            "kind": len(KINDS[question]) > 1
            and not (is_labels and recipe.kind in (None, ValueKind.STATES)),
            "end": preview.loaded.can_end if preview.loaded else recipe.end,
        }
        self.show_rows(["question", *roles_in_use(recipe), *filter(optional.get, optional)])

    def choose_role(self, role: str, name: str) -> None:
        shown, is_text = self._preview.recipe, self._is_text(name)
        self.changed.emit(changes.with_role(self._asked, shown, role, name, is_text))

    def _is_text(self, name: str | None) -> bool:
        table = self._preview.table
        column = table.columns.get(name or "") if table else None
        return column is not None and column.type is ColumnType.TEXT

    def _change(self, **choices: Any) -> None:
        self.changed.emit(replace(self._asked, **choices))

    def _choose_question(self, question: Question) -> None:
        recipe = self._asked
        if self._preview.recipe.shape is not Shape.LONG:
            recipe = changes.unguided(recipe)
        self.changed.emit(changes.with_question(recipe, question, self._is_text(recipe.column)))

    def _choose_shape(self, shape: Shape) -> None:
        fresh = changes.unguided(self._asked)
        self.changed.emit(replace(fresh, shape=shape, question=Question.SEQUENCE))

    def _choose_kind(self, kind: ValueKind) -> None:
        shown = self._preview.recipe
        self._change(kind=kind, column=shown.column, question=shown.question)

    def _choose_span(self, _: str) -> None:
        if self.first.value and self.last.value:
            self._change(wide=(self.first.value, self.last.value))
