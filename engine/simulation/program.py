"""Turns a rule into a short program, so that one compiled sampler can run every rule."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from engine.arrays import Floats, Ints
from engine.counts.rule import Rule
from engine.expressions import Name, Node, Number

_OPERATIONS = {
    **{"+": "ADD", "-": "SUBTRACT", "*": "MULTIPLY", "/": "DIVIDE", "^": "POWER"},
    **{"<": "LESS", "<=": "AT_MOST", "==": "EQUAL", "!=": "UNEQUAL"},
}
_MIRRORED = {">": "<", ">=": "<="}


class Code(IntEnum):
    ADD, SUBTRACT, MULTIPLY, DIVIDE, POWER, NEGATE, MIN, MAX, COPY = range(9)
    POISSON, BINOMIAL, BERNOULLI, GEOMETRIC, NEGATIVEBINOMIAL, UNIFORM = range(9, 15)
    JUMP, JUMP_UNLESS, LESS, AT_MOST, EQUAL, UNEQUAL, AND, OR, NOT = range(15, 24)
    ABS, SQRT, EXP, LOG, LOG2, LOG10, SIN, COS, TAN, ATAN, TANH = range(24, 35)
    FLOOR, CEIL, ROUND, MOD = range(35, 39)


@dataclass(frozen=True, eq=False)
class Program:
    """Each line is (code, result, first, second), in registers. A jump's result is a line.

    The count goes into register 0, and the next count comes out of register `answer`.
    """

    lines: Ints
    registers: Floats
    answer: int

    @classmethod
    def of(cls, rule: Rule) -> "Program":
        lines: list[list[int]] = []
        registers = [0.0]

        def register(value: float = 0.0) -> int:
            registers.append(value)
            return len(registers) - 1

        def line(code: Code, result: int, first: int = 0, second: int = 0) -> list[int]:
            lines.append([code, result, first, second])
            return lines[-1]

        def emit(node: Node) -> int:
            if isinstance(node, Name):
                return 0
            if isinstance(node, Number):
                return register(float(node.value))
            result = register()
            if node.name == "if":
                test, yes, no = node.arguments
                to_no = line(Code.JUMP_UNLESS, 0, emit(test))
                line(Code.COPY, result, emit(yes))
                to_end = line(Code.JUMP, 0)
                to_no[1] = len(lines)
                line(Code.COPY, result, emit(no))
                to_end[1] = len(lines)
                return result
            first, *others = list(map(emit, node.arguments))[:: -1 if node.name in _MIRRORED else 1]
            name = _MIRRORED.get(node.name, node.name)
            for second in others or [first]:
                line(Code[_OPERATIONS.get(name, name.upper())], result, first, second)
                first = result
            return result

        answer = emit(rule.tree)
        return cls(np.array(lines, dtype=np.uint32).reshape(-1, 4), np.array(registers), answer)
