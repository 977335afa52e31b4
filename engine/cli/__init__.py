"""The command line. Each command is a module with `add_arguments(parser)` and `run(arguments)`."""

import argparse
import importlib
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from engine.errors import MarkovError

COMMANDS = {
    "solve": "long-run behaviour, detailed balance and hitting times of a chain",
    "simulate": "sample paths of a chain",
    "fit": "compare models of a data file",
    "convert": "write a chain in another format",
}
BAD_INPUT = 2


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise MarkovError(f"{message}. See “{self.prog} --help”.")


def usage() -> str:
    commands = "".join(f"  {name:<10}{summary}\n" for name, summary in COMMANDS.items())
    return (
        "usage: markovlab [FILE]        open the window, on a chain or a dataset\n"
        "       markovlab COMMAND ...   work without a window; each command has --help\n\n"
        f"{commands}"
    )


def run(command: str, arguments: Sequence[str]) -> int:
    """Run one command, and return the exit status."""
    module = importlib.import_module(f"engine.cli.{command}")
    parser = _Parser(prog=f"markovlab {command}", description=COMMANDS[command])
    module.add_arguments(parser)
    try:
        module.run(parser.parse_args(arguments))
        sys.stdout.flush()
    except MarkovError as error:
        print(f"markovlab: {error}", file=sys.stderr)
        return BAD_INPUT
    except BrokenPipeError:
        # The reader, such as `head`, has all it wants. Python would complain again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 0
