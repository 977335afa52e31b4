"""Says which balance equations a typed distribution satisfies."""

import numpy as np

from engine.analysis.checking import Check, Outcome, check_answer
from engine.analysis.lazy import Lazy
from engine.explanation.phrases import state_column, state_list
from engine.explanation.question import Question
from engine.presentation.blocks import Block, Column, Table, Text
from engine.presentation.numbers import number_text

_WORDS = {Outcome.HOLDS: "✓ holds", Outcome.ROUNDED: "≈ to rounding", Outcome.FAILS: "✗ fails"}


def _verdict(question: Question, check: Check) -> Text:
    total, worst = number_text(check.total, 6), max(check.proportional, check.normalised)
    if worst is Outcome.HOLDS:
        return Text("Right: every balance equation holds, and the values add up to 1.")
    if worst is Outcome.ROUNDED:
        return Text("Right to the digits typed: this is a stationary distribution, rounded.")
    if check.proportional is not Outcome.FAILS:
        return Text(
            f"The proportions are right, but the values add up to {total}. Divide each by that.",
            "warning",
        )
    failing = np.flatnonzero(check.outcomes == Outcome.FAILS)
    fault = (
        f"Not stationary: balance fails at {state_list(question.chain, failing)}."
        if len(failing)
        else "Not stationary: the equations nearly hold, but the values are off beyond rounding."
    )
    right_total = check.normalised is not Outcome.FAILS
    return Text(
        f"{fault} The values {'do ' * right_total}add up to {1 if right_total else total}.",
        "warning",
    )


def check_blocks(question: Question, text: str) -> list[Block]:
    chain = question.chain
    check = check_answer(question.model, chain, text)
    sides = [Column("Flow out", check.outflow), Column("Flow in", check.inflow)]
    if question.in_steps:
        arriving = check.inflow + check.guess * chain.matrix.diagonal()
        tip = "The right side of the state's equation: its probability one step later."
        sides = [Column("Your π", check.guess), Column("(π P)", arriving, tip=tip)]
    outcomes = Lazy(chain.size, lambda state: _WORDS[Outcome(check.outcomes[state])])
    table = Table("Your answer", [state_column(chain), *sides, Column("Equation", outcomes)])
    return [_verdict(question, check), table]
