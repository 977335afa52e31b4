"""The families of models, by keyword. A family's module is imported only when it is needed."""

import importlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from engine.data.dataset import Dataset, Question, ValueKind
from engine.errors import MarkovError
from engine.fitting.protocol import Family, Offer, Value
from engine.model import Model

# What a family can model: pairs of a question and a kind of value, the most natural first.
Uses = tuple[tuple[Question, ValueKind], ...]
STATE_SEQUENCES: Uses = ((Question.SEQUENCE, ValueKind.STATES),)
COUNT_SERIES: Uses = ((Question.SEQUENCE, ValueKind.COUNTS),)
NUMBER_SERIES: Uses = ((Question.SEQUENCE, ValueKind.NUMBERS),)
COUNTS: Uses = ((Question.DISTRIBUTION, ValueKind.COUNTS), *COUNT_SERIES)
NUMBERS: Uses = ((Question.DISTRIBUTION, ValueKind.NUMBERS), *NUMBER_SERIES)
CURVES: Uses = ((Question.CURVE, ValueKind.NUMBERS),)
TIMED_STATES: Uses = ((Question.TIMED, ValueKind.STATES),)


@dataclass(frozen=True)
class Entry:
    """`place` is "module:Class", within this package."""

    place: str
    uses: Uses

    def load(self) -> type[Family]:
        module, _, name = self.place.partition(":")
        family: type[Family] = getattr(importlib.import_module(f"engine.fitting.{module}"), name)
        return family


FAMILIES: dict[str, Entry] = {
    # One line for each keyword. Menus and default tables follow this order.
    "markov": Entry("markov.orders:MarkovOrder", STATE_SEQUENCES),
    "reversible": Entry("markov.reversible:Reversible", STATE_SEQUENCES),
    "chain": Entry("markov.drawn:DrawnChain", STATE_SEQUENCES),
    "fitted": Entry("markov.drawn:DrawnChain", STATE_SEQUENCES),
    "normal": Entry("distributions.normal:Normal", NUMBERS),
    "lognormal": Entry("distributions.normal:LogNormal", NUMBERS),
    "exponential": Entry("distributions.exponential:Exponential", NUMBERS),
    "gamma": Entry("distributions.gamma:Gamma", NUMBERS),
    "weibull": Entry("distributions.weibull:Weibull", NUMBERS),
    "student": Entry("distributions.student:Student", NUMBERS),
    "uniform": Entry("distributions.uniform:Uniform", NUMBERS),
    "mixture": Entry("distributions.mixture:Mixture", NUMBERS),
    "kde": Entry("distributions.kernel_density:KernelDensity", NUMBERS),
    "draw": Entry("distributions.drawn.family:Drawn", NUMBERS + COUNTS),
    "poisson": Entry("distributions.poisson:Poisson", COUNTS),
    "geometric": Entry("distributions.negative_binomial:Geometric", COUNTS),
    "negbinomial": Entry("distributions.negative_binomial:NegativeBinomial", COUNTS),
    "binomial": Entry("distributions.binomial:Binomial", COUNTS),
    "rule": Entry("rules.family:FittedRule", COUNT_SERIES),
    "hmm": Entry("hidden.family:HiddenMarkov", STATE_SEQUENCES + COUNT_SERIES + NUMBER_SERIES),
    "ctmc": Entry("timed.family:ContinuousTime", TIMED_STATES),
    "poly": Entry("curves.family:Polynomial", CURVES),
    "poly-ar1": Entry("curves.family:Polynomial", CURVES),
    "ridge": Entry("curves.family:Polynomial", CURVES),
    "linear": Entry("curves.family:Features", CURVES),
    "linear-ar1": Entry("curves.family:Features", CURVES),
}


def entry(name: str) -> Entry:
    keyword = name.partition(":")[0]
    if keyword not in FAMILIES:
        raise MarkovError(f"There is no model “{keyword}”. The models are {', '.join(FAMILIES)}.")
    return FAMILIES[keyword]


def create(
    name: str, options: Mapping[str, Value] | None = None, editor: Model | None = None
) -> Family:
    """The family for a name such as "markov:2"."""
    keyword, _, argument = name.partition(":")
    family = entry(name).load()(keyword, argument.strip(), options or {})
    return replace(family, editor=editor) if family.reads_editor else family


def common_uses(names: Iterable[str]) -> Uses:
    """The questions and kinds of value that all these models can take."""
    each = [entry(name).uses for name in names]
    return tuple(use for use in each[0] if all(use in uses for uses in each)) if each else ()


def offers(data: Dataset, editor: Model | None = None) -> list[Offer]:
    found: list[Offer] = []
    for keyword, each in FAMILIES.items():
        if (data.question, data.kind) in each.uses:
            family = each.load()
            if data.weights is None or family.takes_weights:
                found += family.offers(keyword, data, editor)
    return found
