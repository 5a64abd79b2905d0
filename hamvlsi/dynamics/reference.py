"""The reference trajectory is what a chip is built to follow, and is judged against."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from hamvlsi.dynamics.scaling import Scaling
from hamvlsi.dynamics.zero_modes import Reduction
from hamvlsi.models.settings import Limits
from hamvlsi.models.system import Floats, System


@dataclass(frozen=True, eq=False)
class Reference(ABC):
    """A reference is the network's ideal motion, with the scaled form in which it is built."""

    system: System
    motion: Callable[[Any], Floats]  # the states at given times: a row for each
    duration: float
    limits: Limits
    reduction: Reduction  # the system without its zero modes, which is the one that is built
    start: Floats  # the initial state of that reduced system
    scaling: Scaling

    @property
    @abstractmethod
    def top_frequency(self) -> float:
        """The fastest rate that the motion has on its way."""

    @property
    @abstractmethod
    def rate(self) -> float:
        """The rate that a synapse of weight 1 should stand for."""

    @property
    @abstractmethod
    def conserved(self) -> bool:
        """Whether it has an energy that must not change."""

    @property
    @abstractmethod
    def settles(self) -> bool:
        """Whether it settles on an equilibrium."""

    @property
    @abstractmethod
    def still(self) -> bool:
        """Whether it moves too little to show a time scale."""

    @property
    @abstractmethod
    def judged_until(self) -> float:
        """The time up to which errors on the way are summed."""

    @property
    @abstractmethod
    def ranges(self) -> Floats:
        """How large each of the user's states may be on the chip."""

    @property
    @abstractmethod
    def small_motions(self) -> tuple[System, Floats] | None:
        """The built system's small-signal model and its equilibrium, if it oscillates."""

    @abstractmethod
    def sizes(self, motion: Floats) -> Floats:
        """For each state, the size that its error is a fraction of."""
