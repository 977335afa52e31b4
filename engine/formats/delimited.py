"""Writes CSV and TSV: a labelled matrix, or an edge list when that would be mostly zeros."""

import re
from collections.abc import Iterator

from engine import limits
from engine.building import to_chain
from engine.chain import Kind
from engine.formats.printing import edge_lines
from engine.model import Model
from engine.presentation.escaping import spreadsheet_text
from engine.presentation.numbers import formula_text
from engine.progress import checkpoint


def _cell(name: str) -> str:
    text = spreadsheet_text(name)
    return text if re.fullmatch(r"[\w.+-]+", text) else '"' + text.replace('"', '""') + '"'


def write(model: Model, separator: str) -> Iterator[str]:
    chain = to_chain(model)
    names = list(map(_cell, chain.states))
    # Without this mark, Excel reads UTF-8 as Windows-1252.
    yield "" if all(map(str.isascii, names)) else "\ufeff"
    if chain.size > limits.DRAWN_STATES:
        amount = "rate" if chain.kind is Kind.RATES else "probability"
        yield separator.join(["from", "to", amount]) + "\n"
        yield from edge_lines(chain, separator, names)
        return
    yield separator.join(["from", *names]) + "\n"
    for name, row in zip(names, chain.dense(), strict=True):
        checkpoint()
        entries = (formula_text(value) if value else "0" for value in row.tolist())
        yield separator.join([name, *entries]) + "\n"


def write_csv(model: Model) -> Iterator[str]:
    return write(model, ",")


def write_tsv(model: Model) -> Iterator[str]:
    return write(model, "\t")
