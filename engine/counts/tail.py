"""Whether a run that has grown very large comes back, judged from the one-step law out there.

Steps that are small beside the count take Lamperti's test, on 2x·E[Δ] / E[Δ²]. Others take
Foster's test, on the mean change of log x or of a power of x. A test must pass at every count
tried, in both a coarse and a fine listing, and must not be heading for failure as x grows.
"""

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from engine.arrays import Floats
from engine.counts.atoms import TooWideError
from engine.counts.detail import Sketch
from engine.counts.law import Law, step_law
from engine.counts.rule import Rule, is_draw, is_random
from engine.expressions import Number, Operation, walk
from engine.presentation.numbers import number_text

_SCALES = np.array([1e9, 3e10, 9e11])
_LONGEST_PERIOD = 360
_EPSILON = 2e-15
_WHERE = "At counts from 10⁹ to 10¹²"


class Fate(Enum):
    RETURNS = auto()
    # It comes back for certain, but the mean time to do so is infinite.
    RETURNS_SLOWLY = auto()
    ESCAPES = auto()
    STAYS = auto()
    UNKNOWN = auto()


@dataclass(frozen=True)
class Tail:
    fate: Fate
    evidence: str


def tail(rule: Rule, residue: int = 0, spacing: int = 1) -> Tail:
    """For the counts that leave `residue` on division by `spacing`."""
    period = _period(rule)
    if period > _LONGEST_PERIOD:
        return Tail(Fate.UNKNOWN, "The rule repeats with too long a period to test in full.")
    firsts = (_SCALES // spacing)[:, None] + np.arange(period)
    counts = (firsts * spacing + residue).ravel()
    points = 648 if sum(map(is_draw, walk(rule.tree))) == 1 else 72
    try:
        coarse, fine = (step_law(rule, counts, Sketch(each)) for each in (points, 3 * points))
    except TooWideError as error:
        return Tail(Fate.UNKNOWN, str(error))
    if fine.faulty.any():
        return Tail(Fate.UNKNOWN, f"{_WHERE} the rule can fail, so they cannot be tested.")
    moving = fine.atoms.mean(1.0 * (fine.changes != 0))
    if not moving.any():
        return Tail(Fate.STAYS, f"{_WHERE} nothing moves.")
    if moving.all():
        jumps = fine.atoms.reduce(np.maximum, np.abs(fine.changes), 0) / counts
        with np.errstate(all="ignore"):
            found = (_small_steps if jumps.max() < 0.01 else _large_steps)(coarse, fine)
        if found is not None:
            return found
    return Tail(
        Fate.UNKNOWN,
        f"{_WHERE} the drift is too close to a borderline, or too uneven, for the tests of "
        "Lamperti and Foster to agree.",
    )


def _period(rule: Rule) -> int:
    """How many neighbouring counts it takes to see all that the rule does."""
    period = 2
    for node in walk(rule.tree):
        if not isinstance(node, Operation):
            continue
        if node.name == "mod":
            modulus = node.arguments[1]
            steady = isinstance(modulus, Number)
            period = max(period, int(modulus.value) if isinstance(modulus, Number) else 0)
            period = period if steady else _LONGEST_PERIOD + 1
        elif node.name in ("sin", "cos", "tan"):
            return _LONGEST_PERIOD + 1 if is_random(node) else max(period, _LONGEST_PERIOD)
        elif node.name in ("floor", "ceil", "round"):
            period = max(period, 12)
    return period


def _by_scale(values: Floats) -> Floats:
    return values.reshape(_SCALES.size, -1)


def _change(coarse: Law, fine: Law, power: float) -> tuple[Floats, Floats]:
    """The mean change of (x^power - 1) / power, which is log x at 0, and a bound on its error."""
    results = []
    for law in (coarse, fine):
        before = law.counts[law.atoms.rows] + 1
        ratio = np.log1p(np.minimum(law.changes, 1e100) / before)
        each = before**power * np.expm1(power * ratio) / power if power else ratio
        results.append(law.atoms.mean(each))
    size = fine.atoms.mean(np.abs(each))
    # Rounding in a draw's mean is relative to that mean, which its variance stands in for.
    spread = (
        fine.atoms.mean(np.minimum(fine.changes, 1e100) ** 2)
        - fine.atoms.mean(np.minimum(fine.changes, 1e100)) ** 2
    )
    drawn = np.clip(spread, 0, fine.counts) * fine.counts ** (power - 1)
    error = 3 * np.abs(results[1] - results[0]) + _EPSILON * (10 * size + drawn)
    return _by_scale(results[1]), _by_scale(error)


def _holds_up(values: Floats, errors: Floats) -> bool:
    """Whether these are surely positive, and are not fading as the count grows."""
    lasting = (values + errors)[-1].min() >= 0.999 * (values - errors)[0].min()
    return bool((values > errors).all() and lasting)


def _small_steps(coarse: Law, fine: Law) -> Tail | None:
    mean, error = _change(coarse, fine, 1)
    square = _by_scale(fine.atoms.mean(fine.changes**2))
    pull, doubt = (each / square * 2 * _by_scale(fine.counts) for each in (mean, error))
    growth = np.log(square[-1] / square[0]).mean() / np.log(_SCALES[-1] / _SCALES[0])
    doubt = doubt + 1e-6
    if not (np.abs(pull) > 10).all():
        # Here the answer turns on the exact ratio, which must then be a smooth function of x.
        doubt = doubt + (1e9 if np.ptp(np.log(square), axis=1).max() > 1e-3 else 0)
    steady = (pull - doubt).max() <= (pull + doubt).min() and doubt.max() < 0.2
    shown = float(pull[0].mean()) if np.abs(pull[0].mean()) > doubt[0].max() else 0.0
    test = f"Lamperti's ratio 2x·E[Δ]/E[Δ²] is {number_text(shown, 3)}"
    edge = number_text(round(growth - 1, 3) + 0.0)
    change = number_text(float(mean[0].mean()))
    if _holds_up(pull - 1, doubt):
        return Tail(
            Fate.ESCAPES,
            f"At X = 10⁹ the mean change is {change} a step and {test}. It stays above 1 up to "
            "10¹², so a run that gets large enough may never come back.",
        )
    if _holds_up(growth - 1 - pull, doubt + 1e-4):
        return Tail(
            Fate.RETURNS,
            f"At X = 10⁹ the mean change is {change} a step and {test}. It stays below {edge} up "
            "to 10¹², so a large run comes back, in a finite mean time.",
        )
    # A ratio that is fading to nothing counts as 0.
    fading = np.abs(pull[-1]).max() < min(0.5, 0.5 * np.abs(pull[0]).min()) and growth < 0.5
    level = pull[0].mean()
    if fading or (steady and growth - 1 - doubt[0].max() - 1e-4 <= level <= 1 + doubt[0].max()):
        return Tail(
            Fate.RETURNS_SLOWLY,
            f"{_WHERE} the drift is slight beside the noise: {test}. Between {edge} and 1, a "
            "large run comes back for certain, but the mean time that it takes is infinite.",
        )
    return None


def _large_steps(coarse: Law, fine: Law) -> Tail | None:
    for power, name in ((1.0, "X"), (0.0, "log X"), (0.5, "2√X"), (2.0, "X²/2")):
        change, error = _change(coarse, fine, power)
        if _holds_up(-change, error):
            return Tail(
                Fate.RETURNS,
                f"{_WHERE} the mean change of {name} is {number_text(float(change.max()))} or "
                "less. By Foster's test a large run comes back, in a finite mean time.",
            )
    counts, atoms = fine.counts, fine.atoms
    crashes = _by_scale(atoms.mean(np.where(atoms.values < np.sqrt(counts)[atoms.rows], 1.0, 0.0)))
    rare = crashes[-1].max() <= crashes[0].max() * (_SCALES[0] / _SCALES[-1]) ** 1.1
    size = _by_scale(
        atoms.mean(np.abs(np.log1p(np.minimum(fine.changes, 1e100) / (counts[atoms.rows] + 1))))
    )
    log_change, log_error = _change(coarse, fine, 0)
    change, error = _change(coarse, fine, -1e-4)
    if rare and (change > error).all() and _holds_up(log_change / size, log_error / size + 1e-6):
        return Tail(
            Fate.ESCAPES,
            f"{_WHERE} the mean change of log X is {number_text(float(log_change.min()))} or "
            "more, so a run that gets large enough may never come back.",
        )
    change, error = _change(coarse, fine, 1)
    moves = _by_scale(atoms.mean(np.abs(fine.changes)))
    bounded = moves[-1].max() <= 1.001 * moves[0].max()
    if bounded and (change >= -error).all() and _holds_up(-log_change / size, log_error / size):
        return Tail(
            Fate.RETURNS_SLOWLY,
            f"{_WHERE} log X falls on average, so a large run comes back. X itself does not, and "
            "its mean move is bounded, so the mean time that this takes is infinite.",
        )
    return None
