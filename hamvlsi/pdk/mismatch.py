"""The foundry's mismatch, with its random numbers drawn outside ngspice.

Each device's subcircuit scales a standard normal number by the foundry's coefficient and by the
root of its area, all its fingers included. Here that number becomes a parameter of the instance,
and the formula around it stays the foundry's own text.
"""

import functools
import itertools
import re
from collections.abc import Iterable
from dataclasses import dataclass

from hamvlsi.errors import ToolError
from hamvlsi.pdk.corners import TYPICAL, Corner
from hamvlsi.pdk.devices import Device
from hamvlsi.pdk.models import models_for

RANDOM = "MC_MM_SWITCH*AGAUSS(0,1.0,1)"
SUBCIRCUIT = re.compile(r"(?ms)^(\.subckt +(\S+).*?)$(.*?^\.ends)")


@dataclass(frozen=True)
class Drawn:
    """A device as it came out on one chip. It stands where a `Device` does in a netlist."""

    device: Device
    draws: tuple[float, ...]  # in standard deviations

    @property
    def model(self) -> str:
        return self.device.model

    @property
    def parameters(self) -> dict[str, float]:
        return self.device.parameters | {f"draw{k}": z for k, z in enumerate(self.draws)}


@functools.cache
def draw_count(device: Device) -> int:
    """One for a transistor's threshold or a capacitance. A resistor's ends have one more."""
    bodies = {name: body for _, name, body in SUBCIRCUIT.findall(models_for([device]))}
    if not (count := bodies[device.model].count(RANDOM)):
        raise ToolError(f"The foundry's model of {device.model} has no mismatch in a known form.")
    return count


def mismatch_models(devices: Iterable[Device], corner: Corner = TYPICAL) -> str:
    """As `models_for`. An instance that gives no draws is nominal."""

    def with_draws(subcircuit: re.Match[str]) -> str:
        head, _, body = subcircuit.groups()
        numbers = itertools.count()
        defaults = "".join(f" draw{k}=0" for k in range(body.count(RANDOM)))
        return head + defaults + re.sub(re.escape(RANDOM), lambda _: f"draw{next(numbers)}", body)

    return SUBCIRCUIT.sub(with_draws, models_for(devices, corner))
