"""From a network to a sized circuit and its testbench."""

import hashlib
import re
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from hamvlsi.circuit.deck import MODELS_FILE
from hamvlsi.circuit.design import Design, design_chip
from hamvlsi.circuit.terms import lower
from hamvlsi.circuit.testbench import Testbench, probes, testbench
from hamvlsi.dynamics.course import Course, course_of
from hamvlsi.dynamics.fragility import fragility
from hamvlsi.dynamics.ideal import Ideal, ideal_of
from hamvlsi.errors import InputError
from hamvlsi.flow.fit import require_fit, require_room
from hamvlsi.flow.result import Result
from hamvlsi.flow.stale import remove_stale, require_no_other_circuit
from hamvlsi.manifest import Entry, Manifest
from hamvlsi.models.network import Network
from hamvlsi.models.state_map import StateMap
from hamvlsi.pdk.corners import TYPICAL, Corner
from hamvlsi.pdk.devices import PREFIX
from hamvlsi.pdk.models import models_for
from hamvlsi.report.symbol import xschem_symbol
from hamvlsi.routing import place
from hamvlsi.spice import ngspice
from hamvlsi.storage import write_text

# A corner's speed is only reported, but its run must cover the window. The fit to a settling motion
# strays furthest from the characterised speed, so that run outlasts the window by this fraction.
SETTLING_OVERRUN = 0.12
MAX_PAIRS = 1_000
MAX_SYNAPSES = 20_000
RESERVED_NAMES = rf"models|gnd|temper|{PREFIX}.*"  # ngspice reads `temper` as the temperature


@dataclass(frozen=True, eq=False)
class Circuit(Result):
    network: Network
    ideal: Ideal | Course
    design: Design
    extracted: str | None = None  # the netlist as drawn, which then stands in for the design's

    def at(self, corner: Corner) -> "Circuit":
        """The same netlist and limits, with the testbench and the models of another corner."""
        if corner == self.design.corner:
            return self
        assert self.design.corner == TYPICAL
        ideal, limits = self.ideal, self.ideal.limits
        if ideal.settles and "time_scale_error" not in limits.model_fields_set:
            longer = limits.model_dump() | {"time_scale_error": SETTLING_OVERRUN}
            ideal = replace(ideal, limits=limits.model_construct(limits.model_fields_set, **longer))
        return replace(self, ideal=ideal, design=self.design.at(corner))

    @property
    def stem(self) -> str:
        return self.design.name + "_extracted" * (self.extracted is not None)

    @property
    def original_map(self) -> StateMap | None:
        """From the circuit's own states to those that the network had before it was reduced."""
        original = self.network.original
        return original and original.after(self.ideal.reduction.state_map)

    @property
    def netlist_file(self) -> str:
        return f"{self.stem}.spice"

    @property
    def testbench_file(self) -> str:
        return f"{self.stem}_testbench.spice"

    @cached_property
    def bench(self) -> Testbench:
        return testbench(self.design, self.netlist_file, self.ideal)

    @cached_property
    def files(self) -> dict[str, str]:
        """All that the testbench needs in its folder, by name."""
        return {
            self.netlist_file: self.extracted or self.design.netlist,
            self.testbench_file: self.bench.text,
            MODELS_FILE: models_for(self.design.top.devices(), self.design.corner),
            ngspice.INIT_FILE: ngspice.INIT,
        }

    @property
    def netlist_sha256(self) -> dict[str, str]:
        """Of the netlist that ngspice is given, by the name of its file."""
        text = self.files[self.netlist_file]
        return {self.netlist_file: hashlib.sha256(text.encode()).hexdigest()}

    @cached_property
    def dropped(self) -> list[dict[str, Any]]:
        """The weights that are too small to build: times their sources, in the user's units."""
        design = self.design
        labels, sizes = design.labels, design.full_scales
        rate = design.seconds_per_unit * design.cells.unit_rate
        return [
            {
                "target": labels[term.target],
                "source": " ".join(labels[each] for each in term.sources) or None,
                "weight": term.weight * rate * sizes[term.target] / sizes[[*term.sources]].prod(),
            }
            for term in design.dropped
        ]

    @cached_property
    def dropped_shifts(self) -> list[float]:
        """How much each mode's frequency moves for want of them; -1 if it no longer oscillates."""
        if not (self.design.dropped and isinstance(self.ideal, Ideal)):
            return []
        design, ideal = self.design, self.ideal.modes.frequencies
        weights = design.scaling.apply(design.system).weights.toarray()
        for term in design.dropped:
            weights[term.target, list(term.sources)] = 0
        return (np.sort(np.linalg.eigvals(weights).imag)[len(ideal) :] / ideal - 1).tolist()

    @cached_property
    def fragility(self) -> str | None:
        """Why the outcome from this start is not robust, if it is not."""
        if isinstance(self.ideal, Ideal):
            return None
        return fragility(self.network, self.ideal.limits.final_state, self.ideal.motion)

    @property
    def notes(self) -> list[str]:
        """What the compiler did that the user did not write."""
        notes = list(self.network.system.notes)
        if removed := self.ideal.reduction.zero_modes:
            notes.append(
                f"Removed {removed} zero mode{'s' * (removed > 1)}, which any error in a weight "
                "would set drifting. The probes name the circuit's own states, and state_map leads "
                "back to yours."
            )
        if isinstance(self.ideal, Course):
            notes += filter(None, [self.fragility])
        elif self.design.scaling.centre.any():
            notes.append(
                "The circuit is centred on its equilibrium, so it needs no constant inputs. Each "
                "probe's offset leads back."
            )
        if self.dropped:
            first, effect = self.dropped[0], ""
            if shifts := self.dropped_shifts:
                worst = int(np.abs(shifts).argmax())
                effect = (
                    f"Without them the frequency of mode {worst + removed} moves most, by "
                    f"{shifts[worst]:+.2g} of itself. "
                )
            notes.append(
                f"Weights too small to build: {len(self.dropped)}, such as {first['weight']:.3g} "
                f"from {first['source'] or 'the constant input'} to {first['target']}. {effect}"
                "The verdict is against your network."
            )
        return notes

    def to_json(self) -> dict[str, Any]:
        design, reduction = self.design, self.ideal.reduction
        system = design.system
        labels = system.labels_of(system.names) if self.bench.exponential else system.labels
        ranges = design.system.by_group(design.scaling.range)
        return {
            "name": self.network.name,
            "design_hash": design.hash,
            "netlist": self.netlist_file,
            "testbench": self.testbench_file,
            "start_seconds": self.bench.start_seconds,
            "seconds_per_unit": design.seconds_per_unit / design.slowness,
            "corner": asdict(design.corner)
            | {"name": design.corner.name, "seconds_per_unit": design.seconds_per_unit},
            "duration": self.ideal.duration,
            "probes": {label: asdict(probe) for label, probe in probes(design).items()},
            "captures": {
                label: asdict(probe) | {"start_seconds": seconds}
                for label, (probe, seconds) in zip(labels, self.bench.captures, strict=True)
            },
            **({"state_map": reduction.state_map.to_json()} if reduction.removed else {}),
            **({"original_map": self.original_map.to_json()} if self.original_map else {}),
            "range": {group: float(each.min()) for group, each in ranges.items()},
            "order": list(design.placement.order),
            "turned": list(design.placement.turned),
            "neurons": len(design.neurons),
            "synapses": len(design.connections),
            "dropped_weights": self.dropped,
            "dropped_frequency_shifts": self.dropped_shifts,
            "fragile": self.fragility is not None,
            "notes": self.notes,
        }


def netlist(network: Network, out: Path | str | None = None, *, must_fit: bool = False) -> Circuit:
    """Size the circuit. With `out`, write it there with its testbench and its models.

    A network that no sizing could fit into its tile is always refused. With `must_fit` or `out`,
    so is one that does not fit with its own sizing and copies.
    """
    must_fit = must_fit or out is not None
    require_size(network, "a circuit", MAX_PAIRS, MAX_SYNAPSES)
    if re.fullmatch(RESERVED_NAMES, network.identifier, re.IGNORECASE):
        raise InputError(f"The name {network.name!r} would collide with one of SPICE's. Change it.")
    on_tile = network.chip.target == "tinytapeout"
    copies = network.chip.copies if must_fit else 1
    if on_tile and not network.system.linear:  # before its motion is integrated
        require_room(network, network.system, activations=0, copies=1)
    ideal = ideal_of(network) if network.system.linear else course_of(network)
    built = ideal.reduction.system
    if on_tile:
        require_room(network, built, len(lower(built, ideal.scaling).activations), copies)
    design = design_chip(network.identifier, ideal, place(built, network.chip), network.chip)
    if on_tile and must_fit:
        require_fit(network, design)
    circuit = Circuit(network, ideal, design)
    if out is not None:
        write_circuit(circuit, Path(out))
    return circuit


def require_size(network: Network, what: str, pairs: int, synapses: int) -> None:
    system = network.system
    if system.pairs > pairs or system.synapses > synapses:
        advice = " `hamvlsi reduce` can make it smaller." if system.linear else ""
        raise InputError(
            f"The network has {system.pairs:,} pairs and {system.synapses:,} synapses; the limits "
            f"for {what} are {pairs:,} and {synapses:,}.{advice}"
        )


def write_circuit(circuit: Circuit, folder: Path, views: dict[str, str] | None = None) -> None:
    """Its files, and any `views` of it. What no longer holds of this network's chip is removed."""
    design, network = circuit.design, circuit.network
    symbol = {f"{design.name}.sym": xschem_symbol(design.name, list(design.pins.values()))}
    shared = {
        MODELS_FILE: models_for(design.top.devices(), design.corner, every_bin=True),
        ngspice.INIT_FILE: ngspice.INIT,
    }
    texts = circuit.files | shared | symbol | (views or {})
    require_no_other_circuit(design, folder, texts)
    paths = {
        name: _shared(circuit, folder, name) if name in shared else network.output(folder, name)
        for name in texts
    }
    remove_stale(network, design, folder)
    for name, path in paths.items():
        write_text(path, texts[name])


def _shared(circuit: Circuit, folder: Path, name: str) -> Path:
    """Every testbench in a folder reads the same models, so all must be of one process corner."""
    corner, manifest = circuit.design.corner, Manifest(folder)
    process = Corner(corner.transistors, corner.passives).name
    if (earlier := manifest.entry(name)) and earlier.network is None and earlier.inputs != process:
        for other, entry in manifest.entries.items():
            if other.endswith("_testbench.spice") and entry.network != circuit.network.name:
                raise InputError(
                    f"{folder / other} belongs to the network {entry.network!r}, and needs the "
                    f"models of the corner {earlier.inputs} beside it. Choose another folder "
                    "with -o."
                )
    return manifest.claim(name, Entry(None, process))
