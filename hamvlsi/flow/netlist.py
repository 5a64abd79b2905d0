"""`netlist` turns a network into a sized circuit and its testbench."""

import re
from dataclasses import replace
from pathlib import Path

from hamvlsi.cells.library import CellLibrary, Order, library_for, planned_trims
from hamvlsi.cells.saved import chip_files
from hamvlsi.circuit.deck import MODELS_FILE
from hamvlsi.dynamics.linear_reference import linear_reference
from hamvlsi.dynamics.nonlinear_reference import nonlinear_reference
from hamvlsi.dynamics.reference import Reference
from hamvlsi.errors import InputError
from hamvlsi.flow.arguments import NetworkOrPath, as_network
from hamvlsi.flow.stale import SCHEMATICS, remove_stale, require_no_other_circuit
from hamvlsi.manifest import Entry, Manifest
from hamvlsi.models.network import Network
from hamvlsi.registry import process_named
from hamvlsi.report.schematics.symbol import xschem_symbol
from hamvlsi.report.schematics.xschem import schematic_files
from hamvlsi.results.circuit import Circuit
from hamvlsi.routing import place
from hamvlsi.spice import ngspice
from hamvlsi.storage import write_text
from hamvlsi.targets.target import target_for

MAX_PAIRS = 1_000
MAX_SYNAPSES = 20_000
RESERVED_NAMES = "models|gnd|temper"  # ngspice reads `temper` as the temperature


def netlist(
    network: NetworkOrPath, out: Path | str | None = None, *, must_fit: bool = False
) -> Circuit:
    """Size the circuit. With `out`, write it there with its testbench and its models.

    A network that no sizing could fit into its tile is always refused. With `must_fit` or `out`,
    so is one that does not fit with its own sizing and copies.
    """
    network = as_network(network)
    must_fit = must_fit or out is not None
    require_size(network, "a circuit", MAX_PAIRS, MAX_SYNAPSES)
    chip, system = network.chip, network.system
    process, library = process_named(chip.process), library_for(network)
    target = target_for(chip)
    hints, neuron = library.layout_hints, library.smallest_neuron(process)
    if re.fullmatch(rf"{RESERVED_NAMES}|{process.reserved_names}", network.identifier, re.I):
        raise InputError(f"The name {network.name!r} would collide with one of SPICE's. Change it.")
    if not system.linear:  # a chip that cannot fit is refused before the slow integration
        target.require_room(network, neuron, hints, system.size, 0)
    ideal = reference_for(network, library)
    built = ideal.reduction.system
    neuron = neuron.times(chip.copies) if must_fit else neuron
    target.require_room(network, neuron, hints, built.size, library.other_node_count(ideal))
    name = target.top_name(network.identifier)
    placement = place(built, chip, planned_trims(replace(network, system=built, start=None)))
    order = Order(name, ideal, placement, chip, process, target.periphery, target)
    design = library.design(order)
    if must_fit:
        target.require_fit(network, design.hardware)
    circuit = Circuit(network, design.reference(ideal), design)
    if out is not None:
        write_circuit(circuit, Path(out))
    return circuit


def reference_for(network: Network, library: CellLibrary) -> Reference:
    if network.system.linear and not network.system.parametric:
        return linear_reference(network, library.holds_zero_modes(network.chip))
    return nonlinear_reference(network)


def require_size(network: Network, what: str, pairs: int, synapses: int) -> None:
    system = network.system
    if system.pairs > pairs or system.synapses > synapses:
        advice = " `hamvlsi reduce` can make it smaller." if system.linear else ""
        raise InputError(
            f"The network has {system.pairs:,} pairs and {system.synapses:,} synapses; the limits "
            f"for {what} are {pairs:,} and {synapses:,}.{advice}"
        )


def write_circuit(circuit: Circuit, folder: Path, views: dict[str, str] | None = None) -> None:
    """Write the circuit's files and any `views`, and remove the files that they make stale."""
    design, network, models = circuit.design, circuit.network, circuit.design.corner.process.models
    symbol = {f"{design.name}.sym": xschem_symbol([*design.hardware.pins.values()], "primitive")}
    shared = {
        MODELS_FILE: models.any_size(design.hardware.top.devices(), design.corner),
        ngspice.INIT_FILE: ngspice.INIT,
    }
    texts = circuit.files | shared | symbol | (views or {})
    texts |= chip_files(design.hardware, network.chip)
    require_no_other_circuit(design, folder, texts)
    paths = {
        name: _claim_shared(circuit, folder, name)
        if name in shared
        else network.output(folder, name)
        for name in texts
    }
    # There may be thousands of these. They go with the netlist, so the manifest lists none.
    manifest, schematics = Manifest(folder), _schematics(circuit)
    paths |= {name: manifest.require_free(name) for name in schematics}
    texts |= schematics
    remove_stale(network, design, folder)
    for name, path in paths.items():
        write_text(path, texts[name])


def _schematics(circuit: Circuit) -> dict[str, str]:
    design = circuit.design
    if circuit.extracted:
        return {}
    files = schematic_files(design.hardware, design.delivered(circuit.bench.deck))
    return {f"{SCHEMATICS.format(design.name)}/{name}": text for name, text in files.items()}


def _claim_shared(circuit: Circuit, folder: Path, name: str) -> Path:
    """Every testbench in a folder reads the same models, so all must be of one process corner."""
    process, manifest = circuit.design.corner.section, Manifest(folder)
    if (earlier := manifest.entry(name)) and earlier.network is None and earlier.inputs != process:
        for other, entry in manifest.entries.items():
            if other.endswith("_testbench.spice") and entry.network != circuit.network.name:
                raise InputError(
                    f"{folder / other} belongs to the network {entry.network!r}, and needs the "
                    f"models of the corner {earlier.inputs} beside it. Choose another folder "
                    "with -o."
                )
    return manifest.claim(name, Entry(None, process))
