"""SKY130, as one value."""

from functools import partial

from hamvlsi.pdk.devices import Transistor
from hamvlsi.pdk.includes import whole_section
from hamvlsi.pdk.process import MismatchModels, Models, Process
from hamvlsi.pdk.sky130 import binned, devices, library, mismatch, models
from hamvlsi.pdk.sky130.drawing import GEOMETRY
from hamvlsi.pdk.sky130.physical import PHYSICAL
from hamvlsi.pdk.sky130.sizes import SIZES
from hamvlsi.pdk.sky130.symbols import SYMBOLS

SKY130 = Process(
    name="sky130",
    title="SKY130",
    reserved_names=f"{devices.PREFIX}.*",
    devices=(
        devices.NFET,
        devices.PFET,
        devices.PFET_LOW_THRESHOLD,
        devices.POLY_RESISTOR,
        devices.MIM_CAPACITOR,
    ),
    sizes=SIZES,
    models=Models(
        nominal=models.models_for,
        any_size=partial(models.models_for, every_bin=True),
        with_linear_resistors=models.with_linear_resistors,
        mismatch=MismatchModels(mismatch.mismatch_models, lambda x: (x.model, x.parameters)),
        other_mismatch=(MismatchModels(binned.binned_models, binned.binned_instance),),
        assumptions=("mismatch of mobility, which the models leave out",),
        draw_count=mismatch.draw_count,
        fingerprint=library.fingerprint,
        stock_library=library.stock_library,
        stock_text=lambda: whole_section(library.stock_library(), "tt"),
        is_installed=library.is_here,
        samples={
            Transistor(devices.NFET, 1_000, 1_000): ("{0} {0} 0 0", 0.6),
            Transistor(devices.PFET, 1_000, 1_000): ("{0} {0} 0 0", -1.0),
            Transistor(devices.PFET_LOW_THRESHOLD, 1_000, 1_000): ("{0} {0} 0 0", -0.6),
            devices.resistor(20_000): ("{0} 0 0", 0.5),
            devices.capacitor(10_000, 10_000): ("{0} 0", 0.5),
        },
    ),
    geometry=GEOMETRY,
    physical=PHYSICAL,
    symbols=SYMBOLS,
    transistor_corners=("tt", "ss", "ff", "sf", "fs"),
    passive_corners=("ll", "hh", "hl", "lh"),  # the resistors, then the capacitors: low or high
    supply_volts=1.8,
    supply_range_volts=(1.4, 2),
)
