"""The same circuit, with the parameters of each kind of device worked out only once.

A foundry's device is a subcircuit of formulas, which ngspice evaluates anew for every instance.
It also reads through the model cards for each transistor, to find its bin. Together, that is most
of the time that it takes to load a chip.
"""

import re

from hamvlsi.cache import cached
from hamvlsi.spice import ngspice

SUBCIRCUIT = re.compile(r"(?im)^\.subckt +(\S+)")
INSTANCE = re.compile(r"(?im)^(x\S+)((?: [^\s=]+)+) (([^\s=]+)(?: \S+=\S+)+)$")
LISTED = re.compile(r"(?m)^(\w)\.x(\d+)\.(\S+) (.*)$")
SHOWN_MODEL = re.compile(r"(?m)^m\.x(\d+)\.(\S+):\n +model += (\S+)")
MIN_REPEATS = 2  # instances of an average kind: with mismatch, each is a kind of its own
TRANSISTOR_PINS = 4


def with_evaluated_devices(netlist: str, models: str) -> str:
    """Each device of `models` calls a subcircuit of its own size, whose values are numbers.

    With mismatch, that is only worth it for the passives, so that they can be condensed.
    """
    if re.search(r"(?i)\btemper\b", models):  # ngspice works that out later than it lists
        return netlist
    names, joined = set(SUBCIRCUIT.findall(models)), re.sub(r"\n\+ *", " ", netlist)
    devices = [each for each in INSTANCE.finditer(joined) if each[4] in names]
    pins = {each[3]: len(each[2].split()) for each in devices}
    if pins and len(devices) >= MIN_REPEATS * len(pins):
        bodies = cached(ngspice.fingerprint)(_bodies)(pins, models)
    elif passives := {call: count for call, count in pins.items() if count < TRANSISTOR_PINS}:
        bodies = _bodies(passives, models)
    else:
        return netlist
    kinds = {call: f"evaluated{k}" for k, call in enumerate(bodies)}
    lines = (f".subckt {kinds[x]} {_ports(pins[x])}\n{body}.ends\n" for x, body in bodies.items())
    return "".join(lines) + INSTANCE.sub(lambda x: f"{x[1]}{x[2]} {kinds.get(x[3], x[3])}", joined)


def _bodies(pins: dict[str, int], models: str) -> dict[str, str]:
    """By its call, the elements that ngspice makes of each device with no model card of its own."""
    calls = [*pins]
    instances = "".join(f"x{k} {_ports(pins[call])} {call}\n" for k, call in enumerate(calls))
    bodies: dict[str, str] = {}
    listing = ngspice.listing(models + instances)
    bins = {(k, name): model for k, name, model in SHOWN_MODEL.findall(listing)}
    for letter, k, name, rest in LISTED.findall(listing):
        own = name if "." not in name else f"{letter}{name.replace('.', '_')}"
        words = re.sub(r"=\s+", "=", rest.replace(f"x{k}.", "")).split()
        if (k, name) in bins:
            words[TRANSISTOR_PINS] = bins[k, name]
        bodies[calls[int(k)]] = bodies.get(calls[int(k)], "") + f"{own} {' '.join(words)}\n"
    return {call: body for call, body in bodies.items() if not re.search(r"x\d+\S*:", body)}


def _ports(count: int) -> str:
    return " ".join(f"port{k}" for k in range(count))
