"""The one formula language, for edges, rules, rewards, features and derived columns."""

from engine.expressions.evaluation import Scalar, evaluate, evaluate_array
from engine.expressions.parser import parse
from engine.expressions.tree import Name, Node, Number, Operation, names, walk

__all__ = [
    "Name",
    "Node",
    "Number",
    "Operation",
    "Scalar",
    "evaluate",
    "evaluate_array",
    "names",
    "parse",
    "walk",
]
