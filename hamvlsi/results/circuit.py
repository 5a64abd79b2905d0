"""A sized circuit and its testbench."""

import hashlib
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from hamvlsi.cache import cached_property
from hamvlsi.cells.saved import CHIP_FILE
from hamvlsi.circuit.deck import MODELS_FILE
from hamvlsi.circuit.design import Design, Probe
from hamvlsi.circuit.testbench import Testbench, testbench
from hamvlsi.dynamics.fragility import fragility
from hamvlsi.dynamics.linear_reference import LinearReference
from hamvlsi.dynamics.nonlinear_reference import NonlinearReference
from hamvlsi.dynamics.reference import Reference
from hamvlsi.models.network import Network
from hamvlsi.models.state_map import StateMap
from hamvlsi.pdk.corners import as_corner
from hamvlsi.pdk.process import Corner
from hamvlsi.results.result import Result
from hamvlsi.spice import ngspice
from hamvlsi.targets.target import Target, target_for
from hamvlsi.verification.metrics import frequency_errors, frequency_floors, poles_by_rank

# A corner's speed is only reported, but its run must cover the window. The fit to a settling motion
# strays furthest from the characterised speed, so that run outlasts the window by this fraction.
SETTLING_OVERRUN = 0.12
SWING = 0.25  # of the full scale: the load pins' gain is taken over this much either way


@dataclass(frozen=True, eq=False, repr=False)
class Circuit(Result):
    """A circuit is a network, its reference trajectory, and the design that is to follow it."""

    network: Network
    ideal: Reference
    design: Design
    start_number: int = 0  # which of the network's starts the reference is from

    @cached_property
    def further(self) -> tuple["Circuit", ...]:
        """The same chip, from each of the network's other starts."""
        limits = self.ideal.limits  # a corner may have changed them
        return tuple(
            Circuit(self.network, replace(each, limits=limits), self.design.starting(each), k)
            for k, each in enumerate(self.ideal.further, 1)
        )

    @property
    def target(self) -> Target:
        return target_for(self.network.chip)

    @property
    def extracted(self) -> str | None:
        return self.design.extracted

    def simulating(self, netlist: str | None) -> "Circuit":
        """The same circuit, with another netlist in place of its schematic's."""
        return replace(self, design=replace(self.design, extracted=netlist))

    def at(self, name: Corner | str | None) -> "Circuit":
        """The same netlist and limits, with the testbench and the models of another corner."""
        corner = as_corner(name, self.design.corner.process)
        if corner == self.design.corner:
            return self
        assert self.design.corner.is_typical
        ideal, limits = self.ideal, self.ideal.limits
        if ideal.settles and "time_scale_error" not in limits.model_fields_set:
            longer = limits.model_dump() | {"time_scale_error": SETTLING_OVERRUN}
            ideal = replace(ideal, limits=limits.model_construct(limits.model_fields_set, **longer))
        return replace(self, ideal=ideal, design=self.design.at(corner))

    @property
    def stem(self) -> str:
        return self.design.stem

    @property
    def state_map(self) -> StateMap | None:
        """The map from the probes' readings to the user's states, if those differ."""
        reduction, calibrated = self.ideal.reduction, self.design.state_map
        if calibrated:
            return reduction.state_map.after(calibrated)
        return reduction.state_map if reduction.removed else None

    @cached_property
    def gains(self) -> dict[str, float]:
        """The volts for a unit of a state, as a geometric mean over the states.

        They are those at the "output", where the chip is judged, and at any "load" pins.
        """
        design, size = self.design, self.design.system.size
        logarithm = np.log([abs(probe.volts_per_unit) for probe, _ in self.bench.captures]).mean()
        if calibrated := design.state_map:
            logarithm -= np.log(np.linalg.svdvals(calibrated.matrix)).mean()
        found = {"output": float(np.exp(logarithm))}
        if {"in_p", f"{design.hardware.nets[0].load}_p"} & {*design.hardware.top.ports}:
            high, low = (design.input_volts(np.full(size, way * SWING)) for way in (1, -1))
            slopes = np.abs(high - low) / (2 * SWING * design.scaling.full_scale)
            found["load"] = float(np.exp(np.log(slopes).mean()))
        return found

    @property
    def start_seconds(self) -> float:
        """When the probes show the start."""
        design = self.design
        return self.bench.start_seconds - design.pin_delay_seconds + design.probe_delay_seconds

    @property
    def inputs(self) -> list[dict[str, Any]]:
        """For each drive: v(plus) - v(minus) is volts_per_unit x its signal, from its start.

        With a full_scale, the signal is first replaced by full_scale x atanh(signal / full_scale).
        """
        design, sizes = self.design, self.design.program.signal_full_scales
        release = self.bench.start_seconds - design.pin_delay_seconds
        return [
            {
                "signal": design.system.drives[k].signal.name,
                "plus": f"{stem}_p",
                "minus": f"{stem}_m",
                "volts_per_unit": float(design.signal_volts[k]),
                "full_scale": sizes[k] if sizes else None,
                "common_volts": round(design.signal_common_volts, 3),
                "start_seconds": float(release - design.signal_lead_seconds[k]),
            }
            for k, stem in enumerate(design.hardware.input_stems)
        ]

    @property
    def original_map(self) -> StateMap | None:
        """The map from the circuit's states to those of the network before it was reduced."""
        original = self.network.original
        return original and original.after(self.state_map or self.ideal.reduction.state_map)

    @property
    def view_files(self) -> dict[str, str]:
        """Where each view of its layout goes in the output folder."""
        return self.target.files(self.design.name)

    @property
    def netlist_file(self) -> str:
        return self.design.netlist_file

    @property
    def testbench_file(self) -> str:
        start = f"_start{self.start_number}" if self.start_number else ""
        return f"{self.stem}{start}_testbench.spice"

    @cached_property
    def probes(self) -> dict[str, Probe]:
        return self.design.probes()

    @cached_property
    def bench(self) -> Testbench:
        return testbench(self.design, self.ideal)

    @cached_property
    def files(self) -> dict[str, str]:
        """All that the testbench needs in its folder, by name."""
        return {
            self.netlist_file: self.design.netlist,
            **{
                x.testbench_file: x.design.delivered(x.bench.deck).text
                for x in (self, *self.further)
            },
            MODELS_FILE: self.design.models,
            ngspice.INIT_FILE: ngspice.INIT,
        }

    @property
    def netlist_sha256(self) -> dict[str, str]:
        """The SHA-256 of the netlist that is judged, under the name of its file."""
        text = self.files[self.netlist_file]
        return {self.netlist_file: hashlib.sha256(text.encode()).hexdigest()}

    @cached_property
    def dropped(self) -> list[dict[str, Any]]:
        """The weights that are too small to build, in the user's units."""
        keys = "target", "source", "weight"
        return [{key: getattr(x, key) for key in keys} for x in self.design.program.dropped]

    @cached_property
    def dropped_shifts(self) -> list[float]:
        """Each mode's relative frequency shift from the dropped weights: -1 if it is stopped."""
        if not (self.dropped and isinstance(self.ideal, LinearReference)):
            return []
        design, ideal = self.design, self.ideal.modes.frequencies
        weights = design.scaling.apply(design.system.unforced).weights.toarray()
        for target, *sources in (each.states for each in design.program.dropped):
            weights[target, sources] = 0
        poles = poles_by_rank(np.linalg.eigvals(weights))
        return frequency_errors(poles, ideal, frequency_floors(self.ideal, ideal)).tolist()

    @cached_property
    def fragility(self) -> str | None:
        """Why the outcome from this start is not robust, if it is not."""
        if not isinstance(self.ideal, NonlinearReference):
            return None
        return fragility(self.network, self.ideal.limits.final_state, self.ideal.motion)

    @property
    def notes(self) -> list[str]:
        """What the compiler did that the user did not write."""
        notes = [*self.network.system.notes, *self.design.program.notes]
        if removed := self.ideal.reduction.zero_modes:
            notes.append(
                f"Removed {removed} zero mode{'s' if removed > 1 else ''}, which any error in a "
                "weight would set drifting. The probes name the circuit's own states, and "
                "state_map converts those to yours."
            )
        if isinstance(self.ideal, NonlinearReference):
            notes += filter(None, [self.fragility])
        elif self.design.scaling.centre.any():
            notes.append(
                "The circuit is centred on its equilibrium, so it needs no constant inputs. Add "
                "each probe's offset to its reading to get your state."
            )
        if self.design.state_map:
            notes.append(
                "The chip is calibrated. Its probes name the circuit's own states, and state_map "
                "converts those to yours."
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

    @property
    def not_checked(self) -> list[str]:
        """What no run of this circuit is judged on, though its network would suggest so."""
        omissions, design = [], self.design
        for k, ideal in enumerate(self.ideal.from_each_start):
            start = f" from start {k}" if self.further else ""
            if not ideal.settles and ideal.judged_until < ideal.duration:
                omissions.append(
                    f"the trajectory{start} after t = {ideal.judged_until:.4g}, which is the "
                    f"horizon of its chaos: the window ends at {ideal.duration:.4g}"
                )
            small = ideal.small_motions
            if small and not design.has_model_at(design.scaling.to_sigmoid(small[1])):
                omissions.append(
                    f"the modes of the equilibrium that is circled{start}, which is not the "
                    "chip's centre"
                )
        return omissions

    def _of_start(self) -> dict[str, Any]:
        found = {"testbench": self.testbench_file, "start_seconds": self.start_seconds}
        found |= {"register": self.design.register}
        return found | ({"state_map": self.state_map.to_json()} if self.state_map else {})

    def to_json(self) -> dict[str, Any]:
        design, system = self.design, self.design.system
        labels = system.labels_of(system.names) if self.bench.exponential else system.labels
        ranges = design.system.by_group(design.scaling.range)
        return {
            "name": self.network.name,
            "design_hash": design.hash,
            "netlist": self.netlist_file,
            "testbench": self.testbench_file,
            "start_seconds": self.start_seconds,
            "seconds_per_unit": design.typical_seconds_per_unit,
            "corner": design.corner.to_json()
            | {"name": design.corner.name, "seconds_per_unit": design.seconds_per_unit},
            "duration": self.ideal.duration,
            "probes": {label: asdict(probe) for label, probe in self.probes.items()},
            "captures": {
                label: asdict(probe) | {"start_seconds": seconds}
                for label, (probe, seconds) in zip(labels, self.bench.captures, strict=True)
            },
            **({"state_map": self.state_map.to_json()} if self.state_map else {}),
            **({"inputs": self.inputs} if self.inputs else {}),
            **({"starts": [x._of_start() for x in (self, *self.further)]} if self.further else {}),
            "cells": design.hardware.library,
            **self.target.to_json(design.hardware),
            "register": design.register,
            **({"chip": CHIP_FILE.format(design.name)} if design.hardware.programmable else {}),
            **({"original_map": self.original_map.to_json()} if self.original_map else {}),
            "range": {group: float(each.min()) for group, each in ranges.items()},
            "order": list(design.hardware.placement.order),
            "turned": list(design.hardware.placement.turned),
            "neurons": design.hardware.neuron_count,
            "synapses": design.hardware.synapse_count,
            "dropped_weights": self.dropped,
            "dropped_frequency_shifts": self.dropped_shifts,
            "fragile": self.fragility is not None,
            "notes": self.notes,
        }
