"""The Data tab's left column: the data, and how it is read."""
