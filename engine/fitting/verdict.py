"""The comparison in words: which model to use, how sure that is, and how it was judged."""

import math

from engine.data.dataset import ValueKind
from engine.fitting.comparison import Comparison, Gap, Row, complexity
from engine.fitting.holdout import Scheme, scheme_for
from engine.presentation.numbers import counted, listed, number_text

# A lead of fewer standard errors than this could well be chance.
_CLEAR = 2


def _lead(gap: Gap) -> str:
    if math.isinf(gap.error):
        return number_text(gap.size, 3)
    places = max(0, min(6, 1 - math.floor(math.log10(gap.error)))) if gap.error > 1e-9 else 2
    return f"{gap.size:z,.{places}f} ± {gap.error:,.{places}f}"


def verdict(comparison: Comparison) -> str:
    best, chosen = comparison.best, comparison.recommended
    if best is None or chosen is None:
        return _without_holdout(comparison)
    assert chosen.score
    sentence = _choice(comparison, best, chosen)
    return " ".join(filter(None, [sentence, chosen.score.fit.finding(comparison.sample)]))


def _choice(comparison: Comparison, best: Row, chosen: Row) -> str:
    gaps = comparison.gaps
    if chosen is not best:
        return (
            f"Use {chosen.title}, the simplest model within one standard error of the best. "
            f"The data cannot tell it from {best.title}, which leads by {_lead(gaps[chosen])} in "
            "holdout log-likelihood."
        )
    if len(comparison.contenders) == 1:
        if len(comparison.rows) == 1:
            return f"{best.title} is the only model here. Add another to compare it with."
        return f"Use {best.title}, the only sound model that gives all held-out data a chance."
    if ties := comparison.close[1:]:
        simpler = complexity(best) < min(map(complexity, ties))
        return (
            f"Use {best.title}. It predicts new data best, but the data cannot tell it from "
            f"{listed([row.title for row in ties], 3)}: it leads by {_lead(gaps[ties[0]])} in "
            f"holdout log-likelihood. It is {'the simpler' if simpler else 'no more complex'}."
        )
    rival = min(
        comparison.contenders[1:], key=lambda row: gaps[row].size / (gaps[row].error or 1e-300)
    )
    clear = gaps[rival].size >= _CLEAR * gaps[rival].error
    return (
        f"Use {best.title}. It predicts new data best, {'clearly' if clear else 'though narrowly'}"
        f": it leads {rival.title} by {_lead(gaps[rival])} in holdout log-likelihood."
    )


def _without_holdout(comparison: Comparison) -> str:
    if not any(row.score for row in comparison.rows):
        return "No model could be fitted to these data."
    if not any(row.sound for row in comparison.rows):
        return "No model can be recommended, as every fit has a flaw."
    if any(row.holdout == -math.inf for row in comparison.rows):
        cause = "No model gives all the held-out data a chance, so holdout cannot rank them."
    else:
        cause = "There are too few data to hold any out."
    likeliest = comparison.most_probable
    return f"{cause} {likeliest.title} is the most probable." if likeliest else cause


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


def score_noun(comparison: Comparison) -> str:
    return "log density" if comparison.data.kind is ValueKind.NUMBERS else "log probability"
