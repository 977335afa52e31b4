"""markovlab convert: write a chain in another format."""

import argparse
import sys
from pathlib import Path

from engine.cli.chain_source import add_reading_arguments, chosen_model
from engine.cli.output import print_json
from engine.formats import COPIES, WRITERS, write_model
from engine.layout import laid_out

_COPIES = {name.lower(): copy for name, copy in COPIES.items()}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="a chain file, matrix or edge list")
    parser.add_argument(
        "out",
        help=f"a file ending with {', '.join(WRITERS)}; or {', '.join(_COPIES)} to print code",
    )
    add_reading_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print what was written, as JSON")


def run(arguments: argparse.Namespace) -> None:
    model = chosen_model(arguments)
    if copy := _COPIES.get(arguments.out.lower()):
        print(copy(model), end="")
        return
    out = Path(arguments.out)
    notes = write_model(laid_out(model) if out.suffix.lower() == ".chain" else model, out)
    for note in notes:
        print(f"note: {note}", file=sys.stderr)
    if arguments.json:
        print_json({"written": str(out), "kind": model.kind.value, "states": model.names})
