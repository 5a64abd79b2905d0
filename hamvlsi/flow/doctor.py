"""What is installed, and how to get the rest."""

import os
import platform
import shutil
from collections.abc import Callable
from dataclasses import asdict, dataclass
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import numpy as np

from hamvlsi.errors import ToolError
from hamvlsi.flow.result import Result
from hamvlsi.pdk import library
from hamvlsi.progress import LOG
from hamvlsi.spice import ngspice
from hamvlsi.storage import cache_folder, replacing

DIVIDER = "* A divider\nV1 a 0 3\nR1 a b 2k\nR2 b 0 1k\n.op\n.end\n"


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
            _item("SKY130 models", False, _models),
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
    if not library.is_here():
        raise ToolError("Fetched with pip when first needed, or now by `hamvlsi doctor --prepare`.")
    return str(library.stock_library())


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
