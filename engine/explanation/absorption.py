"""Where a chain with transient states ends, and how long it spends in each on the way."""

from fractions import Fraction

from engine.analysis.absorption import CLASSES_LIMIT, VISITS_LIMIT, absorption, visits_from
from engine.analysis.classes import classes
from engine.analysis.exact import exact_visits, is_quick
from engine.chain import Chain
from engine.explanation.phrases import (
    class_text,
    is_readable,
    or_its_limit,
    state_column,
    wide_cells,
)
from engine.explanation.question import Question
from engine.presentation.blocks import Block, Column, Fold, Table, Text


def absorption_blocks(question: Question) -> list[Block]:
    """Nothing if no state is transient."""
    if classes(question.chain).recurrent.all():
        return []
    return or_its_limit(lambda: _tables(question))


def _tables(question: Question) -> list[Block]:
    chain = question.chain
    result = absorption(chain)
    starts = state_column(chain, result.transient, "From")
    visits = "Expected visits" if question.in_steps else "Expected time"
    ends = [
        Column(f"Ends in {class_text(chain, label, 3)}", wide_cells(chances), "heat")
        for label, chances in enumerate(result.by_class or ())
    ]
    mean = Column(
        "Mean steps" if question.in_steps else "Mean time",
        wide_cells(result.mean),
        tip="Until the chain enters a closed class.",
    )
    blocks: list[Block] = [Table("Absorption probabilities", [starts, *ends, mean])]
    if result.by_class is None:
        limit = f"With more than {CLASSES_LIMIT} closed classes, the probability of ending in each"
        blocks.append(Text(f"{limit} is given from the start only, under Long run.", "note"))
    if result.visits_to is None:
        counts = Column(visits, wide_cells(visits_from(chain, question.start)))
        title = f"{visits} from {question.start_words}"
        return [
            *blocks,
            Table(title, [state_column(chain, result.transient), counts]),
            Text(f"Up to {VISITS_LIMIT} transient states, this is given from every start.", "note"),
        ]
    columns = [
        Column(chain.states[state], wide_cells(counts))
        for state, counts in zip(result.transient, result.visits_to, strict=True)
    ]
    tables = [*blocks, Table(f"{visits} in each transient state", [starts, *columns])]
    return [*tables, *_as_fractions(chain, starts, [each.name for each in ends], visits)]


def _as_fractions(chain: Chain, starts: Column, ends: list[str], title: str) -> list[Block]:
    visits = exact_visits(chain) if is_quick(chain) else None
    if visits is None or chain.exact is None:
        return []
    labels, states = classes(chain).labels, sorted(visits[0])
    chances = [[Fraction(0)] * len(visits) for _ in ends]
    for row, counts in enumerate(visits):
        for state, count in counts.items():
            for target, value in chain.exact[state].items():
                if labels[target] < len(ends):
                    chances[labels[target]][row] += count * value
    columns = [[row[state] for row in visits] for state in states]
    if not all(is_readable(value) for column in chances + columns for value in column):
        return []
    names = [chain.states[state] for state in states]
    tables = [
        Table("Absorption probabilities, exactly", [starts, *map(Column, ends, chances)]),
        Table(f"{title}, exactly", [starts, *map(Column, names, columns)]),
    ]
    return [Fold("Absorption as fractions", tables)]
