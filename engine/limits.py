"""The sizes that the product promises to handle."""

from engine.errors import LimitError

STATES = 2_000_000
TRANSITIONS = 20_000_000
FILE_BYTES = 1_000_000_000
FORMULA_LENGTH = 2_000
FORMULA_DEPTH = 50
DRAWN_STATES = 2_000
DRAWN_EDGES = 20_000


def require_within(amount: int, limit: int, things: str) -> None:
    if amount > limit:
        raise LimitError(f"This has {amount:,} {things}, and the limit is {limit:,}.")
