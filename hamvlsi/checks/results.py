"""The checks return these results."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Violation:
    """A violation is one place where a layout breaks a design rule."""

    rule: str
    description: str
    place_um: tuple[float, float]  # in the top cell

    def __str__(self) -> str:
        return f"{self.rule} at {where(self.place_um)}: {self.description}"


@dataclass(frozen=True)
class LvsResult:
    """An LVS result lists the differences between a layout and its netlist."""

    problems: tuple[str, ...]

    @property
    def match(self) -> bool:
        return not self.problems


@dataclass(frozen=True)
class Signoff:
    """A sign-off result holds what magic, netgen and the shuttle's deck found."""

    violations: tuple[Violation, ...]  # Each rule's name begins with its tool's.
    lvs: LvsResult

    @property
    def passed(self) -> bool:
        return not self.violations and self.lvs.match


def where(place_um: tuple[float, float]) -> str:
    return f"({place_um[0]:.3f}, {place_um[1]:.3f}) um"
