"""`verify_measured` judges a real chip from its oscilloscope captures."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import cycle
from pathlib import Path

from hamvlsi.errors import InputError
from hamvlsi.flow.arguments import NetworkOrPath, as_network
from hamvlsi.flow.program import circuit_on, network_on
from hamvlsi.kit.saved import SavedCalibration, opened
from hamvlsi.kit.script import require_kit
from hamvlsi.pdk.corners import as_corner
from hamvlsi.pdk.process import Corner
from hamvlsi.registry import process_named
from hamvlsi.results.measurement import Measurement
from hamvlsi.variation.capture_checks import MAX_STATES, checked_traces, estimate_figures
from hamvlsi.variation.captures import Capture, Channels, read_captures
from hamvlsi.variation.judge import judge_of

CALIBRATED = (
    "Captures of a calibrated chip need the trims and the state map that its own calibration "
    "found. Give the file that `calibrate` saved, with --calibration. It calibrates a tile, and "
    "no macro. If your chip has a bias pin, as every chip of hamvlsi 0.1.0 has, state "
    '`cells = "sigmoid"` in [chip].'
)


def verify_measured(
    network: NetworkOrPath,
    waveforms: Path | str | Iterable[Path | str | Capture],
    out: Path | str | None = None,
    *,
    chip: Path | str | None = None,
    corner: Corner | str | None = None,
    channels: Channels | Sequence[Channels] = (),
    calibration: SavedCalibration | Path | str | None = None,
) -> Measurement:
    """Judge a chip from CSV files of captures, or from `Capture`s. With `out`, draw them there.

    `corner` gives the conditions on the bench, which set the time scale and the volts expected.
    `channels` says which signal is on which channel: once for all the files, or once for each.
    A calibrated chip needs its `calibration`, or the file of it. `chip` is the folder of a
    programmable one.
    """
    network = network_on(as_network(network), chip)
    corner = as_corner(corner, process_named(network.chip.process))
    if network.system.paired and network.system.size > MAX_STATES:
        raise InputError(f"Captures are fitted for up to {MAX_STATES // 2} pairs.")
    circuit = circuit_on(network, chip)
    if circuit.design.state_map and calibration is None:
        raise InputError(CALIBRATED)
    circuit = circuit.at(corner)
    if calibration is not None:
        own = opened(calibration, simulated=None)
        circuit = replace(circuit, design=own.applied_to(require_kit(circuit.design)))
    design, judge = circuit.design, judge_of(circuit.ideal, circuit.design)
    if design.state_map and not design.system.linear:  # no linear flow fits its motion
        judge = replace(judge, modes=None)
    captures = _captures(waveforms, channels, design.system.labels, corner.supply_volts)
    traces = checked_traces(captures, design, judge)
    figures, fit, time_scale = estimate_figures(traces, circuit.ideal, design, judge)
    result = Measurement(circuit, judge, tuple(captures), figures, fit, time_scale)
    if out is None:
        return result
    from hamvlsi.report.measured import draw_measured

    plot = network.output(Path(out), f"{design.name}_measured.png")
    outcome = "passed" if result.passed else f"FAILED on {', '.join(result.failures)}"
    title = f"{design.name} as measured: {outcome}"
    shown = (fit.traces, fit.fitted) if fit else ([each.binned() for each in traces], None)
    draw_measured(plot, title, design.system.labels, judge.experiment.top_rate, *shown)
    return replace(result, plot=plot.name)


def _captures(
    waveforms: Path | str | Iterable[Path | str | Capture],
    channels: Channels | Sequence[Channels],
    labels: Sequence[str],
    supply_volts: float,
) -> list[Capture]:
    given = [waveforms] if isinstance(waveforms, Path | str) else list(waveforms)
    paths = [Path(each) for each in given if not isinstance(each, Capture)]
    maps = [channels] if isinstance(channels, Mapping | str) else list(channels) or [{}]
    if len(maps) not in (1, len(paths)):
        raise InputError(
            f"The channels are given {len(maps)} times, for {len(paths)} files. Give them once for "
            "all, or once for each file, in order."
        )
    files = list(zip(paths, cycle(maps)))
    read = read_captures(files, labels, supply_volts)
    return [each for each in given if isinstance(each, Capture)] + read
