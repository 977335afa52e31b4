"""A chain from the editor or a file: `chain` as it is drawn, `fitted` with its parameters free."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from engine.arrays import Ints
from engine.building import to_chain
from engine.chain import Chain, Kind
from engine.data.dataset import Dataset, Sample
from engine.errors import MarkovError
from engine.fitting.markov.chain_fit import ChainFit
from engine.fitting.markov.orders import MarkovOrder
from engine.fitting.markov.parametric import fit_parameters
from engine.fitting.markov.reversible import Reversible
from engine.fitting.markov.transitions import Transitions, count
from engine.fitting.protocol import Family, Offer, Setting
from engine.model import Model
from engine.presentation.numbers import listed

AS_DRAWN, FITTED = "chain", "fitted"
_GROUP = "Your chain"

NEW_DATA = Setting(
    "new_data",
    "These rows are new to the chain",
    "flag",
    False,
    tip="The chain was fitted to a file of this name. Tick this only if it saw none of these rows.",
)


@dataclass(frozen=True, eq=False, kw_only=True)
class DrawnFit(ChainFit):
    model: Model

    def as_model(self, data: Dataset) -> Model | None:
        return self.model


@dataclass(frozen=True, eq=False)
class DrawnChain(Family):
    """`origin` names the family that the chain was fitted by, if it has seen these data.

    Such a chain is refitted in each fold as that family, and its parameters count.
    """

    origin: str = ""

    opens = True
    takes_weights = True

    @classmethod
    def offers(cls, keyword: str, data: Dataset, editor: Model | None) -> Sequence[Offer]:
        family = cls(keyword, editor=editor)
        if keyword == FITTED and not (editor and editor.kind is Kind.STEPS and editor.parameters):
            return []
        try:
            bound = family.for_data(data)
            family.model_chain(data)
            default = bound.title == family.title or keyword == AS_DRAWN
        except MarkovError:
            default = False
        return [
            Offer(keyword, family.title, default and bool(data.preceded(1).any()), group=_GROUP)
        ]

    @property
    def title(self) -> str:
        subject = Path(self.argument).name if self.argument else "Editor's chain"
        if self.origin:
            return f"{subject}, refitted"
        return f"{subject}, fitted" if self.keyword == FITTED else subject

    @property
    def lag(self) -> int:
        return 1

    @property
    def reads_editor(self) -> bool:
        return not self.argument

    @property
    def model(self) -> Model:
        if self.editor is None:
            raise MarkovError(f"Name the chain's file, as in {self.keyword}:weather.chain.")
        if self.editor.kind is not Kind.STEPS:
            raise MarkovError("It must be a finite chain that moves in steps.")
        return self.editor

    def model_chain(self, data: Dataset) -> tuple[Chain, Ints, tuple[str, ...]]:
        """The chain, its states' places, and the data's states followed by any others."""
        chain = to_chain(self.model)
        return chain, *_matched(chain.states, data.states)

    def for_data(self, data: Dataset) -> "DrawnChain":
        family = self
        if self.argument:
            from engine.formats import read_model

            family = replace(self, editor=read_model(Path(self.argument)).model)
        return replace(family, origin=family._origin(data))

    def _origin(self, data: Dataset) -> str:
        chain, places, states = self.model_chain(data)
        source = self.model.source
        if source and source.fingerprint == data.fingerprint:
            return source.model
        if source and self._same_file(data) and not self.option(NEW_DATA):
            return source.model
        # A chain that went through a format with no room for its source is known by its numbers.
        counts = count(replace(data, states=states))
        drawn = _transitions(chain, places).chances_at(counts.keys)
        estimated = bool(len(counts.keys) > len(counts.contexts) and not self.model.parameters)
        return "markov:1" if estimated and np.allclose(drawn, counts.shares, 1e-9, 0) else ""

    def _same_file(self, data: Dataset) -> bool:
        source = self.model.source
        return bool(source and source.name == data.name and source.fingerprint != data.fingerprint)

    @property
    def stand_in(self) -> Family | None:
        """The family to refit as, unless it is this chain's own formulas."""
        keyword, _, argument = self.origin.partition(":")
        if not self.origin or (keyword == FITTED and self.model.parameters):
            return None
        if keyword == "reversible":
            return Reversible(keyword, options=self.options)
        order = "0" if (keyword, argument) == ("markov", "0") else "1"
        return MarkovOrder("markov", order, self.options)

    def settings(self, data: Dataset) -> Sequence[Setting]:
        stand_in = self.stand_in
        own = (NEW_DATA,) if self._same_file(data) else ()
        return (*own, *(stand_in.settings(data) if stand_in else ()))

    def fit(self, train: Sample) -> ChainFit:
        fit = self._fit(train)
        if not self.origin:
            return fit
        note = (
            "It was fitted to these data, so it is refitted in each fold and its parameters count."
        )
        return replace(fit, notes=(note, *fit.notes))

    def _fit(self, train: Sample) -> ChainFit:
        if stand_in := self.stand_in:
            fit = stand_in.fit(train)
            assert isinstance(fit, ChainFit)
            return fit
        chain, places, states = self.model_chain(train.data)
        if self.keyword == AS_DRAWN and not self.origin:
            table = _transitions(chain, places)
            return DrawnFit(parameters=0, transitions=table, states=states, model=self.model)
        counts = count(replace(train.data, states=states), 1, train.mask)
        return fit_parameters(self.model, places, states, counts)

    def predictor(self, train: Sample) -> ChainFit:
        stand_in = self.stand_in
        fit = stand_in.predictor(train) if stand_in else self._fit(train)
        assert isinstance(fit, ChainFit)
        return fit

    def log_evidence(self, sample: Sample) -> float | None:
        stand_in = self.stand_in
        return stand_in.log_evidence(sample) if stand_in else None


def _matched(own: Sequence[str], labels: Sequence[str]) -> tuple[Ints, tuple[str, ...]]:
    """Match by name, and then by name in any case."""
    exact = {name: index for index, name in enumerate(own)}
    taken = set(labels)
    folded = {name.casefold(): index for name, index in exact.items() if name not in taken}
    places = np.full(len(own), -1)
    missing = []
    for place, label in enumerate(labels):
        index = exact[label] if label in exact else folded.pop(label.casefold(), None)
        if index is None:
            missing.append(f"“{label}”")
        else:
            places[index] = place
    if missing:
        noun = "state" if len(missing) == 1 else "states"
        raise MarkovError(f"The chain lacks the data's {noun} {listed(missing)}.")
    extra = np.flatnonzero(places < 0)
    places[extra] = len(labels) + np.arange(len(extra))
    return places, (*labels, *(own[index] for index in extra.tolist()))


def _transitions(chain: Chain, places: Ints) -> Transitions:
    entries = chain.sparse.tocoo()
    keys = places[entries.row] * chain.size + places[entries.col]
    rising = np.argsort(keys)
    return Transitions(1, chain.size, keys[rising], entries.data[rising])
