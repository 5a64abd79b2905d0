"""This module lists every device instance of a chip, and applies a mismatch sample to them.

Each device has a few mismatch parameters, which SPICE knows as draw0, draw1 and so on. A mismatch
sample gives a value, in standard deviations, to every such parameter of the chip.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hamvlsi.circuit.design import CHIP, Design
from hamvlsi.circuit.netlist import subcircuits
from hamvlsi.circuit.schematic import LINK, Cell, Part
from hamvlsi.models.system import Floats
from hamvlsi.pdk.devices import Device, Mismatched

GROUND = "0"


@dataclass(frozen=True)
class DeviceInstance:
    """A device instance is one transistor, resistor or capacitor of the flattened netlist."""

    path: str  # as ngspice names it in the testbench, such as xchip.xq0.xfast_p
    role: str  # its cell's kind and its part's name, without side or number: "neuron fast"
    device: Device
    nets: tuple[str, ...]  # as ngspice names them
    columns: range  # the places of its parameters in a mismatch sample


def instances_of(design: Design) -> tuple[DeviceInstance, ...]:
    """The instances in order of name, so that the placement does not change a trial's chip."""
    ports = {port: GROUND if port == "vss" else port for port in design.hardware.top.ports}
    instances, first, draw_count = [], 0, design.corner.process.models.draw_count
    found = _walk(design.hardware.top, CHIP, ports, design.hardware.tied_cells)
    for each in sorted(found, key=lambda each: each.path):
        columns = range(first, first := first + draw_count(each.device))
        instances.append(replace(each, columns=columns))
    return tuple(instances)


def standard_normals(count: int, seed: int, trials: Sequence[int]) -> Floats:
    """A row of standard normal numbers for each trial, which depends on no other trial."""
    return np.array([np.random.default_rng([seed, k]).standard_normal(count) for k in trials])


def roles_of(instances: Sequence[DeviceInstance]) -> np.ndarray:
    """The role of the device that each mismatch parameter belongs to."""
    return np.array([instance.role for instance in instances for _ in instance.columns])


def mismatch_models(design: Design) -> str:
    corner = design.corner
    return corner.process.models.mismatch.text(design.hardware.top.devices(), corner)


def mismatched_files(
    design: Design, instances: Sequence[DeviceInstance], mismatch: Floats, models: str | None = None
) -> dict[str, str]:
    netlist = mismatched_netlist(design, instances, mismatch)
    return design.files_with(netlist, models or mismatch_models(design))


def nets_of(instances: Sequence[DeviceInstance]) -> list[str]:
    return list(dict.fromkeys(net for instance in instances for net in instance.nets))


def nodesets(instances: Sequence[DeviceInstance], volts: Iterable[float]) -> dict[str, float]:
    """A guess at every net inside the chip, from voltages in the order of `nets_of`."""
    by_net = zip(nets_of(instances), volts, strict=True)
    return {net: each for net, each in by_net if net.startswith(CHIP)}


def mismatched_netlist(
    design: Design, instances: Sequence[DeviceInstance], mismatch: Floats
) -> str:
    """The design's netlist with one mismatch sample applied, and with all its names unchanged."""
    by_path = {each.path: tuple(mismatch[each.columns].round(6).tolist()) for each in instances}

    def mismatched(cell: Cell, path: str) -> Cell:
        def one(part: Part) -> Part:
            inner = f"{path}.x{part.name}"
            if isinstance(part.of, Cell):
                tied = part.of.kind in design.hardware.tied_cells
                return part if tied else replace(part, of=mismatched(part.of, inner))
            return replace(part, of=Mismatched(part.of, by_path[inner]))  # type: ignore[arg-type]

        return replace(cell, parts=tuple(map(one, cell.parts)))

    def with_mismatch(line: re.Match[str]) -> str:
        its = by_path.get(f"{CHIP}.{line[1]}", ())
        return line[0] + "".join(f" draw{k}={each}" for k, each in enumerate(its))

    title = f"* Written by hamvlsi: {design.name} with mismatch. "
    title += "Draws are in standard deviations.\n"
    if design.extracted:  # it is flat, and each device has its path in the schematic for a name
        return title + re.sub(r"(?m)^(x\S+) .*", with_mismatch, design.extracted)
    top = design.hardware.top.renamed(design.hardware.pins)
    return title + subcircuits(mismatched(top, CHIP), design.name)


def _walk(
    cell: Cell, path: str, ports: dict[str, str], omitted: tuple[str, ...]
) -> Iterator[DeviceInstance]:
    if cell.kind in omitted:
        return
    for part in cell.parts:
        inner = f"{path}.x{part.name}"
        nets = tuple(ports.get(net, f"{path}.{net}") for net in part.nets)
        if isinstance(part.of, Cell):
            yield from _walk(part.of, inner, dict(zip(part.of.ports, nets, strict=True)), omitted)
        else:
            name = re.sub(rf"(_upper|_lower|_[pm])?{LINK}\d+|_[pm]$|_?\d+(?=_|$)", "", part.name)
            yield DeviceInstance(inner, f"{cell.kind} {name}", part.of, nets, range(0))
