"""The Tiny Tapeout target, as one value."""

from pathlib import Path

from hamvlsi.circuit.design import Design
from hamvlsi.circuit.hardware import Hardware
from hamvlsi.circuit.hints import LayoutHints
from hamvlsi.circuit.schematic import Cell
from hamvlsi.drawing.chip import DrawnChip
from hamvlsi.dynamics.reference import Reference
from hamvlsi.models.network import Network
from hamvlsi.targets.target import Target
from hamvlsi.targets.tinytapeout import drawing, fit, submission, tile
from hamvlsi.targets.tinytapeout.periphery import PERIPHERY


class TinyTapeout(Target):
    periphery = PERIPHERY
    port_purposes = submission.PURPOSES
    verdict_file = submission.FILES["bench_sheet"]
    network_files = verdict_file, submission.FILES["info"]

    def draw(self, hardware: Hardware) -> DrawnChip:
        return drawing.draw_tile(hardware)

    def texts(
        self, network: Network, design: Design, ideal: Reference, verdict: str | None = None
    ) -> dict[str, str]:
        return submission.submission(network, design, ideal, verdict)

    def top_name(self, identifier: str) -> str:
        return tile.MODULE_PREFIX + identifier.removeprefix(tile.MODULE_PREFIX)

    def files(self, top_name: str) -> dict[str, str]:
        files = super().files(top_name)
        return files | {key: f"{key}/{files[key]}" for key in ("gds", "lef")} | submission.FILES

    def files_in(self, folder: Path, top_name: str) -> list[str]:
        """Some files have the same name in every submission, and info.yaml says whose they are."""
        files = self.files(top_name)
        fixed = [files.pop(key) for key in ("bench_sheet", "verilog", "info")]
        if (info := folder / submission.FILES["info"]).is_file():
            ours = f'top_module: "{top_name}"'.encode() in info.read_bytes()
        else:
            ours = (folder / files["gds"]).exists()
        return [*fixed, *files.values()] if ours else list(files.values())

    def without_verdict(self, text: str) -> str:
        return submission.with_verdict(text, None)

    def area(self, hardware: Hardware) -> tuple[float, bool]:
        """It is that of the part of the tile that is used."""
        spare_nm = drawing.spare_nm(hardware)
        return tile.WIDTH_NM * (tile.HEIGHT_NM - spare_nm) / 1e6, spare_nm >= 0

    def fits(self, hardware: Hardware) -> bool:
        size_nm, room_nm = drawing.size_and_room_nm(hardware)
        return all(size <= room for size, room in zip(size_nm, room_nm, strict=True))

    def require_room(
        self, network: Network, neuron: Cell, hints: LayoutHints, neurons: int, others: int
    ) -> None:
        fit.require_room(network, neuron, hints, neurons, others)

    def require_fit(self, network: Network, hardware: Hardware) -> None:
        fit.require_fit(network, hardware)


TINY_TAPEOUT = TinyTapeout()
