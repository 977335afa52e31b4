"""Parses a formula by recursive descent. From loosest to tightest, the grammar is:

`a if c else b` or `if c then a else b`; or; and; not; comparisons; + -; * / and side by side;
a sign; ^; %.
"""

import difflib
import unicodedata
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from fractions import Fraction
from functools import lru_cache

from engine import limits
from engine.errors import FormulaError
from engine.expressions.operations import COMPARISONS, CONSTANTS, FUNCTION_ALIASES, FUNCTIONS, MANY
from engine.expressions.tokens import Token, tokenise
from engine.expressions.tree import Name, Node, Number, Operation

Arity = tuple[int, int]
_LONGEST_PLAIN_RUN = 6
_INVERSES = {"+": "-", "*": "/"}


def parse(
    text: str, *, known: Collection[str] = (), functions: Mapping[str, Arity] | None = None
) -> Node:
    """Read a formula, or raise a FormulaError that points at the fault.

    `known` names are recognised even with dots or spaces in them. `functions` adds functions,
    such as random draws, with their least and most arguments; letter case is ignored in calls.
    """
    return _parse(text, tuple(known), tuple((functions or {}).items()))


@lru_cache(maxsize=32_768)
def _parse(text: str, known: tuple[str, ...], functions: tuple[tuple[str, Arity], ...]) -> Node:
    if len(text) > limits.FORMULA_LENGTH:
        raise FormulaError(
            f"The formula has {len(text):,} characters, and the limit is "
            f"{limits.FORMULA_LENGTH:,}.",
            (limits.FORMULA_LENGTH, len(text)),
        )
    return _Parser(list(tokenise(text, known)), dict(functions)).formula()


def _apply(name: str, *arguments: Node) -> Operation:
    spans = [argument.span for argument in arguments]
    return Operation(name, arguments, (min(spans)[0], max(end for _, end in spans)))


def _join(operator: str, terms: list[tuple[str, Node]]) -> Node:
    """Combine left to right. A long run is halved, which keeps every tree shallow."""
    if len(terms) <= _LONGEST_PLAIN_RUN:
        node = terms[0][1]
        for sign, term in terms[1:]:
            node = _apply(sign, node, term)
        return node
    left, right = terms[: len(terms) // 2], terms[len(terms) // 2 :]
    link = right[0][0]
    if link != operator:
        right = [(operator if sign == link else link, term) for sign, term in right]
    return _apply(link, _join(operator, left), _join(operator, right))


def _looks_like_a_parameter(name: str) -> bool:
    """Whether `name(…)` is a product, as in p(1-p), and not a misspelt function."""
    try:
        unicodedata.lookup(f"GREEK SMALL LETTER {name.upper().replace('LAMBDA', 'LAMDA')}")
    except KeyError:
        return len(name) <= 2 or "_" in name
    return True


class _Parser:
    def __init__(self, tokens: list[Token], functions: dict[str, Arity]) -> None:
        self._tokens = tokens
        self._position = 0
        self._depth = 0
        self._arities = {name: each.arity for name, each in FUNCTIONS.items()} | functions
        self._spellings = {name.lower(): name for name in self._arities} | FUNCTION_ALIASES

    def formula(self) -> Node:
        if len(self._tokens) == 1:
            raise FormulaError("The formula is empty. Type a number such as 0.25 or 1/3.")
        node = self._conditional()
        if self._at(")"):
            raise FormulaError("This “)” has no “(” before it.", self._next.span)
        if self._at(","):
            raise FormulaError("Write decimals with a point here, as in 0.5.", self._next.span)
        if self._next.kind != "end":
            raise self._unexpected("an operator such as + or *")
        return node

    @property
    def _next(self) -> Token:
        return self._tokens[self._position]

    def _at(self, *symbols: str) -> bool:
        return self._next.kind == "symbol" and self._next.text in symbols

    def _take(self) -> Token:
        self._position += 1
        return self._tokens[self._position - 1]

    def _accept(self, symbol: str) -> bool:
        return self._at(symbol) and bool(self._take())

    def _expect(self, symbol: str) -> Token:
        if not self._at(symbol):
            raise self._unexpected(f"“{symbol}”")
        return self._take()

    def _unexpected(self, wanted: str) -> FormulaError:
        token = self._next
        if token.kind == "end":
            last = self._tokens[self._position - 1]
            return FormulaError(f"The formula needs {wanted} after “{last.text}”.", last.span)
        return FormulaError(
            f"Expected {wanted} at character {token.span[0] + 1}, not “{token.text}”.", token.span
        )

    @contextmanager
    def _nested(self) -> Iterator[None]:
        self._depth += 1
        if self._depth > limits.FORMULA_DEPTH:
            raise FormulaError(
                f"The formula is nested more than {limits.FORMULA_DEPTH} deep.", self._next.span
            )
        yield
        self._depth -= 1

    def _conditional(self) -> Node:
        if self._at("if") and not self._if_is_a_call():
            self._take()
            with self._nested():
                test = self._either()
                self._expect("then")
                chosen = self._conditional()
        else:
            chosen = self._either()
            if not self._accept("if"):
                return chosen
            test = self._either()
        self._expect("else")
        with self._nested():
            return _apply("if", test, chosen, self._conditional())

    def _if_is_a_call(self) -> bool:
        depth = 0
        for token in self._tokens[self._position + 1 :]:
            symbol = token.text if token.kind == "symbol" else ""
            depth += (symbol == "(") - (symbol == ")")
            if depth <= 0 or (depth == 1 and symbol == ","):
                return depth == 1
        return False

    def _run(self, operator: str, operand: Callable[[], Node]) -> Node:
        terms = [(operator, operand())]
        while self._at(operator, _INVERSES.get(operator, operator)):
            terms.append((self._take().text, operand()))
        return _join(operator, terms)

    def _either(self) -> Node:
        return self._run("or", lambda: self._run("and", self._comparison))

    def _comparison(self) -> Node:
        if self._accept("not"):
            with self._nested():
                return _apply("not", self._comparison())
        left = self._run("+", self._product)
        tests: list[tuple[str, Node]] = []
        while self._at(*COMPARISONS):
            symbol, right = self._take().text, self._run("+", self._product)
            # 0 < X < 5 is two tests. Longer chains would repeat their operands exponentially.
            if len(tests) == 2 or (tests and self._has_comparison(left)):
                raise FormulaError("Join these comparisons with “and”.", right.span)
            tests.append(("and", _apply(symbol, left, right)))
            left = right
        return _join("and", tests) if tests else left

    def _has_comparison(self, node: Node) -> bool:
        return isinstance(node, Operation) and (
            node.name in COMPARISONS or any(map(self._has_comparison, node.arguments))
        )

    def _product(self) -> Node:
        factors = [("*", self._signed())]
        while True:
            if self._at("*", "/"):
                factors.append((self._take().text, self._signed()))
            elif self._next.kind in ("name", "variable") or self._at("(", "√"):
                if factors[-1][0] == "/":
                    raise FormulaError(
                        "A form like 1/2a can be read two ways. Write 1/(2a) or (1/2)a.",
                        (factors[-1][1].span[0], self._next.span[1]),
                    )
                factors.append(("*", self._signed()))
            else:
                return _join("*", factors)

    def _signed(self) -> Node:
        if self._at("-", "+", "√"):
            sign = self._take()
            with self._nested():
                operand = self._signed()
            if sign.text == "+":
                return operand
            name = "negate" if sign.text == "-" else "sqrt"
            return Operation(name, (operand,), (sign.span[0], operand.span[1]))
        base = self._atom()
        if self._at("%"):
            base = _apply("/", base, Number(Fraction(100), self._take().span))
            if self._next.kind == "number":
                raise FormulaError("% means per cent. For a remainder use mod(a, b).", base.span)
        if self._accept("^"):
            with self._nested():
                return _apply("^", base, self._signed())
        return base

    def _atom(self) -> Node:
        if self._accept("("):
            with self._nested():
                inner = self._conditional()
            self._expect(")")
            return inner
        if self._next.kind in ("symbol", "end") and not self._at("if"):
            raise self._unexpected("a number or a name")
        token = self._take()
        if token.kind == "number":
            return Number(token.value, token.span)
        function = self._spellings.get(token.text.lower())
        if function and (self._at("(") or token.kind == "symbol"):
            return self._call(function, token)
        if token.kind == "variable":
            return Name(token.text, token.span)
        if function:
            raise FormulaError(f"{function} needs brackets, as in {function}(…).", token.span)
        if token.text in CONSTANTS:
            return Operation(CONSTANTS[token.text], (), token.span)
        if self._at("(") and not _looks_like_a_parameter(token.text):
            close = difflib.get_close_matches(token.text.lower(), self._spellings, n=1)
            hint = f"Did you mean {self._spellings[close[0]]}?" if close else "To multiply, add *."
            raise FormulaError(f"There is no function “{token.text}”. {hint}", token.span)
        return Name(token.text, token.span)

    def _call(self, function: str, token: Token) -> Operation:
        self._expect("(")
        arguments: list[Node] = []
        with self._nested():
            while not self._at(")") and (not arguments or self._accept(",")):
                arguments.append(self._conditional())
        span = (token.span[0], self._expect(")").span[1])
        least, most = self._arities[function]
        if not least <= len(arguments) <= most:
            wanted = f"{least} or more" if most >= MANY else f"{least} to {most}"
            raise FormulaError(
                f"{function} takes {least if least == most else wanted} "
                f"{'value' if most == 1 else 'values'}, not {len(arguments)}.",
                span,
            )
        return Operation(function, tuple(arguments), span)
