"""Starts Markov Lab: the window, or a command."""

import io
import sys
from pathlib import Path

from engine import cli


def main() -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        match sys.argv[1:]:
            case [command, *arguments] if command in cli.COMMANDS:
                return cli.run(command, arguments)
            case ["-h" | "--help"]:
                print(cli.usage(), end="")
                return 0
            case ["--version"]:
                from importlib.metadata import version

                print("markovlab", version("markovlab"))
                return 0
            case [] | [_] as files if all(Path(file).is_file() for file in files):
                from gui.launch import launch

                return launch(Path(files[0]) if files else None)
            case [word, *rest]:
                expected = "a command" if rest else "a file or a command"
                commands = ", ".join(cli.COMMANDS)
                print(f"markovlab: “{word}” is not {expected} ({commands}).", file=sys.stderr)
    except KeyboardInterrupt:
        return 130
    return cli.BAD_INPUT


if __name__ == "__main__":
    sys.exit(main())
