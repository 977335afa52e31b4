"""Chains on 0, 1, 2, ... that are given by a rule for the next count."""
