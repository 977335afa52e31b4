"""The one formula language, for edges, rules, rewards, features and derived columns."""

from engine.expressions.evaluation import Scalar, evaluate, evaluate_array, total_of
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
    "total_of",
    "walk",
]
