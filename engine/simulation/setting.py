"""The process and the start that a model asks to have simulated."""

import numpy as np

from engine.building import to_chain
from engine.chain import Chain, Kind
from engine.counts.rule import Rule, origin_of
from engine.errors import MarkovError
from engine.model import Model
from engine.simulation.runs import Process, Start


def process_of(model: Model) -> Process:
    return Rule.from_model(model) if model.kind is Kind.RULE else to_chain(model)


def start_of(model: Model, process: Process) -> Start:
    """Also checks that a rule cannot fail from this start."""
    if isinstance(process, Chain):
        from engine.analysis import long_run as finite

        return Start.from_distribution(finite.start_of(model, process))
    from engine.counts.long_run import long_run
    from engine.counts.verdict import survey

    origin = survey(process, origin_of(model)).origin
    if not model.setup.start_stationary:
        counts, weights = np.array(origin).T
        return Start(counts.astype(np.int64), weights)
    result = long_run(process, origin)
    if result.mixture is None or result.lost > 0:
        raise MarkovError(
            "This rule has no stationary distribution that every run settles on, or none that "
            "could be computed. Choose a count to start from."
        )
    return Start(*result.mixture)
