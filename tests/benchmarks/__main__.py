"""Prints the benchmarks as a Markdown table: `./run bench [NAME]...`.

Each bench_NAME.py has a `rows()` generator that checks the answers it times. Each runs in a
process of its own, so that one's memory and threads cannot slow the next.
"""

import importlib
import subprocess
import sys
from pathlib import Path


def duration(seconds):
    for unit, scale in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= scale:
            return f"{seconds / scale:.3g} {unit}"
    return f"{seconds * 1e9:.3g} ns"


def line(row):
    peer = ratio = goal = ""
    met = True
    if row.peer is not None:
        peer, ratio = f"{row.peer_name} {duration(row.peer)}", f"{row.peer / row.ours:.2f}x"
    if row.target is not None and row.peer is not None:
        goal, met = f"{row.target:g}x", row.peer / row.ours >= row.target
    elif row.budget is not None:
        goal, met = duration(row.budget), row.ours <= row.budget
    cells = [row.work, duration(row.ours), peer, ratio, goal + ("" if met else " MISSED"), row.note]
    return f"| {' | '.join(cells)} |"


def main(arguments):
    if arguments[:1] == ["--only"]:
        for row in importlib.import_module(f"tests.benchmarks.bench_{arguments[1]}").rows():
            print(line(row), flush=True)
        return 0
    files = sorted(Path(__file__).parent.glob("bench_*.py"))
    print("| Work | Markov Lab | Peer | Ratio | Target | Note |\n" + "|---" * 6 + "|", flush=True)
    return max(
        subprocess.call([sys.executable, "-m", "tests.benchmarks", "--only", name])
        for name in arguments or [file.stem.removeprefix("bench_") for file in files]
    )


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
