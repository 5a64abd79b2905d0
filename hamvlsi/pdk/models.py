"""The foundry's models, cut down to what one circuit uses.

The stock library keeps every size bin inside its device's subcircuit, so ngspice copies them
for each transistor. Here the bins in use stand once, outside it. They are the foundry's text, but
for two changes that save time and move a waveform by about 1e-4 of its size:

- Transistors lose the resistances in their body and their drain, and so four internal nodes.
  Those are tens of ohms, under currents of nanoamperes. The source's stays: it moves a mirror.
  So does the drain's of a transistor longer than 8 um, which may be a link of a tail.
- The poly resistor becomes a parabola in its own voltage, and a straight line in its voltage above
  the substrate, exact at 0 and 1.5 V. ngspice interprets the foundry's expression and its
  derivatives at every step, which takes two fifths of a run.

One change is a correction. The foundry gives the poly resistor -0.15% a kelvin on a model card,
which ngspice 39 ignores where the resistance is an expression. Here the coefficients stand on the
resistor itself. They count from 27 C, so at that temperature nothing changes.
"""

import functools
import re
from collections.abc import Iterable
from pathlib import Path

from hamvlsi.errors import ToolError
from hamvlsi.pdk.corners import TYPICAL, Corner
from hamvlsi.pdk.devices import PREFIX, Device, Transistor
from hamvlsi.pdk.library import stock_library

NOTICE = """\
* SKY130 device models. Copyright The SkyWater PDK Authors, Apache License 2.0.
* Cut down by hamvlsi to the devices that it uses, without the body and most drain
* resistances, and with the poly resistor's dependence on voltage as a polynomial and its
* temperature coefficients on the resistor itself. The corner is {name}. For the stock
* library, put one line such as this in place of the whole file:
*   .lib PATH/sky130.lib.spice {section}
"""
POLY_BODY = re.compile(r"(?m)^rbody t1 t2 resbody .*\n\+.*\n")
# The floor is not reached within the supply. Without it the resistance passes zero at hundreds of
# volts, as the foundry's does, and ngspice can find an operating point there.
POLY_BODY_LINE = """\
.param at0 = {tanh(sub3*sub5)}
.param at1 = {tanh(sub3*(sub5-3))}
.param by_substrate = {rbody*sub2*(at0-at1)/(sub1+sub2*at0)/1.5}
.param by_field = {rbody*bp2*bq2*bq2*Efac*Efac/2}
rbody t1 t2
+ r = {max(rbody+by_substrate*v(sub,r1)+by_field*v(t1,t2)*v(t1,t2),0.99*rbody)}"""
POLY_COEFFICIENTS = re.compile(r"(?m)^\.model resbody r( tc1 = .*?) tnom")
MODEL_CARD = re.compile(r"(?m)^(?=\.model )")
LEVELS = {"h": "high", "l": "low"}
BIN_EDGE_NM = 1  # ngspice accepts a size this far outside a bin


def stock_models(corner: str = "tt") -> str:
    return f'.lib "{stock_library()}" {corner}\n'


def models_for(devices: Iterable[Device], corner: Corner = TYPICAL, every_bin: bool = False) -> str:
    """With `every_bin`, it loads a little slower, and serves these devices at any size."""
    settings, subcircuits = _read(stock_library(), corner.transistors, corner.passives)
    process = Corner(corner.transistors, corner.passives).name
    parts = [NOTICE.format(name=process, section=process.split(",")[0]), settings]
    by_model: dict[str, set[Device]] = {}
    for device in devices:
        by_model.setdefault(device.model, set()).add(device)
    wanted = sorted(by_model)
    for model in wanted:  # grows by the subcircuits that these call
        text = subcircuits[model]
        transistors = [each for each in by_model.get(model, ()) if isinstance(each, Transistor)]
        if transistors:
            parts.append(_hoist_bins(text, transistors, every_bin))
        elif coefficients := POLY_COEFFICIENTS.search(text):
            parts.append(POLY_BODY.sub(f"{POLY_BODY_LINE}{coefficients[1]}\n", text))
        else:
            parts.append(text)
        wanted += sorted(set(re.findall(rf"(?m)^x.*?({PREFIX}\w+)", text)) - set(wanted))
    return "".join(parts)


def _hoist_bins(subcircuit: str, transistors: list[Transistor], every_bin: bool) -> str:
    head, *cards = MODEL_CARD.split(subcircuit[: subcircuit.rindex(".ends")])
    sizes_nm = {(each.width_nm, each.length_nm) for each in transistors}
    used = "".join(card for card in cards if every_bin or covers_any(card, sizes_nm))
    used = used.replace("rbodymod = 1", "rbodymod = 0").replace("{swx_nrds}", "1")
    # A card can no longer see its instance's sheet resistance, so the count of squares carries it.
    squares = "nrd = {nrd*swx_nrds*(l>8)} nrs = {nrs*swx_nrds}"
    head = head.replace("nrd = {nrd} nrs = {nrs}", squares)
    return f"{head}.ends\n{used}"


def covers_any(card: str, sizes_nm: set[tuple[int, int]]) -> bool:
    """Whether a bin's model card serves any of these widths and lengths."""
    edge = {key: float(text) * 1e9 for key, text in re.findall(r"([wl]m..) = (\S+)", card[:300])}
    return any(
        edge["wmin"] - BIN_EDGE_NM <= width <= edge["wmax"] + BIN_EDGE_NM
        and edge["lmin"] - BIN_EDGE_NM <= length <= edge["lmax"] + BIN_EDGE_NM
        for width, length in sizes_nm
    )


@functools.cache
def _read(library: Path, corner: str, passives: str | None) -> tuple[str, dict[str, str]]:
    section = re.search(rf"(?ms)^\.lib {re.escape(corner)}\s(.*?)^\.endl", _text(library))
    if section is None:
        raise ToolError(f"{library} has no corner named {corner!r}")
    text = section[1]
    # The library has no section that moves both the transistors and the passives.
    for kind, level in zip(("res", "cap"), passives or "", strict=False):
        text, found = re.subn(f"parameters_{kind}_nom", f"parameters_{kind}_{LEVELS[level]}", text)
        if not found:
            raise ToolError(f"{library} has no corner named {passives!r}")
    text = re.sub(r"(?m)^\.include (\S+)", lambda line: _text(library.parent / line[1]), text)
    return split_library(text)


def split_library(text: str) -> tuple[str, dict[str, str]]:
    """A library's options and parameters, and its subcircuits by name."""
    pieces = re.split(r"(?s)(\.subckt .*?\n\.ends[^\n]*\n)", text)
    settings = re.findall(r"(?m)^\.(?:param|option).*\n(?:\+.*\n)*", "".join(pieces[::2]))
    return "".join(settings), {block.split(None, 2)[1]: block for block in pieces[1::2]}


def _text(path: Path) -> str:
    lines = path.read_text(encoding="latin-1").splitlines()
    return "".join(f"{line}\n" for line in lines if line.strip() and line[0] != "*") + "\n"
