"""The answers for a count model, in words, tables and plots."""

from collections.abc import Callable
from fractions import Fraction

import numpy as np

from engine.counts.draws import FAMILIES
from engine.counts.hitting import hitting_of
from engine.counts.long_run import LongRun, Settled, long_run
from engine.counts.rule import CEILING_TEXT, Rule, origin_of
from engine.counts.verdict import Survey, Verdict, survey
from engine.explanation.counts_figures import drift_figure, law_figure
from engine.explanation.counts_hitting import cut_note, hitting_view, origin_text, sure_digits
from engine.model import Model
from engine.presentation.blocks import Block, Column, Fold, Table, Text
from engine.presentation.figures import Axis, Figure, Line
from engine.presentation.numbers import listed, number_text

_SHOWN = 1e-12
_MOST_CLASSES = 4


def survey_of(model: Model) -> Survey:
    return survey(Rule.from_model(model), origin_of(model))


def _long_run(model: Model) -> LongRun:
    return long_run(Rule.from_model(model), origin_of(model))


def _stuck(found: Survey) -> list[str]:
    return [f"{each[0]:,}" for each in found.finite_sets if each.size == 1]


def rule_headline(model: Model) -> list[Block]:
    found = survey_of(model)
    stuck, several = _stuck(found), len(found.structure.closed) > 1
    if found.verdict is Verdict.SETTLES:
        sentence = (
            "Settles: each run ends in one of several closed classes, each with its own "
            "stationary distribution."
            if several
            else "Settles: in the long run the count has one stationary distribution."
        )
    elif found.verdict is Verdict.ABSORBED:
        where = f"at {stuck[0]}" if len(stuck) == 1 else f"at one of {listed(stuck, 4)}"
        sentence = f"Absorbed: from {origin_text(found.origin)}, every run ends stuck {where}."
    elif found.verdict is Verdict.WANDERS:
        sentence = (
            "Wanders: a run that is not caught in a closed class keeps coming back, but "
            "never settles."
            if several
            else "Wanders: the count keeps coming back, but has no stationary distribution."
        )
    elif found.verdict is Verdict.UNDECIDED:
        sentence = "Undecided: the tests cannot tell what this rule does in the long run."
    elif not found.finite_sets:
        sentence = "May explode, and escape is certain: every run grows without limit."
    else:
        sentence = _chance_of_exploding(_long_run(model))
    return [Text(sentence, "answer")]


def _chance_of_exploding(result: LongRun) -> str:
    found = result.survey
    stuck = _stuck(found)
    other = "dies out" if stuck == ["0"] and len(found.finite_sets) == 1 else "is trapped"
    if np.isnan(result.lost):
        return f"May explode: a run either {other} or grows without limit."
    trapped = float(result.weights.sum())
    chance = number_text(trapped, min(sure_digits(result.error), 4))
    # Both endings are possible, however the probability rounds.
    chance = {"0": "just above 0", "1": "just under 1"}.get(chance, chance)
    return (
        f"May explode: from {origin_text(found.origin)}, a run {other} with probability {chance}, "
        "and otherwise grows without limit."
    )


def _long_run_view(model: Model) -> list[Block]:
    result = _long_run(model)
    found = result.survey
    blocks: list[Block] = [Text(text) for text in _remarks(result)]
    mixture = result.mixture
    if found.verdict is Verdict.SETTLES and mixture is not None:
        blocks.append(law_figure("Long-run share of time", *mixture, "count"))
    if len(result.classes) + (result.lost > 0) > 1 and not np.isnan(result.lost):
        blocks += _endings(result)
    moving = [law for law in result.classes if law is None or law.counts.size > 1]
    for law in moving[:_MOST_CLASSES]:
        blocks += _one_class(law)
    if found.verdict is not Verdict.SETTLES and found.drift.counts.size > 1:
        blocks.append(drift_figure(found))
    return [*blocks, Text("Evidence", "heading"), *map(Text, _evidence(found))]


def _remarks(result: LongRun) -> list[str]:
    found, remarks = result.survey, []
    stuck = _stuck(found)
    if found.structure.reached.size == 1 and not found.structure.is_open:
        return [f"Nothing moves at {origin_text(found.origin)}. Choose another start to see more."]
    if found.verdict is Verdict.EXPLODES and stuck:
        place = "zero" if stuck[0] == "0" else stuck[0]
        remarks.append(
            f"“Stuck at {place}” is a stationary distribution, since a run that starts there "
            "stays. Yet it is not the long-run average of every run: one that takes off "
            "never returns."
        )
    if found.verdict is Verdict.EXPLODES:
        remarks.append(f"A simulated run stops at {CEILING_TEXT}, and is marked as exploded.")
    if found.verdict is Verdict.WANDERS:
        remarks.append(
            "The share of time at any one count falls to 0 as a run wanders. A cut-off chain "
            "would still have a stationary vector, but only as an artefact of the cut."
        )
    wells = [point.position for point in found.drift.fixed_points if point.stable]
    if found.verdict is Verdict.ABSORBED and wells and wells[-1] > 2 and stuck == ["0"]:
        remarks.append(
            f"The drift holds runs near {number_text(wells[-1])}, so they can linger there for a "
            "very long time before chance takes them to 0."
        )
    return remarks


def _endings(result: LongRun) -> list[Block]:
    names = [
        "a class of many counts"
        if law is None
        else f"stuck at {law.counts[0]:,}"
        if law.counts.size == 1
        else f"the class from {law.counts[0]:,} up"
        for law in result.classes
    ]
    chances = result.weights.tolist()
    if result.lost > 0:
        exploding = result.survey.verdict is Verdict.EXPLODES
        names.append("grows without limit" if exploding else "wanders")
        chances.append(result.lost)
    digits = sure_digits(result.error)
    columns = [Column("ending", names), Column("probability", chances, "bar", decimals=digits)]
    blocks: list[Block] = [
        Table(f"How a run from {origin_text(result.survey.origin)} ends", columns)
    ]
    return blocks + cut_note(0, result.high, result.error)


def _one_class(law: Settled | None) -> list[Block]:
    if law is None:
        text = (
            "A stationary distribution exists, but it is too wide to compute accurately, so none "
            "is shown. The Drift view and the simulation still apply."
        )
        return [Text(text, "warning")]
    text = (
        f"The stationary mean is {number_text(law.mean, 6)}, and the standard deviation "
        f"{number_text(np.sqrt(law.variance))}."
        if law.error < 1e-11
        else f"The likeliest count is {law.counts[np.argmax(law.probabilities)]:,}."
    )
    if law.period > 1:
        text += f" The period is {law.period}: time averages settle, but the count keeps cycling."
    shown = law.probabilities >= _SHOWN
    columns = [Column("count", law.counts[shown]), Column("π", law.probabilities[shown], "bar")]
    cut = cut_note(int(law.counts[0]), int(law.counts[-1]), law.error) if law.leak else []
    return [Text(text + _likeness(law)), *cut, Fold("Probabilities", [Table("", columns)])]


def _likeness(law: Settled) -> str:
    """Name the computed law, if it happens to be a familiar one."""
    mean, counts = np.full(1, law.mean), law.counts.astype(np.float64)
    for name, family, parameter in (
        (f"Poisson({number_text(law.mean, 8)})", "Poisson", mean),
        (f"a geometric law with ratio {_ratio(law.mean)}", "Geometric", 1 / (1 + mean)),
    ):
        with np.errstate(all="ignore"):
            masses = np.exp(FAMILIES[family].log_mass(counts, parameter))
        if np.abs(masses - law.probabilities).max() < 1e-11:
            return f" To 10 decimal places, it is {name}."
    return ""


def _ratio(mean: float) -> str:
    ratio = mean / (1 + mean)
    simple = Fraction(ratio).limit_denominator(1_000)
    return str(simple) if abs(simple - ratio) < 1e-12 else number_text(ratio, 8)


def _evidence(found: Survey) -> list[str]:
    lines = [found.tail.evidence]
    if stuck := _stuck(found):
        lines.append(
            f"{listed(stuck)} can be reached from {origin_text(found.origin)}, and never left."
        )
    elif not found.finite_sets:
        lines.append("No count, or finite set of counts, traps a run.")
    return lines


def _drift_view(model: Model) -> list[Block]:
    found = survey_of(model)
    drift, points = found.drift, found.drift.fixed_points
    text = "The drift is the mean change in one step."
    if drift.growth is not None:
        verb = "grows" if drift.growth > 1 else "shrinks"
        subject = "The mean" if drift.is_proportional else "A large count"
        text += f" {subject} {verb} by a factor of {number_text(drift.growth, 7)} a step"
        if drift.is_proportional and drift.growth > 0:
            steps = number_text(np.log(2) / abs(np.log(drift.growth)), 3)
            text += f", {'doubling' if drift.growth > 1 else 'halving'} every {steps} steps"
        text += "."
    elif not drift.changes.any():
        text += " It is 0 at every count, so the mean never changes."
    kinds = [
        "stable" if each.stable else "unstable" if each.slope > 0 else "unstable: it overshoots"
        for each in points
    ]
    columns = [
        Column("count", [each.position for each in points]),
        Column("slope", [each.slope for each in points], tip="Stable between -2 and 0."),
        Column("stability", kinds, tip="Whether the drift brings a nearby count back."),
    ]
    table = Table("Fixed points, where the drift is 0", columns)
    none = Text("The drift has no isolated fixed point.", "note")
    return [Text(text), drift_figure(found), table if points else none]


def _balance_view(model: Model) -> list[Block]:
    result = _long_run(model)
    laws = [law for law in result.classes if law is not None and law.counts.size > 1]
    if _reversible(result) is None:
        reason = "could be computed" if result.classes else "exists"
        if result.survey.verdict is Verdict.UNDECIDED:
            reason = "is known"
        return [Text(f"Detailed balance needs a stationary distribution, and none {reason}.")]
    if not laws:
        return [Text("Detailed balance holds trivially: in a closed class, nothing moves.")]
    for law in laws:
        if (gap := law.imbalance) is not None:
            x, y = f"{gap.source:,}", f"{gap.target:,}"
            text = (
                f"Not reversible. The flow π({x}) P({x} → {y}) is {number_text(gap.there, 6)}, "
                f"but the flow back is {number_text(gap.back, 6)}."
            )
            return [Text(text), _flow_figure(law)]
    text = "Reversible: π(x) P(x → y) = π(y) P(y → x) for every pair of counts, to 8 digits."
    return [Text(text), _flow_figure(laws[0])]


def _flow_figure(law: Settled) -> Figure:
    shown = np.flatnonzero(law.probabilities[:-1] >= 1e-4 * law.probabilities.max())
    up, down = law.flows.diagonal(1)[shown], law.flows.diagonal(-1)[shown]
    marks = [
        Line(law.counts[shown], up, label="up to the next count", width=3.0),
        Line(law.counts[shown], down, label="back down", colour="warning", dashed=True),
    ]
    return Figure("Flow between neighbours", Axis("count", whole=True), Axis("flow"), marks)


def _reversible(result: LongRun) -> bool | None:
    if any(law is not None and law.imbalance is not None for law in result.classes):
        return False
    return True if result.classes and None not in result.classes else None


RULE_VIEWS: dict[str, Callable[[Model], list[Block]]] = {
    "Long run": _long_run_view,
    "Drift": _drift_view,
    "Balance": _balance_view,
    "Hitting": hitting_view,
}


def _asks_about_hitting(model: Model) -> bool:
    return bool(model.setup.targets) or "0" in _stuck(survey_of(model))


def rule_blocks(model: Model) -> list[Block]:
    blocks = rule_headline(model)
    for title, view in RULE_VIEWS.items():
        if view is not hitting_view or _asks_about_hitting(model):
            blocks += [Text(title, "heading"), *view(model)]
    return blocks


def rule_json(model: Model) -> dict[str, object]:
    result = _long_run(model)
    found, laws = result.survey, [law for law in result.classes if law is not None]

    def by_count(counts: np.ndarray, values: np.ndarray) -> dict[str, float]:
        return dict(zip(map(str, counts.tolist()), values.tolist(), strict=True))

    counts = {count for count, _ in found.origin}.union(*(law.counts.tolist() for law in laws))
    highs = [result.high or 0, *(int(law.counts[-1]) for law in laws if law.leak)]
    errors = [result.error, *(law.error for law in laws)]
    answer: dict[str, object] = {
        "verdict": found.verdict.value,
        "evidence": _evidence(found),
        "closed_classes": [
            {
                "states": list(map(str, law.counts.tolist())),
                "period": law.period,
                "stationary": by_count(law.counts, law.probabilities),
            }
            for law in laws
        ],
        "reversible": _reversible(result),
        "long_run": None if result.mixture is None else by_count(*result.mixture),
        "escape_probability": result.lost if found.verdict is not Verdict.WANDERS else 0.0,
        "growth_factor": found.drift.growth,
        "fixed_points": [
            {"count": point.position, "slope": point.slope, "stable": point.stable}
            for point in found.drift.fixed_points
        ],
    }
    if _asks_about_hitting(model):
        hits = hitting_of(model)
        counts |= set(hits.counts.tolist())
        highs, errors = [*highs, hits.high or 0], [*errors, hits.error]
        answer["hitting"] = {
            "probability": by_count(hits.counts, hits.probability),
            "mean_steps": by_count(hits.counts, hits.mean),
        }
    states = list(map(str, sorted(counts)))
    return {"states": states, **answer, "cut": max(highs) or None, "error": max(errors)}
