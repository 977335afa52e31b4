"""Edits as pure functions from a model to a new one."""
