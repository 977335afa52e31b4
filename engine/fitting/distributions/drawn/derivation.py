"""The steps from X = g(U) to the CDF and the density. SymPy may run long, so call it isolated."""

import operator
from collections.abc import Iterator, Mapping
from typing import Any

import sympy

from engine.expressions import Name, Node, Number, Operation, names, parse
from engine.presentation.blocks import Step
from engine.presentation.escaping import latex_text

_FUNCTIONS = ("sqrt", "exp", "log", "sin", "cos", "tan", "atan", "tanh")
_OPERATIONS: dict[str, Any] = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv},
    **{"^": operator.pow, "negate": operator.neg, "pi": lambda: sympy.pi, "e": lambda: sympy.E},
    **{"log2": lambda x: sympy.log(x, 2), "log10": lambda x: sympy.log(x, 10)},
    **{name: getattr(sympy, name) for name in _FUNCTIONS},
}
# If the operation gives y and its other operand is c: its first operand, and its second.
_INVERSES = {
    **{"+": ("y - c", "y - c"), "-": ("y + c", "c - y"), "*": ("y/c", "y/c")},
    **{"/": ("y*c", "c/y"), "^": ("y^(1/c)", "log(y)/log(c)"), "negate": ("-y",)},
    **{"exp": ("log(y)",), "log": ("exp(y)",), "log2": ("2^y",), "log10": ("10^y",)},
    **{"sqrt": ("y^2",), "tan": ("atan(y)",), "atan": ("tan(y)",)},
}


def _expression(node: Node, symbols: Mapping[str, Any]) -> Any:
    if isinstance(node, Number):
        return sympy.Rational(node.value.numerator, node.value.denominator)
    if isinstance(node, Name):
        return symbols[node.name]
    return _OPERATIONS[node.name](*(_expression(each, symbols) for each in node.arguments))


def _peeled(node: Node, uniform: str, symbols: Mapping[str, Any], y: Any) -> tuple[Any, Any]:
    """Undo the outer operations, as by hand, while U is on one side of them only."""
    while isinstance(node, Operation) and node.name in _INVERSES:
        holds = [uniform in names(each) for each in node.arguments]
        if sum(holds) != 1:
            break
        side = holds.index(True)
        known = {"y": y, "c": _expression(node.arguments[side - 1], symbols)}
        y = _expression(parse(_INVERSES[node.name][side]), known)
        node = node.arguments[side]
    return _expression(node, symbols), y


def _inverses(node: Node, uniform: str, symbols: Mapping[str, Any], x: Any) -> Iterator[Any]:
    """Candidates, of which some may be on the wrong branch."""
    for left, right in (_peeled(node, uniform, symbols, x), (_expression(node, symbols), x)):
        if left == symbols[uniform]:
            yield right
        else:
            options = {"check": False, "cubics": False, "quartics": False}
            yield from sympy.solve(left - right, symbols[uniform], **options)


def closed_form(
    node: Node, uniform: str, values: Mapping[str, float], rises: bool, above_zero: bool
) -> list[Step]:
    """The equations, or none if the formula has no inverse that can be written down."""
    signs = {name: value > 0 for name, value in values.items()} | {uniform: True}
    symbols = {
        name: sympy.Symbol(name, real=True, positive=up or None) for name, up in signs.items()
    }
    u, x = (
        symbols[uniform],
        sympy.Symbol("X" if "x" in signs else "x", real=True, positive=above_zero or None),
    )
    numbers = {symbols[name]: value for name, value in values.items()}

    def undoes(candidate: Any) -> bool:
        back = candidate.subs(x, forward).subs(numbers)
        found = [(back.subs(u, at).evalf(30), at) for at in (0.07, 0.41, 0.93)]
        return all(value.is_finite and abs(complex(value) - at) < 1e-6 for value, at in found)

    try:
        forward = _expression(node, symbols)
        inverse = next(filter(undoes, _inverses(node, uniform, symbols, x)))
    except (KeyError, NotImplementedError, StopIteration, TypeError):
        return []
    cdf = inverse if rises else 1 - inverse
    slope = sympy.diff(cdf, x)
    density = min(slope, sympy.simplify(slope), key=sympy.count_ops)
    spelt = {symbol: _latex_name(symbol.name) for symbol in symbols.values()}

    def equation(text: str, latex: str, *parts: Any) -> Step:
        plain = tuple(str(part).replace("**", "^").replace("*", "·") for part in parts)
        return Step(text % plain, latex % tuple(sympy.latex(p, symbol_names=spelt) for p in parts))

    sign, latex_sign = ("≤", r"\le") if rises else ("≥", r"\ge")
    return [
        Step(f"Solve the formula for {uniform}, to find that value."),
        equation("%s = %s", "%s = %s", u, inverse),
        Step(f"{uniform} is uniform, so the chance that it is at most u is u. That gives the CDF."),
        equation(
            f"F(x) = P(X ≤ x) = P(%s {sign} %s) = %s",
            rf"F(x) = P(X \le x) = P\left(%s {latex_sign} %s\right) = %s",
            *(u, inverse, cdf),
        ),
        Step("Differentiate to get the density."),
        equation("f(x) = F′(x) = %s", "f(x) = F'(x) = %s", density),
    ]


def _latex_name(name: str) -> str:
    is_letter = len(name) == 1 and name.isascii() and name.isalpha()
    return name if is_letter else rf"\text{{{latex_text(name)}}}"
