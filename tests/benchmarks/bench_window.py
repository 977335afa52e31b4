"""Jobs in the whole window: how long each takes, its longest stall, and how soon it cancels."""

import os
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from PySide6.QtCore import QEventLoop, Qt, QTimer
from PySide6.QtWidgets import QApplication

from engine import isolation
from engine.data.catalogue import EXAMPLES
from gui import launch, tasks
from gui.window import MainWindow
from tests.benchmarks.harness import Row

STALL, CANCEL = 0.1, 0.25


def watched(action, is_done=tasks.all_idle):
    """The time until it is done, and the longest that the event loop went without a turn."""
    loop, timer = QEventLoop(), QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer)
    ticks, calm = [time.perf_counter()], []

    def tick():
        ticks.append(time.perf_counter())
        calm[:] = [*calm, ticks[-1]] if is_done() else []
        if len(calm) > 15:
            loop.quit()

    timer.timeout.connect(tick)
    timer.start()
    QTimer.singleShot(0, action)
    loop.exec()
    return calm[0] - ticks[0], np.diff(ticks).max()


def after(seconds):
    deadline = time.perf_counter() + seconds
    return lambda: time.perf_counter() > deadline


def stall_row(work, action, is_done=tasks.all_idle):
    seconds, stall = watched(action, is_done)
    return Row(f"Longest stall: {work}", stall, budget=STALL, note=f"the job took {seconds:.2g} s")


def cancel_row(window, work, action, seconds):
    watched(action, after(seconds))
    busy = [task for task in window.findChildren(tasks.Task) if task.is_busy]
    assert busy, f"{work} had already finished"
    return Row(
        f"Cancel to idle: {work}", watched(lambda: [t.interrupt() for t in busy])[0], budget=CANCEL
    )


def write_inputs(folder):
    rng = np.random.default_rng(0)

    def edges(name, size, each):
        sources = np.repeat(np.arange(size), each)
        targets = (sources + rng.integers(1, size, size * each)) % size
        targets[::each] = (sources[::each] + 1) % size
        table = pl.DataFrame({"from": sources, "to": targets}).unique(maintain_order=True)
        table.with_columns(probability=1 / pl.len().over("from")).write_csv(folder / name)

    edges("drawn.csv", 1_000, 3)
    edges("large.csv", 300_000, 4)
    regimes = np.cumsum(rng.random(1_000_000) < 0.02) % 2
    pl.DataFrame({"count": rng.poisson(np.array([2, 9])[regimes])}).write_csv(folder / "counts.csv")
    pages = np.array(["home", "search", "item", "cart", "pay"])[rng.integers(0, 5, 3_000_000)]
    users, steps = np.divmod(rng.permutation(len(pages)), 30)
    pl.DataFrame({"user": users, "step": steps, "page": pages}).write_csv(folder / "events.csv")
    pl.DataFrame({"value": rng.gamma(3, size=1_000_000)}).write_csv(folder / "values.csv")


def chain_rows(window, folder):
    tabs, run = window.solver.tabs, window.simulation.run
    for name, size in (("drawn.csv", "1,000"), ("large.csv", "300,000")):
        yield stall_row(f"open and solve {size} states", partial(window.files.open, folder / name))
        watched(partial(window.document.edit_setup, "", targets=frozenset([1])))
        views = np.array([watched(partial(tabs.setCurrentIndex, each)) for each in (1, 2, 3, 0)])
        worst, note = views[:, 1].max(), f"the job took {views[:, 0].sum():.2g} s"
        yield Row(
            f"Longest stall: every solver view, {size} states", worst, budget=STALL, note=note
        )
        window.simulation.speed.setValue(window.simulation.speed.maximum())
        yield stall_row(f"simulate {size} states at full speed", run.click, after(3))
        watched(run.click)
        window.document.mark_saved(window.document.model, folder / "unused.chain")
    watched(partial(window.files.open_example, "epidemic"))
    yield stall_row("sweep r in the epidemic", partial(tabs.setCurrentIndex, tabs.count() - 1))
    watched(partial(tabs.setCurrentIndex, 0))
    yield cancel_row(
        window, "opening 300,000 states", partial(window.files.open, folder / "large.csv"), 0.2
    )


def data_rows(window, folder):
    yield stall_row("first visit to the Data tab", window.show_data)
    opened = {}
    for each in EXAMPLES:
        opened[each.title] = min(watched(partial(window.open_dataset, each.name)) for _ in range(3))
    slowest = max(opened, key=opened.get)
    note = f"“{slowest}”; the median is {np.median([time for time, _ in opened.values()]):.2g} s"
    yield Row(
        "Open a bundled dataset to a full table, the slowest",
        opened[slowest][0],
        budget=1,
        note=note,
    )
    yield Row(
        "Longest stall: open a bundled dataset",
        max(each for _, each in opened.values()),
        budget=STALL,
    )
    for name, what in (
        ("events.csv", "3,000,000 events"),
        ("counts.csv", "1,000,000 counts"),
        ("values.csv", "1,000,000 numbers"),
    ):
        action = partial(window.data.open_path, folder / name)
        yield stall_row(f"load and compare {what}", action)
        watched(partial(window.open_dataset, "coin"))
        yield cancel_row(window, f"comparing {what}", action, 0.7)


def rows():
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
        os.environ["MARKOVLAB_HOME"] = scratch
        write_inputs(Path(scratch))
        launch.share_the_interpreter()
        application = QApplication([])
        window = MainWindow()
        window.setWindowState(Qt.WindowState.WindowNoState)
        window.resize(1366, 768)
        window.show()
        watched(application.processEvents)
        yield stall_row("loading kernels after launch", partial(launch.warm_up, window))
        yield from chain_rows(window, Path(scratch))
        yield from data_rows(window, Path(scratch))
        isolation.stop_workers()
