"""Steps a count model by running its rule's program. It agrees with `engine.counts.law`."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from engine.arrays import Bools, Floats, Ints
from engine.counts.arithmetic import HUGE, TINY
from engine.counts.detail import Extremes, Sketch
from engine.counts.draws import NOISE, SLACK
from engine.counts.law import is_stuck, step_law
from engine.counts.rule import CEILING, Rule, RuleError
from engine.jit import Kernel, helper
from engine.progress import thread_map
from engine.simulation import variates
from engine.simulation.program import Code, Program
from engine.simulation.sampler import shares
from engine.simulation.streams import Streams, uniform


@dataclass(frozen=True, eq=False)
class RuleSampler:
    rule: Rule
    program: Program
    dtype: type = np.int64

    @classmethod
    def of(cls, rule: Rule) -> "RuleSampler":
        return cls(rule, Program.of(rule))

    def stuck(self, states: Ints) -> Bools:
        distinct, which = np.unique(states, return_inverse=True)
        stuck: Bools = (is_stuck(self.rule, distinct) | (distinct == CEILING))[which]
        return stuck

    def advance(self, paths: Ints, streams: Streams) -> None:
        lines, registers, answer = self.program.lines, self.program.registers, self.program.answer

        def run(runs: slice) -> int:
            # Threads that wrote to neighbouring words would fight over the cache line.
            own = np.pad(streams[runs], 8)[8:-8]
            failure = _run(lines, np.pad(registers, (0, 8)), answer, paths[runs], own)
            streams[runs] = own
            return failure

        failures = thread_map(run, shares(paths.shape[0], 20 * paths.size))
        if (count := max(failures)) >= 0:
            for detail in (Extremes(), Sketch()):
                step_law(self.rule, count, detail).check()
            raise RuleError(count, "the rule gave no whole count.", (0, len(self.rule.text)))


@helper
def _snapped(value: float, scale: float) -> float:
    whole = float(np.rint(value))
    return whole if abs(value - whole) <= NOISE * abs(scale) else value


@helper
def _is_whole(value: float) -> bool:
    return bool(abs(value - np.rint(value)) <= SLACK + 4 * NOISE * abs(value))


@helper
def _capped(value: float, a: float, b: float) -> float:
    overflow = math.isinf(value) and 0 < abs(a) < math.inf and 0 < abs(b) < math.inf
    return math.copysign(HUGE, value) if overflow else value


@helper
def _draw(code: int, a: float, b: float, streams: Streams, run: int) -> float:
    """NaN if a parameter is illegal. A draw with one parameter has it in both `a` and `b`."""
    if code == Code.POISSON:
        return variates.poisson(streams, run, max(a, 0.0)) if -SLACK <= a < math.inf else math.nan
    if code == Code.UNIFORM:
        if not (_is_whole(a) and _is_whole(b) and a < b + 0.5):
            return math.nan
        return float(np.rint(a) + np.floor(uniform(streams, run) * np.rint(b - a + 1)))
    if not (-SLACK <= a < math.inf and -SLACK <= b <= 1 + SLACK):
        return math.nan
    chance = min(max(b, 0.0), 1.0)
    if code == Code.BERNOULLI:
        return 1.0 * (uniform(streams, run) < chance)
    if code == Code.BINOMIAL:
        return variates.binomial(streams, run, np.rint(a), chance) if _is_whole(a) else math.nan
    if chance == 0:
        return math.nan
    if code == Code.GEOMETRIC:
        return variates.geometric(streams, run, chance)
    return variates.negative_binomial(streams, run, a, chance)


@helper
def _condition(code: int, a: float, b: float) -> float:
    if math.isnan(a) or math.isnan(b):
        return math.nan
    equal = a == b or abs(a - b) < NOISE * abs(a)
    if code == Code.LESS:
        return 1.0 * (a < b and not equal)
    if code == Code.AT_MOST:
        return 1.0 * (a < b or equal)
    if code == Code.EQUAL or code == Code.UNEQUAL:
        return 1.0 * (equal == (code == Code.EQUAL))
    if code == Code.AND:
        return 1.0 * (a != 0 and b != 0)
    return 1.0 * ((a != 0 or b != 0) == (code == Code.OR))


@helper
def _function(code: int, a: float, b: float) -> float:
    value: float
    if code == Code.FLOOR:
        value = np.floor(_snapped(a, a))
    elif code == Code.CEIL:
        value = np.ceil(_snapped(a, a))
    elif code == Code.ROUND:
        value = np.floor(_snapped(a + 0.5, a + 0.5))
    elif code == Code.MOD:
        value = np.mod(_snapped(a, a), _snapped(b, b))
    elif code == Code.ABS:
        value = abs(a)
    elif code == Code.SQRT:
        value = np.sqrt(a)
    elif code == Code.EXP:
        value = _capped(np.maximum(np.exp(a), TINY * (a > -math.inf)), a, a)
    elif code == Code.LOG:
        value = np.log(a)
    elif code == Code.LOG2:
        value = np.log2(a)
    elif code == Code.LOG10:
        value = np.log10(a)
    elif code == Code.SIN:
        value = np.sin(a)
    elif code == Code.COS:
        value = np.cos(a)
    elif code == Code.TAN:
        value = np.tan(a)
    elif code == Code.ATAN:
        value = np.arctan(a)
    else:
        value = np.tanh(a)
    return value


# Counting references to the stream at each draw would take much of the time.
@partial(Kernel, _nrt=False)
def _run(lines: Ints, registers: Floats, answer: int, paths: Ints, streams: Streams) -> int:
    """The count at which the rule failed, or -1."""
    for run in range(paths.shape[0]):
        count = paths[run, 0]
        for step in range(1, paths.shape[1]):
            if count == CEILING:
                paths[run, step] = CEILING
                continue
            registers[0] = count
            at = 0
            while at < lines.shape[0]:
                code, result = lines[at, 0], lines[at, 1]
                a, b = registers[lines[at, 2]], registers[lines[at, 3]]
                at += 1
                if code == Code.ADD:
                    value = _snapped(a + b, a)
                elif code == Code.SUBTRACT:
                    value = _snapped(a - b, a)
                elif code == Code.MULTIPLY:
                    value = _capped(a * b, a, b)
                elif code == Code.DIVIDE:
                    value = _capped(a / b, a, b)
                elif code == Code.POWER:
                    value = _capped(np.maximum(a**b, TINY) if 0 < a < math.inf else a**b, a, b)
                elif code == Code.NEGATE:
                    value = -a
                elif code == Code.MIN:
                    value = np.minimum(a, b)
                elif code == Code.MAX:
                    value = np.maximum(a, b)
                elif code == Code.COPY:
                    value = a
                elif code < Code.JUMP:
                    value = _draw(code, a, b, streams, run)
                elif code < Code.LESS:
                    if math.isnan(a):
                        return int(count)
                    if code == Code.JUMP or a == 0:
                        at = int(result)
                    continue
                elif code < Code.ABS:
                    value = _condition(code, a, b)
                else:
                    value = _function(code, a, b)
                registers[result] = value
            value = registers[answer]
            if not (value > -0.5 and _is_whole(value)):
                return int(count)
            count = paths[run, step] = int(min(value + 0.5, CEILING))
    return -1


def warm_up() -> None:
    RuleSampler.of(Rule.of("X")).advance(np.zeros((1, 2), np.int64), np.zeros(1, np.uint64))
