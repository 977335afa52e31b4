"""The bundled chains. Each is a `.chain` file that carries its own title and description."""

from engine.errors import MarkovError
from engine.files import RESOURCES
from engine.formats import chain_file
from engine.model import Model

# File names by group. A new example is a file in resources/examples and a name here.
EXAMPLES: dict[str, tuple[str, ...]] = {
    "Chains in steps": (
        "weather",
        "three_state_walk",
        "gamblers_ruin",
        "ehrenfest",
        "ring",
        "two_classes",
        "two_wells",
        "pagerank",
        "board_game",
        "hiv_therapy",
    ),
    "Count models": ("epidemic", "active_users", "queue", "branching"),
    "Chains with rates": (
        "mmck_queue",
        "machine_repair",
    ),
}
NAMES = tuple(name for names in EXAMPLES.values() for name in names)


def load_example(name: str) -> Model:
    if name not in NAMES:
        raise MarkovError(f"There is no example “{name}”. The examples are {', '.join(NAMES)}.")
    return chain_file.loads((RESOURCES / "examples" / f"{name}.chain").read_text(encoding="utf-8"))
