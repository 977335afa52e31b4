"""The solver panel: a headline, and one view for each kind of question."""
