"""Reads and writes chains. Each format's module is imported only when it is needed."""

from pathlib import Path

from engine import files
from engine.building import to_chain
from engine.chain import Chain
from engine.formats import chain_file
from engine.formats.opened import Opened as Opened
from engine.model import Model


def read_model(path: Path | str, transpose: bool = False) -> Opened:
    return Opened(chain_file.loads(files.decode(files.read_bytes(Path(path)))))


def load_chain(path: Path | str) -> Chain:
    return to_chain(read_model(path).model)


def write_model(model: Model, path: Path | str) -> tuple[str, ...]:
    files.write_atomically(Path(path), chain_file.dumps(model))
    return ()
