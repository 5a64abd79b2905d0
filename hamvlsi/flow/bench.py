"""`Bench` and `calibrate` run a fabricated tile on its demo board, or rehearse that."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from hamvlsi.cells.saved import SavedChip
from hamvlsi.circuit.periphery import address_bits
from hamvlsi.errors import InputError
from hamvlsi.flow.arguments import NetworkOrPath, as_network
from hamvlsi.flow.layout import post_layout
from hamvlsi.flow.montecarlo import monte_carlo_run_of
from hamvlsi.flow.program import circuit_on, programmed
from hamvlsi.kit.driver import TileDriver
from hamvlsi.kit.instrument import KitBench
from hamvlsi.kit.rehearsal import SimulatedDie, SimulatedPins
from hamvlsi.kit.runs import calibrate_chip, load_volts, measure_motion
from hamvlsi.kit.saved import SavedCalibration, SimulatedChip, opened
from hamvlsi.kit.script import driver_script, driver_settings, require_kit
from hamvlsi.kit.serial_port import RemoteDriver
from hamvlsi.kit.values import safe_bits
from hamvlsi.models.network import Network
from hamvlsi.pdk.corners import as_corner
from hamvlsi.pdk.process import Corner
from hamvlsi.progress import LOG
from hamvlsi.results.bench import BenchResult
from hamvlsi.results.circuit import Circuit
from hamvlsi.variation.trial_counts import trial_numbers

REPEATS_A_CALL = 100  # a call must end before the serial link gives up
WINDOW_MARGIN = 1.05  # so that a capture covers the whole window


class Bench:
    """A bench runs one tile: on the demo board at the serial `port`, or else a simulated one.

    The simulated chip is the one that `montecarlo` has for the same `seed`, `trial` and `corner`.
    `chip` is the folder of a programmable chip, to use in place of the network's own.
    `calibration` is the die's own, or its file. Close the bench, or use it in a `with` block.
    """

    def __init__(
        self,
        network: NetworkOrPath,
        port: str | None = None,
        *,
        chip: Path | str | None = None,
        calibration: SavedCalibration | Path | str | None = None,
        seed: int | None = None,
        trial: int | None = None,
        corner: Corner | str | None = None,
    ) -> None:
        if port is not None and (seed, trial, corner) != (None, None, None):
            raise InputError(
                "A seed, a trial or a corner picks a simulated chip, which has no port."
            )
        network = as_network(network)
        trial_numbers(network, "fast", None, trial, seed or 0, None)
        self.circuit = circuit_on(network, chip)
        design = require_kit(self.circuit.design)
        conditions = as_corner(corner, design.hardware.process)
        simulated = SimulatedChip(seed=seed or 0, trial=trial or 0, corner=conditions.name)
        self.simulated = simulated if port is None else None
        self.calibration = None if calibration is None else opened(calibration, self.simulated)
        if self.calibration:
            self.calibration.applied_to(design)  # another design's is refused before the board runs
        if port is None:
            die = simulated_die(post_layout(self.circuit).at(conditions), seed or 0, trial or 0)
            pins: Any = SimulatedPins(die, address_bits(design.hardware.neuron_count))
            tile = TileDriver(pins, **driver_settings(design))
        else:
            tile = cast(TileDriver, RemoteDriver(port, driver_script(design)))
        self._kit: KitBench | None = KitBench(tile, design.hardware)
        try:
            self._kit.require_register()
            self._kit.require_loads(safe_bits(design))
        except BaseException:
            self.close()
            raise

    def calibrate(self) -> SavedCalibration:
        """Calibrate the chip through its pins. Later runs use the result, which can be saved."""
        self.calibration = calibrate_chip(
            self._open, require_kit(self.circuit.design), self.simulated
        )
        return self.calibration

    def run(
        self,
        network: NetworkOrPath | None = None,
        *,
        start: ArrayLike | None = None,
        duration: float | None = None,
    ) -> BenchResult:
        """Measure the motion from each start, in the network's own units, and judge it.

        `network` is any other that runs on the same chip. `start` lists all q and then all p.
        """
        circuit = self._calibrated(network, start, duration)
        assert self.calibration
        motions = tuple(
            measure_motion(self._open, require_kit(circuit.design), each, self.calibration)
            for each in circuit.ideal.from_each_start
        )
        return BenchResult(circuit, self.calibration, motions)

    def show(self, state: int, repeats: int = 1_000, network: NetworkOrPath | None = None) -> None:
        """Run the first start again and again, with this address at the outputs, for a scope."""
        circuit = self._calibrated(network, None, None)
        design, ideal = require_kit(circuit.design), circuit.ideal
        if state not in range(design.system.size):
            raise InputError(f"The addresses are 0 to {design.system.size - 1}, not {state!r}.")
        assert self.calibration
        volts = load_volts(self._open, design, ideal, self.calibration)
        seconds = float(WINDOW_MARGIN * ideal.duration * design.seconds_per_unit)
        for left in range(repeats, 0, -REPEATS_A_CALL):
            self._open.tile.repeat(volts, seconds, int(state), min(left, REPEATS_A_CALL))

    def close(self) -> None:
        """Power the tile down, and free the port."""
        if self._kit:
            tile, self._kit = self._kit.tile, None
            tile.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def _open(self) -> KitBench:
        if self._kit is None:
            raise InputError("The bench is closed.")
        return self._kit

    def _calibrated(
        self, other: NetworkOrPath | None, start: ArrayLike | None, duration: float | None
    ) -> Circuit:
        own, hardware = self.circuit.network, self.circuit.design.hardware
        network = _restarted(own if other is None else as_network(other), start, duration)
        if network is own:
            circuit = self.circuit
        elif hardware.programmable:
            circuit = programmed(network, SavedChip(hardware, own.chip))
        else:
            circuit = circuit_on(replace(network, name=own.name, chip=own.chip), None)
        if circuit.design.hash != self.circuit.design.hash:
            raise InputError("That network, or that start, needs another chip than this one.")
        calibration = self.calibration or self.calibrate()
        return replace(circuit, design=calibration.applied_to(require_kit(circuit.design)))


def _restarted(network: Network, start: ArrayLike | None, duration: float | None) -> Network:
    if start is not None:
        values = np.asarray(start, float)
        if values.shape != (network.system.size,) or not np.isfinite(values).all():
            raise InputError(f"A start is {network.system.size} numbers: all q, and then all p.")
        network = replace(network, start=values, further_starts=())
    if duration is not None:
        if not 0 < duration < np.inf:
            raise InputError(f"The duration must be a positive number, not {duration!r}.")
        network = replace(network, duration=float(duration))
    return network


def simulated_die(circuit: Circuit, seed: int, trial: int) -> SimulatedDie:
    chips = monte_carlo_run_of(circuit)
    return SimulatedDie(cast(Any, chips.fast), chips.draws(seed, [trial]), seed, trial)


def calibrate(
    network: NetworkOrPath,
    out: Path | str | None = None,
    *,
    port: str | None = None,
    chip: Path | str | None = None,
    calibration: SavedCalibration | Path | str | None = None,
    seed: int | None = None,
    trial: int | None = None,
    corner: Corner | str | None = None,
) -> BenchResult:
    """Calibrate the tile at the serial `port`, and then measure and judge the network's motion.

    Without a port it rehearses on a simulated chip, as `Bench` does. With a `calibration` it only
    measures. With `out`, write the calibration and the waveforms there.
    """
    from hamvlsi.report.bench import bench_paths, write_bench

    with Bench(
        network, port, chip=chip, calibration=calibration, seed=seed, trial=trial, corner=corner
    ) as bench:
        paths = {}
        if out is not None:  # a folder is refused before the chip's time is spent
            paths = bench_paths(bench.circuit, Path(out), port is None, calibration is None)
        if calibration is None:
            LOG.info("Calibrating %s", bench.simulated or f"the chip on {port}")
            found = bench.calibrate()
            if paths:
                found.save(paths["calibration"])
        LOG.info("Measuring its motion")
        result = bench.run()
    if paths:
        write_bench(result, paths)
    return replace(result, files={key: path.name for key, path in paths.items()})
