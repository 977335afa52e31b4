"""The loops of a hidden Markov model: Baum-Welch, filtering, Viterbi and sampling.

A model is one array with a row for each hidden state: its initial probability, its transition
probabilities, and then its emission's parameters. Observations are `codes` into the distinct
`values`, and a missing one has the code len(values).
"""

import math

import numpy as np

from engine.arrays import Floats, Ints
from engine.jit import helper, kernel, vector_kernel

CATEGORICAL, POISSON, NORMAL = 0, 1, 2
# Normal values are standardised, so this is 1% of the sample's standard deviation.
LEAST_SD = 0.01
_TINY = 1e-100
_RESCALE_BELOW = 1e-30
_LONGEST_LEAP = 200.0


@helper
def _log_emission(kind: int, model: Floats, state: int, code: int, value: float) -> float:
    """Without the part that is the same for every state."""
    first = len(model) + 1
    if kind == CATEGORICAL:
        return float(np.log(model[state, first + code]))
    centre = model[state, first]
    if kind == POISSON:
        return float((value * np.log(centre) if value else 0.0) - centre)
    spread = model[state, first + 1]
    return float(-0.5 * ((value - centre) / spread) ** 2 - np.log(spread))


@helper
def _likelihoods(kind: int, model: Floats, values: Floats, repeats: Floats, table: Floats) -> float:
    """Fill the table with each row's largest entry 1, and return the log of what that took out."""
    size, taken = len(model), 0.0
    for code in range(len(values)):
        top = -1e300
        for state in range(size):
            table[code, state] = _log_emission(kind, model, state, code, values[code])
            top = max(top, table[code, state])
        for state in range(size):
            table[code, state] = math.exp(max(table[code, state] - top, -200.0))
        if repeats[code]:
            taken += repeats[code] * top
    return taken


@helper
def _forward(codes: Ints, table: Floats, initial: Floats, into: Floats, alpha: Floats) -> float:
    size, total, logs = len(initial), 0.0, 0.0
    for time in range(len(codes)):
        code, total = codes[time], 0.0
        for state in range(size):
            if time:
                mass = 0.0
                for source in range(size):
                    mass += alpha[time - 1, source] * into[state, source]
            else:
                mass = initial[state]
            mass *= table[code, state]
            alpha[time, state] = mass
            total += mass
        # Dividing at every step would double the time.
        if total < _RESCALE_BELOW:
            logs += math.log(total)
            for state in range(size):
                alpha[time, state] /= total
            total = 1.0
    return logs + math.log(total)


@helper
def _backward(
    codes: Ints, table: Floats, moves: Floats, alpha: Floats, counts: Floats, shares: Floats
) -> None:
    """Add to the expected starts, transitions (still to be multiplied by `moves`) and emissions."""
    size, last = len(moves), len(codes) - 1
    beta, ahead = np.ones(size), np.zeros(size)
    scale = 1.0
    for time in range(last, -1, -1):
        total = largest = 0.0
        for state in range(size):
            if time < last:
                mass = 0.0
                for target in range(size):
                    mass += moves[state, target] * ahead[target]
                beta[state] = mass
            total += alpha[time, state] * beta[state]
            largest += beta[state]
        scale, code = 1 / total, codes[time]
        for state in range(size):
            weight = alpha[time, state] * scale
            shares[code, state] += weight * beta[state]
            for target in range(size):
                counts[state, 1 + target] += weight * ahead[target]
        lift = 1 / largest if largest < _RESCALE_BELOW else 1.0
        for state in range(size):
            ahead[state] = beta[state] * table[code, state] * lift
    for state in range(size):
        counts[state, 0] += alpha[0, state] * beta[state] * scale


@helper
def _tidy(kind: int, model: Floats) -> None:
    """Make every distribution sum to 1, with no exact zero for a step to get stuck on."""
    size, width = model.shape
    starting = 0.0
    for state in range(size):
        for place in range(width):
            if kind != NORMAL or place != size + 1:
                model[state, place] = max(model[state, place], _TINY)
        starting += model[state, 0]
        for first, stop in ((1, size + 1), (size + 1, width if kind == CATEGORICAL else 0)):
            total = 0.0
            for place in range(first, stop):
                total += model[state, place]
            for place in range(first, stop):
                model[state, place] /= total
        if kind == NORMAL:
            model[state, size + 2] = max(model[state, size + 2], LEAST_SD)
    for state in range(size):
        model[state, 0] /= starting


@helper
def _emit(kind: int, values: Floats, shares: Floats, pseudo: float, model: Floats) -> None:
    """The best emissions. A pseudo-count is that many more observations, like the whole sample."""
    size = len(model)
    overall = everything = 0.0
    for code in range(len(values) if pseudo else 0):
        for state in range(size):
            overall += shares[code, state] * values[code]
            everything += shares[code, state]
    for state in range(size):
        weight = pseudo + _TINY
        total = pseudo * overall / everything if pseudo else 0.0
        squares = pseudo
        for code in range(len(values)):
            share = shares[code, state]
            weight += share
            total += share * values[code]
            squares += share * values[code] ** 2
            if kind == CATEGORICAL:
                model[state, size + 1 + code] = share + pseudo
        if kind != CATEGORICAL:
            model[state, size + 1] = total / weight
        if kind == NORMAL:
            model[state, size + 2] = math.sqrt(max(squares / weight - (total / weight) ** 2, 0.0))


@vector_kernel
def improve(
    kind: int,
    codes: Ints,
    bounds: Ints,
    values: Floats,
    repeats: Floats,
    alpha: Floats,
    model: Floats,
    steps: int,
    gain: float,
    pseudo: float,
) -> tuple[float, bool]:
    """Take EM steps in place. Return the log-likelihood before the last, and whether it settled.

    With a positive `gain`, every second step is followed by a leap along the path so far (SQUAREM,
    Varadhan and Roland 2008), and the search stops once a whole round gains less than that.
    """
    size, width = model.shape
    table = np.ones((len(values) + 1, size))
    moves, into, initial = np.empty((size, size)), np.empty((size, size)), np.empty(size)
    trail = np.empty((3, size, width))
    score = secured = opening = -np.inf
    longest = 4.0
    for step in range(steps):
        phase = step % 3 if gain > 0 else 0
        for state in range(size):
            initial[state] = model[state, 0]
            for target in range(size):
                moves[state, target] = into[target, state] = model[state, 1 + target]
        score = _likelihoods(kind, model, values, repeats, table)
        counts, shares = np.zeros((size, size + 1)), np.zeros((len(values) + 1, size))
        for sequence in range(len(bounds) - 1):
            part = codes[bounds[sequence] : bounds[sequence + 1]]
            if len(part):
                score += _forward(part, table, initial, into, alpha)
                _backward(part, table, moves, alpha, counts, shares)
        if phase == 2 and not score >= secured:
            _copy(trail[2], model)
            score, longest = secured, max(1.0, longest / 8)
            continue
        if phase < 2:
            _copy(model, trail[phase])
        for state in range(size):
            model[state, 0] = counts[state, 0] + pseudo
            for target in range(size):
                model[state, 1 + target] = counts[state, 1 + target] * moves[state, target] + pseudo
        _emit(kind, values, shares, pseudo, model)
        _tidy(kind, model)
        if phase == 0 and gain > 0:
            if score - opening < gain:
                return score, True
            opening = score
        if phase == 1 and step + 1 < steps:
            _copy(model, trail[2])
            _leap(kind, trail, longest, model)
            secured, longest = score, min(2 * longest, _LONGEST_LEAP)
    return score, False


@helper
def _copy(source: Floats, target: Floats) -> None:
    # A slice assignment takes Numba seconds to compile.
    for state in range(source.shape[0]):
        for place in range(source.shape[1]):
            target[state, place] = source[state, place]


@helper
def _leap(kind: int, trail: Floats, longest: float, model: Floats) -> None:
    size, width = model.shape
    speed = turn = _TINY
    for state in range(size):
        for place in range(width):
            a, b, c = trail[0, state, place], trail[1, state, place], trail[2, state, place]
            unit = max(c, 1.0) if kind == POISSON else 1.0
            speed += (b - a) ** 2 / unit
            turn += (c - 2 * b + a) ** 2 / unit
    length = min(max(math.sqrt(speed / turn), 1.0), longest)
    for state in range(size):
        for place in range(width):
            a, b, c = trail[0, state, place], trail[1, state, place], trail[2, state, place]
            landing = a + 2 * length * (b - a) + length**2 * (c - 2 * b + a)
            is_mean = kind == NORMAL and place == size + 1
            model[state, place] = landing if is_mean else max(landing, c / 20)
    _tidy(kind, model)


@kernel
def filtered(
    kind: int, codes: Ints, bounds: Ints, values: Floats, model: Floats, logs: Floats
) -> None:
    """Each value's log probability given those before it, less the part that every state shares."""
    size = len(model)
    belief, joint = np.empty(size), np.empty(size)
    for sequence in range(len(bounds) - 1):
        for state in range(size):
            belief[state] = model[state, 0]
        for time in range(bounds[sequence], bounds[sequence + 1]):
            code, top = codes[time], -np.inf
            for state in range(size):
                joint[state] = np.log(belief[state])
                if code < len(values):
                    joint[state] += _log_emission(kind, model, state, code, values[code])
                top = max(top, joint[state])
            total = 0.0
            for state in range(size):
                # An impossible value says nothing about the hidden state.
                joint[state] = belief[state] if top == -np.inf else math.exp(joint[state] - top)
                total += joint[state]
            logs[time] = top + math.log(total)
            for target in range(size):
                belief[target] = 0.0
                for state in range(size):
                    belief[target] += joint[state] / total * model[state, 1 + target]


@kernel
def decoded(
    kind: int, codes: Ints, bounds: Ints, values: Floats, model: Floats, path: Ints
) -> None:
    """The single most probable hidden path (Viterbi)."""
    size = len(model)
    log_moves = np.log(model[:, : size + 1].copy())
    came_from = np.zeros((len(codes), size), np.int8)
    best, following = np.empty(size), np.empty(size)
    for sequence in range(len(bounds) - 1):
        first, stop = bounds[sequence], bounds[sequence + 1]
        for time in range(first, stop):
            for state in range(size):
                top = log_moves[state, 0] if time == first else -np.inf
                for source in range(size if time > first else 0):
                    if best[source] + log_moves[source, 1 + state] > top:
                        top = best[source] + log_moves[source, 1 + state]
                        came_from[time, state] = source
                if codes[time] < len(values):
                    emitted = _log_emission(kind, model, state, codes[time], values[codes[time]])
                    top += max(emitted, -1e9)
                following[state] = top
            best, following = following, best
        state = int(np.argmax(best))
        for time in range(stop - 1, first - 1, -1):
            path[time] = state
            state = int(came_from[time, state])


@kernel
def wandered(bounds: Ints, cumulative: Floats, chances: Floats, path: Ints) -> None:
    """A hidden path. The last row of `cumulative` is the initial law."""
    size = cumulative.shape[1]
    for sequence in range(len(bounds) - 1):
        state = size
        for time in range(bounds[sequence], bounds[sequence + 1]):
            target = 0
            while target < size - 1 and cumulative[state, target] < chances[time]:
                target += 1
            path[time] = state = target


def warm_up() -> None:
    codes, bounds, values = np.zeros(2, np.uint32), np.array([0, 2]), np.ones(1)
    model, path = np.ones((1, 3)), np.zeros(2, np.int64)
    improve(POISSON, codes, bounds, values, values, np.ones((2, 1)), model, 1, 0.0, 0.0)
    filtered(POISSON, codes, bounds, values, model, np.zeros(2))
    decoded(POISSON, codes, bounds, values, model, path)
    wandered(bounds, np.ones((2, 1)), np.zeros(2), path)
