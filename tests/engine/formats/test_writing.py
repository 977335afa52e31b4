import csv
import json
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy.sparse import diags_array

from engine import cli
from engine.building import to_chain
from engine.chain import Chain, Kind
from engine.errors import MarkovError
from engine.formats import COPIES, WRITERS, load_chain, read_model, read_text, write_model
from engine.model import Model

CASES = Path(__file__).parents[2] / "cases" / "matrices"
AWKWARD = (
    "<b>x</b>",
    "=1+1",
    'a,"b"',
    "50%_$",
    "晴",
    r"\N &amp; {é}",
    "it's; #1 | [x]",
    "NA",
    "01",
)
READ_BACK = (".chain", ".csv", ".tsv", ".tra", ".json", ".py", ".r", ".m")


def ring(names, kind=Kind.STEPS):
    edges = {(x, (x + 1) % len(names)): "1/3" for x in range(len(names))}
    if kind is Kind.STEPS:
        edges |= {(x, x): "rest" for x in range(len(names))}
    return Model.from_formulas(names, edges, kind)


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


@pytest.mark.parametrize("suffix", READ_BACK)
@pytest.mark.parametrize(
    "names",
    [AWKWARD, ("1", "0"), ("from", "to", "rate"), ("Total", "-"), ("1.0", "1", "X1"), ("a",)],
)
def test_names_and_numbers_read_back_the_same(suffix, names, tmp_path):
    write_model(ring(names), tmp_path / f"a{suffix}")
    chain = load_chain(tmp_path / f"a{suffix}")
    assert tuple(chain.states) == names
    np.testing.assert_allclose(chain.matrix, to_chain(ring(names)).matrix, rtol=1e-15)


@pytest.mark.parametrize("suffix", sorted(set(READ_BACK) - {".json"}))
def test_rates_read_back_as_rates(suffix, tmp_path):
    write_model(ring("abc", Kind.RATES), tmp_path / f"a{suffix}")
    chain = load_chain(tmp_path / f"a{suffix}")
    assert chain.kind is Kind.RATES
    np.testing.assert_allclose(chain.matrix[0], [-1 / 3, 1 / 3, 0], rtol=1e-15)


@pytest.mark.parametrize("suffix", [".csv", ".tra"])
def test_a_large_chain_reads_back(suffix, tmp_path):
    up = np.random.default_rng(1).random(9_999)
    matrix = diags_array([np.append(1 - up, 1), up], offsets=[0, 1])
    chain = Chain.from_matrix(matrix, [*AWKWARD, *(f"s{index}" for index in range(9_991))])
    write_model(Model(arrays=chain), tmp_path / f"a{suffix}")
    again = load_chain(tmp_path / f"a{suffix}")
    assert again.states == chain.states
    assert abs(again.sparse - chain.sparse).max() < 3e-16


def test_any_edge_list_reads_as_its_counts():
    rng = np.random.default_rng(5)
    for _ in range(200):
        size = rng.integers(2, 5)
        counts = rng.integers(1, 9, (size, size)) * (rng.random((size, size)) < 0.5)
        counts[np.arange(size), np.roll(np.arange(size), 1)] += 2
        names = rng.choice(["wxyz", "1234"])
        rows = [f"{names[x]},{names[y]},{n}" for (x, y), n in np.ndenumerate(counts) if n]
        header = ["from,to,count"] * int(names == "1234" or rng.integers(2))
        chain = to_chain(read_text("\n".join([*header, *rng.permutation(rows)])).model)
        order = np.argsort(chain.states)
        expected = counts / counts.sum(axis=1)[:, None]
        np.testing.assert_allclose(chain.matrix[np.ix_(order, order)], expected)


def test_a_spreadsheet_runs_no_name_as_a_formula(tmp_path):
    write_model(ring(["=1+1", "@a", "+b", "-c"]), tmp_path / "a.csv")
    rows = list(csv.reader((tmp_path / "a.csv").read_text().splitlines()))
    assert rows[0][1:] == [row[0] for row in rows[1:]] == ["'=1+1", "'@a", "'+b", "'-c"]


def test_numpy_runs_the_copied_code():
    code = (
        COPIES["NumPy"](ring(AWKWARD)) + "import json; print(json.dumps([states, P[0].tolist()]))"
    )
    states, row = json.loads(subprocess.check_output([sys.executable, "-"], input=code.encode()))
    assert (tuple(states), row[:3]) == (AWKWARD, [2 / 3, 1 / 3, 0])


@needs("Rscript")
def test_r_runs_the_copied_code():
    code = COPIES["R"](ring(AWKWARD[:4])) + 'cat(rownames(P), P[1, 2] * 3, P[2, 1], sep = "\\n")'
    printed = subprocess.check_output(["Rscript", "-"], input=code, text=True)
    assert printed.splitlines() == [*AWKWARD[:4], "1", "0"]


@needs("dot")
def test_graphviz_draws_the_names_as_text():
    source = "".join(WRITERS[".dot"](ring(AWKWARD))).encode()
    picture = ElementTree.fromstring(subprocess.check_output(["dot", "-Tsvg"], input=source))
    texts = [each.text for each in picture.findall(".//{*}text")]
    assert set(texts) == {*AWKWARD, "1/3", "0.667"}


@needs("pdflatex")
def test_latex_compiles_the_picture_and_the_matrix(tmp_path):
    model = ring(AWKWARD)
    model = Model.from_formulas(AWKWARD, {**model.edges, (0, 1): "1-α^2", (1, 2): "1e-12"})
    end = r"\end{document}"
    (tmp_path / "a.tex").write_bytes(
        WRITERS[".tex"](model).replace(end, COPIES["LaTeX"](model) + end).encode()
    )
    subprocess.run(["pdflatex", "-interaction=batchmode", "a.tex"], cwd=tmp_path, check=True)
    assert (tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize("suffix", sorted(set(WRITERS) - {".chain"}))
def test_a_count_model_has_only_its_own_format(suffix, tmp_path):
    with pytest.raises(MarkovError, match="count model"):
        write_model(Model(Kind.RULE, rule="X + 1"), tmp_path / f"a{suffix}")
    assert not list(tmp_path.iterdir())


def test_convert_sets_parameters_and_says_what_was_lost(tmp_path, capsys):
    write_model(read_text(",a,b\na,1-α,α\nb,1,0").model, tmp_path / "a.chain")
    assert (
        cli.run("convert", [str(tmp_path / "a.chain"), str(tmp_path / "a.csv"), "--set", "α=1/4"])
        == 0
    )
    assert (tmp_path / "a.csv").read_text() == "from,a,b\na,0.75,0.25\nb,1,0\n"
    assert "α = 1/4" in capsys.readouterr().err.replace("0.25", "1/4")


def test_convert_asks_for_a_flag_to_transpose(tmp_path, capsys):
    arguments = [str(CASES / "transposed.csv"), str(tmp_path / "a.chain")]
    assert cli.run("convert", arguments) == 2
    assert "--transpose" in capsys.readouterr().err
    assert cli.run("convert", [*arguments, "--transpose"]) == 0
    model = read_model(tmp_path / "a.chain").model
    assert model.edges[0, 1] == "0.6" and len(model.layout.positions) == 3


def test_convert_keeps_a_draft_only_as_a_chain_file(tmp_path, capsys):
    source = str(CASES / "short_row.csv")
    assert cli.run("convert", [source, str(tmp_path / "a.chain")]) == 0
    assert cli.run("convert", [source, str(tmp_path / "a.tra")]) == 2
    assert "“drizzle” sums to 0.7" in capsys.readouterr().err
    assert cli.run("convert", [source, str(tmp_path / "a.doc")]) == 2
