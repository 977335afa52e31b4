"""The bundled datasets with their credits, and ready-made examples that use them."""

from dataclasses import dataclass
from pathlib import Path

from engine.data.dataset import Question
from engine.data.recipe import Recipe
from engine.data.setup import DataSetup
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
)


def example(name: str) -> Example:
    for each in EXAMPLES:
        if each.name == name:
            return each
    names = ", ".join(each.name for each in EXAMPLES)
    raise MarkovError(f"There is no example “{name}”. The examples are {names}.")
