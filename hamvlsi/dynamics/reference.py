"""The reference trajectory is what a chip is built to follow, and is judged against."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from hamvlsi.dynamics.balance import Balance, balance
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
    scaling: Scaling  # the same for every start of the network
    # The references from a network's other starts. They have the same scaling and window.
    further: tuple["Reference", ...] = field(default=(), kw_only=True)

    @property
    def from_each_start(self) -> tuple["Reference", ...]:
        return self, *self.further

    @property
    def driven(self) -> bool:
        """Whether it has inputs that vary in time, so that no time scale may be fitted to it."""
        return bool(self.system.drives)

    @property
    def damped(self) -> bool:
        return self.system.damping is not None

    @property
    def hamiltonian(self) -> bool:
        """Whether it has an H, which is conserved but for the damping and the drives."""
        return self.system.linear or bool(self.system.energy and self.system.energy.conserved)

    @property
    def conserved(self) -> bool:
        """Whether it has an energy that must not change."""
        return self.hamiltonian and not self.system.forced

    @property
    def judged_on_trajectory(self) -> bool:
        """Whether a chip is judged on its whole way, rather than on where it ends."""
        return self.hamiltonian or self.driven

    @property
    def signal_frequency(self) -> float:
        """The highest significant angular frequency of any drive."""
        return max((x.signal.top_frequency(self.duration) for x in self.system.drives), default=0.0)

    def balance(self, times: Floats) -> Balance:
        """A Hamiltonian's H, the work done on it and the heat that it has lost, at these times."""
        return balance(self.system, self.motion, getattr(self.motion, "steps", times), times)

    @property
    def zero_rate(self) -> float:
        """A mode that is slower than this stays on the chip as a zero mode. Most have none."""
        return 0.0

    @property
    def memory(self) -> float:
        """The time over which a steady error in the rates adds up."""
        return self.duration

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
