"""The one plot widget, and the one export path for plots and diagrams."""
