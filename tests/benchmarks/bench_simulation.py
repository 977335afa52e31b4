"""Sampling beside QuantEcon and plain NumPy loops, and the cost of a live frame."""

import os
import tracemalloc
from dataclasses import replace

import numpy as np
import quantecon

import engine
from engine.building import build
from engine.counts.rule import Rule
from engine.examples import load_example
from engine.simulation.frames import next_frame, theory_of
from engine.simulation.orders import Choice, Order
from tests.benchmarks.harness import Row, best_time


def chain_row(size, runs, steps, target):
    matrix = np.random.default_rng(size).random((size, size))
    matrix /= matrix.sum(axis=1, keepdims=True)
    ours, paths = best_time(
        lambda: engine.simulate(engine.Chain.from_matrix(matrix), steps, runs, seed=1)
    )
    peer, theirs = best_time(
        lambda: quantecon.MarkovChain(matrix).simulate(steps + 1, 0, runs, random_state=1)
    )
    law = np.linalg.matrix_power(matrix, 64)[0]
    for found in (paths, theirs):
        shares = np.bincount(found[:, 1:].ravel()) / (runs * steps)
        assert np.abs(shares - law).max() < 6 * np.sqrt(law.max() / (runs * steps))
    work = f"A step of {runs:,} run{'s' * (runs > 1)} of {steps:,}, {size:,} dense states"
    return Row(work, ours / paths.size, "QuantEcon", peer / paths.size, target)


def rule_row(arrivals, runs, steps):
    def numpy_loop():
        random = np.random.default_rng(1)
        paths = np.empty((steps + 1, runs), np.int64)
        paths[0] = count = np.full(runs, start) if runs > 1 else start
        for step in range(1, steps + 1):
            joined = random.poisson(arrivals, runs if runs > 1 else None)
            paths[step] = count = count + joined - random.binomial(count, 1 / 14)
        return paths

    start, text = round(14 * arrivals), f"X + Poisson({arrivals}) - Binomial(X, 1/14)"
    ours, paths = best_time(lambda: engine.simulate(Rule.of(text), steps, runs, start, seed=1))
    peer, theirs = best_time(numpy_loop)
    for found in (paths, theirs):
        assert abs(found.mean() / (14 * arrivals) - 1) < 0.02
    work = f"A step of {runs:,} run{'s' * (runs > 1)} of active users, counts near {start:,}"
    return Row(work, ours / paths.size, "NumPy loop", peer / paths.size)


def frame_rows(name, paths, lengths):
    from gui.plots.view import FigureView

    model = load_example(name)
    model = replace(model, setup=replace(model.setup, runs=20))
    chain = build(model).chain
    order = Order(model, chain, list(theory_of(model, chain))[-1], (paths, Choice.OCCUPANCY))
    live, views = next_frame(None, order).live, [FigureView(), FigureView()]
    for view, width in zip(views, (530, 320), strict=True):
        view.resize(width, 220)

    def frame():
        for view, plot in zip(views, next_frame(live, replace(order, steps=5)).plots, strict=True):
            view.show_figure(plot.figure)
            view.grab()

    for steps in lengths:
        live.advance(steps / 20 - live.runs.time, np.inf)
        seconds = best_time(frame, repeats=30)[0]
        tracemalloc.start()
        for _ in range(20):
            frame()
        kept = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        work = f"A live frame of {name}, 20 runs, after {steps:.0e} steps"
        yield Row(work, seconds, budget=0.016, note=f"20 more frames hold {kept / 1e3:.0f} kB")


def rows():
    yield chain_row(3, 1, 5_000_000, 2)
    yield chain_row(100, 1, 5_000_000, 5)
    yield chain_row(1_000, 1, 5_000_000, 2)
    yield chain_row(100, 1_000, 5_000, 8)
    for arrivals in (1.2, 500):
        yield rule_row(arrivals, 1, 200_000)
        yield rule_row(arrivals, 2_000, 1_000)
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    from PySide6.QtWidgets import QApplication

    from gui import theme

    application = QApplication([])
    theme.apply("light")
    yield from frame_rows("weather", Choice.LATEST_PATHS, (1e3, 1e9))
    yield from frame_rows("active_users", Choice.WHOLE_PATHS, (1e3, 1e7))
    application.quit()
