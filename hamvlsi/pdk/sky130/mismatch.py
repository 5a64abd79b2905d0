"""The foundry's mismatch, with its random numbers drawn outside ngspice.

Each device's subcircuit scales a standard normal number by the foundry's coefficient and by the
root of its area, all its fingers included. Here that number becomes a parameter of the instance,
and the formula around it stays the foundry's own text.
"""

import functools
import itertools
import re
from collections.abc import Iterable

from hamvlsi.errors import ToolError
from hamvlsi.pdk.cards import MODEL_CARD
from hamvlsi.pdk.devices import Device
from hamvlsi.pdk.process import Corner
from hamvlsi.pdk.sky130.models import models_for

RANDOM = "MC_MM_SWITCH*AGAUSS(0,1.0,1)"
SUBCIRCUIT = re.compile(r"(?ms)^(\.subckt +(\S+).*?)$(.*?^\.ends)")


@functools.cache
def draw_count(device: Device) -> int:
    """One for a transistor's threshold or a capacitance. A resistor's ends have one more."""
    bodies = {name: body for _, name, body in SUBCIRCUIT.findall(models_for([device]))}
    if not (count := bodies[device.model].count(RANDOM)):
        raise ToolError(f"The foundry's model of {device.model} has no mismatch in a known form.")
    return count


def mismatch_models(devices: Iterable[Device], corner: Corner | None = None) -> str:
    """As `models_for`. An instance that gives no draws is nominal."""
    return with_draws(models_for(devices, corner))


def with_draws(models: str) -> str:
    """Each subcircuit takes its random numbers as the parameters draw0, draw1 and so on."""

    def numbered(text: str) -> str:
        numbers = itertools.count()
        return re.sub(re.escape(RANDOM), lambda _: f"draw{next(numbers)}", text)

    def rewritten(subcircuit: re.Match[str]) -> str:
        head, _, body = subcircuit.groups()
        pieces = MODEL_CARD.split(body)  # an instance uses one bin, so the bins share the draws
        count = max(piece.count(RANDOM) for piece in pieces)
        return "".join([head, *(f" draw{k}=0" for k in range(count)), *map(numbered, pieces)])

    return SUBCIRCUIT.sub(rewritten, models)
