"""OpenRAM's DRC deck, under Debian's KLayout: a check that shares nothing with our own."""

import hashlib
import subprocess
import sys
import tempfile
import zipfile
from collections import Counter
from pathlib import Path

from klayout import db, rdb

from hamvlsi.pdk.sky130 import layers
from hamvlsi.storage import cache_folder, write_text

WHEEL = "openram==1.2.48"
WHEEL_SHA256 = "aa3b40f0a1707a6f3aeec48cdc84c741b4119dada03d563996f3a81e62e5fe00"
# These are the rules of a capacitor whose bottom plate is met2. SKY130's is met3.
WAIVED = {"capm.2b", "capm.3", "capm.4", "capm.5", "capm.8", "capm.10", "capm.11"}


def deck() -> Path:
    path = cache_folder() / "openram" / f"{WHEEL_SHA256[:16]}.lydrc"
    if not path.exists():
        with tempfile.TemporaryDirectory() as scratch:
            pip = [sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:"]
            subprocess.run([*pip, "--dest", scratch, WHEEL], check=True, capture_output=True)
            [wheel] = Path(scratch).glob("*.whl")
            assert hashlib.sha256(wheel.read_bytes()).hexdigest() == WHEEL_SHA256
            with zipfile.ZipFile(wheel) as archive:
                text = archive.read("openram/technology/sky130/tech/sky130.lydrc").decode()
        write_text(path, text)
    return path


def violations(gds: Path, top_cell: str) -> Counter[str]:
    # The deck knows a resistor only by rpm. Given urpm under that number, it checks ours as such.
    layout = db.Layout()
    layout.read(str(gds))
    layout.move_layer(layout.layer(*layers.URPM), layout.layer(*layers.RPM))
    copy, output = gds.with_suffix(".openram.gds"), gds.with_suffix(".openram.xml").absolute()
    layout.write(str(copy))
    settings = {"input": copy, "topcell": top_cell, "output": output}
    options = [word for key, value in settings.items() for word in ("-rd", f"{key}={value}")]
    subprocess.run(["klayout", "-b", "-r", deck(), *options], check=True, capture_output=True)

    report = rdb.ReportDatabase()
    report.load(str(output))
    assert len(list(report.each_category())) > 100, "the deck ran no rules"
    found = (
        (report.category_by_id(item.category_id()).name(), item) for item in report.each_item()
    )
    return Counter(rule for rule, item in found if rule not in WAIVED and not _is_slot(rule, item))


def _is_slot(rule, item):
    """Its rule for contacts on taps fails any contact that is not square, as a resistor's is."""
    if rule != "licon.7":
        return False
    box = next(item.each_value()).polygon().bbox()
    return (round(box.width(), 3), round(box.height(), 3)) == (2.0, 0.19)
