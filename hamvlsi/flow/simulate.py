"""The ideal trajectory."""

import math
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from hamvlsi import dynamics
from hamvlsi.dynamics.scaling import Scaling, scale
from hamvlsi.errors import InputError
from hamvlsi.models.network import Network
from hamvlsi.models.system import Floats
from hamvlsi.report.waveforms import write_waveforms

SAMPLES_PER_PERIOD = 100  # of the fastest mode
MIN_SAMPLES = 1001
MAX_VALUES = 10_000_000  # samples times states


@dataclass(frozen=True, eq=False)
class Simulation:
    network: Network
    times: Floats
    states: Floats  # q and p in the user's units, a row for each time
    scaling: Scaling
    files: dict[str, str] = field(default_factory=dict)  # names in the output folder

    @property
    def potentials(self) -> Floats:
        """u and w, whose tanh is the scaled state."""
        return np.arctanh(self.scaling.to_sigmoid(self.states))

    @property
    def energy(self) -> Floats:
        return dynamics.hamiltonian_energy(self.network.system, self.states)

    def to_json(self) -> dict[str, Any]:
        system = self.network.system

        def grouped(values: Floats, names: tuple[str, ...] = system.groups) -> dict[str, Any]:
            return dict(zip(names, values.reshape(len(names), -1).tolist(), strict=True))

        return {
            "name": self.network.name,
            "duration": float(self.times[-1]),
            "samples": len(self.times),
            "energy": float(self.energy[0]),
            "final_state": grouped(self.states[-1])
            | grouped(self.potentials[-1], system.potentials),
            "full_scale": grouped(self.scaling.full_scale),
            "centre": grouped(self.scaling.centre),
            **self.files,
        }


def simulate(
    network: Network, out: Path | str | None = None, *, samples: int | None = None
) -> Simulation:
    """The exact motion over the window. With `out`, also write it there as CSV and as a plot."""
    system, start = network.system, network.require_start()
    dynamics.require_bounded(system, start)
    fastest = dynamics.modes(system).frequencies[-1]
    if not fastest:
        raise InputError("No mode oscillates, so nothing moves. Check S and T.")
    duration = dynamics.window(network)
    periods = duration * fastest / (2 * np.pi)
    most = MAX_VALUES // system.size
    if samples is None:
        if periods * SAMPLES_PER_PERIOD >= most:
            raise InputError(
                f"A duration of {duration:g} is {periods:.3g} periods of the fastest mode: more "
                f"than {most:,} samples can follow. Check its unit, shorten it, or set --samples."
            )
        samples = max(MIN_SAMPLES, math.floor(periods * SAMPLES_PER_PERIOD) + 1)
    if not 2 <= samples <= most:
        raise InputError(f"samples is {samples}. For this network, choose from 2 to {most:,}.")

    times = np.linspace(0, duration, samples)
    motion = dynamics.Motion(system, start)
    states = motion(times)
    scaling = scale(system, states, motion.centre, network.chip.range)
    simulation = Simulation(network, times, states, scaling)
    return simulation if out is None else replace(simulation, files=_write(simulation, Path(out)))


def _write(simulation: Simulation, folder: Path) -> dict[str, str]:
    from hamvlsi.report.trajectory import draw_trajectory

    network, system = simulation.network, simulation.network.system
    times, states, potentials = simulation.times, simulation.states, simulation.potentials
    endings = {"csv": "ideal.csv", "plot": "ideal.png"}
    if network.original:
        endings["original_csv"] = "original.csv"
    files = {key: f"{network.identifier}_{ending}" for key, ending in endings.items()}
    paths = {key: network.output(folder, name) for key, name in files.items()}

    headings = [*_labels(system.groups + system.potentials, system.pairs), "H"]
    write_waveforms(paths["csv"], times, headings, np.c_[states, potentials, simulation.energy])
    if network.original:
        original = network.original.apply(states)
        headings = _labels(system.groups, original.shape[1] // len(system.groups))
        write_waveforms(paths["original_csv"], times, headings, original)
    draw_trajectory(paths["plot"], network, times, states, potentials)
    return files


def _labels(names: tuple[str, ...], count: int) -> list[str]:
    return [f"{name}[{index}]" for name in names for index in range(count)]
