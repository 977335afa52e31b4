"""The geometry of a chain's picture, shared by the window and the TikZ export."""

from engine.diagram.drawing import draw
from engine.diagram.shapes import Diagram, Nodes

__all__ = ["Diagram", "Nodes", "draw"]
