"""Symbolic answers, and where they hold."""

from collections.abc import Mapping

from engine.analysis.polynomials import Formula
from engine.analysis.symbolic import Formulas, Symbolic, symbolic_hitting, symbolic_long_run
from engine.explanation.equations import PI, at, equation
from engine.explanation.phrases import or_its_limit
from engine.explanation.question import Question
from engine.presentation.blocks import Block, Step, Working


def _blocks(
    question: Question, answer: Symbolic, parts: Mapping[str, tuple[str, Formula]]
) -> list[Block]:
    if not any(answer.vectors.values()):
        return []
    steps = []
    for name, vector in answer.vectors.items():
        sentence, symbol = parts[name]
        steps.append(Step(sentence))
        steps += [equation(at(symbol, question.chain, x), value) for x, value in vector.items()]
    if answer.conditions:
        steps.append(Step("These hold where:"))
        steps += map(equation, answer.conditions)
        steps.append(
            Step(
                "On the boundary an edge vanishes, so the classes can change and the formulas "
                "may fail. The numbers above are right there too."
            )
        )
    return [Working("As formulas", steps)]


def long_run_formulas(question: Question) -> list[Block]:
    """Nothing unless an edge uses a parameter."""
    if (formulas := Formulas.of(question.model)) is None:
        return []
    parts = {
        "weight": ("On a closed class, π is proportional to the weights:", Formula.plain("w")),
        "share": ("Divided by their sum:", PI),
        "from_start": ("The long run from the start:", PI),
    }
    start = question.start_weights
    return or_its_limit(lambda: _blocks(question, symbolic_long_run(formulas, start), parts))


def hitting_formulas(question: Question) -> list[Block]:
    if not question.targets or (formulas := Formulas.of(question.model)) is None:
        return []
    mean = "The mean number of steps" if question.in_steps else "The mean time"
    parts = {
        "chance": ("The probability of arriving:", Formula.plain("h")),
        "mean": (f"{mean}:", Formula.plain("m")),
        "mean_if_arriving": (f"{mean} among runs that arrive:", Formula.plain("c")),
    }
    ends = question.targets, question.avoid
    return or_its_limit(lambda: _blocks(question, symbolic_hitting(formulas, *ends), parts))
