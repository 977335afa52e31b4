"""`ctmc`: a chain with rates. The argument says which transitions are allowed.

Nothing: all those out of states that are ever left. `seen`: those between successive records.
`neighbours`: one place up or down the order of the states, or into a state that is never left.
`editor`: the edges of the diagram. A chain's file: its edges. Or a list, such as `1>2, 2>1`.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path

import numpy as np

from engine.arrays import Bools, Floats
from engine.chain import Kind
from engine.data.dataset import Dataset, Sample
from engine.errors import LimitError, MarkovError
from engine.fitting.intervals import Z_95, interval_columns
from engine.fitting.protocol import Family, Fit, Nesting, Offer, Setting
from engine.fitting.timed.estimation import Rates, Records, Visits, best_rates, log_rate_errors
from engine.fitting.timed.sampling import simulate_like
from engine.model import Model, Setup
from engine.presentation.blocks import Block, Column, Table, Text
from engine.presentation.figures import Axis, Figure, Mark, Points, Whiskers
from engine.presentation.numbers import listed

MOST_STATES = 30
_SEEN, _NEIGHBOURS, _EDITOR = "seen", "neighbours", "editor"
_TITLES = {
    "": "All rates",
    _SEEN: "Rates of changes seen",
    _NEIGHBOURS: "Rates between neighbours",
    _EDITOR: "Editor's rates",
}
_GROUP = "Continuous time"
# Events credited to each allowed transition when predicting, so that none is impossible.
_LEAST_EVENTS = 0.1

RECORDS = Setting(
    "records",
    "Records are",
    "choice",
    Records.SNAPSHOTS.value,
    choices=[each.value for each in Records],
    tip="Snapshots: changes happen unseen between records. Exact absorption: so too, but entry to "
    "a state that is never left, such as death, is timed exactly. Exact times: every change is "
    "recorded as it happens.",
    shared=True,
)


@dataclass(frozen=True, eq=False, kw_only=True)
class TimedFit(Fit):
    rates: Rates

    def log_likelihoods(self, sample: Sample) -> Floats:
        return self.rates.log_likelihoods(Visits.of(sample).intervals)

    def simulate(self, like: Dataset, rng: np.random.Generator) -> Dataset:
        return simulate_like(self.rates, like, rng)

    def impossible(self, sample: Sample, index: int) -> str:
        states, times, row = sample.data.states, sample.data.times, sample.rows[index]
        instant = " in no time" if times is not None and times[row] == times[row - 1] else ""
        return f"“{states[sample.before()[index]]}” then “{states[sample.values[index]]}”{instant}"

    def finding(self, sample: Sample) -> str:
        """How the records are read decides what the likelihood means, so the verdict says it."""
        rates, states = self.rates, sample.data.states
        if rates.records is Records.EXACT:
            return "Every change is taken to be recorded as it happened."
        reading = "The records are read as snapshots, with changes unseen between them"
        final = listed([f"“{states[each]}”" for each in np.flatnonzero(rates.final).tolist()])
        if not rates.final.any():
            return f"{reading}."
        if rates.records is Records.EXACT_ENTRY:
            return f"{reading}, but entry to {final} is timed exactly."
        return (
            f"{reading}. If entry to {final} is timed exactly, as a death is, set "
            f"“{RECORDS.label}” to {Records.EXACT_ENTRY}."
        )

    def blocks(self, sample: Sample, held_out: Bools) -> list[Block]:
        rates, states = self.rates, sample.data.states
        unit = sample.data.time_unit or "unit of time"
        sources, targets = np.argwhere(rates.allowed).T.tolist()
        values = rates.values[rates.allowed]
        reach = np.exp(Z_95 * log_rate_errors(rates, Visits.of(sample))[rates.allowed])
        low, high = values / reach, values * reach
        tip = "An end of the 95% interval. A rate of zero, or one that is not determined, has none."
        table = [
            Column("From", [states[each] for each in sources], "state", indices=sources),
            Column("To", [states[each] for each in targets], "state", indices=targets),
            Column("Rate", values, digits=3),
            *interval_columns(low, high, tip, 3),
        ]
        names = [f"{states[x]} → {states[y]}" for x, y in zip(sources, targets, strict=True)]
        places = np.arange(len(values))
        marks: list[Mark] = [Whiskers(places, low, high, sideways=True), Points(values, places)]
        axes = Axis(f"rate per {unit}", log=True), Axis(categories=names, inverted=True)
        with np.errstate(divide="ignore"):
            stays = [Column("State", states, "state"), Column("Mean stay", 1 / rates.values.sum(1))]
        height = sample.total(self.log_likelihoods(sample))
        return [
            Text(
                f"The log-likelihood is {height:,.3f}, and minus twice that is {-2 * height:,.3f}."
            ),
            Table(f"Rates per {unit}", table),
            Figure("Rates, with 95% intervals", *axes, marks),
            Table("Time in a state before leaving it", stays),
        ]

    def as_model(self, data: Dataset) -> Model:
        edges = {edge: f"{rate:.6g}" for edge, rate in np.ndenumerate(self.rates.values) if rate}
        firsts = data.values[data.starts[data.lengths > 0]]
        counts = enumerate(np.bincount(firsts[firsts >= 0]).tolist())
        start = {state: Fraction(count) for state, count in counts if count}
        model = Model.from_formulas(data.states, edges, Kind.RATES)
        return replace(model, setup=Setup(start=start))


class ContinuousTime(Family):
    opens = True

    @classmethod
    def offers(cls, keyword: str, data: Dataset, editor: Model | None) -> Sequence[Offer]:
        def offer(argument: str, default: bool) -> Offer:
            family = cls(keyword, argument)
            return Offer(family.name, family.title, default, group=_GROUP)

        visits = Visits.of(Sample.of(data, 1)) if len(data.states) <= MOST_STATES else None
        differs = visits is not None and bool(
            (cls(keyword).allowed(visits, data.states) != (visits.changes > 0)).any()
        )
        # Numbered states are stages, which are usually passed through in order.
        numbered = all(state.isdecimal() for state in data.states)
        staged = visits is not None and numbered and bool(visits.ever_left.sum() > 2)
        found = [offer("", True), offer(_SEEN, differs), offer(_NEIGHBOURS, staged)]
        if editor is not None and editor.edges:
            found.append(offer(_EDITOR, set(data.states) <= set(editor.names)))
        pairs = ", ".join(
            f"{a}>{b}" for a, b in zip(data.states[:3], data.states[1:4], strict=False)
        )
        prompt = "The allowed transitions, such as well>ill, ill>well, ill>dead"
        return [
            *found,
            Offer(f"{keyword}:{pairs}", "Rates that you list…", group=_GROUP, prompt=prompt),
        ]

    @property
    def title(self) -> str:
        return _TITLES.get(self.argument, f"Rates {self.argument}")

    @property
    def lag(self) -> int:
        return 1

    @property
    def reads_editor(self) -> bool:
        return self.argument == _EDITOR

    def settings(self, data: Dataset) -> Sequence[Setting]:
        return (RECORDS,)

    def for_data(self, data: Dataset) -> Family:
        if self.argument in _TITLES or ">" in self.argument or "→" in self.argument:
            return self
        if not Path(self.argument).suffix[1:].isalpha():
            return self
        from engine.formats import read_model

        return replace(self, editor=read_model(Path(self.argument)).model)

    def nests(self, smaller: Family, sample: Sample) -> Nesting | None:
        if not isinstance(smaller, ContinuousTime):
            return None
        visits = Visits.of(sample)
        own, other = (each.allowed(visits, sample.data.states) for each in (self, smaller))
        # A rate of zero is on the edge of its range, where chi-squared does not apply.
        return Nesting.BOOTSTRAP if (own >= other).all() and (own > other).any() else None

    def allowed(self, visits: Visits, states: Sequence[str]) -> Bools:
        allowed = np.zeros((len(states), len(states)), np.bool_)
        if not self.argument:
            allowed[visits.ever_left] = True
        elif self.argument == _SEEN:
            allowed = visits.changes > 0
        elif self.argument == _NEIGHBOURS:
            left, places = visits.ever_left, np.cumsum(visits.ever_left)
            allowed[left] = (np.abs(places[left, None] - places) == 1) | ~left
        else:
            for source, target in self._listed_pairs(states):
                allowed[_index(source, states), _index(target, states)] = True
        np.fill_diagonal(allowed, False)
        return allowed

    def _listed_pairs(self, states: Sequence[str]) -> list[tuple[str, ...]]:
        if (model := self.editor) is not None:
            if not {*map(str.casefold, model.names)} & {*map(str.casefold, states)}:
                raise MarkovError(
                    f"The chain has none of the data's states, {listed(states)}. Open “All rates” "
                    "as a chain, and delete the edges that cannot happen."
                )
            return [tuple(map(model.name_of, edge)) for edge in model.edges]
        if self.argument == _EDITOR:
            raise MarkovError("There is no editor here. Name a chain's file, or list transitions.")
        arrow = r"\s*(?:-?>|→)\s*" if re.search("[>→]", self.argument) else r"\s*-\s*"
        text = re.sub(arrow, "\0", self.argument)
        parts = re.split(
            r"\s*[,;]\s*" if re.search("[,;]", text) or text.count("\0") < 2 else r"\s+", text
        )
        pairs = [tuple(part.split("\0")) for part in parts if part]
        if any(len(pair) != 2 for pair in pairs):
            raise MarkovError(
                f"List the transitions as in {states[0]}>{states[-1]}, with commas between."
            )
        return pairs

    def fit(self, train: Sample) -> TimedFit:
        states, records = train.data.states, self.option(RECORDS)
        if len(states) > MOST_STATES:
            raise LimitError(f"Rates can be fitted to {MOST_STATES} states, not {len(states):,}.")
        if records not in RECORDS.choices:
            raise MarkovError(f"The records must be one of: {', '.join(RECORDS.choices)}.")
        visits = Visits.of(train)
        allowed = self.allowed(visits, states)
        rates, notes = best_rates(visits, allowed, Records(records))
        if zeros := [
            f"{states[x]} → {states[y]}" for x, y in np.argwhere(allowed & (rates.values == 0))
        ]:
            notes += (f"The best fit lies on the boundary, with no {listed(zeros)}.",)
        return TimedFit(parameters=int(allowed.sum()), notes=notes, rates=rates)

    def predictor(self, train: Sample) -> TimedFit:
        fit, visits = self.fit(train), Visits.of(train)
        least = _LEAST_EVENTS / np.maximum(visits.exposure, visits.typical_length)[:, None]
        values = np.maximum(fit.rates.values, least * fit.rates.allowed)
        if not self.argument:
            # A rare state may be left only in held-out records. A tenth of an event in the whole
            # study makes that possible, and costs a truly absorbing state next to nothing.
            elsewhere = ~np.eye(len(values), dtype=np.bool_)
            leak = _LEAST_EVENTS / visits.exposure.sum() / len(values)
            values[fit.rates.final[:, None] & elsewhere] = leak
        return replace(fit, rates=replace(fit.rates, values=values))


def _index(name: str, states: Sequence[str]) -> int:
    for spell in (str, str.casefold):
        if spell(name) in (spelt := list(map(spell, states))):
            return spelt.index(spell(name))
    raise MarkovError(f"The data have no state “{name}”. They have {listed(states)}.")
