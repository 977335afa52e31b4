"""The derivative of a formula with respect to one name, as another formula."""

from fractions import Fraction

from engine.expressions import Name, Node, Number, Operation, names, parse

# The derivative of each operation on a and b, whose own derivatives are da and db.
_RULES = {
    "+": "da + db",
    "-": "da - db",
    "*": "da*b + a*db",
    "/": "da/b - a*db/b/b",
    "^": "da*b*a^(b-1) + db*a^b*log(a)",
    "negate": "-da",
    "abs": "if(a < 0, -da, da)",
    "sqrt": "da/(2*sqrt(a))",
    "exp": "da*exp(a)",
    "log": "da/a",
    "log2": "da/(a*log(2))",
    "log10": "da/(a*log(10))",
    "sin": "da*cos(a)",
    "cos": "-da*sin(a)",
    "tan": "da/cos(a)^2",
    "atan": "da/(1 + a^2)",
    "tanh": "da*4/(exp(a) + exp(-a))^2",
    "mod": "da - db*floor(a/b)",
    "min": "if(a < b, da, db)",
    "max": "if(a > b, da, db)",
}
_ZERO, _ONE = Number(Fraction(0)), Number(Fraction(1))


def slope(node: Node, name: str) -> Node:
    """Steps and conditions, which have no rule, are flat wherever they have a slope."""
    if name not in names(node):
        return _ZERO
    if not isinstance(node, Operation):
        return _ONE
    first, *rest = node.arguments
    if node.name == "if":
        return Operation("if", (first, *(slope(each, name) for each in rest)))
    if node.name not in _RULES:
        return _ZERO
    if len(rest) > 1:
        half = len(node.arguments) // 2
        left, right = node.arguments[:half], node.arguments[half:]
        first, rest = (
            Operation(node.name, left) if half > 1 else first,
            [Operation(node.name, right)],
        )
    parts = dict(zip("ab", (first, *rest), strict=False))
    return _filled(
        parse(_RULES[node.name]), parts | {f"d{k}": slope(v, name) for k, v in parts.items()}
    )


def _filled(rule: Node, parts: dict[str, Node]) -> Node:
    """A term with a factor of 0 is dropped, as the rest of it may be undefined."""
    if not isinstance(rule, Operation):
        return parts[rule.name] if isinstance(rule, Name) else rule
    arguments = tuple(_filled(each, parts) for each in rule.arguments)
    if (rule.name == "*" and _ZERO in arguments) or (rule.name == "/" and arguments[0] == _ZERO):
        return _ZERO
    return Operation(rule.name, arguments)
