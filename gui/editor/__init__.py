"""The editor: the diagram, the matrix and the sliders."""
