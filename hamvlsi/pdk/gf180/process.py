"""GF180MCU, as one value."""

from functools import partial

from hamvlsi.pdk.devices import Transistor
from hamvlsi.pdk.gf180 import devices, library, models
from hamvlsi.pdk.gf180.drawing import GEOMETRY
from hamvlsi.pdk.gf180.physical import PHYSICAL
from hamvlsi.pdk.gf180.sizes import SIZES
from hamvlsi.pdk.gf180.symbols import SYMBOLS
from hamvlsi.pdk.process import MismatchModels, Models, Process

GF180 = Process(
    name="gf180",
    title="GF180MCU",
    reserved_names="[np]fet_03v3.*|ppolyf_u.*|cap_mim_.*",
    devices=(devices.NFET, devices.PFET, devices.POLY_RESISTOR, devices.MIM_CAPACITOR),
    sizes=SIZES,
    models=Models(
        nominal=models.models_for,
        any_size=partial(models.models_for, every_bin=True),
        with_linear_resistors=lambda text, volts: text,  # they are linear already
        mismatch=MismatchModels(models.models_for, lambda x: (x.model, x.parameters)),
        other_mismatch=(),
        assumptions=models.ASSUMPTIONS,
        draw_count=models.draw_count,
        fingerprint=library.fingerprint,
        stock_library=library.stock_library,
        stock_text=models.stock_text,
        is_installed=library.is_here,
        samples={
            Transistor(devices.NFET, 1_000, 1_000): ("{0} {0} 0 0", 0.8),
            Transistor(devices.PFET, 1_000, 1_000): ("{0} {0} 0 0", -1.0),
            devices.resistor(20_000): ("{0} 0 0", 0.5),
            devices.capacitor(10_000, 10_000): ("{0} 0", 0.5),
        },
    ),
    geometry=GEOMETRY,
    physical=PHYSICAL,
    symbols=SYMBOLS,
    transistor_corners=("tt", "ss", "ff", "sf", "fs"),
    passive_corners=("ll", "hh", "hl", "lh"),  # the resistors, then the capacitors: low or high
    supply_volts=3.3,
    supply_range_volts=(2.7, 3.63),
)
