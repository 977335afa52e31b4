"""Detailed balance: its derivation when it holds, and a witness when it fails."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise

import numpy as np

from engine.analysis.balance import TOLERANCE, Loop, balance, exact_tree_weights, flows
from engine.analysis.classes import classes
from engine.analysis.exact import has_fractions
from engine.analysis.lazy import Lazy
from engine.analysis.polynomials import TIMES, Formula
from engine.analysis.stationary import stationary
from engine.analysis.transforms import Derived
from engine.analysis.wide import Wide
from engine.building import to_chain
from engine.chain import Chain, Kind
from engine.explanation import equations
from engine.explanation.equations import MOST_EQUATIONS, PI, at, entry, equation, number
from engine.explanation.phrases import (
    as_decimal,
    is_readable,
    or_its_limit,
    quoted,
    single,
    state_column,
    state_list,
    wide_cells,
)
from engine.model import Edge
from engine.presentation.blocks import Block, Column, Step, Table, Text
from engine.presentation.numbers import counted, listed

_WEIGHT = Formula.plain("w")
_MOST_IN_A_LOOP = 8
_DIGITS = range(4, 29)


def witness_edges(chain: Chain) -> list[Edge]:
    result = balance(chain)
    if result.loop:
        return list(pairwise([*result.loop.states, result.loop.states[0]]))
    return [result.one_way] if result.one_way else []


def net_flows(chain: Chain) -> dict[Edge, float]:
    """The net stationary flow on each edge along which it is positive."""
    pairs, (_, _, net) = balance(chain).pairs, flows(chain)
    ends = zip(pairs.sources.tolist(), pairs.targets.tolist(), net.tolist(), strict=True)
    return {((x, y) if flow > 0 else (y, x)): abs(flow) for x, y, flow in ends if flow}


def balance_blocks(chain: Chain) -> list[Block]:
    result, found = balance(chain), classes(chain)
    if result.trivial:
        scope = "" if found.recurrent.all() else " It says nothing about the transient states."
        return [
            Text(
                "Detailed balance holds only trivially. Every closed class is a single absorbing "
                f"state, so in the long run nothing moves and every flow is 0.{scope}"
            )
        ]
    blocks: list[Block] = []
    if result.one_way:
        source, target = (quoted(chain, state) for state in result.one_way)
        blocks.append(
            Text(
                f"Detailed balance fails: the edge from {source} to {target} is one-way, so there "
                "is flow along it and none back."
            )
        )
    elif result.loop:
        blocks += _loop_blocks(chain, result.loop)
    else:
        where = "" if found.irreducible else " of a closed class"
        blocks.append(
            Text(
                f"Detailed balance holds: between any two states{where}, the flow one way equals "
                "the flow back."
            )
        )
    test = "is exact" if chain.exact else f"allows a relative error of {TOLERANCE:g}"
    scope = "" if found.irreducible else ", and is made within each closed class"
    blocks += or_its_limit(lambda: [_flow_table(chain)])
    blocks.append(Text(f"The test {test}{scope}.", "note"))
    if result.holds:
        blocks.append(equations.working(chain, "Derivation", lambda: _derivation(chain)))
    elif loop := result.loop:
        blocks.append(equations.working(chain, "Working", lambda: _loop_working(chain, loop)))
    return blocks


def _products(chain: Chain, loop: Loop) -> tuple[str, str, int]:
    """The two products, and how many digits it takes to tell them apart."""
    both = (loop.forwards, loop.backwards)
    first, second = map(as_decimal, both)
    digits = next((d for d in _DIGITS if f"{first:.{d}e}" != f"{second:.{d}e}"), _DIGITS.stop)
    if all(isinstance(each, Fraction) and is_readable(each) for each in both):
        forwards, backwards = (number(chain, Fraction(each)).text for each in both)
        return forwards, backwards, digits
    return f"{first:.{digits + 1}g}", f"{second:.{digits + 1}g}", digits


def _loop_blocks(chain: Chain, loop: Loop) -> list[Block]:
    names = [chain.states[state] for state in loop.states[:_MOST_IN_A_LOOP]]
    if len(loop.states) > _MOST_IN_A_LOOP:
        names[-1] = f"… {len(loop.states) - _MOST_IN_A_LOOP + 1:,} more"
    forwards, backwards, digits = _products(chain, loop)
    factors = "probabilities" if chain.kind is Kind.STEPS else "rates"
    blocks: list[Block] = [
        Text(
            f"Detailed balance fails: round the loop {' → '.join([*names, names[0]])} the "
            f"{factors} multiply to {forwards}, but the other way round to {backwards}."
        )
    ]
    if digits > 6:
        blocks.append(
            Text(
                f"The products agree to {digits} digits. If the entries are rounded, the chain "
                "that they stand for may well be reversible.",
                "note",
            )
        )
    return blocks


def _loop_working(chain: Chain, loop: Loop) -> Iterator[Step]:
    yield Step(
        "Multiply the balance equations round a loop and π cancels, so the two products would "
        "have to be equal (Kolmogorov's criterion)."
    )
    closed = [*loop.states, loop.states[0]]
    for way, states, product in zip(
        ("One way:", "The other way:"),
        (closed, closed[::-1]),
        _products(chain, loop)[:2],
        strict=True,
    ):
        factors = [
            number(chain, entry(chain, *edge)) for edge in pairwise(states[: MOST_EQUATIONS + 1])
        ]
        factors += [equations.DOTS] * (len(loop.states) > MOST_EQUATIONS)
        yield Step(way)
        yield equation(Formula(" × ", r"\times ").join(factors), equations.written(product))


def _flow_table(chain: Chain) -> Table:
    pairs, (there, back, net) = balance(chain).pairs, flows(chain)
    letter = "P" if chain.kind is Kind.STEPS else "Q"
    per = "per step" if chain.kind is Kind.STEPS else "per unit of time"
    return Table(
        "Flows between each pair",
        [
            state_column(chain, pairs.sources, "x"),
            state_column(chain, pairs.targets, "y"),
            Column(f"π(x) {letter}(x,y)", wide_cells(there), tip=f"Moves from x to y {per}."),
            Column(f"π(y) {letter}(y,x)", wide_cells(back), tip=f"Moves from y to x {per}."),
            Column("Net", net, tip="The flow from x to y, less the flow back."),
        ],
    )


def _shown(chain: Chain, value: Fraction | float | Decimal) -> Formula:
    return equations.written(str(value)) if isinstance(value, Decimal) else number(chain, value)


def _derivation(chain: Chain) -> Iterator[Step]:
    result, found, shares = balance(chain), classes(chain), stationary(chain).shares
    tree, room = result.tree, MOST_EQUATIONS
    exact = exact_tree_weights(chain.exact, tree) if chain.exact and has_fractions(chain) else None
    for label in np.flatnonzero(found.sizes[: found.closed_count] > 1)[: MOST_EQUATIONS // 4]:
        root, *others = states = tree.order[found.labels[tree.order] == label][:room].tolist()
        relative = shares[np.array(states)] / shares[root : root + 1]
        weights: Sequence[Fraction | float | Decimal] = [
            single(relative, i) for i in range(len(states))
        ]
        whole: Fraction | float | Decimal = single(Wide.of(1.0) / shares[root : root + 1])
        values = [single(shares, state) for state in states]
        if exact:
            weights, whole = [exact[x] for x in states], sum(exact[x] for x in states) + Fraction(0)
        yield Step(f"Give {quoted(chain, root)} the weight 1, and balance one edge at a time.")
        yield equation(at(_WEIGHT, chain, root), Formula.plain("1"))
        for state, weight in zip(others, weights[1:], strict=True):
            yield equation(
                at(_WEIGHT, chain, state), _edge_ratio(chain, state), _shown(chain, weight)
            )
        yield from equations.left_out(int(found.sizes[label]) + MOST_EQUATIONS - room, "states")
        yield Step("Divide by the sum of the weights:")
        yield equation(Formula("Σ w", r"\textstyle\sum w"), _shown(chain, whole))
        for state, value in zip(states, values, strict=True):
            share = exact[state] / Fraction(whole) if exact else value
            yield equation(at(PI, chain, state), _shown(chain, share))
        room -= len(states)
        if room < 2:
            break
    unused = len(result.pairs.sources) - int(found.recurrent.sum()) + found.closed_count
    if unused:
        yield Step(f"With these weights the {counted(unused, 'other pair')} will balance too.")
    else:
        yield Step("No other two states are joined, so there is nothing else to balance.")


def _edge_ratio(chain: Chain, state: int) -> Formula:
    parent = int(balance(chain).tree.parents[state])
    there = number(chain, entry(chain, parent, state))
    back = number(chain, entry(chain, state, parent))
    top, bottom = (each.bracketed() if "/" in each.text else each for each in (there, back))
    ratio = Formula(f"{top.text}/{bottom.text}", rf"\frac{{{there.latex}}}{{{back.latex}}}")
    return TIMES.join([at(_WEIGHT, chain, parent), ratio])


def reversal_notes(chain: Chain, derived: Derived) -> list[str]:
    dropped = derived.dropped_states
    if not dropped:
        return ["This is the time-reversed chain. No state was dropped."]
    return [
        f"This is the time-reversed chain. It drops {counted(len(dropped), 'transient state')}, "
        f"where π is 0: {state_list(chain, dropped, 8)}."
    ]


def metropolis_notes(chain: Chain, derived: Derived) -> list[str]:
    edges, names = derived.dropped_edges, chain.states
    arrows = Lazy(len(edges), lambda i: f"{names[edges[i][0]]} → {names[edges[i][1]]}")
    notes = [
        "This is the Metropolis chain for your weights. "
        + (
            f"It drops {counted(len(edges), 'one-way edge')}: {listed(arrows)}."
            if edges
            else "No edge was dropped."
        )
    ]
    if (parts := classes(to_chain(derived.model)).count) > 1:
        notes.append(
            f"The two-way edges leave {parts:,} separate parts, so a run follows the weights only "
            "within the part where it starts."
        )
    return notes
