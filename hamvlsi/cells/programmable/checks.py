"""What `verify` checks of a programmable chip beside the motion of one program."""

from dataclasses import replace

import numpy as np

from hamvlsi.cells.linear.checks import calibrated_small_signal
from hamvlsi.cells.linear.checks import checks as linear_checks
from hamvlsi.cells.programmable.design import ProgrammedDesign
from hamvlsi.circuit.design import Design
from hamvlsi.models.system import Floats
from hamvlsi.verification.small_signal import LinearModel
from hamvlsi.verification.verdict import Check

MAX_CODE_ERROR = 0.1  # a missing synapse is off by 1, and one that lacks a shunt by 0.2 or more
FAINT_WEIGHT = 0.05  # a smaller one counts as this large


def small_signal(design: Design, outputs: Floats) -> LinearModel:
    """The calibrated chip's model. Its `terms` are the synapses', without the state map."""
    assert isinstance(design, ProgrammedDesign)
    anchor, ideal = design.model.anchor, design.calibrator.basis.weights
    terms = -anchor.siemens[0] / anchor.farads[:, None] / design.unit_rate
    np.fill_diagonal(terms, np.diag(ideal))  # the damping terms also cancel the chip's own losses
    terms = np.c_[terms * design.unit_rate, 0 * outputs]
    return replace(calibrated_small_signal(design, outputs), terms=terms)


def checks(design: Design) -> tuple[Check, ...]:
    assert isinstance(design, ProgrammedDesign)
    return *linear_checks(design), code_check(design)


def code_check(design: ProgrammedDesign) -> Check:
    """One program may leave a cell off, so each is also held to the weights of other networks."""
    networks, errors = design.calibrator.chip.networks, []
    for anchor, (_, wanted, _) in zip(design.trend.anchors, networks, strict=False):
        found = -anchor.siemens[0] / anchor.farads[:, None] / design.unit_rate
        errors.append(np.abs(found - wanted) / np.maximum(np.abs(wanted), FAINT_WEIGHT))
    worst = np.max(errors, axis=0)
    target, source = (design.hardware.nets[k].out for k in divmod(worst.argmax(), len(worst)))
    detail = f"worst from {source} to {target}, in {len(errors)} other networks"
    return Check("code_error", float(worst.max()), MAX_CODE_ERROR, detail)
