"""Turns results into sentences, tables, figures and working."""
