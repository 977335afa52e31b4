"""Resumable samplers, and the statistics and figures of their runs."""
