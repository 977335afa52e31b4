"""The positions of a parameter's slider, and its range."""

import math
from dataclasses import replace
from fractions import Fraction

from engine.errors import MarkovError
from engine.expressions import evaluate, parse
from engine.model import Model, Parameter

_NAMES_OF_COUNTS = frozenset("cknmKNM")


def typed_number(text: str) -> Fraction:
    """A number typed as any formula with no names, such as 1/14 or 5%."""
    return Fraction(str(value) if isinstance(value := evaluate(parse(text)), float) else value)


def slider_step(parameter: Parameter) -> Fraction:
    """A round step that gives 100 to 1,000 stops, or 1 for what looks like a count."""
    span = parameter.high - parameter.low
    whole = all(each.denominator == 1 for each in (parameter.low, parameter.value, parameter.high))
    if span <= 0 or (whole and 2 <= span < 1000 and parameter.name in _NAMES_OF_COUNTS):
        return Fraction(1)
    digits = math.log10(span.numerator) - math.log10(span.denominator)
    return Fraction(10) ** (math.floor(digits + 1e-9) - 2)


def slider_stops(parameter: Parameter) -> tuple[Fraction, ...]:
    """Both ends of the range, and the multiples of the step between them."""
    step = slider_step(parameter)
    inner = range(math.floor(parameter.low / step) + 1, math.ceil(parameter.high / step))
    return (parameter.low, *(step * times for times in inner), parameter.high)


def set_range(model: Model, name: str, low: Fraction, high: Fraction) -> Model:
    """The value moves to the nearer end if it falls outside."""
    if low >= high:
        raise MarkovError("The low end of a range must be below its high end.")
    changed = Parameter(name, min(max(model.values[name], low), high), low, high)
    parameters = tuple(changed if each.name == name else each for each in model.parameters)
    return replace(model, parameters=parameters)
