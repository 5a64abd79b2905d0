"""The Tiny Tapeout target, as one value."""

from dataclasses import dataclass
from pathlib import Path

from hamvlsi.circuit.design import Design
from hamvlsi.circuit.hardware import Hardware
from hamvlsi.circuit.hints import LayoutHints
from hamvlsi.circuit.schematic import Cell
from hamvlsi.drawing.chip import DrawnChip
from hamvlsi.dynamics.reference import Reference
from hamvlsi.errors import InputError
from hamvlsi.models.network import Network
from hamvlsi.models.settings import Chip
from hamvlsi.pdk.sky130.drawing import GEOMETRY
from hamvlsi.registry import process_named
from hamvlsi.targets.target import Target
from hamvlsi.targets.tinytapeout import drawing, fit, floorplan, submission, template, tile
from hamvlsi.targets.tinytapeout.periphery import PERIPHERY


@dataclass(frozen=True)
class TinyTapeout(Target):
    """A chip takes the first of these sizes of tile that holds it."""

    sizes: tuple[str, ...] = tuple(tile.WIDTHS_NM)

    periphery = PERIPHERY
    port_purposes = submission.PURPOSES
    verdict_file = submission.FILES["bench_sheet"]
    network_files = verdict_file, submission.FILES["info"]
    default_files = (template.LICENCE_FILE,)

    @property
    def cache_key(self) -> object:
        return self.periphery, self.sizes

    def configured(self, settings: Chip) -> Target:
        if process_named(settings.process).geometry is not GEOMETRY:
            raise InputError(
                "A Tiny Tapeout tile is built on SKY130 alone, since the other tiles forbid the "
                'metal of the capacitors. Use target = "macro".'
            )
        return self if settings.tile == "auto" else TinyTapeout((settings.tile,))

    def least_for(self, hardware: Hardware) -> Target:
        return TinyTapeout((self._plan(hardware).size,))

    def to_json(self, hardware: Hardware) -> dict[str, object]:
        plan, pins = self._plan(hardware), hardware.pins.values()
        analog_pins = sum(pin in tile.ANALOG_PINS for pin in pins)
        return {"tile": plan.size if plan.fits else None, "analog_pins": analog_pins}

    def _plan(self, hardware: Hardware) -> floorplan.TilePlan:
        return floorplan.plan_tile(hardware, self.sizes)

    def draw(self, hardware: Hardware) -> DrawnChip:
        return drawing.draw_tile(hardware, self._plan(hardware))

    def texts(
        self, network: Network, design: Design, ideal: Reference, verdict: str | None = None
    ) -> dict[str, str]:
        size = self._plan(design.hardware).size
        return submission.submission(network, design, ideal, size, verdict)

    def top_name(self, identifier: str) -> str:
        return tile.MODULE_PREFIX + identifier.removeprefix(tile.MODULE_PREFIX)

    def files(self, top_name: str) -> dict[str, str]:
        files = super().files(top_name)
        return files | {key: f"{key}/{files[key]}" for key in ("gds", "lef")} | submission.FILES

    def files_in(self, folder: Path, top_name: str) -> list[str]:
        """Some files have the same name in every submission, and info.yaml says whose they are."""
        files = self.files(top_name)
        fixed = [files.pop(key) for key in ("bench_sheet", "driver", "verilog", "licence", "info")]
        if (info := folder / submission.FILES["info"]).is_file():
            ours = f'top_module: "{top_name}"'.encode() in info.read_bytes()
        else:
            ours = (folder / files["gds"]).exists()
        return [*fixed, *files.values()] if ours else list(files.values())

    def placeholders_in(self, folder: Path) -> list[str]:
        return template.placeholders_in(folder)

    def without_verdict(self, text: str) -> str:
        return submission.with_verdict(text, None)

    def area(self, hardware: Hardware) -> tuple[float, bool]:
        """It is that of the part of the tile that is used."""
        plan = self._plan(hardware)
        return plan.core.width_nm * plan.core.height_nm / 1e6, plan.fits

    def fits(self, hardware: Hardware) -> bool:
        return self._plan(hardware).fits

    def require_room(
        self, network: Network, neuron: Cell, hints: LayoutHints, neurons: int, others: int
    ) -> None:
        fit.require_room(network, neuron, hints, neurons, others, self.sizes[-1])

    def require_fit(self, network: Network, hardware: Hardware) -> None:
        fit.require_fit(network, hardware, self._plan(hardware))


TINY_TAPEOUT = TinyTapeout()
