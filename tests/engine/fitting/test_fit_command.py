"""`markovlab fit`, as scripts use it."""

import json
from pathlib import Path

import pytest

import engine
from engine import cli
from engine.files import RESOURCES

FITS = json.loads((Path(__file__).parents[2] / "cases" / "fits.json").read_text())
ALOFI = RESOURCES / "datasets" / "alofi_rain.csv"


@pytest.fixture
def fit(capsys):
    def run(*arguments):
        status = cli.run("fit", list(map(str, arguments)))
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def result(fit):
    def run(*arguments):
        status, out, err = fit(*arguments, "--json")
        assert status == 0, err
        return json.loads(out, parse_constant=pytest.fail)

    return run


def models(*names):
    return [word for name in names for word in ("--model", name)]


def test_the_promised_json(result):
    found = result(ALOFI, "--column", "rain", *models("markov:1"))
    (row,) = found["models"]
    assert (found["observations"], row["model"], row["parameters"]) == (1095, "markov:1", 6)
    assert row["log_likelihood"] == pytest.approx(-1040.41854730988, rel=1e-12)
    assert row["aic"] == pytest.approx(12 + 2 * 1040.41854730988)
    assert row["posterior"] == 1 and row["holdout"] < 0 < row["bic"]


def test_a_single_split_with_add_one_smoothing(result):
    orders = models(*(f"markov:{order}" for order in range(4)))
    found = result(ALOFI, *orders, "--split", 0.2, "--pseudo-count", 1)
    known = list(FITS["alofi_rain.csv"].values())[-1]
    assert [row["holdout"] for row in found["models"]] == pytest.approx(known, rel=1e-9)


def test_a_wide_file(result):
    path = RESOURCES / "datasets" / "holson.csv"
    found = result(path, "--wide", "time1:time11", *models("markov:1"))
    assert found["models"][0]["log_likelihood"] == pytest.approx(
        FITS["holson.csv"]["markov:1 alone"]
    )


def test_the_table_reads_without_options(fit):
    status, out, _ = fit(ALOFI, "--tests")
    assert status == 0
    assert all(part in out for part in ("Recommended:", "Markov order 3", "Reversibility"))


def test_the_saved_chain_solves_and_cannot_compete_for_free(fit, result, tmp_path):
    path = tmp_path / "best.chain"
    assert fit(ALOFI, *models("markov:0", "markov:1"), "-o", path)[0] == 0
    assert engine.load_chain(path).dense()[0] == pytest.approx([362 / 548, 126 / 548, 60 / 548])
    assert result(ALOFI, *models(f"chain:{path}"))["models"][0]["parameters"] == 6


def test_an_unseen_step_is_minus_infinity_in_strict_json(result, tmp_path):
    path = tmp_path / "steps.csv"
    path.write_text("\n".join(["state", *"abababababababababba"]))
    found = result(path, *models("markov:1"), "--option", "pseudo_count=0")
    assert found["models"][0]["holdout"] == "-inf"


def test_priors_and_classification(result):
    rates = models("exponential:rate=0.1", "exponential:rate=0.02")
    path = RESOURCES / "datasets" / "claims.csv"
    found = result(path, *rates, "--prior", 99, "--prior", 1, "--classify", 50)
    assert found["classified"][1]["posterior"] == pytest.approx(0.09934194652920798)


def test_a_curve_in_time_brings_its_correlated_noise_and_no_false_trend(result):
    path = RESOURCES / "datasets" / "pacific_sea_temperature.csv"
    curves = models("linear:sin(2*pi*t), cos(2*pi*t)", "linear:t, sin(2*pi*t), cos(2*pi*t)")
    found = result(path, "--column", "temp", "--x", "t", *curves, "--tests")
    known = FITS["pacific_sea_temperature.csv"]
    assert found["models"][1]["log_likelihood"] == pytest.approx(known["season and trend"])
    assert found["recommended"] == "linear-ar1:sin(2*pi*t), cos(2*pi*t)"
    assert not any(1e-10 < test["p"] < 1e-7 for test in found["tests"])


def test_a_bootstrap_fills_in_every_p_value(result):
    tests = result(ALOFI, *models("markov:2", "markov:3"), "--bootstrap", 19)["tests"]
    assert tests[0]["method"] == "bootstrap of 19" and all(0 < test["p"] <= 1 for test in tests)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (models("markov:x"), "needs a whole number"),
        (models("magic"), "There is no model “magic”"),
        (models("normal", "poisson"), "cannot share a table"),
        (models("chain:absent.chain"), "absent.chain"),
        (["--column", "snow"], "snow"),
        (["--folds", 99], "from 1 to 20"),
        (["--split", "nan"], "between 0 and 1"),
        (["--prior", 1], "one --prior for each"),
        (["--option", "colour=red"], "“colour”"),
        (["--classify", 3], "needs distributions"),
        ([*models("markov:1"), "--pseudo-count", -1], "0 or more"),
    ],
)
def test_bad_input_gets_one_message(fit, arguments, message):
    status, out, err = fit(ALOFI, *arguments)
    assert (status, out, err.count("\n")) == (2, "", 1) and message in err
