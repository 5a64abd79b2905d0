"""The foundry's models, cut down to what one circuit uses, with mismatch as parameters.

A transistor is the foundry's own text, with the bins in use. Its two random numbers, for the
threshold and the mobility, become draw0 and draw1.

A resistor or a capacitor is one plain element, with the value, the drift and the substrate
capacitance that the foundry's figures give it. ngspice makes a behavioural source of the stock
resistor's body, which is slow and has no thermal noise. The stock capacitor's leak would take a
quarter of an hour to discharge it, and is left out.

The foundry's models give neither of them any mismatch, so these have it from its documents.
"""

import functools
import math
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from hamvlsi.pdk.cards import MODEL_CARD, covers_any, replaced, split_library, unreadable
from hamvlsi.pdk.devices import Device, DeviceKind, Transistor
from hamvlsi.pdk.gf180.devices import MIM_CAPACITOR, POLY_RESISTOR
from hamvlsi.pdk.gf180.library import SWITCHES, stock_library
from hamvlsi.pdk.includes import expanded, section_of, whole_section
from hamvlsi.pdk.process import Corner

# Each is the standard deviation of one device of 1 um^2. A pair differs by root 2 times as much.
# The foundry gives no figure for this resistor. Its pairs of other poly resistors measure 2.1% um
# (p type, as this one is) and 5.8% um (n type), and this takes the worse.
RESISTOR_MISMATCH = 0.058 / math.sqrt(2)
# Two adjacent capacitors of 1 pF, or 500 um^2, are specified to match within 1%: taken as 3 sigma.
CAPACITOR_MISMATCH = 0.01 / 3 / math.sqrt(2) * math.sqrt(500)
ASSUMPTIONS = (
    "the true mismatch of the resistors and capacitors, which the foundry's models lack: a pair of "
    "resistors is given 5.8% um, as its worst poly resistor measures, and two capacitors of 1 pF "
    "have its limit of 1% as 3 sigma",
    "the resistors' flicker noise, and the foundry's worst case of the transistors'",
)

NOTICE = """\
* GF180MCU device models. Copyright GlobalFoundries PDK Authors, Apache License 2.0.
* Cut down by hamvlsi to the devices that it uses, with each resistor and capacitor as one plain
* element. The corner is {name}. For the stock library, put these lines in place of the whole
* file, with the files of PDK_ROOT/gf180mcuD/libs.tech/ngspice:
*   .include design.ngspice
{sections}"""
PASSIVE_SECTIONS = {"l": "ff", "h": "ss", "t": "typical"}
NOMINAL_CELSIUS = 27  # from which ngspice counts an element's own temperature coefficients


class Library(NamedTuple):
    """A library is the foundry's text for one corner."""

    path: Path
    settings: str
    subcircuits: dict[str, str]
    cards: list[str]


def sections(transistors: str = "tt", passives: str | None = None) -> tuple[str, ...]:
    """The sections of the stock library that make a corner."""
    resistors, capacitors = (PASSIVE_SECTIONS[level] for level in passives or "tt")
    own = "typical" if transistors == "tt" else transistors
    return own, f"res_{resistors}", f"mimcap_{capacitors}", "cap_mim"


def stock_text(transistors: str = "tt", passives: str | None = None) -> str:
    """All of the stock library for a corner, with the foundry's own mismatch turned off."""
    text = _stock_text(stock_library(), sections(transistors, passives))
    return f"{text}.param sw_stat_mismatch=0\n"


def models_for(devices: Iterable[Device], corner: Corner, every_bin: bool = False) -> str:
    """With `every_bin`, it loads a little slower, and serves these devices at any size."""
    names = sections(corner.transistors, corner.passives)
    library = _read(stock_library(), names)
    stock = "".join(f"*   .lib {library.path.name} {each}\n" for each in names)
    parts = [NOTICE.format(name=corner.section, sections=stock)]
    sizes_nm: dict[DeviceKind, set[tuple[int, int]]] = defaultdict(set)
    for device in devices:
        sizes_nm[device.kind].add((device.width_nm, device.length_nm))
    for kind in sorted(sizes_nm, key=lambda each: each.name):
        if kind.model not in library.subcircuits:
            raise unreadable(library.path, f"it has no subcircuit {kind.model}")
        if kind in (POLY_RESISTOR, MIM_CAPACITOR):
            parts.append((_resistor if kind == POLY_RESISTOR else _capacitor)(library))
            continue
        cards = (card for card in library.cards if card.split()[1].startswith(f"{kind.model}."))
        used = [card for card in cards if every_bin or covers_any(card, sizes_nm[kind])]
        if not used:
            raise unreadable(library.path, f"it has no bin of {kind.model} for these sizes")
        parts += [_transistor(library, kind.model), *used]
    return "".join(parts)


def draw_count(device: Device) -> int:
    return 2 if isinstance(device, Transistor) else 1


def _transistor(library: Library, model: str) -> str:
    text = library.subcircuits[model]
    for old, new in (
        (f".subckt {model} d g s b", f".subckt {model} d g s b draw0=0 draw1=0"),
        ("agauss(0,var_vth,1)", "'var_vth*draw0'"),
        ("agauss(0,var_k,1)", "'var_k*draw1'"),
        ("*sw_stat_mismatch", ""),
        ("\nm0 ", f"\nm{model} "),  # as every process names it
    ):
        text = replaced(text, old, new, library.path)
    noise = re.findall(rf"(?m)^\+(fnoicor\b.*|{model}_noi.=.*)", library.settings.replace("  ", ""))
    return "".join(f".param {each}\n" for each in noise) + text


def _resistor(library: Library) -> str:
    """Its body and its two heads in series, each with its own drift."""
    name = POLY_RESISTOR.model
    figure = functools.partial(_figure, library, library.subcircuits[name])
    if figure("r_vc1") or figure("r_vc2"):
        raise unreadable(library.path, f"its {name} depends on the voltage")
    sheet_ohms = sum(map(float, re.findall(r"[-+]?\d+", _value(library, f"rsh_{name}"))))
    body, heads = (
        [ohms * each for each in _drift(*(figure(prefix + x) for x in ("tc1", "tc2", "tnom")))]
        for prefix, ohms in (("r_", sheet_ohms), ("", 2e-6 * figure("rsh")))
    )
    whole, slope, bend = (f"({x:.9g}*long+{y:.9g})" for x, y in zip(body, heads, strict=True))
    farads = f"{{{figure('cox') / 2:.9g}*long*wide*m}}"
    return (
        f".subckt {name} 1 2 3 r_length=1 r_width=1 m=1 draw0=0\n"
        f".param long={{r_length-{2 * figure('r_dl'):g}}} wide={{r_width-{2 * figure('r_dw'):g}}}\n"
        f"rb 1 2 r={{{whole}/wide/m*{_mismatch(RESISTOR_MISMATCH, 'long*wide')}}}\n"
        f"+ tc1={{{slope}/{whole}}} tc2={{{bend}/{whole}}}\n"
        f"c1 1 3 c={farads}\nc2 2 3 c={farads}\n.ends\n"
    )


def _capacitor(library: Library) -> str:
    name = MIM_CAPACITOR.model
    figure = functools.partial(_figure, library, library.subcircuits[name])
    level, slope, bend = _drift(*map(figure, ("c_tc1", "c_tc2", "c_tnom")))
    scale = level * float(_value(library, "mim_corner_2p0fF"))
    area, edge = scale * figure("c_cox"), 2 * scale * figure("c_capsw")
    farads = f"({area:.9g}*c_length*c_width+{edge:.9g}*(c_length+c_width))"
    return (
        f".subckt {name} 1 2 c_length=1 c_width=1 m=1 draw0=0\n"
        f"c0 1 2 c={{{farads}*m*{_mismatch(CAPACITOR_MISMATCH, 'c_length*c_width')}}}\n"
        f"+ tc1={slope / level:.9g} tc2={bend / level:.9g}\n.ends\n"
    )


def _mismatch(sigma: float, area: str) -> str:
    return f"(1+draw0*{sigma * 1e-6:.6g}/sqrt(m*{area}))"


def _drift(tc1: float, tc2: float, celsius: float) -> tuple[float, float, float]:
    """The coefficients of a parabola about this temperature, when it is taken about ngspice's."""
    rise = NOMINAL_CELSIUS - celsius
    return 1 + tc1 * rise + tc2 * rise**2, tc1 + 2 * tc2 * rise, tc2


def _figure(library: Library, text: str, name: str) -> float:
    """The number with which a parameter's first expression begins. The rest is statistical."""
    if found := re.search(rf"(?i)\b{name}='?(-?[\d.]+(?:e-?\d+)?)", text):
        return float(found[1])
    raise unreadable(library.path, f"a device's model has no number for {name}")


def _value(library: Library, name: str) -> str:
    if found := re.search(rf"\b{name}=('\d+[-+]\d+'|[\d.]+)\s", library.settings):
        return found[1]
    raise unreadable(library.path, f"it has no number for {name}")


def _stock_text(path: Path, names: tuple[str, ...]) -> str:
    transistors, resistors, capacitors, plates = names
    switches = expanded(f'\n.include "{SWITCHES}"', path)
    # This section also includes a further file of capacitors, which the wheel lacks.
    factors = re.sub(r"(?im)^\.lib .*", "", section_of(path, capacitors))
    texts = (whole_section(path, each) for each in (transistors, resistors, plates))
    return "\n".join([switches, factors, *texts, ""])


@functools.cache
def _read(path: Path, names: tuple[str, ...]) -> Library:
    text = _stock_text(path, names)
    cards = (re.match(r".*\n(?:\+.*\n)*", each) for each in MODEL_CARD.split(text)[1:])
    return Library(path, *split_library(text), [card[0] for card in cards if card])
