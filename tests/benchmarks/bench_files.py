"""From a file of events to a fitted chain, beside pandas."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from engine.building import to_chain
from engine.data.dataset import Sample
from engine.data.loading import load
from engine.data.recipe import Recipe
from engine.fitting import registry
from tests.benchmarks.harness import Row, best_time

EVENTS, EACH, STATES = 5_000_000, 50, 12


def events(form):
    """Rows in random order, with plain numbers or with the ids and timestamps of a web log."""
    rng = np.random.default_rng(1)
    row = rng.permutation(EVENTS)
    table = pl.DataFrame(
        {"id": row // EACH, "time": row % EACH, "state": rng.integers(STATES, size=EVENTS)}
    )
    table = table.with_columns(state="page" + pl.col("state").cast(pl.String))
    if form == "numbers":
        return table
    seconds = 1_700_000_000 + 7 * pl.col("id") + 60 * pl.col("time") + rng.integers(60, size=EVENTS)
    stamp = pl.from_epoch(seconds).dt.strftime("%Y-%m-%d %H:%M:%S")
    return table.with_columns(id="u" + pl.col("id").cast(pl.String), time=stamp)


def ours(path):
    data = load(Recipe(Path(path)), registry.STATE_SEQUENCES).dataset
    chain = to_chain(registry.create("markov:1").fit(Sample.of(data, 1)).as_model(data))
    order = np.argsort(chain.states)
    return chain.dense()[np.ix_(order, order)]


def with_pandas(path):
    import pandas as pd

    table = pd.read_csv(path).sort_values(["id", "time"])
    following = table.groupby("id")["state"].shift(-1)
    return pd.crosstab(table["state"], following, normalize="index").to_numpy()


def peak_gigabytes(path):
    """Of a fresh process, where the system reports it."""
    code = (
        "import sys; from tests.benchmarks.bench_files import ours; ours(sys.argv[1]);"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    root = Path(__file__).parents[2]
    return int(subprocess.check_output([sys.executable, "-c", code, path], cwd=root)) / 1e6


def rows():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "events.csv"
        for form in ("numbers", "text ids and timestamps"):
            events(form).write_csv(path)
            our_time, found = best_time(lambda: ours(path), repeats=3)
            peer_time, expected = best_time(lambda: with_pandas(path), repeats=3)
            np.testing.assert_allclose(found, expected, rtol=1e-12)
            note = f"{peak_gigabytes(path):.2f} GB at peak" if sys.platform == "linux" else ""
            work = f"CSV of 5,000,000 events to a fitted chain, {form}"
            yield Row(work, our_time, "pandas", peer_time, target=2, note=note)
