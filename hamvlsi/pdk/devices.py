"""SKY130's devices, in the sizes that can be drawn and that its models cover."""

from dataclasses import dataclass
from typing import ClassVar

GRID_NM = 5
SUPPLY_VOLTS = 1.8
BIAS_AMPS = 500e-9
PREFIX = "sky130_fd_pr__"

NFET = "nfet_01v8"
PFET = "pfet_01v8"
PFET_LOW_THRESHOLD = "pfet_01v8_lvt"

MIN_WIDTH_NM = 420
MAX_LENGTH_NM = 20_000  # the last bin ends at 20.2 um
MIN_LENGTH_NM = {NFET: 150, PFET: 150, PFET_LOW_THRESHOLD: 350}
DIFFUSION_NM = 290  # a contacted source or drain, from the gate's edge


def on_grid(length_nm: float) -> int:
    return round(length_nm / GRID_NM) * GRID_NM


@dataclass(frozen=True)
class Device:
    """`count` like devices in parallel."""

    kind: str
    width_nm: int
    length_nm: int
    count: int = 1

    # What contacts and spacing add to each device on the die, across and along it.
    MARGIN_NM: ClassVar[tuple[int, int]]

    def __post_init__(self) -> None:
        if self.width_nm % GRID_NM or self.length_nm % GRID_NM:
            raise ValueError(f"{self} is off the {GRID_NM} nm grid")
        if not isinstance(self.count, int) or self.count < 1:
            raise ValueError(f"{self} needs a whole, positive count")

    @property
    def model(self) -> str:
        return PREFIX + self.kind

    @property
    def parameters(self) -> dict[str, float]:
        """Sizes in micrometres. `m` scales the current and `mult` the mismatch."""
        sizes = {"w": self.width_nm / 1000, "l": self.length_nm / 1000}
        return sizes | ({"m": self.count, "mult": self.count} if self.count > 1 else {})

    @property
    def footprint_nm2(self) -> int:
        across, along = self.MARGIN_NM
        return self.count * (self.width_nm + across) * (self.length_nm + along)


@dataclass(frozen=True)
class Transistor(Device):
    """Terminals: drain, gate, source, body."""

    MARGIN_NM = (900, 2 * DIFFUSION_NM + 280)

    def __post_init__(self) -> None:
        super().__post_init__()
        fits = MIN_LENGTH_NM[self.kind] <= self.length_nm <= MAX_LENGTH_NM
        if self.width_nm < MIN_WIDTH_NM or not fits:
            raise ValueError(f"{self} is outside the models' bins")

    @property
    def parameters(self) -> dict[str, float]:
        # Left out, the junctions default to no area, and so to no capacitance and no leakage.
        area = self.width_nm * DIFFUSION_NM / 1e6
        edge = 2 * (self.width_nm + DIFFUSION_NM) / 1000
        return super().parameters | {"ad": area, "as": area, "pd": edge, "ps": edge}


@dataclass(frozen=True)
class Resistor(Device):
    """Terminals: the two ends, then the substrate."""

    MARGIN_NM = (500, 2 * 2160 + 500)


@dataclass(frozen=True)
class Capacitor(Device):
    """Metal-insulator-metal: it lies above the other devices. Terminals: top, bottom plate."""

    MARGIN_NM = (1500, 1500)


def resistor(length_nm: float) -> Resistor:
    """The narrowest 2 kohm-a-square poly resistor, which has the least capacitance."""
    return Resistor("res_xhigh_po", 350, on_grid(length_nm))


def capacitor(width_nm: int, length_nm: float, count: int = 1) -> Capacitor:
    return Capacitor("cap_mim_m3_1", width_nm, on_grid(length_nm), count)
