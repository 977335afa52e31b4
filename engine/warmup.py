"""Compiles kernels and imports libraries ahead of need."""

import importlib

from engine.progress import checkpoint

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
    "engine.fitting.markov.reorienting",
)


_SLOW_TO_IMPORT = ("engine.data.loading", "engine.fitting.reporting", "scipy.optimize")


def warm_up(module: str) -> None:
    importlib.import_module(module).warm_up()


def import_libraries() -> None:
    for module in _SLOW_TO_IMPORT:
        checkpoint()
        importlib.import_module(module)
