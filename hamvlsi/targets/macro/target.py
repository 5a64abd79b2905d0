"""A macro has a pair of load pins for every neuron, so it loads them all at once."""

from hamvlsi.circuit.design import Design
from hamvlsi.circuit.hardware import Hardware
from hamvlsi.circuit.periphery import (
    AUTO_ZERO_SECONDS,
    QUIET_SECONDS,
    SETUP_SECONDS,
    Loading,
    Periphery,
    Stimulus,
)
from hamvlsi.drawing.chip import DrawnChip, draw_chip
from hamvlsi.dynamics.reference import Reference
from hamvlsi.models.network import Network
from hamvlsi.targets.target import Target


def load_and_run(script: Stimulus, loading: Loading, run_seconds: float) -> None:
    for stem, (plus, minus) in zip(loading.stems, loading.start_volts, strict=True):
        script.drive(0, **{f"{stem}_p": plus, f"{stem}_m": minus})
    high = loading.supply_volts
    script.settling_seconds = AUTO_ZERO_SECONDS if loading.auto_zeroes else QUIET_SECONDS
    if loading.auto_zeroes:  # at time zero it has been doing so for ever
        script.drive(SETUP_SECONDS, zero_n=0, reset=0)
        script.drive(SETUP_SECONDS, zero_n=high)
    script.drive(QUIET_SECONDS if loading.auto_zeroes else SETUP_SECONDS, reset=high)
    script.release(run_seconds, reset=0)


class Macro(Target):
    periphery = Periphery(load_and_run)

    def draw(self, hardware: Hardware) -> DrawnChip:
        return draw_chip(
            hardware.top, hardware.facing, hardware.process, hardware.layout_hints, hardware.copies
        )

    def texts(
        self, network: Network, design: Design, ideal: Reference, verdict: str | None = None
    ) -> dict[str, str]:
        from hamvlsi.drawing.views import verilog  # KLayout loads slowly

        return {"verilog": verilog(design.name, design.hardware.top.ports)}


MACRO = Macro()
