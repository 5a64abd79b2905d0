"""The foundry's binned library, cut down to one device. Only its mismatch is of use here.

Its random numbers stand on the model cards, so each instance needs its own copy of its bin.
"""

import functools
import re
from collections.abc import Iterable
from pathlib import Path

from hamvlsi.pdk.cards import MODEL_CARD, covers_any, split_library
from hamvlsi.pdk.devices import Capacitor, Device, Transistor
from hamvlsi.pdk.includes import whole_section
from hamvlsi.pdk.process import Corner
from hamvlsi.pdk.sky130.devices import PREFIX
from hamvlsi.pdk.sky130.library import binned_library
from hamvlsi.pdk.sky130.mismatch import with_draws

ASSIGNMENT = re.compile(r"(\w+)\s*=(?!=)")
NAME = re.compile(r"\b[a-z]\w*")


def binned_instance(device: Device) -> tuple[str, dict[str, float]]:
    """The subcircuit that `binned_models` has for a device, and its parameters.

    This library's capacitor has `mf` where the other devices have `mult`.
    """
    name = f"{device.model}_{device.width_nm}_{device.length_nm}"
    return name, device.parameters | ({"mf": device.count} if isinstance(device, Capacitor) else {})


def binned_models(devices: Iterable[Device], corner: Corner) -> str:
    """A subcircuit for each size, with only its own bins, and the parameters that these use."""
    parameters, subcircuits = _read(binned_library(), corner.transistors)
    parts = {}
    for device in devices:
        text = subcircuits[device.model]
        head, *cards = MODEL_CARD.split(text[: text.rindex(".ends")])
        if isinstance(device, Transistor):
            size_nm = {(device.width_nm, device.length_nm)}
            cards = [card for card in cards if covers_any(card, size_nm)]
        name, _ = binned_instance(device)
        parts[name] = "".join([head.replace(device.model, name, 1), *cards, ".ends\n"])
        parts |= {each: subcircuits[each] for each in re.findall(rf"(?m)^x.*({PREFIX}\w+)", head)}
    text = "".join(parts.values())
    return with_draws(f".option scale=1.0u\n{_parameters_of(text, parameters)}{text}")


def _parameters_of(text: str, parameters: dict[str, str]) -> str:
    """ngspice would take seconds over the thousands that the text does not use."""
    used: set[str] = set()
    while new := (set(NAME.findall(text.lower())) & parameters.keys()) - used:
        used |= new
        text = " ".join(parameters[name] for name in new)
    return "".join(f".param {name} = {parameters[name]}\n" for name in parameters if name in used)


@functools.cache
def _read(library: Path, corner: str) -> tuple[dict[str, str], dict[str, str]]:
    """The corner's parameters and subcircuits, by name."""
    settings, subcircuits = split_library(whole_section(library, corner))
    bare = re.sub(r"(?m)^\.option.*|^\.param|^\+|[;$].*", "", settings.lower())
    _, *pieces = ASSIGNMENT.split(bare.replace("\n", " "))
    return dict(zip(pieces[::2], pieces[1::2], strict=True)), subcircuits
