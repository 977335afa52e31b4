"""Edits made through the matrix: typed cells, and blocks pasted from a spreadsheet."""

import csv
import io
import re
from collections.abc import Mapping, Sequence

from engine import limits
from engine.chain import Kind
from engine.edits.edges import check_formula, set_formulas
from engine.edits.formulas import constant_value
from engine.edits.states import add_states
from engine.errors import FormulaError, MarkovError
from engine.layout import row_beside
from engine.model import Edge, Model, is_drawable, is_rest
from engine.presentation.escaping import from_spreadsheet_text, spreadsheet_text
from engine.progress import checkpoint

Block = Sequence[Sequence[str]]
_LONGEST_BLOCK = 500_000
# Brackets, or numbers side by side as in NumPy, MATLAB or CSV. A lone 0,5 is a decimal comma.
_MATRIX_TEXT = re.compile(r"[\[;]|\d,? +[\d.]|,.*,|\.\d+,|^,")


def set_cells(model: Model, cells: Mapping[Edge, str]) -> Model:
    """A blank or a 0 is no edge. The diagonal of a rate matrix follows from its row."""
    formulas = {}
    for edge, text in cells.items():
        checkpoint()
        if model.kind is Kind.RATES and edge[0] == edge[1]:
            continue
        formulas[edge] = "" if not text.strip() or constant_value(text) == 0 else text
        try:
            if formulas[edge]:
                check_formula(text, model.kind)
        except FormulaError as error:
            source, target = map(model.name_of, edge)
            raise MarkovError(f"Row “{source}”, column “{target}”: {error}") from None
    return set_formulas(model, formulas)


def block_text(model: Model, sources: Sequence[int], targets: Sequence[int]) -> str:
    """These entries' formulas for a spreadsheet. The whole matrix comes with its labels."""
    text, labelled = io.StringIO(), len(sources) == len(targets) == len(model.ids) > 0
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    if labelled:
        writer.writerow(map(spreadsheet_text, ["", *model.names]))
    for source in sources:
        checkpoint()
        formulas = [model.edges.get((source, target), "0") for target in targets]
        writer.writerow(map(spreadsheet_text, [model.name_of(source)] * labelled + formulas))
    return text.getvalue()


def split_block(text: str) -> Block:
    """Tab-separated text, as spreadsheets copy it."""
    try:
        rows = csv.reader(io.StringIO(text.rstrip("\r\n"), newline=""), delimiter="\t")
        return [[from_spreadsheet_text(cell.strip()) for cell in row] for row in rows]
    except csv.Error as error:
        raise MarkovError(f"The pasted text is not a block of cells: {error}.") from None


def labels_of(block: Block) -> tuple[Sequence[str], Sequence[str]] | None:
    """The row and column labels, if the first column and first row name the same states."""
    rows = [row[0] for row in block[1:] if row]
    columns = list(block[0][1:]) if block else []
    distinct = len(set(rows)) == len(rows) == len(block) - 1 >= 1 and all(rows)
    if not distinct or sorted(rows) != sorted(columns):
        return None
    # A symmetric block of numbers looks the same, but has a number in its corner.
    return None if constant_value(block[0][0]) is not None else (rows, columns)


def is_block_for(model: Model, text: str) -> bool:
    """Whether text is cells for this chain's matrix, and not a chain of its own to be read."""
    if len(text) > _LONGEST_BLOCK or not text.strip():
        return False
    if "\t" not in text and _MATRIX_TEXT.search(text):
        return False
    block = split_block(text)
    if not is_drawable(0, sum(bool(cell.strip("0.,%")) for row in block for cell in row)):
        return False
    if labels := labels_of(block):
        return set(labels[0]) <= set(model.names)
    # A header row is all words, where a row of formulas would hold a number or a known name.
    words = [cell for cell in block[0] if cell]
    is_header = len(words) > 1 and all(
        cell.isidentifier() and not is_rest(cell) and cell not in model.values for cell in words
    )
    return not (is_header and len(block) > 1)


def paste_block(model: Model, block: Block, row: int, column: int) -> Model:
    """Paste with the top left at these indices, adding states if the block overhangs.

    A block that is labelled with this chain's states goes where its labels say.
    """
    labels = labels_of(block)
    if labels and set(labels[0]) <= set(model.names):
        ids = dict(zip(model.names, model.ids, strict=True))
        sources, targets = ([ids[name] for name in names] for names in labels)
        block = [cells[1:] for cells in block[1:]]
    else:
        size = max(row + len(block), column + max(map(len, block), default=0))
        limits.require_within(size, limits.DRAWN_STATES, "states for the diagram")
        model = add_states(model, row_beside(model, max(size - len(model.states), 0)))
        sources, targets = list(model.ids[row:]), list(model.ids[column:])
    cells = {
        (source, target): text
        for source, texts in zip(sources, block, strict=False)
        for target, text in zip(targets, texts, strict=False)
    }
    return set_cells(model, cells)
