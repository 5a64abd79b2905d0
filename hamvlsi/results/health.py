"""What is installed, and how to get the rest."""

import os
import platform
import shutil
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import numpy as np

from hamvlsi.circuit.deck import MODELS_FILE
from hamvlsi.errors import ToolError
from hamvlsi.pdk.corners import single_variations
from hamvlsi.pdk.process import Process
from hamvlsi.registry import PROCESSES, process_named
from hamvlsi.results.result import Result
from hamvlsi.spice import ngspice
from hamvlsi.storage import cache_folder, replacing

DIVIDER = "* A divider\nV1 a 0 3\nR1 a b 2k\nR2 b 0 1k\n.op\n.end\n"
SAMPLE_TOLERANCE = 1e-3
MODELS_SECONDS = 120


@dataclass(frozen=True)
class Item:
    """An item is one thing that hamvlsi needs, or can use."""

    name: str
    required: bool
    found: bool
    detail: str  # what was found, or else how to get it


@dataclass(frozen=True, repr=False)
class Health(Result):
    """The health of an installation says which of its items were found."""

    items: tuple[Item, ...]

    @property
    def passed(self) -> bool:
        return all(item.found for item in self.items if item.required)

    def to_json(self) -> dict[str, Any]:
        return {"passed": self.passed, "items": [asdict(item) for item in self.items]}


def check_installation(signed_off: Process) -> Health:
    own_version = f"{version('hamvlsi')}, on Python {platform.python_version()}"
    items = [
        Item("hamvlsi", True, True, own_version),
        _item("ngspice", True, _ngspice),
        _item("cache", True, _cache),
    ]
    for process in map(process_named, PROCESSES):
        required = process.models.is_installed()  # absent models are fetched, but broken ones fail
        items.append(_item(f"{process.title} models", required, partial(_models, process)))
    items.append(_item("sign-off tools", False, partial(_signoff, signed_off)))
    return Health((*items, _item("Dask", False, _dask)))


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


def _models(process: Process) -> str:
    """Read the models as a build does, and compare them with the stock library in ngspice."""
    models, typical = process.models, process.typical
    if not models.is_installed():
        command = f"hamvlsi doctor --prepare --process {process.name}"
        raise ToolError(f"Fetched with pip when first needed, or now by `{command}`.")
    for corner in single_variations(process):
        models.nominal(models.samples, corner)
    models.fingerprint()  # this reads the files of every other corner too
    for device in models.samples:
        models.draw_count(device)
    path = models.stock_library()
    texts = models.nominal(models.samples, typical), models.stock_text()
    ours, stock = (_sample_amps(process, text) for text in texts)
    for device, amps, wanted in zip(models.samples, ours, stock, strict=True):
        if not np.isclose(amps, wanted, rtol=SAMPLE_TOLERANCE, atol=0):
            raise ToolError(
                f"{device.model} draws {wanted:.4g} A in {path}, but {amps:.4g} A in hamvlsi's "
                "copy of it. Unset PDK_ROOT to use the models that hamvlsi fetches."
            )
    return str(path)


def _sample_amps(process: Process, models: str) -> list[float]:
    """The AC current into each of the process's sample devices, with this text of its models."""
    samples = process.models.samples
    lines = ["* One device of each kind", f".include {MODELS_FILE}", ".ac lin 1 1k 1k"]
    for k, (device, (nets, volts)) in enumerate(samples.items()):
        given = " ".join(f"{key}={value:g}" for key, value in device.parameters.items())
        lines += [
            f"V{k} n{k} 0 {volts} ac 1",
            f"X{k} {nets.format(f'n{k}')} {device.model} {given}",
        ]
    run = ngspice.run("\n".join([*lines, ".end\n"]), {MODELS_FILE: models}, MODELS_SECONDS)
    return [abs(run.require("ac", 1)[f"i(v{k})"][0]) for k in range(len(samples))]


def _signoff(process: Process) -> str:
    from hamvlsi.checks.tools import missing_for_signoff

    if missing := missing_for_signoff(process):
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
