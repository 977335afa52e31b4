"""The editor for count models."""
