"""The comparison in words: which model to use, how sure that is, and how it was judged."""

import math
from dataclasses import dataclass

from engine.fitting.comparison import Comparison, Gap, Row, complexity
from engine.fitting.holdout import Scheme, scheme_for
from engine.presentation.blocks import Block, Text
from engine.presentation.numbers import counted, listed, number_text

# A lead of fewer standard errors than this could well be chance.
_CLEAR = 2


@dataclass(frozen=True)
class Verdict:
    headline: str
    reasons: str = ""

    @property
    def text(self) -> str:
        return f"{self.headline} {self.reasons}".strip()

    @property
    def blocks(self) -> list[Block]:
        return [Text(self.headline, "answer"), *([Text(self.reasons)] if self.reasons else [])]


def _lead(gap: Gap) -> str:
    if math.isinf(gap.error):
        amount = number_text(gap.size, 3)
    else:
        places = max(1, min(6, 1 - math.floor(math.log10(gap.error)))) if gap.error > 1e-9 else 1
        amount = f"{gap.size:z,.{places}f} ± {gap.error:,.{places}f}"
    return f"by {amount} in holdout log-likelihood"


def verdict(comparison: Comparison) -> Verdict:
    best, chosen = comparison.best, comparison.recommended
    if best is None or chosen is None:
        return _without_holdout(comparison)
    assert chosen.score
    finding = chosen.score.fit.finding(comparison.sample)
    if len(comparison.rows) == 1:
        return Verdict(f"{best.title} is the only model here. Add another to compare.", finding)
    reasons = f"{_reasons(comparison, best, chosen)} {finding}".strip()
    return Verdict(f"Recommended: {chosen.title}.", reasons)


def _reasons(comparison: Comparison, best: Row, chosen: Row) -> str:
    gaps = comparison.gaps
    if chosen is not best:
        gap = gaps[chosen]
        near = "within one standard error of" if gap.size <= gap.error else "that is as good as"
        return (
            f"It is the simplest model {near} the best. The data cannot tell it from "
            f"{best.title}, which leads {_lead(gap)}."
        )
    # The editor's chain, refitted, is often the best model under another name.
    others = [row for row in comparison.contenders[1:] if not _is_twin(row, best)]
    if len(comparison.contenders) > 1 and not others:
        return "The other sound models here make the very same predictions."
    if not others:
        return "It is the only sound model that gives all the held-out data a chance."
    if ties := [row for row in others if row in comparison.close]:
        simpler = complexity(best) < min(map(complexity, ties))
        return (
            f"It predicts new data best{' and is simpler' * simpler}, but the data cannot tell it "
            f"from {listed([row.title for row in ties], 3)}: it leads {_lead(gaps[ties[0]])}."
        )
    rival = min(others, key=lambda row: _certainty(gaps[row]))
    gap = gaps[rival]
    how = "clearly" if _certainty(gap) >= _CLEAR else "narrowly"
    text = f"It {how} predicts new data best: it leads {rival.title} {_lead(gap)}."
    if gap.decisive and gap.size < _CLEAR * gap.error:
        text += f" {rival.title} all but rules out some of the held-out values."
    return text


def _is_twin(row: Row, best: Row) -> bool:
    return (row.holdout, row.parameters) == (best.holdout, best.parameters)


def _certainty(gap: Gap) -> float:
    """The lead, in standard errors."""
    return max(gap.size / (gap.error or 1e-300), _CLEAR * gap.decisive)


def _without_holdout(comparison: Comparison) -> Verdict:
    if not any(row.score for row in comparison.rows):
        return Verdict("No model could be fitted to these data.")
    if not any(row.sound for row in comparison.rows):
        return Verdict("No model can be recommended, as every fit has a flaw.")
    if any(row.holdout == -math.inf for row in comparison.rows):
        cause = "No model gives all the held-out data a chance, so holdout cannot rank them."
    else:
        cause = "There are too few data to hold any out."
    return Verdict(cause, posterior_sentence(comparison))


def method(comparison: Comparison) -> str:
    sample, lag = comparison.sample, comparison.sample.lag
    scored = f"Every model scores the same {counted(round(sample.size), 'observation')}"
    if lag:
        first = "value" if lag == 1 else f"{lag} values"
        several = len(sample.data.starts) > 1 or not sample.data.present.all()
        scored += f", given the first {first}{' of each unbroken run' if several else ''}"
    if not comparison.folds:
        return f"{scored}."
    holdout, folds = comparison.plan.holdout, len(comparison.folds)
    share, single = f"{100 * holdout.share:g}%", holdout.folds == 1
    drawn = f"{share}, drawn at random" if single else f"in {counted(folds, 'random fold')}"
    last = f"the last {share}, predicted from what came before"
    how = {
        Scheme.SEQUENCES: f"whole sequences, {drawn} with seed {holdout.seed}",
        Scheme.SHUFFLED: f"rows, {drawn} with seed {holdout.seed}",
        Scheme.LATER: last
        if single
        else f"the later half in {counted(folds, 'block')}, each predicted from all before it",
        Scheme.BLOCKS: last if single else f"{counted(folds, 'block')} of time, each in turn",
    }[scheme_for(sample)]
    held = counted(round(comparison.held_out_size), "observation")
    return f"{scored}. Held out: {how} ({held})."


def posterior_sentence(comparison: Comparison) -> str:
    likeliest = comparison.most_probable
    if likeliest is None:
        return "No model here has a posterior probability."
    chance = number_text(comparison.probability(likeliest) or 0.0, 3)
    how = "from the exact evidence" if comparison.posterior.exact else "estimated by BIC"
    return f"{likeliest.title} is the most probable model, with posterior {chance}, {how}."
