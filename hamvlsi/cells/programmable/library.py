"""The programmable linear cells, as one value."""

from dataclasses import replace
from typing import Any

from hamvlsi.cells.library import Programming
from hamvlsi.cells.linear.library import LINEAR
from hamvlsi.cells.programmable.blueprint import Blueprint, blueprint_of, hardware_of
from hamvlsi.cells.programmable.checks import checks, small_signal
from hamvlsi.cells.programmable.design import design_chip, program_chip
from hamvlsi.cells.programmable.hardware import ProgrammableHardware
from hamvlsi.circuit.hardware import Frame, Hardware
from hamvlsi.models.network import Network


def _obstacle(network: Network) -> str | None:
    if network.system.linear and network.system.drives:
        return "a programmable chip has no pins for a drive"
    return LINEAR.obstacle(network)


def _blueprint(hardware: Hardware) -> dict[str, Any]:
    assert isinstance(hardware, ProgrammableHardware)
    return blueprint_of(hardware).model_dump()


def _rebuilt(blueprint: dict[str, Any], frame: Frame) -> Hardware:
    return hardware_of(Blueprint(**blueprint), frame)


PROGRAMMABLE = replace(
    LINEAR,
    obstacle=_obstacle,
    design=design_chip,
    small_signal=small_signal,
    checks=checks,
    layout_hints=ProgrammableHardware.layout_hints,
    trims=lambda network, periphery: [],
    holds_zero_modes=lambda chip: False,
    response=None,
    programming=Programming(_blueprint, _rebuilt, program_chip),
)
