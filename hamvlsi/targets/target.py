"""A target: the form in which a chip is delivered, and the pins that it has there."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path

from hamvlsi.circuit.design import Design
from hamvlsi.circuit.hardware import Hardware
from hamvlsi.circuit.hints import LayoutHints
from hamvlsi.circuit.periphery import Periphery
from hamvlsi.circuit.schematic import Cell
from hamvlsi.drawing.chip import DrawnChip
from hamvlsi.dynamics.reference import Reference
from hamvlsi.errors import InputError
from hamvlsi.models.network import Network
from hamvlsi.models.settings import Chip
from hamvlsi.registry import target_named

SUFFIXES = {"gds": "gds", "lef": "lef", "verilog": "v", "layer_properties": "lyp", "picture": "png"}


class Target(ABC):
    """By default it has no limit on area, and keeps all its files in one folder."""

    periphery: Periphery
    port_purposes: Mapping[str, str] = {}  # for the datasheet, of the ports that only it has
    verdict_file: str | None = None  # the file that tells how the chip was judged
    network_files: tuple[str, ...] = ()  # the files that change with the start or the limits
    default_files: tuple[str, ...] = ()  # where the user has one of these already, it stays

    @property
    def cache_key(self) -> object:
        return self.periphery

    def configured(self, settings: Chip) -> "Target":
        """The same target, with the room that `[chip]` gives it."""
        if settings.tile != "auto" and "target" not in settings.model_fields_set:
            raise InputError(f'A tile of {settings.tile} needs target = "tinytapeout".')
        return self

    def least_for(self, hardware: Hardware) -> "Target":
        """The same target, with no more room than this chip must pay for."""
        return self

    def to_json(self, hardware: Hardware) -> dict[str, object]:
        """What a result says of this chip's place on it."""
        return {}

    @abstractmethod
    def draw(self, hardware: Hardware) -> DrawnChip: ...

    @abstractmethod
    def texts(
        self, network: Network, design: Design, ideal: Reference, verdict: str | None = None
    ) -> dict[str, str]:
        """The text of the files that only this target has, under their keys in `files`.

        If one of them tells how the chip was judged, it opens with the paragraph `verdict`.
        """

    def top_name(self, identifier: str) -> str:
        return identifier

    def files(self, top_name: str) -> dict[str, str]:
        """Where each view of the layout goes in the output folder."""
        return {key: f"{top_name}.{suffix}" for key, suffix in SUFFIXES.items()}

    def files_in(self, folder: Path, top_name: str) -> list[str]:
        """Those of `files` that belong to this chip, if they are in the folder."""
        return list(self.files(top_name).values())

    def placeholders_in(self, folder: Path) -> list[str]:
        """The files that are in the folder only to be replaced by this target's own."""
        return []

    def without_verdict(self, text: str) -> str:
        """The text of `verdict_file`, as it was before the chip was judged."""
        return text

    def area(self, hardware: Hardware) -> tuple[float, bool]:
        """The area that the chip takes in um^2, and whether it fits."""
        chip = self.draw(hardware)
        return chip.width_nm * chip.height_nm / 1e6, True

    def fits(self, hardware: Hardware) -> bool:
        return True

    def require_room(
        self, network: Network, neuron: Cell, hints: LayoutHints, neurons: int, others: int
    ) -> None:
        """Refuses a chip that is too large, if its nodes were no larger than this neuron."""
        return

    def require_fit(self, network: Network, hardware: Hardware) -> None:
        """Refuses a chip that does not fit, as it would be drawn."""
        return


def target_for(settings: Chip) -> Target:
    target: Target = target_named(settings.target)
    return target.configured(settings)
