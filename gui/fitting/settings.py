"""The selected model's settings, built from what its family declares."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, cast

from PySide6.QtWidgets import QCheckBox, QWidget

from engine.fitting.protocol import Setting
from gui.fitting.fields import NumberField, choice_box
from gui.fitting.strength import StrengthControl
from gui.fitting.study import Study
from gui.widgets.basics import menu_text
from gui.widgets.fold import FoldView
from gui.widgets.form import Form
from gui.widgets.formula_field import FormulaField


class SettingsForm(Form):
    def __init__(self, study: Study) -> None:
        super().__init__(wraps=True)
        self._study = study
        self._settings: Sequence[Setting] = ()
        self._showers: list[Callable[[Any], object]] = []
        self.controls: dict[str, QWidget] = {}

    def show_settings(self, settings: Sequence[Setting]) -> None:
        """The controls stay while the settings are the same, so a drag or typing goes on."""
        groups = list(dict.fromkeys(["", *(each.group for each in settings)]))
        ordered = sorted(settings, key=lambda each: groups.index(each.group))
        if ordered != self._settings:
            self._settings = ordered
            self._build()
        selected = self._study.selected
        if selected and selected.family:
            for setting, show in zip(self._settings, self._showers, strict=True):
                value = selected.family.option(setting)
                show(setting.default if value is None and not setting.blank else value)

    def _build(self) -> None:
        self.clear()
        self._showers, self.controls = [], {}
        group, form = "", cast(Form, self)
        has_slider = any(each.control == "strength" for each in self._settings)
        for setting in self._settings:
            if setting.group != group:
                group, form = setting.group, Form(wraps=True)
                self.add_across(FoldView(group, form, is_open=not has_slider))
            control, show = self._control(setting)
            self.controls[setting.key] = control
            self._showers.append(show)
            tip = setting.tip + " It applies to every model that has it." * setting.shared
            if setting.control in ("strength", "flag"):
                form.add_across(control, tip)
            else:
                form.add_row(setting.key, setting.label, control, tip)

    def _control(self, setting: Setting) -> tuple[QWidget, Callable[[Any], object]]:
        accept = partial(self._study.set_option, setting)
        if setting.control == "strength":
            strength = StrengthControl(self._study, setting)
            return strength, lambda _: strength.refresh()
        if setting.control == "number":
            number = NumberField(setting.label, accept, setting.blank)
            return number, number.show_number
        if setting.control == "choice":
            box = choice_box(setting.label, list(setting.choices), accept)
            return box, lambda value: box.setCurrentText(str(value))
        if setting.control == "flag":
            flag = QCheckBox(menu_text(setting.label))
            flag.clicked.connect(lambda: accept(flag.isChecked()))
            return flag, lambda value: flag.setChecked(bool(value))
        text = FormulaField(setting.label, accept, setting.blank)
        return text, lambda value: text.show_text(str(value or ""))
