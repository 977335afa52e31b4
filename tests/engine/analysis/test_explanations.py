import shutil
import subprocess
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from engine import Chain, Kind, MarkovError, isolation, stationary
from engine.analysis.balance import balance
from engine.analysis.transforms import metropolis, time_reversed
from engine.building import to_chain
from engine.explanation.balance import balance_blocks, metropolis_notes, reversal_notes
from engine.explanation.checking import check_blocks
from engine.explanation.formulas import hitting_formulas, long_run_formulas
from engine.explanation.hitting import hitting_blocks
from engine.explanation.long_run import long_run_blocks
from engine.explanation.over_time import over_time_blocks
from engine.explanation.question import Question
from engine.explanation.verdict import headline
from engine.model import Model, Setup
from engine.presentation.blocks import Fold, Table, Text, Working
from engine.presentation.ordering import sorted_rows
from engine.presentation.plain import working_latex
from tests.engine.analysis import known_chains
from tests.engine.analysis.textbook import CASES, assert_close

WALK = [["1-α", "α", "0"], ["1-α", "0", "α"], ["0", "1-α", "α"]]
RUIN = [["1", "0", "0", "0"], ["1-p", "0", "p", "0"], ["0", "1-p", "0", "p"], ["0", "0", "0", "1"]]


@pytest.fixture(scope="module", autouse=True)
def no_workers_left():
    yield
    isolation.stop_workers()


def ask(rows, names="abcdefghijklmnop", kind=Kind.STEPS, **setup):
    edges = {
        (x, y): str(text)
        for x, row in enumerate(rows)
        for y, text in enumerate(row)
        if str(text) != "0"
    }
    model = replace(Model.from_formulas(names[: len(rows)], edges, kind), setup=Setup(**setup))
    return Question(model, to_chain(model))


def weather(**setup):
    return ask(CASES[0]["matrix"], CASES[0]["states"], **setup)


def opened(blocks):
    for block in blocks:
        yield from opened(block.blocks) if isinstance(block, Fold) else [block]


def everything(question):
    stages = [long_run_blocks(question), hitting_blocks(question), over_time_blocks(question)]
    parts = [
        headline(question.chain),
        balance_blocks(question.chain),
        *([*each][-1] for each in stages),
    ]
    return list(opened(block for part in parts for block in part))


def lines(blocks):
    found = []
    for block in opened(blocks):
        if isinstance(block, Working):
            found += [step.text for step in block.steps]
        elif isinstance(block, Text):
            found.append(block.text)
    return found


def cells(blocks, title, name):
    table = next(
        each for each in blocks if isinstance(each, Table) and each.title.startswith(title)
    )
    column = next(each for each in table.columns if each.name == name)
    return [column.text(row) for row in range(table.rows)]


def test_the_weather_chain_is_worked_in_full():
    blocks = everything(weather(targets=frozenset({2})))
    assert {
        "One stationary distribution: every state reaches every other. Not reversible.",
        "π(rain) = 0.2·π(rain) + 0.3·π(drizzle)",
        "π(rain) + π(drizzle) + π(grey) = 1",
        "m(drizzle) = 1 + 0.3·m(rain) + 0.7·m(grey)",
    } <= set(lines(blocks))
    assert cells(blocks, "Stationary", "Exact") == ["5/39", "40/117", "62/117"]
    assert cells(blocks, "Stationary", "Return time") == ["7.8", "2.925", "1.887"]
    assert cells(blocks, "A and b", "π(rain)") == ["-0.8", "0.6", "1"]


@pytest.mark.parametrize("case", CASES, ids=[case["name"] for case in CASES])
def test_every_reference_case_is_explained(case):
    targets = frozenset(map(case["states"].index, case["targets"]))
    chain = Chain.from_matrix(case["matrix"], case["states"])
    model = replace(Model.from_chain(chain), setup=Setup(targets=targets))
    text = " ".join(lines(everything(Question(model, chain))))
    assert text.startswith("One" if len(case["closed_classes"]) == 1 else "Infinitely many")
    assert ("Not reversible" not in text) == case["reversible"]
    assert "nan" not in text


def test_gamblers_ruin_is_not_called_reversible():
    blocks = everything(ask(RUIN, start={1: Fraction(1)}, targets=frozenset({3})))
    text = " ".join(lines(blocks))
    assert "only trivially" in blocks[0].text
    assert "eversible" not in text
    assert "with probability 0.3333, so the mean is infinite" in text
    assert cells(blocks, "Expected visits", "b")[0] == "1.333"


def test_a_periodic_chain_has_a_time_average_and_no_mixing_time():
    text = " ".join(lines(everything(ask([[0, 1], [1, 0]]))))
    assert "only a time average" in text
    assert "No mixing time: the chain has period 2" in text
    even = everything(ask([[0, 1], [1, 0]], start_stationary=True))
    assert "this is a true limit" in " ".join(lines(even))


def test_rates_are_explained_without_steps_or_periods():
    blocks = everything(ask([[0, 2], [3, 0]], kind=Kind.RATES, targets=frozenset({1})))
    tables = [each for each in blocks if isinstance(each, Table)]
    words = [
        *lines(blocks),
        *(each.title for each in tables),
        *(c.name for t in tables for c in t.columns),
    ]
    assert not [each for each in words if "step" in each.lower() or "period" in each.lower()]
    assert {"2·π(a) = 3·π(b)", "2·m(a) = 1 + 2·m(b)"} <= set(words)
    assert cells(blocks, "Stationary", "Return time") == ["0.8333", "0.8333"]


def test_fractions_follow_the_decimals_on_fifty_states():
    size = 50
    rows = [[Fraction((x + y) % size + 1, 1275) for y in range(size)] for x in range(size)]
    first, second = long_run_blocks(ask(rows, list(map(str, range(size)))))
    assert set(cells(first, "Stationary", "Probability")) == {"0.02"}
    assert set(cells(second, "Stationary", "Exact")) == {"1/50"}


def test_a_large_chain_shows_values_past_floats_and_states_its_limits():
    chain = Chain.from_matrix(known_chains.line(-np.arange(5_000))[0])
    blocks = everything(
        Question(Model(arrays=chain, setup=Setup(targets=frozenset({4_999}))), chain)
    )
    assert cells(blocks, "Stationary", "Probability")[-1] == "7.080e-1506"
    table = next(each for each in blocks if isinstance(each, Table) and "Stationary" in each.title)
    assert sorted_rows(table.columns[1], descending=False).tolist() == list(range(5_000))[::-1]
    assert "The mixing time needs the full matrix" in " ".join(lines(blocks))


def test_the_walk_has_its_formula_and_its_range():
    found = lines(long_run_formulas(ask(WALK)))
    assert {"w(a) = 1", "w(b) = α/(1 − α)", "w(c) = α²/(1 − α)²", "0 < α < 1"} <= set(found)


def test_formulas_for_ruin_for_rates_and_for_functions():
    ruin = ask(RUIN, start={1: Fraction(1)}, targets=frozenset({3}))
    assert "h(b) = p²/(1 − p + p²)" in lines(hitting_formulas(ruin))
    assert "π(d) = p²/(1 − p + p²)" in lines(long_run_formulas(ruin))
    rates = lines(long_run_formulas(ask([[0, "lambda"], ["2mu", 0]], kind=Kind.RATES)))
    assert {"w(b) = lambda/(2·mu)", "lambda > 0", "mu > 0"} <= set(rates)
    assert "w(b) = 2·exp(-β)" in lines(long_run_formulas(ask([["rest", "exp(-β)"], [0.5, 0.5]])))
    assert "(1 + 2·p)/2 = 1" in lines(long_run_formulas(ask([["p", 0.5], [1, 0]])))


def test_formulas_of_high_degree_keep_their_repeated_factors():
    rows = [[{1: "2p/3", -1: "1-p"}.get(y - x, 0) for y in range(12)] for x in range(12)]
    found = lines(long_run_formulas(ask(rows, kind=Kind.RATES)))
    assert {"w(l) = 2048·p¹¹/(177147·(1 − p)¹¹)", "0 < p < 1"} <= set(found)


def test_formulas_are_bounded_by_size():
    rows = [
        ["p" if y == (x + 1) % 31 else "rest" if x == y else 0 for y in range(31)]
        for x in range(31)
    ]
    assert "up to 30 states" in long_run_formulas(ask(rows, list(map(str, range(31)))))[0].text
    assert long_run_formulas(weather()) == []


@pytest.mark.parametrize(
    ("typed", "verdict"),
    [
        ("5/39, 40/117, 62/117", "Right: every"),
        ("(15, 40, 62)/117", "Right: every"),
        ("grey: 62/117, rain: 5/39, drizzle: 40/117", "Right: every"),
        ("0.128 0.342 0.530", "Right to the digits typed"),
        ("12.8%, 34.2%, 53%", "Right to the digits typed"),
        ("12.6%, 34.4%, 53%", "Not stationary"),
        ("π = (15/117, 40/117, 62/117)", "Right: every"),
        ("pi(rain) = 5/39, π_drizzle = 40/117, grey = 62/117", "Right: every"),
        ("15 40 62", "The proportions are right, but the values add up to 117"),
        ("0.3, 0.8, 1", "Not stationary: balance fails at “drizzle” and “grey”."),
    ],
)
def test_checking_an_answer(typed, verdict):
    assert check_blocks(weather(), typed)[0].text.startswith(verdict)


def test_nearly_balanced_flows_do_not_pass_for_the_answer():
    slow = [[0.5, 0.5, 0, 0], ["rest", 0.5, 1e-9, 0], [0, 3e-9, 0.5, "rest"], [0, 0, 0.5, 0.5]]
    assert check_blocks(ask(slow), "0.25 0.25 0.25 0.25")[0].text.startswith("Not stationary")


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("1, 2", "3 states, and this has 2"),
        ("1, -1, 1", "negative"),
        ("1, 2, x", "“grey”"),
        ("fog: 1", "no state"),
    ],
)
def test_a_bad_answer_is_named(typed, cause):
    with pytest.raises(MarkovError, match=cause):
        check_blocks(weather(), typed)


def test_time_reversal_drops_transient_states():
    question = ask([[0, 1, 0, 0], *([0, *row] for row in CASES[0]["matrix"])])
    derived = time_reversed(question.model, question.chain)
    assert derived.model.names == ("b", "c", "d")
    assert to_chain(derived.model).exact[0] == {0: Fraction(1, 5), 1: Fraction(4, 5)}
    assert (
        "drops 1 transient state, where π is 0: “a”" in reversal_notes(question.chain, derived)[0]
    )


@pytest.mark.parametrize("size", [80, 3_000])
def test_time_reversal_turns_every_flow_round(size):
    matrix, law = known_chains.random_parts(size)
    model = Model.from_chain(Chain.from_matrix(matrix))
    turned = to_chain(time_reversed(model, to_chain(model)).model).sparse
    assert abs(turned * law[:, None] - (matrix * law[:, None]).T).max() < 1e-16


@pytest.mark.parametrize("kind", [Kind.STEPS, Kind.RATES])
def test_the_metropolis_chain_has_the_typed_weights(kind):
    rows = [[0, 0.6, 0.4], [0.3, 0, 0.7], [0, 1, 0]]
    question = ask(rows, kind=kind)
    derived = metropolis(question.model, question.chain, "1, 2, 7")
    chain = to_chain(derived.model)
    assert_close(stationary(chain).within, [0.1, 0.2, 0.7])
    assert balance(chain).holds
    assert "drops 1 one-way edge: a → c" in metropolis_notes(question.chain, derived)[0]
    with pytest.raises(MarkovError, match="“b” has none"):
        metropolis(question.model, question.chain, "1, 0, 7")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_all_the_working_compiles_as_latex(tmp_path):
    names = ["a_1 & $x$", r"\end{document}", "50% {β}", "^~#"]
    ring = [[0, "2/3", "1/3"], ["1/3", 0, "2/3"], ["1e-20", "rest", 0]]
    blocks = []
    for rows in (WALK, RUIN, ring):
        question = ask(rows, names, targets=frozenset({len(rows) - 1}))
        blocks += everything(question) + long_run_formulas(question) + hitting_formulas(question)
    body = "".join(working_latex(block) for block in blocks if isinstance(block, Working))
    document = (
        rf"\documentclass{{article}}\usepackage{{amsmath}}\begin{{document}}{body}\end{{document}}"
    )
    (tmp_path / "working.tex").write_text(document, encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "working.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-600:]


def test_the_working_does_not_mix_decimals_with_thirds():
    *_, blocks = long_run_blocks(ask([["1/2", "1/2"], ["1/3", "2/3"]]))
    working = next(block for block in blocks if isinstance(block, Working))
    assert {"π(a) = 1/2·π(a) + 1/3·π(b)", "π(a) = 2/5"} <= {step.text for step in working.steps}
