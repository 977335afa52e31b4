"""The bundled datasets with their credits, and ready-made examples that use them."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from engine.data.dataset import Question, ValueKind
from engine.data.recipe import Recipe
from engine.data.setup import Choice, DataSetup
from engine.errors import MarkovError
from engine.files import RESOURCES

DATASETS = RESOURCES / "datasets"

CREDITS = {
    "alofi_rain.csv": "Avery and Henderson 1999, from the R package markovchain (MIT licence)",
    "preproglucacon.csv": "Avery and Henderson 1999, from the R package markovchain (MIT licence)",
    "holson.csv": "From the R package markovchain (MIT licence)",
    "seattle_weather.csv": "NOAA (public domain), from vega-datasets",
    "earthquakes.csv": "US Geological Survey",
    "faithful.csv": "Azzalini and Bowman 1990",
    "galaxies82.csv": "Postman, Huchra and Geller 1986; Roeder 1990",
    "iris.csv": "Anderson 1935 and Fisher 1936, from scikit-learn (BSD licence)",
    "pacific_sea_temperature.csv": "NOAA ERSST v3b (public domain), from statsmodels",
    "claims.csv": "Simulated: exponential with rate 0.1, or with chance 1% rate 0.02",
    "coin.csv": "Simulated: binomial with 10 tosses and chance 0.6",
    "noisy_curve.csv": "Simulated: sin(2πx) plus normal noise of standard deviation 0.3",
}


@dataclass(frozen=True)
class Example:
    """`group` is its heading in the menu."""

    name: str
    group: str
    title: str
    description: str
    setup: DataSetup

    @property
    def credit(self) -> str:
        return credit(self.setup.recipe.source)


def credit(source: Path | str) -> str:
    """The credit for a bundled file, or "" for any other source."""
    bundled = isinstance(source, Path) and source.parent == DATASETS
    return CREDITS.get(Path(source).name, "") if bundled else ""


SEQUENCES, DISTRIBUTIONS, CURVES = "Sequences", "Distributions", "Curves"

_NUMBERS = partial(Recipe, question=Question.DISTRIBUTION, kind=ValueKind.NUMBERS)
_CURVE = partial(Recipe, question=Question.CURVE)
_SEA = _CURVE(DATASETS / "pacific_sea_temperature.csv", column="temp", x="t", x_is_time=True)
_SEASON = "sin(2*pi*t), cos(2*pi*t)"

EXAMPLES: tuple[Example, ...] = (
    Example(
        "alofi",
        SEQUENCES,
        "Rain on Alofi",
        "1,096 days of rainfall in three bands. Does yesterday help to predict today?",
        DataSetup(Recipe(DATASETS / "alofi_rain.csv")),
    ),
    Example(
        "seattle",
        SEQUENCES,
        "Seattle weather",
        "1,461 dated days, each with a weather label derived from its measurements.",
        DataSetup(Recipe(DATASETS / "seattle_weather.csv")),
    ),
    Example(
        "dna",
        SEQUENCES,
        "DNA bases",
        "1,572 bases of the preproglucagon gene.",
        DataSetup(Recipe(DATASETS / "preproglucacon.csv")),
    ),
    Example(
        "holson",
        SEQUENCES,
        "A thousand short histories",
        "1,000 histories of 11 steps, one a row.",
        DataSetup(Recipe(DATASETS / "holson.csv")),
    ),
    Example(
        "earthquakes",
        SEQUENCES,
        "Major earthquakes",
        "Yearly counts of magnitude 7 and over, 1900 to 2006. Are there calm and active spells?",
        DataSetup(Recipe(DATASETS / "earthquakes.csv")),
    ),
    Example(
        "faithful",
        DISTRIBUTIONS,
        "Old Faithful",
        "Minutes of waiting before each of 272 eruptions of the geyser.",
        DataSetup(
            Recipe(DATASETS / "faithful.csv", column="waiting", question=Question.DISTRIBUTION)
        ),
    ),
    Example(
        "galaxies",
        DISTRIBUTIONS,
        "Galaxy speeds",
        "The speeds of 82 galaxies, in km/s. How many clusters do they form?",
        DataSetup(_NUMBERS(DATASETS / "galaxies82.csv", column="velocity")),
    ),
    Example(
        "coin",
        DISTRIBUTIONS,
        "Is the coin fair?",
        "Heads in each of 20 sets of 10 tosses: Bin(10, 1/2) against Bin(10, θ).",
        DataSetup(
            Recipe(DATASETS / "coin.csv", question=Question.DISTRIBUTION, kind=ValueKind.COUNTS),
            (Choice("binomial:n=10, p=1/2"), Choice("binomial:n=10")),
        ),
    ),
    Example(
        "claims",
        DISTRIBUTIONS,
        "Expense claims",
        "Legitimate claims average 10, and the 1% that are fraudulent average 50. Which is this?",
        DataSetup(
            _NUMBERS(DATASETS / "claims.csv", column="claim"),
            (
                Choice("exponential:rate=0.1", {"name": "Legitimate"}, 0.99),
                Choice("exponential:rate=0.02", {"name": "Fraudulent"}, 0.01),
            ),
            {"classify": 50.0},
        ),
    ),
    Example(
        "iris",
        CURVES,
        "Iris polynomials",
        "Petal length against sepal length in 150 flowers. Which degree is enough?",
        DataSetup(_CURVE(DATASETS / "iris.csv", column="Petal.Length", x="Sepal.Length")),
    ),
    Example(
        "noisy",
        CURVES,
        "Underfit, best fit and overfit",
        "20 noisy points on a wave, fitted by polynomials of degree 0 to 8.",
        DataSetup(_CURVE(DATASETS / "noisy_curve.csv", column="y", x="x")),
    ),
    Example(
        "sea",
        CURVES,
        "Sea temperature, with and without a trend",
        "Monthly temperatures of the eastern Pacific, 1950 to 2010. Is it warming?",
        DataSetup(
            _SEA,
            tuple(
                Choice(f"{keyword}:{features}")
                for keyword in ("linear", "linear-ar1")
                for features in (_SEASON, f"{_SEASON}, t")
            ),
        ),
    ),
)


def example(name: str) -> Example:
    for each in EXAMPLES:
        if each.name == name:
            return each
    names = ", ".join(each.name for each in EXAMPLES)
    raise MarkovError(f"There is no example “{name}”. The examples are {names}.")
