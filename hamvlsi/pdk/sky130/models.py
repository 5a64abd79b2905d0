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

One change is a correction. The poly resistor's model card gives it -0.247% a kelvin. ngspice turns
a resistor whose value is an expression into a behavioural source, and drops its card, so the stock
resistor is the same at every temperature. Here the card's coefficients stand on the resistor
itself, where ngspice counts them from 27 C: at that temperature nothing changes. The binned library
has them on the resistor too, but at -0.147%. The larger drift is the safer one to design for.
"""

import functools
import re
from collections.abc import Iterable
from pathlib import Path

from hamvlsi.errors import ToolError
from hamvlsi.pdk.cards import MODEL_CARD, covers_any, replaced, split_library, unreadable
from hamvlsi.pdk.devices import Device, Transistor
from hamvlsi.pdk.includes import expanded, section_of
from hamvlsi.pdk.process import Corner
from hamvlsi.pdk.sky130.devices import POLY_RESISTOR, PREFIX
from hamvlsi.pdk.sky130.library import stock_library

NOTICE = """\
* SKY130 device models. Copyright The SkyWater PDK Authors, Apache License 2.0.
* Cut down by hamvlsi to the devices that it uses, without the body and most drain
* resistances, and with the poly resistor's dependence on voltage as a polynomial and its
* temperature coefficients on the resistor itself. The corner is {name}. For the stock
* library, put one line such as this in place of the whole file:
*   .lib PDK_ROOT/sky130A/libs.tech/combined/sky130.lib.spice {section}
* The waveforms are then the same at 27 C. At other temperatures they differ, because ngspice
* ignores the temperature coefficients of the stock library's poly resistor.
"""
# The polynomial below is derived from this expression, and holds for no other.
POLY_BODY = """\
rbody t1 t2 resbody r = {rbody*(1-bp2+bp2*sqrt(1+(bq2*abs(v(t1,t2))*Efac)**2))*
+ (sub1+sub2*tanh(sub3*(min(v(sub,r1)+v(sub,r1),sub4)+sub5))) / (sub1+sub2*tanh(sub3*sub5)) }
.model resbody r"""
# The floor is not reached within the supply. Without it the resistance passes zero at hundreds of
# volts, as the foundry's does, and ngspice can find an operating point there.
POLY_BODY_LINE = """\
.param at0 = {tanh(sub3*sub5)}
.param at1 = {tanh(sub3*(sub5-3))}
.param by_substrate = {rbody*sub2*(at0-at1)/(sub1+sub2*at0)/1.5}
.param by_field = {rbody*bp2*bq2*bq2*Efac*Efac/2}
rbody t1 t2
+ r = {max(rbody+by_substrate*v(sub,r1)+by_field*v(t1,t2)*v(t1,t2),0.99*rbody)}
+"""
POLY_PLAIN = """\
.param at0 = {tanh(sub3*sub5)}
.param ohms = {2*rhead+rbody*(1-sub2*(at0-tanh(sub3*(sub5-3)))/(sub1+sub2*at0)*VOLTS/1.5)}
.param ends = {2*rhead/ohms}
.param farads = {(l+2.08)*weff*0.53e-16*sw_fox_poly_cap}
rbody r0 r1 r = {ohms}
+ tc1 = {(1-ends)*(-1.47e-3-5e-7*sw_sky130_fd_pr__res_xhigh_po_rs)-ends*4.82e-4}
+ tc2 = {(1-ends)*2.7e-6-ends*1.3e-5}
c0 r0 sub c = {farads}
c1 r1 sub c = {farads}
"""
LEVELS = {"h": "high", "l": "low"}


def stock_models(corner: str = "tt") -> str:
    return f'.lib "{stock_library()}" {corner}\n'


def models_for(
    devices: Iterable[Device], corner: Corner | None = None, every_bin: bool = False
) -> str:
    """With `every_bin`, it loads a little slower, and serves these devices at any size."""
    section = (corner.transistors, corner.passives) if corner else ("tt", None)
    settings, subcircuits = _read(stock_library(), *section)
    name = corner.section if corner else "tt"
    parts = [NOTICE.format(name=name, section=name.replace(",", "_")), settings]
    by_model: dict[str, set[Device]] = {}
    for device in devices:
        by_model.setdefault(device.model, set()).add(device)
    wanted = sorted(by_model)
    for model in wanted:  # grows by the subcircuits that these call
        if model not in subcircuits:
            raise unreadable(stock_library(), f"it has no subcircuit {model}")
        text = subcircuits[model]
        transistors = [each for each in by_model.get(model, ()) if isinstance(each, Transistor)]
        if transistors:
            parts.append(_hoist_bins(text, transistors, every_bin))
        elif model == POLY_RESISTOR.model:
            parts.append(_rewrite_poly(text))
        else:
            parts.append(text)
        wanted += sorted(set(re.findall(rf"(?m)^x.*?({PREFIX}\w+)", text)) - set(wanted))
    return "".join(parts)


def with_linear_resistors(models: str, volts: float) -> str:
    """Each poly resistor as one plain element, with the value that it has at these volts.

    It changes by 0.05% a volt, and a differential circuit cancels that to first order. ngspice runs
    a chip of resistors five times faster so. The ends' own drift with temperature stays in.
    """
    plain = POLY_PLAIN.replace("VOLTS", f"{volts:g}")
    return re.sub(r"(?s)rend1 r0 t1 .*?(?=\.ends)", lambda _: plain, models)


def _hoist_bins(subcircuit: str, transistors: list[Transistor], every_bin: bool) -> str:
    head, *cards = MODEL_CARD.split(subcircuit[: subcircuit.rindex(".ends")])
    sizes_nm = {(each.width_nm, each.length_nm) for each in transistors}
    used = "".join(card for card in cards if every_bin or covers_any(card, sizes_nm))
    used = _replaced(used.replace("rbodymod = 1", "rbodymod = 0"), "{swx_nrds}", "1")
    # A card can no longer see its instance's sheet resistance, so the count of squares carries it.
    squares = "nrd = {nrd*swx_nrds*(l>8)} nrs = {nrs*swx_nrds}"
    return f"{_replaced(head, 'nrd = {nrd} nrs = {nrs}', squares)}.ends\n{used}"


def _rewrite_poly(subcircuit: str) -> str:
    """What followed the name on the body's model card now continues the resistor's own line."""
    return _replaced(subcircuit, POLY_BODY, POLY_BODY_LINE).replace(" tnom = 25", "", 1)


def _replaced(text: str, old: str, new: str) -> str:
    return replaced(text, old, new, stock_library())


@functools.cache
def _read(library: Path, corner: str, passives: str | None) -> tuple[str, dict[str, str]]:
    text = section_of(library, corner)
    # The library has no section that moves both the transistors and the passives.
    for kind, level in zip(("res", "cap"), passives or "", strict=False):
        text, found = re.subn(f"parameters_{kind}_nom", f"parameters_{kind}_{LEVELS[level]}", text)
        if not found:
            raise ToolError(f"{library} has no corner named {passives!r}.")
    return split_library(expanded(text, library))
