"""Fills Numba's disk cache ahead of need."""

import importlib

# Each has a `warm_up()` that calls its kernels on tiny input. The likeliest needed comes first.
KERNEL_MODULES: tuple[str, ...] = (
    "engine.simulation.alias",
    "engine.simulation.machine",
    "engine.analysis.warming",
    "engine.fitting.hidden.recursions",
    "engine.fitting.markov.paths",
    "engine.fitting.markov.transitions",
    "engine.fitting.distributions.mixture_em",
    "engine.fitting.distributions.kernel_sums",
    "engine.fitting.curves.noise",
)


def warm_up() -> None:
    for name in KERNEL_MODULES:
        importlib.import_module(name).warm_up()
