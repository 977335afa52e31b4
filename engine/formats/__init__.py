"""Reads and writes chains. Each format's module is imported only when it is needed."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from engine import files
from engine.building import to_chain
from engine.chain import Chain
from engine.errors import LimitError, MarkovError
from engine.formats import chain_file
from engine.formats.opened import Opened as Opened
from engine.model import Model
from engine.presentation.numbers import formula_text, listed


@dataclass(frozen=True)
class Format:
    """`place` is "module:function", within this package. It gives text, whole or in pieces."""

    title: str
    place: str

    def __call__(self, model: Model) -> Any:
        module, _, name = self.place.partition(":")
        return getattr(importlib.import_module(f"engine.formats.{module}"), name)(model)


WRITERS = {
    ".chain": Format("Markov Lab chain", "chain_file:dumps"),
    ".csv": Format("CSV", "delimited:write_csv"),
    ".tsv": Format("Tab-separated text", "delimited:write_tsv"),
    ".tra": Format("PRISM transitions", "prism:write"),
    ".json": Format("PyDTMC JSON", "pydtmc:write"),
    ".dot": Format("Graphviz DOT", "dot:write"),
    ".tex": Format("TikZ picture, as a LaTeX document", "tikz:document"),
    ".tikz": Format("TikZ picture, to input", "tikz:picture"),
    ".py": Format("NumPy", "snippets:numpy_text"),
    ".r": Format("R", "snippets:r_text"),
    ".m": Format("MATLAB", "snippets:matlab_text"),
}
COPIES: dict[str, Callable[[Model], str]] = {
    "NumPy": WRITERS[".py"],
    "R": WRITERS[".r"],
    "MATLAB": WRITERS[".m"],
    "LaTeX": Format("LaTeX", "snippets:latex_matrix"),
    "TikZ": WRITERS[".tikz"],
}
OPEN_SUFFIXES = (".chain", ".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods", ".json", ".tra")
_ALIASES = {".gv": ".dot", ".txt": ".tsv"}
_KEEP_FORMULAS = (".chain", ".dot", ".tex", ".tikz")


def read_model(path: Path | str, transpose: bool = False) -> Opened:
    path = Path(path)
    try:
        if path.suffix.lower() == ".chain":
            if transpose:
                raise MarkovError("Only a matrix or an edge list can be transposed.")
            return Opened(chain_file.loads(files.decode(files.read_bytes(path))))
        from engine.formats.reading import read_file

        return read_file(path, transpose)
    except MarkovError as error:
        if path.name in str(error):
            raise
        kind = LimitError if isinstance(error, LimitError) else MarkovError
        raise kind(f"{path.name}: {error}") from error


def read_text(text: str, transpose: bool = False) -> Opened:
    """Pasted text: any text format, or a matrix in NumPy, MATLAB, R or LaTeX."""
    from engine.formats import reading

    return reading.read_text(text, transpose)


def holds_chain(path: Path | str) -> bool:
    """Whether a file belongs in the editor, and not on the Data tab."""
    path = Path(path)
    if path.suffix.lower() in (".chain", ".tra", ".json"):
        return True
    if path.suffix.lower() in (".fit", ".parquet", ".pq"):
        return False
    from engine.formats import reading

    return reading.holds_chain(path)


def load_chain(path: Path | str, transpose: bool = False) -> Chain:
    """The chain in a file. Its `notes` say what was assumed or mended."""
    opened = read_model(path, transpose)
    if opened.looks_transposed:
        raise MarkovError(f"{opened.notes[0]} Pass transpose=True.")
    chain = to_chain(opened.model)
    return replace(chain, notes=(*opened.notes, *chain.notes))


def write_model(model: Model, path: Path | str) -> tuple[str, ...]:
    """Write in the format that the suffix names, and say what that format cannot keep."""
    path = Path(path)
    suffix = _ALIASES.get(path.suffix.lower(), path.suffix.lower())
    if suffix not in WRITERS:
        raise MarkovError(
            f"Cannot tell the format of {path.name}. End it with {', '.join(WRITERS)}."
        )
    files.write_atomically(path, WRITERS[suffix](model))
    if not model.parameters or suffix in _KEEP_FORMULAS:
        return ()
    values = listed([f"{name} = {formula_text(value)}" for name, value in model.values.items()])
    return (f"This format holds numbers only, so the formulas were evaluated at {values}.",)
