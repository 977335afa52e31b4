"""The live simulation."""
