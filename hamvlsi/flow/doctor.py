"""What is installed, and how to get the rest."""

import os
import platform
import shutil
from collections.abc import Callable
from dataclasses import asdict, dataclass
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import numpy as np

from hamvlsi.circuit.deck import MODELS_FILE
from hamvlsi.errors import ToolError
from hamvlsi.flow.result import Result
from hamvlsi.pdk import library
from hamvlsi.pdk.corners import PASSIVES, TRANSISTORS, Corner
from hamvlsi.pdk.devices import (
    NFET,
    PFET,
    PFET_LOW_THRESHOLD,
    Device,
    Transistor,
    capacitor,
    resistor,
)
from hamvlsi.pdk.includes import whole_section
from hamvlsi.pdk.mismatch import draw_count
from hamvlsi.pdk.models import models_for
from hamvlsi.progress import LOG
from hamvlsi.spice import ngspice
from hamvlsi.storage import cache_folder, replacing

DIVIDER = "* A divider\nV1 a 0 3\nR1 a b 2k\nR2 b 0 1k\n.op\n.end\n"
SAMPLES: dict[Device, tuple[str, float]] = {  # with its nets, and the volts on the one named {0}
    Transistor(NFET, 1_000, 1_000): ("{0} {0} 0 0", 0.6),
    Transistor(PFET, 1_000, 1_000): ("{0} {0} 0 0", -1.0),
    Transistor(PFET_LOW_THRESHOLD, 1_000, 1_000): ("{0} {0} 0 0", -0.6),
    resistor(20_000): ("{0} 0 0", 0.5),
    capacitor(10_000, 10_000): ("{0} 0", 0.5),
}
SAMPLE_TOLERANCE = 1e-3
MODELS_SECONDS = 120


@dataclass(frozen=True)
class Item:
    name: str
    required: bool
    found: bool
    detail: str  # what was found, or else how to get it


@dataclass(frozen=True)
class Health(Result):
    items: tuple[Item, ...]

    @property
    def passed(self) -> bool:
        return all(item.found for item in self.items if item.required)

    def to_json(self) -> dict[str, Any]:
        return {"passed": self.passed, "items": [asdict(item) for item in self.items]}


def doctor(*, prepare: bool = False) -> Health:
    """With `prepare`, first do what a first build would wait for."""
    if prepare:
        _prepare()
    return Health(
        (
            _item(
                "hamvlsi",
                True,
                lambda: f"{version('hamvlsi')}, on Python {platform.python_version()}",
            ),
            _item("ngspice", True, _ngspice),
            _item("cache", True, _cache),
            _item("SKY130 models", library.is_here(), _models),
            _item("sign-off tools", False, _signoff),
            _item("Dask", False, _dask),
        )
    )


def _prepare() -> None:
    from hamvlsi.flow.montecarlo import montecarlo
    from hamvlsi.flow.netlist import netlist
    from hamvlsi.flow.route import route
    from hamvlsi.models import mechanical
    from hamvlsi.variation.jobs import run_jobs
    from hamvlsi.variation.sweep import ALONE

    LOG.info("Measuring the cells, and compiling the fast kernels. This is done once.")
    run_jobs(netlist(mechanical(1, q=1)).design.at, ALONE)
    montecarlo(mechanical(1, q=1), trials=2, cross_checks=0)
    for pairs in (4, 40):  # one is solved exactly, and the other searched
        ring = np.roll(np.eye(pairs), 1, axis=0)
        route(ring + ring.T)


def _item(name: str, required: bool, look: Callable[[], str]) -> Item:
    try:
        return Item(name, required, True, look())
    except (ToolError, OSError) as error:
        return Item(name, required, False, str(error))


def _ngspice() -> str:
    volts = ngspice.run(DIVIDER, {}, 30).require("operating", 1)["v(b)"][0]
    if not np.isclose(volts, 1):
        raise ToolError(f"{ngspice.executable()} gets a divider wrong. Install it again.")
    return f"{ngspice.version()}, at {ngspice.executable()}"


def _cache() -> str:
    folder = cache_folder()
    try:
        with replacing(folder / "writable") as scratch:
            scratch.write_text("yes")
    except OSError as error:
        raise ToolError(
            f"{folder}: {error.strerror}. Set HAMVLSI_CACHE to another folder."
        ) from None
    return (
        f"{folder}, with {shutil.disk_usage(folder).free / 1e9:.0f} GB free. It is safe to delete."
    )


def _models() -> str:
    """Reads them as a build does, and runs them beside the stock library."""
    if not library.is_here():
        raise ToolError("Fetched with pip when first needed, or now by `hamvlsi doctor --prepare`.")
    for transistors, passives in zip(TRANSISTORS, (None, *PASSIVES), strict=True):
        models_for(SAMPLES, Corner(transistors, passives))
    library.fingerprint()  # this reads the files of every other corner too
    for device in SAMPLES:
        draw_count(device)
    path = library.stock_library()  # ngspice's own `.lib` fails on a path with a space
    ours, stock = map(_sample_amps, (models_for(SAMPLES), whole_section(path, "tt")))
    for device, amps, wanted in zip(SAMPLES, ours, stock, strict=True):
        if not np.isclose(amps, wanted, rtol=SAMPLE_TOLERANCE, atol=0):
            raise ToolError(
                f"{device.model} draws {wanted:.4g} A in {path}, but {amps:.4g} A in hamvlsi's "
                "copy of it. Unset PDK_ROOT to use the models that hamvlsi fetches."
            )
    return str(path)


def _sample_amps(models: str) -> list[float]:
    """The alternating current into each of SAMPLES."""
    lines = ["* One device of each kind", f".include {MODELS_FILE}", ".ac lin 1 1k 1k"]
    for k, (device, (nets, volts)) in enumerate(SAMPLES.items()):
        given = " ".join(f"{key}={value:g}" for key, value in device.parameters.items())
        lines += [
            f"V{k} n{k} 0 {volts} ac 1",
            f"X{k} {nets.format(f'n{k}')} {device.model} {given}",
        ]
    run = ngspice.run("\n".join([*lines, ".end\n"]), {MODELS_FILE: models}, MODELS_SECONDS)
    return [abs(run.require("ac", 1)[f"i(v{k})"][0]) for k in range(len(SAMPLES))]


def _signoff() -> str:
    from hamvlsi.checks.tools import missing_for_signoff

    if missing := missing_for_signoff():
        raise ToolError(
            f"Only for `layout --signoff`, which lacks {'; '.join(missing)}. On Debian, run "
            "`apt-get install magic netgen-lvs klayout`. open_pdks or ciel installs the full PDK."
        )
    return f"magic, netgen and KLayout, with the PDK in {os.environ['PDK_ROOT']}"


def _dask() -> str:
    try:
        return version("distributed")
    except PackageNotFoundError:
        raise ToolError("Only for trials on a cluster: `pip install distributed`.") from None
