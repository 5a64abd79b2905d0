"""The devices that a circuit is made of, on any process."""

from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

MICROMETRE_NM, METRE_NM = 10**3, 10**9
JUNCTIONS = ("ad", "as", "pd", "ps")  # the area and the perimeter of a drain and of a source


class Dialect(NamedTuple):
    """A dialect is the names and the unit of the parameters that a foundry's subcircuit takes."""

    unit_nm: int = MICROMETRE_NM
    width: str = "w"
    length: str = "l"
    counts: tuple[str, ...] = ("m", "mult")  # the first scales the current, any other the mismatch

    def sizes(self, width_nm: int, length_nm: int) -> dict[str, float]:
        return {self.width: width_nm / self.unit_nm, self.length: length_nm / self.unit_nm}

    def multiples(self, count: int) -> dict[str, float]:
        return dict.fromkeys(self.counts if count > 1 else (), count)


@dataclass(frozen=True)
class DeviceKind:
    """A device kind is one of a foundry's devices, with the sizes that it can have."""

    name: str
    model: str  # the name of its subcircuit
    grid_nm: int = field(compare=False)
    polarity: int = field(default=0, compare=False)  # 1 for an NMOS, -1 for a PMOS, else 0
    min_width_nm: int = field(default=0, compare=False)
    length_range_nm: tuple[float, float] = field(default=(0, float("inf")), compare=False)
    diffusion_nm: int = field(default=0, compare=False)  # of a contacted source, from the gate
    dialect: Dialect = field(default=Dialect(), compare=False)

    def on_grid(self, length_nm: float) -> int:
        return round(length_nm / self.grid_nm) * self.grid_nm


@dataclass(frozen=True)
class Device:
    """A device is `count` equal fingers in parallel."""

    kind: DeviceKind
    width_nm: int
    length_nm: int
    count: int = 1

    TERMINALS: ClassVar[tuple[str, ...]] = ("drain", "gate", "source", "body")

    def __post_init__(self) -> None:
        if self.width_nm % self.kind.grid_nm or self.length_nm % self.kind.grid_nm:
            raise ValueError(f"{self} is off the {self.kind.grid_nm} nm grid")
        if not isinstance(self.count, int) or self.count < 1:
            raise ValueError(f"{self} needs a whole, positive count")

    @property
    def model(self) -> str:
        return self.kind.model

    @property
    def parameters(self) -> dict[str, float]:
        dialect = self.kind.dialect
        return dialect.sizes(self.width_nm, self.length_nm) | dialect.multiples(self.count)


@dataclass(frozen=True)
class Transistor(Device):
    """A transistor is a MOSFET of a size that its models cover."""

    def __post_init__(self) -> None:
        super().__post_init__()
        shortest_nm, longest_nm = self.kind.length_range_nm
        if (
            self.width_nm < self.kind.min_width_nm
            or not shortest_nm <= self.length_nm <= longest_nm
        ):
            raise ValueError(f"{self} is outside the models' bins")

    @property
    def parameters(self) -> dict[str, float]:
        # Left out, the junctions default to no area, and so to no capacitance and no leakage.
        unit_nm = self.kind.dialect.unit_nm
        area = self.width_nm * self.kind.diffusion_nm / unit_nm**2
        edge = 2 * (self.width_nm + self.kind.diffusion_nm) / unit_nm
        return super().parameters | dict(zip(JUNCTIONS, (area, area, edge, edge), strict=True))


@dataclass(frozen=True)
class Resistor(Device):
    """A resistor is a strip of poly over the substrate."""

    TERMINALS = ("one end", "other end", "substrate")


@dataclass(frozen=True)
class Capacitor(Device):
    """A capacitor is metal-insulator-metal (MiM), and lies above the other devices."""

    TERMINALS = ("top plate", "bottom plate")


@dataclass(frozen=True)
class Mismatched:
    """A mismatched device is one as it came out on one chip. It takes a `Device`'s place."""

    device: Device
    draws: tuple[float, ...]  # in standard deviations

    @property
    def model(self) -> str:
        return self.device.model

    @property
    def parameters(self) -> dict[str, float]:
        return self.device.parameters | {f"draw{k}": z for k, z in enumerate(self.draws)}
