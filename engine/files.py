"""Reading and writing users' files."""

import math
import os
import secrets
import shutil
from collections.abc import Iterable
from pathlib import Path

from engine import limits
from engine.errors import MarkovError

RESOURCES = Path(__file__).resolve().parent.parent / "resources"


def read_bytes(path: Path) -> bytes:
    try:
        limits.require_within(path.stat().st_size, limits.FILE_BYTES, "bytes")
        return path.read_bytes()
    except OSError as error:
        raise MarkovError(f"Cannot read {path}: {error.strerror}.") from error


def decode(data: bytes) -> str:
    from charset_normalizer import from_bytes

    # Unrestricted, the library misnames short Windows-1252 files.
    matches = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=math.inf)
    # It may also rank Windows-1252 first for a few Greek or Chinese names in valid UTF-8.
    match = min(matches, key=lambda each: "utf_8" not in each.could_be_from_charset, default=None)
    if match is None:
        raise MarkovError("This is not text in UTF-8, UTF-16 or Windows-1252.")
    return str(match)


def write_atomically(path: Path, content: str | bytes | Iterable[str | bytes]) -> None:
    """Replace the file whole or not at all. Text is written as UTF-8."""
    pieces = [content] if isinstance(content, str | bytes) else content
    target = path.resolve()
    draft = target.with_name(f".{secrets.token_hex(6)}.part")
    try:
        try:
            if target.exists() and not os.access(target, os.W_OK):
                raise PermissionError(0, "the file is read-only")
            with draft.open("xb") as stream:
                for piece in pieces:
                    stream.write(piece.encode() if isinstance(piece, str) else piece)
                stream.flush()
                os.fsync(stream.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            if draft.exists():
                draft.unlink()
    except OSError as error:
        raise MarkovError(f"Cannot write {path}: {error.strerror}. Nothing was changed.") from error
