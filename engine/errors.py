"""Errors that a user can cause and mend. Their text is shown as it is."""


class MarkovError(ValueError):
    """Bad input. The message names the place, the cause and, where there is one, the fix."""


class LimitError(MarkovError):
    """The input is past a stated limit."""


class FormulaError(MarkovError):
    """A formula cannot be read or evaluated. `span` is the range of characters at fault."""

    def __init__(self, message: str, span: tuple[int, int] = (0, 0)) -> None:
        super().__init__(message)
        self.span = span
