"""Decides whether entries are probabilities, percentages, counts or rates, and builds the model."""

import re
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from engine import limits
from engine.arrays import Bools, Floats
from engine.chain import Chain, Kind
from engine.errors import FormulaError, MarkovError
from engine.expressions import evaluate, names, parse
from engine.formats import cells
from engine.formats.entries import Entries, Meaning
from engine.formats.opened import Opened
from engine.model import Edge, Model, is_drawable, is_rest
from engine.presentation.numbers import formula_text, listed
from engine.rounding import FLOAT_NOISE, LARGEST_RESCALE, allowed_error

_UNKNOWN = re.compile(r"n/?a|nan|null|none|#.*|\?+|[-+]?inf(inity)?", re.IGNORECASE)
_UNSEEN = re.compile(r"NA|NaN|nan")
_DATE = re.compile(r"\d\d?[- ][A-Z][a-z]{2}|[A-Z][a-z]{2}-\d\d|\d{4}-\d\d-\d\d.*")
_TOTALS = {Meaning.PROBABILITIES: 1.0, Meaning.PERCENTAGES: 100.0, Meaning.RATES: 0.0}
_READ_AS = {
    Meaning.PERCENTAGES: "The entries were read as percentages.",
    Meaning.COUNTS: "The entries were read as counts, and each row was divided by its total.",
    Meaning.RATES: "The entries were read as rates, in continuous time.",
}


def interpret(entries: Entries, transpose: bool = False) -> Opened:
    size = len(entries.names)
    limits.require_within(size, limits.STATES, "states")
    entries = _without_unknowns(entries.transposed() if transpose else entries)
    if not np.isfinite(entries.values).all():
        return _with_formulas(entries)
    if not entries.values.any() and entries.meaning is not Meaning.RATES:
        raise MarkovError("Every entry is 0 or empty, so there is no chain here.")
    meaning = entries.meaning or _guess(entries)
    filled = _filled_rows(entries)
    rounded, wrong = _misses(entries, meaning)
    if wrong.any() and _columns_fit(entries, meaning) and not transpose:
        return _transposed_draft(entries, meaning)
    _refuse_negatives(entries, meaning)
    totals = entries.row_totals(entries.values)
    drawable = is_drawable(size, int(np.count_nonzero(entries.values) + size - filled.sum()))
    if wrong.any() and (meaning is Meaning.RATES or not drawable):
        row = int(wrong.argmax())
        raise MarkovError(
            f"Row “{entries.names[row]}” sums to {totals[row]:.12g}, not {_TOTALS[meaning]:g}."
        )
    notes = (
        *entries.notes,
        *([_READ_AS[meaning]] if meaning in _READ_AS else []),
        *_rounding_notes(entries.names, rounded, totals, meaning),
        *_absorbing_notes(entries.names, ~filled, meaning),
    )
    if drawable:
        return Opened(_drawn(entries, meaning, rounded, filled), notes)
    return Opened(_in_arrays(entries, meaning, totals, filled), notes)


def _filled_rows(entries: Entries) -> Bools:
    return entries.row_totals(np.abs(entries.values)) > 0


def _without_unknowns(entries: Entries) -> Entries:
    """NaN fills a row of no counts that was divided by its total, and a pivot table's unseen pairs.

    It is read as 0 only there: in whole rows, among counts, or where the row is complete anyway.
    """
    unknown = np.isnan(entries.values)
    if not unknown.any():
        return entries
    codes, texts = cells.factorised(cells.picked(entries.texts, np.flatnonzero(unknown)))
    unknown[unknown.copy()] = np.array([bool(_UNKNOWN.fullmatch(text)) for text in texts])[codes]
    whole = np.bincount(entries.sources[unknown], minlength=len(entries.names))
    is_zero = whole == len(entries.names)
    known = entries.only(np.flatnonzero(~unknown))
    if known.values.any() and np.isfinite(known.values).all():
        complete = _filled_rows(known) & ~_misses(known, known.meaning or _guess(known))[1]
        if (complete & (whole > 0)).any() and all(map(_UNSEEN.fullmatch, texts)):
            is_zero |= complete
            entries = replace(entries, notes=(*entries.notes, f"{texts[0]} was read as 0."))
    return entries.only(np.flatnonzero(~unknown | ~is_zero[entries.sources]))


def _guess(entries: Entries) -> Meaning:
    def near(table: Entries, total: float) -> float:
        sums = table.row_totals(table.values)[_filled_rows(table)]
        return float(np.mean(np.abs(sums - total) <= (LARGEST_RESCALE + FLOAT_NOISE) * total))

    diagonal = entries.values[entries.sources == entries.targets]
    if (diagonal < 0).any() and not (diagonal > 0).any():
        return Meaning.RATES
    if near(entries, 100) >= 0.5 or near(entries.transposed(), 100) == 1:
        return Meaning.PERCENTAGES
    whole = not (entries.values % 1).any()
    if whole and entries.row_totals(entries.values).max() > 1:
        return Meaning.COUNTS
    return Meaning.PROBABILITIES


def _misses(entries: Entries, meaning: Meaning) -> tuple[Bools, Bools]:
    """The rows that miss their total through rounding, and those that miss it by more."""
    nowhere = np.zeros(len(entries.names), dtype=bool)
    if meaning is Meaning.COUNTS:
        return nowhere, nowhere
    total, checked = _TOTALS[meaning], _filled_rows(entries)
    scale = np.full(len(nowhere), total)
    if meaning is Meaning.RATES:
        on_diagonal = entries.sources == entries.targets
        scale = np.abs(entries.row_totals(entries.values * on_diagonal))
        checked &= scale.any()
    errors = np.abs(entries.row_totals(entries.values) - total)
    missed = checked & (errors > FLOAT_NOISE * scale)
    near = missed & (errors <= allowed_error(np.inf, scale))
    if near.any():
        near &= errors <= allowed_error(_place_totals(entries, near), scale)
    return near, missed & ~near


def _place_totals(entries: Entries, rows: Bools) -> Floats:
    """Trailing zeros are often dropped, so a row's longest entry shows how it was printed: to a
    number of decimals or, if there are three or more, perhaps of significant digits."""
    chosen = entries.only(np.flatnonzero(rows[entries.sources]))
    places = cells.last_places(chosen.texts)
    sizes = np.abs(chosen.values)
    printed = (places > 0) & ((sizes > 0) | (places < 1))
    finest = np.ones(len(rows))
    np.minimum.at(finest, chosen.sources[printed], places[printed])
    magnitudes = 10.0 ** np.floor(np.log10(np.maximum(sizes, 1e-300))) * (printed & (sizes > 0))
    relative = np.ones(len(rows))
    leading = magnitudes > 0
    np.minimum.at(relative, chosen.sources[leading], places[leading] / magnitudes[leading])
    by_digits = chosen.row_totals(magnitudes) * relative * (relative < 0.02)
    totals: Floats = np.maximum(chosen.row_totals(printed.astype(float)) * finest, by_digits)
    return totals


def _columns_fit(entries: Entries, meaning: Meaning) -> bool:
    turned = entries.transposed()
    if _misses(turned, meaning)[1].any():
        return False
    # An empty column would become an absorbing state, which is too convenient to be evidence.
    return meaning is Meaning.RATES or bool(_filled_rows(turned).mean() > 0.5)


def _transposed_draft(entries: Entries, meaning: Meaning) -> Opened:
    note = (
        f"The columns sum to {_TOTALS[meaning]:g} and the rows don't, so the matrix looks "
        "transposed: each row should hold the moves out of one state."
    )
    size = len(entries.names)
    if not is_drawable(size, len(entries.values)):
        raise MarkovError(f"{note} Transpose it with “markovlab convert --transpose”.")
    as_steps = Meaning.PROBABILITIES if meaning is Meaning.RATES else meaning
    draft = _drawn(entries, as_steps, np.zeros(size, bool), np.ones(size, bool))
    return Opened(draft, (note, *entries.notes), looks_transposed=True)


def _refuse_negatives(entries: Entries, meaning: Meaning) -> None:
    negative = entries.values < 0
    if meaning is Meaning.RATES:
        negative &= entries.sources != entries.targets
    if negative.any():
        index = int(negative.argmax())
        raise MarkovError(
            f"{entries.place(index)} is {entries.texts[index]}, and cannot be negative."
        )


def _some(states: Sequence[str], rows: Bools) -> str:
    chosen = np.flatnonzero(rows)
    return listed([f"“{states[row]}”" for row in chosen[:6]] + [""] * len(chosen[6:]))


def _rounding_notes(
    states: Sequence[str], rows: Bools, totals: Floats, meaning: Meaning
) -> list[str]:
    if not (count := int(rows.sum())):
        return []
    sums = listed([f"{total:.10g}" for total in totals[rows][:6]])
    amount = f"summed to {sums}" if count <= 6 else f"missed {_TOTALS[meaning]:g}"
    subject, verb = ("Row", "was") if count == 1 else ("Rows", "were")
    mended = "the diagonal was recomputed" if meaning is Meaning.RATES else f"{verb} rescaled"
    return [f"{subject} {_some(states, rows)} {amount} through rounding, and {mended}."]


def _absorbing_notes(states: Sequence[str], rows: Bools, meaning: Meaning) -> list[str]:
    if not rows.any():
        return []
    lacking = "no counts" if meaning is Meaning.COUNTS else "no transitions out"
    if rows.sum() == 1:
        return [f"State {_some(states, rows)} has {lacking}, so it is absorbing."]
    return [f"States {_some(states, rows)} have {lacking}, so they are absorbing."]


def _exact(formula: str) -> Fraction:
    return Fraction(evaluate(parse(formula)))


def _formulas(entries: Entries) -> dict[Edge, str]:
    """The non-zero entries as typed, with any repeated pair added up."""
    formulas: dict[Edge, str] = {}
    kept = entries.only(np.flatnonzero(entries.values))
    pairs = zip(kept.sources.tolist(), kept.targets.tolist(), strict=True)
    for edge, text in zip(pairs, kept.texts, strict=True):
        formula = cells.as_formula(text)
        if edge in formulas:
            formula = formula_text(_exact(formulas[edge]) + _exact(formula))
        formulas[edge] = formula
    return dict(sorted(formulas.items()))


def _drawn(entries: Entries, meaning: Meaning, rounded: Bools, filled: Bools) -> Model:
    edges = _formulas(entries)
    if meaning is Meaning.RATES:
        rates = {edge: formula for edge, formula in edges.items() if edge[0] != edge[1]}
        return Model.from_formulas(entries.names, rates, Kind.RATES)
    divided = filled if meaning is Meaning.COUNTS else rounded
    exact = {edge: _exact(formula) for edge, formula in edges.items() if divided[edge[0]]}
    totals = [Fraction(0)] * len(entries.names)
    for (source, _), amount in exact.items():
        totals[source] += amount
    if meaning is Meaning.PERCENTAGES:
        edges = {xy: f"({p})%" if "/" in p else p.rstrip("%") + "%" for xy, p in edges.items()}
    for edge, amount in exact.items():
        total = totals[edge[0]]
        plain = meaning is Meaning.COUNTS and amount < total < 10**15
        whole = amount.denominator == total.denominator == 1
        edges[edge] = f"{amount}/{total}" if plain and whole else formula_text(amount / total)
    edges |= {(row, row): "1" for row in np.flatnonzero(~filled).tolist()}
    return Model.from_formulas(entries.names, edges)


def _in_arrays(entries: Entries, meaning: Meaning, totals: Floats, filled: Bools) -> Model:
    from scipy.sparse import csr_array

    sources, targets = entries.sources, entries.targets
    if meaning is Meaning.RATES:
        kind, values = Kind.RATES, entries.values * (sources != targets)
    else:
        kind, empty = Kind.STEPS, np.flatnonzero(~filled)
        values = np.append(
            entries.values / np.where(filled, totals, 1)[sources], [1.0] * len(empty)
        )
        sources, targets = np.append(sources, empty), np.append(targets, empty)
    places = sources.astype(np.int32), targets.astype(np.int32)
    matrix = csr_array((values, places), shape=(len(filled), len(filled)))
    if len(values) > len(filled) ** 2 / 4:
        matrix = matrix.toarray()
    return Model(kind, arrays=Chain.from_matrix(matrix, entries.names, kind))


def _with_formulas(entries: Entries) -> Opened:
    drawable = is_drawable(len(entries.names), len(entries.values))
    for index in np.flatnonzero(~np.isfinite(entries.values)).tolist():
        text = entries.texts[index]
        if _DATE.fullmatch(text):
            raise MarkovError(
                f"{entries.place(index)} is the date “{text[:60]}”. A spreadsheet does that to a "
                "fraction such as 1/5. Type it there as =1/5."
            )
        if not drawable or cells.is_number(text) or not _is_formula(text):
            raise MarkovError(f"{entries.place(index)} is “{text[:60]}”, which is not a number.")
    edges = _formulas(entries)
    diagonal = [formula for (source, target), formula in edges.items() if source == target]
    negative = diagonal and all(formula.startswith(("-", "−")) for formula in diagonal)
    notes = list(entries.notes)
    if entries.meaning is Meaning.RATES or negative:
        rates = {edge: formula for edge, formula in edges.items() if edge[0] != edge[1]}
        model = Model.from_formulas(entries.names, rates, Kind.RATES)
        notes.append(_READ_AS[Meaning.RATES])
    else:
        empty = ~_filled_rows(replace(entries, values=np.nan_to_num(entries.values, nan=1)))
        edges |= {(row, row): "1" for row in np.flatnonzero(empty).tolist()}
        model = Model.from_formulas(entries.names, edges)
        notes += _absorbing_notes(entries.names, empty, Meaning.PROBABILITIES)
    if model.parameters:
        values = listed([f"{name} = {formula_text(value)}" for name, value in model.values.items()])
        notes.append(f"The entries hold formulas, and the file gives no values. For now, {values}.")
    return Opened(model, tuple(notes))


def _is_formula(text: str) -> bool:
    """A stray word or a slip such as 0.2x is likelier to be a mistake than a parameter."""
    if is_rest(text):
        return True
    if _UNKNOWN.fullmatch(text) or re.fullmatch(r"[\d.]*\.\d+ ?[a-zA-Z]+|[a-zA-Z ]{7,}", text):
        return False
    try:
        formula = parse(cells.as_formula(text))
        if not names(formula):
            evaluate(formula)
    except FormulaError:
        return False
    return True
