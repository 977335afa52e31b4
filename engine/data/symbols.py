"""Text that is no table: one run of values, words or letters."""

import re
from statistics import median

import polars as pl

from engine.data import separators, words
from engine.data.recipe import Form

SPACE = "␣"
_WORD = r"[\p{L}\p{M}\p{N}]+(?:['’-][\p{L}\p{M}\p{N}]+)*"
_FASTA = re.compile(r"\s*>[^\n]*\n[A-Za-z*-]{4,}\s*(\n|\Z)")
_LISTING = re.compile(
    r"\s*(?:\w+ *(?:=|<-) *)?(?:c\(|(?:np\.)?array\(\[|\[)([^\[\](){}]++)(?:\]\)?|\))\s*"
)
_R_MARGIN = re.compile(r"^ *\[\d+\]|^Levels:.*", re.MULTILINE)
_HEAD = 20_000


def without_brackets(text: str) -> str:
    """The values of a list as Python or R writes or prints it, on one line. Otherwise nothing."""
    if re.match(r" *\[1\] ", text):
        return " ".join(_R_MARGIN.sub("", text).split())
    listing = _LISTING.fullmatch(text)
    return " ".join(listing[1].split()) if listing else ""


def guess_form(text: str, separator: str, from_csv: bool) -> Form:
    head = text[:_HEAD]
    lines = [line.strip() for line in head.split("\n") if line.strip()]
    if len(lines) == 1 and (end := text.find("\n", _HEAD)) > 0:
        lines += text[end : end + _HEAD].strip().splitlines()[:1]
    if not lines or re.search(rf"[^\s<>=-]{separators.ARROW}[^\s=]", "|".join(lines[:5])):
        return Form.TABLE
    if _FASTA.match(head):
        return Form.LETTERS
    if all(re.fullmatch(r"[^\W_]+", line) for line in lines):
        alphabet = len(set("".join(lines)))
        long = median(map(len, lines)) >= 20 or (len(lines) == 1 and len(lines[0]) > 2 * alphabet)
        distinct = len(set(lines)) > len(lines) / 2
        return (
            Form.LETTERS if long and distinct and (alphabet <= 10 or not from_csv) else Form.TABLE
        )
    if not from_csv and _is_prose(head, lines):
        return Form.LETTERS
    if separator in (separators.NONE, separators.ALIGNED):
        return Form.TABLE
    rows = [_cells(line, separator) for line in lines]
    if len(rows) == 1:
        only_names = (
            from_csv and len(set(rows[0])) == len(rows[0]) and any(map(words.is_heading, rows[0]))
        )
        return Form.TABLE if only_names else Form.VALUES
    widths = list(map(len, rows))
    wrapped = len(rows) > 2 and len(set(widths[:-1])) == 1 and widths[-1] < widths[0] >= 8
    numeric = all(re.fullmatch(r"[-+.\deE]+", cell) for row in rows for cell in row)
    whole = len(text) <= _HEAD and separator == separators.SPACES
    labels = {cell for row in rows[1:] for cell in row[1:]}
    is_run = numeric or {row[0] for row in rows} <= labels
    return Form.VALUES if wrapped and is_run and whole else Form.TABLE


def _cells(line: str, separator: str) -> list[str]:
    return line.split() if separator == separators.SPACES else line.split(separator)


def _is_prose(head: str, lines: list[str]) -> bool:
    tokens = head.lower().split()
    wordy = sum(bool(re.fullmatch(r"\W*[^\W\d]+(['’-]\w+)*\W*", token)) for token in tokens)
    varied = len(set(tokens)) > max(12, 0.15 * len(tokens))
    commas = sum(token.endswith((",", ";")) for token in tokens)
    if not (varied and wordy > 0.9 * len(tokens) and commas < 0.3 * len(tokens)):
        return False
    return median(len(line.split()) for line in lines) > 4 and "\t" not in head


def split_symbols(text: str, form: Form, separator: str, fold_case: bool) -> pl.DataFrame:
    """One symbol a row. There is a column “sequence” too if the text holds several."""
    if form is Form.VALUES:
        return _values(text, separator)
    if form is Form.WORDS:
        found = pl.Series("word", [text]).str.extract_all(_WORD).explode().drop_nulls()
        return (found.str.to_lowercase() if fold_case else found).to_frame()
    pieces = pl.DataFrame({"letter": _runs_of_letters(text, fold_case)}, {"letter": pl.String})
    letters = pieces.with_row_index("sequence", 1).with_columns(
        pl.col("sequence").cast(pl.String), pl.col("letter").str.split("")
    )
    letters = letters.explode("letter").drop_nulls()
    return letters if pieces.height > 1 else letters.drop("sequence")


def _values(text: str, separator: str) -> pl.DataFrame:
    whole = pl.Series("value", [text.strip()])
    if separator in (separators.SPACES, separators.ALIGNED):
        cells = whole.str.extract_all(r'"[^"\n]*"|\S+').explode().drop_nulls()
    else:
        mark = "\n" if separator == separators.NONE else separator
        joined = whole.str.replace_all(rf"(?:{re.escape(mark)})? *\n\s*", mark).str.strip_chars_end(
            mark
        )
        cells = joined.str.split(mark).explode().str.strip_chars()
    cells = cells.str.replace(r"""^["'](.*)["']$""", "$1")
    if len(cells) > 3 and words.is_heading(cells[0]) and (cells == cells[0]).sum() == 1:
        cells = cells[1:].alias(cells[0])
    return cells.to_frame()


def _runs_of_letters(text: str, fold_case: bool) -> list[str]:
    if _FASTA.match(text):
        records = re.split(r"^>.*\n", text, flags=re.MULTILINE)
        runs = ["".join(record.split()) for record in records if record.strip()]
        return [run.upper() for run in runs] if fold_case else runs
    lines = text.split()
    if " " not in text.strip()[:_HEAD]:
        # Lines of one length, then a shorter one, are one long line that was wrapped.
        lengths = set(map(len, lines[:-1]))
        wrapped = len(lengths) == 1 and len(lines[-1]) < min(lengths) >= 40
        return ["".join(lines)] if wrapped else lines
    spaced = pl.Series([text.lower() if fold_case else text]).str.replace_all(r"['’]", "")
    return [spaced.str.replace_all(r"[^\p{L}\p{M}]+", SPACE).str.strip_chars(SPACE)[0]]
