"""Symbolic answers, and where they hold."""

from collections.abc import Mapping

from engine.analysis.polynomials import Formula
from engine.analysis.symbolic import Formulas, Symbolic, symbolic_hitting, symbolic_long_run
from engine.errors import LimitError
from engine.explanation.equations import PI, at, equation
from engine.explanation.question import Question
from engine.presentation.blocks import Block, Step, Text, Working


def _blocks(
    question: Question, answer: Symbolic, parts: Mapping[str, tuple[str, Formula]]
) -> list[Block]:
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
    try:
        answer = symbolic_long_run(formulas, question.start_weights)
    except LimitError as error:
        return [Text(str(error), "note")]
    within = "Within each closed class, " if "from_start" in answer.vectors else ""
    parts = {
        "weight": (f"{within}π is proportional to the weights:", Formula.plain("w")),
        "share": ("Divided by their sum:", PI),
        "from_start": ("The long run from the start:", PI),
    }
    return _blocks(question, answer, parts)


def hitting_formulas(question: Question) -> list[Block]:
    if not question.targets or (formulas := Formulas.of(question.model)) is None:
        return []
    try:
        answer = symbolic_hitting(formulas, question.targets, question.avoid)
    except LimitError as error:
        return [Text(str(error), "note")]
    mean = "The mean number of steps" if question.in_steps else "The mean time"
    parts = {
        "chance": ("The probability of arriving:", Formula.plain("h")),
        "mean": (f"{mean}:", Formula.plain("m")),
        "mean_if_arriving": (f"{mean} among runs that arrive:", Formula.plain("c")),
    }
    return _blocks(question, answer, parts) if any(answer.vectors.values()) else []
