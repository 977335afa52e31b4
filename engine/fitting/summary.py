"""The comparison as a table, a posterior and JSON."""

import math
from collections.abc import Callable
from enum import StrEnum

import numpy as np

from engine.data.dataset import Question
from engine.fitting.comparison import Comparison, Row
from engine.fitting.overfitting import complexity_figure
from engine.fitting.scoring import Score
from engine.fitting.verdict import method, posterior_sentence, verdict
from engine.presentation.blocks import Block, Column, Table, Text
from engine.presentation.figures import Axis, Bars, Figure, Mark, Points
from engine.presentation.numbers import counted

RECOMMENDED, MOST_PROBABLE, CAUTION = "★", "◆", "⚠"
_LARGEST_EXPONENT = 709
# From here the totals are so long that their tenths would push columns out of view.
_LONG_TOTAL, _LONG_TOTAL_BESIDE_SQUARES = 5_000, 500


class Scale(StrEnum):
    """Ways to show the holdout score."""

    TOTAL = "Log-likelihood"
    DIFFERENCE = "Difference from the best"
    BITS = "Bits per observation"
    PERPLEXITY = "Perplexity"


_HEADINGS = {
    Scale.TOTAL: (
        "Holdout",
        "The log-likelihood of data that the fit never saw. Higher is better.",
    ),
    Scale.DIFFERENCE: (
        "Holdout Δ",
        "The log likelihood ratio to the best model on held-out data. Per observation, it "
        "estimates the difference in Kullback-Leibler divergence.",
    ),
    Scale.BITS: ("Bits", "The ignorance score: bits per held-out observation. Lower is better."),
    Scale.PERPLEXITY: (
        "Perplexity",
        "As unsure as a choice among this many equally likely values. Lower is better.",
    ),
}


def holdout_score(comparison: Comparison, row: Row, scale: Scale) -> float | None:
    if row.holdout is None or scale is Scale.TOTAL:
        return row.holdout
    if scale is Scale.DIFFERENCE:
        best = comparison.best.holdout if comparison.best else None
        return None if best is None else row.holdout - best
    loss = 0 - row.holdout / comparison.held_out_size
    if scale is Scale.BITS:
        return loss / math.log(2)
    return math.exp(loss) if loss < _LARGEST_EXPONENT else math.inf


def _label(comparison: Comparison, row: Row) -> str:
    done = comparison.finished
    marks = {
        RECOMMENDED: done and row is comparison.recommended,
        MOST_PROBABLE: done and row is comparison.most_probable,
        CAUTION: bool(row.remarks),
    }
    # The marks come first, where a narrow column cannot cut them off.
    prefix = "".join(mark for mark, shown in marks.items() if shown)
    return f"{prefix} {row.title}{' …' * row.waiting}".strip()


def legend(comparison: Comparison) -> str:
    marks = [f"{RECOMMENDED} recommended", f"{MOST_PROBABLE} most probable"]
    marks += [f"{CAUTION} see the notes"] * any(row.remarks for row in comparison.rows)
    return "    ".join([*marks, counted(round(comparison.sample.size), "observation")])


def _squared_error(score: Score) -> float | None:
    return score.held_out.squared_error if score.held_out else None


def _count(parameters: int | None) -> float | None:
    return parameters if parameters is None or parameters < 10**9 else float(parameters)


def ranking_table(comparison: Comparison, scale: Scale = Scale.TOTAL) -> Table:
    """Its rows are those of `comparison.ranking`."""
    rows, exact = comparison.ranking, comparison.posterior.exact

    squares = [_squared_error(row.score) if row.score else None for row in rows]
    has_squares = any(each is not None for each in squares)
    least = min((abs(row.score.log_likelihood) for row in rows if row.score), default=0)
    fine = 1 if least < _LONG_TOTAL else 0
    coarse = 1 if least < (_LONG_TOTAL_BESIDE_SQUARES if has_squares else _LONG_TOTAL) else 0

    def scores(
        name: str, read: Callable[[Score], float | None], tip: str, places: int = coarse
    ) -> Column:
        values = [read(row.score) if row.score else None for row in rows]
        return Column(name, values, tip=tip, decimals=places)

    heading, tip = _HEADINGS[scale]
    gaps = comparison.gaps if comparison.finished else {}
    holdout = [holdout_score(comparison, row, scale) for row in rows]
    places = {Scale.TOTAL: fine, Scale.DIFFERENCE: 1}.get(scale, 4)
    columns = [
        Column("Model", [_label(comparison, row) for row in rows]),
        Column("Params", [_count(row.parameters) for row in rows], tip="Free parameters."),
        scores(
            "Log-lik.",
            lambda s: s.log_likelihood,
            "The maximum log-likelihood of all the data.",
            fine,
        ),
        Column(heading, holdout, tip=tip, decimals=places),
    ]
    if scale is Scale.DIFFERENCE:
        errors = [gaps[row].error if row in gaps and gaps[row].error >= 0 else None for row in rows]
        tip = "The standard error of the paired difference from the best."
        columns.append(Column("±", errors, tip=tip, decimals=1))
    if has_squares:
        columns.append(Column("MSE", squares, tip="The mean squared error on held-out data."))
    how = "the exact evidence" if exact else "BIC, for every row"
    columns += [
        scores("AIC", lambda s: s.aic, "2 × parameters − 2 × log-likelihood. Lower is better."),
        scores("BIC", lambda s: s.bic, "ln(n) × parameters − 2 × log-likelihood. Lower is better."),
        Column(
            "P (exact)" if exact else "P (BIC)",
            [comparison.probability(row) if comparison.finished else None for row in rows],
            "heat",
            tip=f"The posterior probability of the model, from {how}.",
            decimals=3,
        ),
    ]
    chosen = comparison.recommended if comparison.finished else None
    return Table("Models", columns, frozenset([rows.index(chosen)] if chosen else []))


def evidence_table(comparison: Comparison) -> Table:
    rows, posterior = comparison.rows, comparison.posterior
    evidence = [row.score.log_evidence if row.score else None for row in rows]
    tip = "The log of the data's probability, averaged over the prior on the parameters."
    columns = [
        Column("Model", [row.title for row in rows]),
        Column("Prior", posterior.priors, decimals=3),
        Column("Exact log evidence", evidence, tip=tip, decimals=2),
    ]
    if not posterior.exact:
        by_bic = [None if not r.score or r.score.bic is None else -r.score.bic / 2 for r in rows]
        tip = "BIC's estimate of the log evidence, on which this posterior rests."
        columns.append(Column("−BIC/2", by_bic, tip=tip, decimals=2))
    columns.append(Column("Posterior", posterior.probabilities, "heat"))
    likeliest = (index for index, row in enumerate(rows) if row is comparison.most_probable)
    return Table("Evidence", columns, frozenset(likeliest))


def posterior_blocks(comparison: Comparison) -> list[Block]:
    blocks: list[Block] = [Text(posterior_sentence(comparison))]
    posterior = comparison.posterior
    weighed = [i for i, each in enumerate(posterior.probabilities) if each is not None]
    if not weighed:
        return blocks
    places = np.arange(len(weighed))
    chances, priors = (
        np.array(each, np.float64)[weighed] for each in (posterior.probabilities, posterior.priors)
    )
    marks: list[Mark] = [
        Bars(places, chances, sideways=True, label="posterior"),
        Points(priors, places, symbol="diamond", colour="text", label="prior"),
    ]
    models = Axis(categories=[comparison.rows[index].title for index in weighed], inverted=True)
    blocks.append(Figure("Posterior over models", Axis("probability", (0, 1)), models, marks))
    blocks.append(evidence_table(comparison))
    if not posterior.exact and any(r.score and r.score.log_evidence for r in comparison.rows):
        why = "Not every model has exact evidence, and mixing it with BIC would distort the odds."
        blocks.append(Text(why, "note"))
    if any(row.score and comparison.probability(row) is None for row in comparison.rows):
        why = "A flawed fit, or one with no count of parameters, has no posterior."
        blocks.append(Text(why, "note"))
    return blocks


def new_value_blocks(comparison: Comparison) -> list[Block]:
    """The classification of the plan's new value, if it has one."""
    value = comparison.plan.new_value
    if value is None or comparison.data.question is not Question.DISTRIBUTION:
        return []
    from engine.fitting.classification import classification_blocks

    return classification_blocks(comparison, value)


def remark_blocks(comparison: Comparison) -> list[Block]:
    return [
        Text(f"{row.title}: {' '.join(row.remarks)}", "note" if row.sound else "warning")
        for row in comparison.ranking
        if row.remarks
    ]


def summary_blocks(comparison: Comparison, scale: Scale = Scale.TOTAL) -> list[Block]:
    figure = complexity_figure(comparison)
    return [
        *verdict(comparison).blocks,
        ranking_table(comparison, scale),
        Text(f"{legend(comparison)}\n{method(comparison)}", "note"),
        *remark_blocks(comparison),
        *([figure] if figure else []),
        *new_value_blocks(comparison),
    ]


def summary_json(comparison: Comparison) -> dict[str, object]:
    """The models are in the order in which they were asked for."""

    def name(row: Row | None) -> str | None:
        return row.candidate.name if row else None

    def entry(row: Row) -> dict[str, object]:
        score, gap = row.score, comparison.gaps.get(row)
        return {
            "model": name(row),
            "title": row.title,
            "log_likelihood": score and score.log_likelihood,
            "parameters": row.parameters,
            "holdout": row.holdout,
            "behind_best": gap and gap.size,
            "standard_error": gap and gap.error,
            "mean_squared_error": score and _squared_error(score),
            "aic": score and score.aic,
            "bic": score and score.bic,
            "log_evidence": score and score.log_evidence,
            "posterior": comparison.probability(row),
            "error": row.failure or None,
            "flaw": (score and score.fit.flaw) or None,
            "notes": score.notes if score else (),
        }

    def whole(size: float) -> float:
        return int(size) if size % 1 == 0 else size

    return {
        "observations": whole(comparison.sample.size),
        "conditioned_on": comparison.sample.lag,
        "holdout_observations": whole(comparison.held_out_size),
        "posterior_method": "exact" if comparison.posterior.exact else "bic",
        "models": [entry(row) for row in comparison.rows],
        "best": name(comparison.best),
        "recommended": name(comparison.recommended),
        "most_probable": name(comparison.most_probable),
        "verdict": verdict(comparison).text,
    }
