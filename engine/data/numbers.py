"""Reads numbers as people and spreadsheets write them."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from engine.arrays import Floats

# Marks that publishers put after a value, such as * for an estimate.
_FLAGS = r"\s*[*#†‡]+$"
_CURRENCY = r"[$€£¥]\s?|\s?[$€£¥]"
_UNIT = r"^[-+(]?[\d.,' ]*\d\)?\s?(%|°?\p{L}[\p{L}/°23]{0,9}|°)$"
_POINT_PROOF = r"^[-+]?(\d*\.(\d{1,2}|\d{4,})|(0|\d{4,})?\.\d+|.*,\d{3}(\.\d+|,\d{3}))$"
_COMMA_PROOF = r"^[-+]?(\d+,(\d{1,2}|\d{4,})|(0|\d{4,}),\d+|.*\.\d{3}(,\d+|\.\d{3}))$"
_EITHER = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"


@dataclass(frozen=True)
class Style:
    """How one column writes its numbers."""

    decimal: str = "."
    unit: str = ""


def _bare(texts: pl.Series, unit: str = "") -> pl.Series:
    plain = texts.str.normalize("NFKC").str.replace_all("[−–]", "-").str.replace(_FLAGS, "")
    plain = plain.str.replace(_CURRENCY, "").str.strip_suffix(unit).str.strip_chars()
    return plain.str.replace(r"^\((.*)\)$", "-$1").str.replace(r"^([\d.,]+)-$", "-$1")


def common_unit(sample: pl.Series) -> str:
    """A unit after nearly every value, as in 12 mm. Mixed units are not numbers to compare."""
    units = _bare(sample).str.extract(_UNIT).drop_nulls()
    if not len(units):
        return ""
    unit: str = units.mode().sort()[0]
    bare = sample.cast(pl.Float64, strict=False).drop_nulls()
    is_code = len(unit) == 1 and unit.isalpha() and sample.n_unique() < 12
    shared = len(units.filter(units == unit)) >= 0.9 * (len(units) + len(bare.filter(bare != 0)))
    return unit if shared and not is_code and unit not in ("st", "nd", "rd", "th") else ""


def proven_decimal(sample: pl.Series, unit: str = "") -> str | None:
    """The decimal mark, if some value can be read in only one way."""
    bare = _bare(sample, unit).str.replace(r"[eE][-+]?\d+$", "00000").str.replace_all("[ '’]", "")
    points, commas = (bare.str.contains(each).sum() for each in (_POINT_PROOF, _COMMA_PROOF))
    return None if points == commas else "." if points > commas else ","


def doubtful(sample: pl.Series) -> pl.Series:
    """The values such as 1,234, which may be a little over one or a little over a thousand."""
    return sample.filter(sample.str.contains(_EITHER))


def read_numbers(texts: pl.Series, style: Style) -> Floats:
    """NaN where a cell is not a finite number."""
    if style.decimal == ".":
        quick = texts.cast(pl.Float64, strict=False)
    else:
        swapped = texts.str.replace(".", "_", literal=True).str.replace(",", ".", literal=True)
        quick = swapped.cast(pl.Float64, strict=False)
    numbers: Floats = quick.to_numpy(writable=True)
    if quick.has_nulls():
        odd = quick.is_null().arg_true()
        left = texts.gather(odd)
        distinct = left.unique()
        careful = left.replace_strict(distinct, _carefully(distinct, style))
        numbers[odd.to_numpy()] = careful.cast(pl.Float64).to_numpy()
    numbers[np.isinf(numbers)] = np.nan
    return numbers


def _carefully(texts: pl.Series, style: Style) -> pl.Series:
    group = "," if style.decimal == "." else "."
    cell = pl.col("cell")
    grouped = (
        rf"^[-+]?[1-9]\d{{0,2}}([{group} '’]\d{{2,3}})*[{group} '’]\d{{3}}(\{style.decimal}\d*)?$"
    )
    ungrouped = cell.str.replace_all(f"[{group} '’]", "")
    plain = pl.when(cell.str.contains(grouped)).then(ungrouped).otherwise(cell)
    number = plain.str.replace(style.decimal, ".", literal=True).cast(pl.Float64, strict=False)
    return pl.DataFrame({"cell": _bare(texts, style.unit)}).select(number).to_series()
