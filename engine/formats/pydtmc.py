"""PyDTMC's JSON: a list of records with state_from, state_to and probability."""

import json
from collections.abc import Iterator

import numpy as np

from engine.building import to_chain
from engine.chain import Kind
from engine.errors import MarkovError
from engine.formats.edge_list import from_columns
from engine.formats.entries import Entries, Meaning
from engine.json_text import Field
from engine.model import Model

_KEYS = ("state_from", "state_to", "probability")
_MOST_STATES = 1_000


def read(document: Field) -> Entries:
    records = document.items()
    sources, targets, amounts = ([each[key].formula().strip() for each in records] for key in _KEYS)
    lines = np.arange(1, len(records) + 1)
    return from_columns(sources, targets, amounts, lines, Meaning.PROBABILITIES, tidy=False)


def write(model: Model) -> Iterator[str]:
    if model.kind is Kind.RATES:
        raise MarkovError("PyDTMC's format holds probabilities, not rates. Use CSV or PRISM.")
    rows = to_chain(model).dense("PyDTMC's format", _MOST_STATES)
    records = (
        json.dumps(dict(zip(_KEYS, (source, target, value), strict=True)))
        for source, row in zip(model.names, rows.tolist(), strict=True)
        for target, value in zip(model.names, row, strict=True)
    )
    yield "[\n" + ",\n".join(records) + "\n]\n"
