"""What the window asks of a live simulation. It is light, as the window imports it at launch."""

from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING

from engine.chain import Chain
from engine.model import Model

if TYPE_CHECKING:
    from engine.simulation.theory import Theory

MOST_RUNS = 10_000


class Choice(StrEnum):
    LATEST_PATHS = "Paths, latest"
    WHOLE_PATHS = "Paths, whole run"
    OCCUPANCY = "Time in each state"
    AVERAGES = "Running averages"
    DISTRIBUTION = "Runs at this step"
    HITTING = "Hitting times"


@dataclass(frozen=True, eq=False)
class Order:
    """`chain` is None for a rule. `steps` may be infinite: as many as a frame has time for."""

    model: Model
    chain: Chain | None
    theory: "Theory | None"
    plots: tuple[Choice, ...]
    log: bool = False
    steps: float = 0
    single_steps: int = 0
