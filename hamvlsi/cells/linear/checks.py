"""What `verify` checks of a linear chip beside its motion: its stability and its power-up."""

import re
from dataclasses import replace

import numpy as np

from hamvlsi.cache import cached
from hamvlsi.cells.linear.anchor import running_at_rest
from hamvlsi.cells.linear.bench import PinBench
from hamvlsi.cells.linear.design import LinearDesign
from hamvlsi.cells.linear.engine import small_motions
from hamvlsi.cells.linear.modal_calibration import ModalCalibrator
from hamvlsi.cells.linear.model_bench import ModelBench
from hamvlsi.cells.linear.spice_bench import SpiceBench
from hamvlsi.circuit.design import CHIP, Design
from hamvlsi.dynamics.spectrum import Complexes
from hamvlsi.models.system import Floats
from hamvlsi.spice import ngspice
from hamvlsi.variation.jobs import run_jobs
from hamvlsi.verification.small_signal import LinearModel
from hamvlsi.verification.terms import MAX_TERM_ERROR
from hamvlsi.verification.verdict import Check

MIN_PHASE_MARGIN_DEGREES = 30
SWEEP, POINTS = "ac dec 12 50k 200meg", 44
TEST_AMPS = 1e-6
# The gate at which each loop is opened, with the polarity of the test signal there.
GATES = {"pair_p": 1, "pair_m": -1, "cm_input": 1}
INSTANCE = re.compile(rf"(?im)^(x(?:\S+\.x)?({'|'.join(GATES)})) (\S+) (\S+) (.*)$")
MAX_POWER_UP_VOLTS = 2e-3
FAINT_INPUT = 0.01  # of a drive's largest weight: a smaller one counts as this large


def small_signal(design: Design, outputs: Floats) -> LinearModel:
    """The calibrated chip's model. Its `terms` are the synapses', without trims or the map."""
    assert isinstance(design, LinearDesign) and isinstance(design.calibrator, ModalCalibrator)
    calibrator = design.calibrator
    (constant, first, *_), _ = design.model.polynomial(calibrator.codes.middle_bits[None])
    terms, ideal = -constant[0] / np.diag(first[0])[:, None], calibrator.basis.weights
    terms *= calibrator.size.rate / design.unit_rate
    # A trim hides a synapse beside it that is within its reach, and could also stand in for it.
    for target, source, trim in design.hardware.trims:
        reach = trim.reach_siemens / calibrator.size.unit_siemens
        if source is not None and abs(ideal[target, source]) < reach:
            terms[target, source] = ideal[target, source]
    terms = np.c_[terms * design.unit_rate, 0 * outputs]
    return replace(calibrated_small_signal(design, outputs), terms=terms)


def calibrated_small_signal(design: Design, outputs: Floats) -> LinearModel:
    """The calibrated chip's model about its centre, whose `terms` are its own weights."""
    assert isinstance(design, LinearDesign)
    motion = design.near_rest(design.model).motion(design.calibration.bits)
    small = small_motions(motion, design.calibration)
    assert small.rates is not None and small.equilibrium is not None
    rates, drive = small.rates[0], -small.rates[0] @ small.equilibrium[0]
    return LinearModel(rates, drive, design.model.anchor.misfit, 0 * outputs, np.c_[rates, drive])


def checks(design: Design) -> tuple[Check, ...]:
    assert isinstance(design, LinearDesign)
    return *run_jobs(lambda check: check(design), [_stability, _power_up]), *_input_checks(design)


def _input_checks(design: LinearDesign) -> list[Check]:
    """The state map could hide a fault in a drive's synapse, so each is held to its own weight.

    A drive that multiplies the states has no one weight, so the chip's field is checked instead.
    """
    if not design.hardware.inputs or design.system.parametric:
        return []
    hardware, anchor = design.hardware, design.model.anchor
    scaled = design.scaling.apply(design.system)
    wanted = np.transpose([each.weights for each in scaled.drives]) / design.program.rate
    wanted *= design.full_scale_volts / np.array(design.program.signal_volts)
    found = anchor.input_siemens[0] / anchor.farads[:, None] / design.unit_rate
    sizes = np.maximum(np.abs(wanted), FAINT_INPUT * np.abs(wanted).max(axis=0))
    errors = np.abs(found - wanted) / sizes
    target, drive = divmod(int(errors.argmax()), errors.shape[1])
    detail = f"worst from {hardware.input_stems[drive]} to {design.system.labels[target]}"
    return [Check("input_error", float(errors.max()), MAX_TERM_ERROR, detail)]


@cached(ngspice.fingerprint)
def phase_margins(design: LinearDesign) -> dict[str, float]:
    """The phase margin of each amplifier's differential loop and of its CMFB, in degrees.

    This is Middlebrook's double injection, on the running chip. The loops are far faster than the
    network, so all the neurons are measured at once, and then all the buffers that they drive.
    """
    cells, count = design.hardware.amplifier_paths, design.hardware.neuron_count
    gates = [f"{CHIP}.{cell}.x{gate}" for cell in cells for gate in GATES]
    tests = [f"{group}_{each}" for group in ("neurons", "buffers") for each in ("volts", "amps")]
    deck = running_at_rest(design).adding(
        [f".global {' '.join(tests)}", *(f"V{test} {test} 0 0 ac 0" for test in tests)],
        [ngspice.sweeps_by_source(SWEEP, [f"V{test}" for test in tests])],
        [f"v({gate}_{each})" for gate in gates for each in ("gate", "amps")],
    )
    files = design.files_with(_opened(design.netlist), design.models, design.checked_bits)
    sweeps = design.run(deck, files).require("ac", len(tests) * POINTS)

    def mean(cell: int, names: tuple[str, ...], kind: str) -> Complexes:
        """By the test voltage, and by the test current."""
        total = sum(GATES[x] * sweeps[f"v({CHIP}.{cells[cell]}.x{x}_{kind})"] for x in names)
        return np.reshape(total, (2, 2, POINTS))[int(cell >= count)] / len(names)

    margins = {}
    for k, cell in enumerate(cells):
        for loop, names in ("", ("pair_p", "pair_m")), (" CMFB", ("cm_input",)):
            forward, returned = mean(k, names, "gate")[0], mean(k, names, "amps")[1] / TEST_AMPS
            # 1 / (1 + T) is the sum of that of the voltage's loop gain and that of the current's.
            margins[re.sub(r"\bx", "", cell) + loop] = _margin(1 / (forward + 1 - returned) - 1)
    return margins


def _opened(netlist: str) -> str:
    """The netlist with a test voltage in series with each of `GATES`, and a current into it."""

    def opened(line: re.Match[str]) -> str:
        name, kind, drain, gate, rest = line.groups()
        head = netlist[netlist.rfind(".subckt ", 0, line.start()) :][:200]
        buffer = "xbuffer." in name or re.match(r"\S+ \S+ bus_p ", head)
        group = "buffers" if buffer else "neurons"
        return (
            f"{name} {drain} {name}_gate {rest}\n"
            f"E{name} {name}_gate {gate} {group}_volts 0 {GATES[kind]}\n"
            f"G{name} 0 {name}_gate {group}_amps 0 {GATES[kind] * TEST_AMPS:g}\n"
            f"H{name} {name}_amps 0 E{name} 1"
        )

    return INSTANCE.sub(opened, netlist)


def _margin(loop_gain: np.ndarray) -> float:
    """The least margin where the gain is 1. It is 0 with no such point, or positive feedback."""
    decibels, degrees = np.log(np.abs(loop_gain)), np.degrees(np.unwrap(np.angle(loop_gain)))
    before = np.flatnonzero(np.diff(np.sign(decibels)))
    part = decibels[before] / (decibels[before] - decibels[before + 1])
    crossings = degrees[before] + part * (degrees[before + 1] - degrees[before])
    if not len(before) or decibels[-1] > 0 or crossings.max() > 0:
        return 0.0
    return float(180 + crossings.min())


def _stability(design: LinearDesign) -> Check:
    margins = phase_margins(design.nominal)
    worst = min(margins, key=margins.__getitem__)
    detail = f"a phase margin of {margins[worst]:.0f} degrees, in {worst}"
    return Check("loop_phase_lag", 180 - margins[worst], 180 - MIN_PHASE_MARGIN_DEGREES, detail)


def _power_up(design: LinearDesign) -> Check:
    """From a dead supply, the chip must load and hold a start as the settled chip does."""
    volts = np.resize([0.5, -0.5], (1, 1, design.hardware.neuron_count))
    try:
        found = _after_power_up(design.nominal, volts)
    except ngspice.Unfinished as error:
        return Check("power_up", np.inf, MAX_POWER_UP_VOLTS, str(error))
    wanted = _loaded(ModelBench(design.model), design.checked_bits, volts)
    wait_us = design.power_up_seconds * 1e6
    detail = f"volts from the settled chip's, in a load {wait_us:g} us after power-up"
    return Check("power_up", float(np.abs(found - wanted).max()), MAX_POWER_UP_VOLTS, detail)


@cached(ngspice.fingerprint)
def _after_power_up(design: LinearDesign, volts: Floats) -> Floats:
    return _loaded(SpiceBench(design, powers_up=True), design.checked_bits, volts)


def _loaded(bench: PinBench, bits: Floats, volts: Floats) -> Floats:
    bench.write(bits[None])
    return bench.run_and_hold(volts, np.zeros(1))
